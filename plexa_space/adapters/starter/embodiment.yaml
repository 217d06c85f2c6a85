# What the robot senses and can do. For your own robot, put its driver's topics and types here.
name: starter
description: A round robot on wheels, with a laser scanner.
settings: {decision_hz: 5}

sensors:
  - name: scan
    topic: ~/scan  # ~/ is private to this body; a real driver's is more likely /scan
    type: sensor_msgs/msg/LaserScan
    sectors_deg: {front: [-35, 35]}  # the nearest range in each sector, as scan.front
    range: [0, 2]
    resolution: 0.1  # readings this close are one situation
    unit: m

tools:
  - name: drive
    description: Drive straight ahead.
    parameters:
      speed: {min: 0, max: 0.3, description: m/s}
    publish:  # a velocity is repeated while its decision stands, and zeroed after it
      topic: ~/cmd_vel
      type: geometry_msgs/msg/Twist
      message: {linear: {x: $speed}}
  - name: turn
    description: Turn left on the spot.
    publish:
      topic: ~/cmd_vel
      type: geometry_msgs/msg/Twist
      message: {angular: {z: 1.0}}
  - name: stop
    description: Stand still.
    safe: true  # runs at a stop, when a sensor goes stale, and while an answer is awaited

reflexes:  # checked on each tick, before the memory and the brain
  - {when: {scan.front: "< 0.2"}, then: stop}
limits:  # hold whoever decides
  - {tool: drive, forbid_when: {scan.front: "< 0.35"}}
outcomes:  # a lesson that leads here is dropped
  failure: {scan.front: "< 0.2"}
