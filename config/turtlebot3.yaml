# Starts no simulator: run turtlebot3_bringup, or its Gazebo model, first. Try `shadow:=true` before all else.
name: turtlebot3
goal: Keep moving around the room, and touch nothing.
brain: scripted
bodies:
  - adapter: turtlebot3
