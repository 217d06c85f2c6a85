name: car
version: 1.0.0
description: A car on a one-way road of several lanes, with a tracker that lists what is around it.
settings: {tick_hz: 20, decision_hz: 5}
actuators:
  - {name: speed, topic: ~/cmd_vel, type: geometry_msgs/Twist, field: linear.x, range: [0, 30], unit: m/s}
  - {name: turn, topic: ~/cmd_vel, type: geometry_msgs/Twist, field: angular.z, range: [-1, 1], unit: rad/s}
sensors:
  - {name: odom, topic: ~/odom, type: nav_msgs/Odometry, field: [y, yaw, speed], use: muscle}
  - {name: lanes, topic: ~/lanes, type: std_msgs/Float64, use: muscle}
  - {name: tracks, topic: ~/tracks, type: std_msgs/Float64MultiArray, use: muscle}
  - {name: bumper, topic: ~/bumper, type: std_msgs/Bool, use: state}
  # muscle.py works out the rest from the tracks.
  - {name: headway, range: [0, 4], resolution: 0.25, unit: s}
  - {name: free_side}
  - {name: faster_there}
  - {name: pedestrian}
  - {name: siren}
  - {name: left_free, use: state}
  - {name: right_free, use: state}
  - {name: danger, use: state}
reflexes:
  - {when: {danger: true}, then: brake}
limits:
  - {tool: move_left, forbid_when: {left_free: false}, only_at_start: true}
  - {tool: move_right, forbid_when: {right_free: false}, only_at_start: true}
outcomes:
  failure: {bumper: true}
  success: {headway: "> 0.3", siren: "== quiet", danger: false}
constraints: [touch nothing, give way to pedestrians and ambulances]
