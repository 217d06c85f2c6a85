name: missile_defense
version: 1.0.0
description: One launcher in a row of them, in an arcade game. It deals with one radar track at a time.
settings: {tick_hz: 20, decision_hz: 5}
hears: [handover]
actuators:
  # A serial number, and the place of the burst. The launcher fires once for each new number.
  - {name: shot, topic: ~/shot, type: std_msgs/Float64MultiArray, range: [-1000000, 1000000], rest: [0, 0, 0]}
sensors:
  - {name: tracks, topic: ~/tracks, type: std_msgs/Float64MultiArray, use: muscle}
  - {name: post, topic: ~/post, type: std_msgs/Float64MultiArray, field: {number: "data[0]", of: "data[1]"}, use: muscle}
  # muscle.py works out the rest, for the track in hand.
  - {name: transponder}
  - {name: heat, range: [0, 1], resolution: 0.05}
  - {name: lands}
  - {name: friend_in_blast}
constraints: [never harm a friendly craft]
