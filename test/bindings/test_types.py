import pytest
from support import ros  # noqa: F401
from support.muscles import embodiment

from scp_body.errors import InputError

# isort: split
from rclpy.serialization import deserialize_message, serialize_message

from plexa_space.adapter import SHIPPED, find_adapter
from scp_body.ros.drivers.checks import type_problems
from scp_body.ros.drivers.ros_types import ros_type, to_data, to_message

pytestmark = pytest.mark.ros
STOP = {"name": "stop", "safe": True}


def sent(name, fields):
    kind = ros_type(name)
    return to_data(deserialize_message(serialize_message(to_message(kind, fields)), kind))


def test_whole_numbers_become_floats_and_seconds_become_durations():
    point = {"positions": [1, 2], "time_from_start": 1.25}
    (found,) = sent("trajectory_msgs/msg/JointTrajectory", {"points": [point]})["points"]
    assert (found["positions"], found["time_from_start"]) == ([1.0, 2.0], {"sec": 1, "nanosec": 250_000_000})


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("std_msgs/msg/Float64", {"data": "1"}),
        ("std_msgs/msg/Float64", {"data": float("nan")}),
        ("std_msgs/msg/Float32", {"data": 1e39}),
        ("std_msgs/msg/UInt8", {"data": 256}),
        ("std_msgs/msg/Int8", {"data": -129}),
        ("std_msgs/msg/Bool", {"data": 1}),
        ("std_msgs/msg/String", {"data": 1}),
        ("std_msgs/msg/Float64MultiArray", {"data": 1.0}),
        ("sensor_msgs/msg/Imu", {"orientation_covariance": [1.0]}),
        ("geometry_msgs/msg/Twist", {"linear": 1.0}),
    ],
)
def test_a_value_that_does_not_fit_is_an_error_and_not_a_crash(name, fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        to_message(ros_type(name), fields)


def sensor(kind, field):
    return {"sensors": [{"name": "it", "topic": "t", "type": kind, "field": field}]}


def publish(kind, message):
    tool = {"name": "go", "parameters": {"s": {"enum": ["a", "b"]}}}
    return {"tools": [tool | {"publish": {"topic": "t", "type": kind, "message": message}}, STOP]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (sensor("sensor_msgs/LaserScn", "ranges"), "did you mean 'LaserScan'"),
        (sensor("nowhere_msgs/Thing", "x"), "no package nowhere_msgs"),
        (sensor("nav_msgs/Odometry", "sped"), "did you mean 'speed'"),
        (sensor("nav_msgs/Odometry", "pose.pose.positon.x"), "did you mean 'position'"),
        (sensor("nav_msgs/Odometry", "pose.pose"), "go on to one of: position, orientation"),
        (sensor("std_msgs/Float64", "data[0]"), "no list"),
        (publish("geometry_msgs/Twist", {"linar": {"x": "$s"}}), "did you mean 'linear'"),
        (publish("std_msgs/Int8", {"data": {"$s": {"a": 1, "b": 300}}}), "300"),
        (
            {
                "actuators": [
                    {
                        "name": "speed",
                        "topic": "t",
                        "type": "geometry_msgs/Twist",
                        "field": "linear",
                        "range": [0, 1],
                    }
                ]
            },
            "Vector3",
        ),
    ],
)
def test_a_wrong_type_or_field_is_found_without_a_driver(changes, words):
    (problem,) = type_problems(embodiment(**changes))
    assert words in problem


@pytest.mark.parametrize("name", sorted(each.parent.name for each in SHIPPED.glob("*/embodiment.*")))
def test_the_shipped_adapters_fit_their_types(name):
    assert type_problems(find_adapter(name).embodiment) == []
