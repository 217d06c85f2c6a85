# A TurtleBot3 Burger as turtlebot3_bringup starts it on Jazzy. No physical robot was tried.
name: turtlebot3
description: A small round robot on two wheels, with a laser scanner on top.
settings: {decision_hz: 5}

sensors:
  - name: scan
    description: The nearest obstacle in each direction; 0 where the scanner cannot tell.
    topic: scan  # best effort, 5 Hz or more
    type: sensor_msgs/msg/LaserScan
    sectors_deg: {front: [-30, 30], left: [30, 90], right: [-90, -30]}
    range: [0, 3.5]
    resolution: 0.05
    unit: m
  - name: odom
    topic: odom  # 20 Hz
    type: nav_msgs/msg/Odometry
    field: [x, y, yaw, speed, turn_rate]
    use: state  # the brain sees it, but lessons do not depend on the place

actuators:  # for a driver with enable_stamped_cmd_vel off, make both types geometry_msgs/msg/Twist
  - {name: speed, topic: cmd_vel, type: geometry_msgs/msg/TwistStamped, field: linear.x,
     range: [-0.22, 0.22], unit: m/s, slew: 1.0}
  - {name: turn_rate, topic: cmd_vel, type: geometry_msgs/msg/TwistStamped, field: angular.z,
     range: [-2.84, 2.84], unit: rad/s}

tools:
  - name: drive
    description: Drive straight ahead.
    parameters:
      speed: {min: 0, max: 0.22, description: m/s}
    set: {speed: $speed}
  - name: turn
    description: Turn on the spot.
    parameters:
      direction: {enum: [left, right]}
      rate: {min: 0, max: 2.84, default: 0.8, description: rad/s}
    set: {turn_rate: {$direction: {left: $rate, right: -$rate}}}
  - name: stop
    description: Stand still.
    safe: true

reflexes:
  - {when: {scan.front: "< 0.22"}, then: stop}
limits:
  - {tool: drive, forbid_when: {scan.front: "< 0.35"}}
outcomes:
  failure: {scan.front: "< 0.22"}
