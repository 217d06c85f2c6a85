# Starts no simulator: run the arm's joint_state_broadcaster and joint_trajectory_controller first.
name: arm
goal: Carry parts from the pick pose to the place pose.
brain: scripted
bodies:
  - adapter: arm
