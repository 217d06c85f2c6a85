"""The ROS end of an embodiment: the topics, services and actions of a robot's own drivers.

carrier     a muscle's sensors and commands, and its heartbeat; start here
outlet      one publisher of commands, which the watchdog uses too
callers     the services and actions that tools call
ros_types   ROS types by name, and messages from plain data
checks      what keeps an embodiment from working with these drivers
"""
