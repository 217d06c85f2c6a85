# A two-joint arm under ros2_control's joint_trajectory_controller. The names are those of the RRBot
# in ros2_control_demos, example 1. No physical robot was tried.
name: arm
description: An arm with two joints that moves between poses.
settings: {decision_hz: 2, stands_for: 4}

sensors:
  - name: joints
    description: The angles of joint1 and joint2.
    topic: joint_states  # from joint_state_broadcaster
    type: sensor_msgs/msg/JointState
    joint: [joint1, joint2]
    range: [-1.6, 1.6]
    unit: rad

tools:
  - name: move
    description: Move both joints to these angles.
    parameters:
      joint1: {min: -1.5, max: 1.5, description: rad}
      joint2: {min: -1.5, max: 1.5, description: rad}
    publish:
      topic: &commands joint_trajectory_position_controller/joint_trajectory
      type: trajectory_msgs/msg/JointTrajectory
      message:
        header: {stamp: 0}  # "start now", whatever the controller's clock says
        joint_names: [joint1, joint2]
        points:
          - positions: [$joint1, $joint2]
            # The joint with further to go moves at 0.8 rad/s; the arm's limit is 1.
            time_from_start: &seconds max(abs($joint1 - $joints[0]), abs($joint2 - $joints[1]), 0.4) / 0.8
    lasts: *seconds
  - name: hold
    description: Stay where the arm is.
    safe: true
    publish:  # the controller refuses an empty trajectory, so a stop is one that leads to here
      topic: *commands
      type: trajectory_msgs/msg/JointTrajectory
      message:
        header: {stamp: 0}
        joint_names: [joint1, joint2]
        points: [{positions: $joints, time_from_start: 0.3}]
