"""Angles and speeds from the messages that hold a pose or a motion. Radians, metres and seconds."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any

Read = Callable[[Any], Any]


def angles(quaternion: Any) -> tuple[float, float, float]:
    """Roll, pitch and yaw."""
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    norm = x * x + y * y + z * z + w * w
    if not norm > 1e-6:
        raise ValueError("the orientation is not a rotation")
    return (
        math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z),
        math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x) / norm))),
        math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z),
    )


def towards(pose: list[float], goal_x: float, goal_y: float) -> dict[str, float]:
    """A goal's bearing, positive to the left, and its distance, from a pose of x, y and yaw."""
    x, y, yaw = pose
    bearing = math.remainder(math.atan2(goal_y - y, goal_x - x) - yaw, math.tau)
    return {"bearing": bearing, "distance": math.hypot(goal_x - x, goal_y - y)}


def _imu_orientation(imu: Any) -> Any:
    if getattr(imu, "orientation_covariance", (0,))[0] == -1:
        raise ValueError("this IMU gives no orientation")
    return imu.orientation


def _angles_of(orientation: Read) -> dict[str, Read]:
    def one(index: int) -> Read:
        return lambda message: angles(orientation(message))[index]

    return {name: one(index) for index, name in enumerate(("roll", "pitch", "yaw"))}


def _point(path: str) -> dict[str, Read]:
    return {axis: attrgetter(f"{path}{axis}") for axis in "xyz"}


def _pose(path: str) -> dict[str, Read]:
    return _point(f"{path}position.") | _angles_of(attrgetter(f"{path}orientation"))


def _twist(path: str) -> dict[str, Read]:
    names = {"speed": "linear.x", "side_speed": "linear.y", "turn_rate": "angular.z"}
    return {name: attrgetter(path + field) for name, field in names.items()}


def _range(message: Any) -> float:
    """REP 117 again: infinity is nothing in range, and minus infinity is too close."""
    distance = message.range
    if math.isinf(distance):
        return float(message.max_range) if distance > 0 else 0.0
    if not message.min_range <= distance <= message.max_range:
        raise ValueError(f"the range is {distance:g}, outside of the sensor's own bounds")
    return float(distance)


_RATES = {"roll_rate": "x", "pitch_rate": "y", "turn_rate": "z"}
DERIVED: dict[str, dict[str, Read]] = {
    "nav_msgs/msg/Odometry": _pose("pose.pose.") | _twist("twist.twist."),
    "sensor_msgs/msg/Imu": _angles_of(_imu_orientation)
    | {name: attrgetter(f"angular_velocity.{axis}") for name, axis in _RATES.items()},
    "sensor_msgs/msg/Range": {"range": _range},
    "geometry_msgs/msg/Point": _point(""),
    "geometry_msgs/msg/PointStamped": _point("point."),
    "geometry_msgs/msg/Pose": _pose(""),
    "geometry_msgs/msg/PoseStamped": _pose("pose."),
    "geometry_msgs/msg/PoseWithCovarianceStamped": _pose("pose.pose."),
    "geometry_msgs/msg/Twist": _twist(""),
    "geometry_msgs/msg/TwistStamped": _twist("twist."),
}
"""By message type, the names that `field` takes beside the message's own fields."""
