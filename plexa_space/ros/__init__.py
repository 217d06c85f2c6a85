"""The space on ROS 2, and the processes that a scenario runs as. Importing this package imports no ROS."""
