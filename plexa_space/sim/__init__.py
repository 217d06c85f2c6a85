"""Simulation: MuJoCo worlds that speak standard ROS messages, run as a node or in lockstep."""
