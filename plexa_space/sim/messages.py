"""Stand-ins for standard ROS messages: the same fields, with no ROS to import."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

JOINT_STATE = "sensor_msgs/msg/JointState"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/Twist"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
FLOAT64 = "std_msgs/msg/Float64"
FLOAT64_ARRAY = "std_msgs/msg/Float64MultiArray"
BOOL = "std_msgs/msg/Bool"
STRING = "std_msgs/msg/String"
EMPTY = "std_msgs/msg/Empty"

Message = SimpleNamespace
"""Any message, such as `Message(data=1.5)`. Give each field that is read, as a plain Python value."""


def vector(values: Iterable[float] = (0.0, 0.0, 0.0)) -> Message:
    """A Vector3 or a Point."""
    x, y, z = map(float, values)
    return Message(x=x, y=y, z=z)


def quaternion(values: Iterable[float] = (1.0, 0.0, 0.0, 0.0)) -> Message:
    """A Quaternion from MuJoCo's order: w, x, y, z."""
    w, x, y, z = map(float, values)
    return Message(x=x, y=y, z=z, w=w)


def turned(yaw: float) -> tuple[float, float, float, float]:
    """The quaternion, in MuJoCo's order, of a turn by `yaw` radians about the vertical."""
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)


def pose(position: Iterable[float], orientation: Iterable[float] = (1.0, 0.0, 0.0, 0.0)) -> Message:
    return Message(position=vector(position), orientation=quaternion(orientation))


def pose_stamped(position: Iterable[float], frame: str = "odom") -> Message:
    """A place to go to, in metres."""
    return Message(header=Message(frame_id=frame), pose=pose(position))


def joint_state(names: Sequence[str], position: Sequence[float], velocity: Sequence[float]) -> Message:
    """Radians or metres, and the same a second."""
    return Message(name=names, position=position, velocity=velocity, effort=[])


def odometry(
    position: Iterable[float], orientation: Iterable[float], linear: Iterable[float], angular: Iterable[float]
) -> Message:
    """The pose is in the world's frame, and the velocities are in the body's."""
    return Message(
        header=Message(frame_id="odom"),
        child_frame_id="base_link",
        pose=Message(pose=pose(position, orientation)),
        twist=Message(twist=Message(linear=vector(linear), angular=vector(angular))),
    )


def laser_scan(ranges: Sequence[float], first: float, last: float, reach: float) -> Message:
    """Evenly spaced beams from `first` to `last` radians. A beam that meets nothing within `reach` is inf."""
    return Message(
        header=Message(frame_id="base_link"),
        angle_min=first,
        angle_max=last,
        angle_increment=(last - first) / (len(ranges) - 1),
        range_min=0.0,
        range_max=reach,
        ranges=ranges,
        intensities=[],
    )


def fill(real: Any, message: Message) -> Any:
    """Copy a stand-in's fields into a real message, and return that."""
    for name, value in vars(message).items():
        if isinstance(value, Message):
            fill(getattr(real, name), value)
        else:
            setattr(real, name, value)
    return real
