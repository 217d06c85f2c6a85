import array
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.muscles import embodiment, message, scan

from scp_body.bindings.scan import Sectors
from scp_body.bindings.sensors import Sensors

INF, NAN = math.inf, math.nan


def sensors(*declared):
    return Sensors(embodiment(sensors=[{"name": "it", "topic": "t", **each} for each in declared]).sensors)


def read(declared, *messages):
    found = sensors(declared)
    for each in messages:
        found.deliver("t", each, 0.0)
    found.refresh(0.0)
    return found.fault or found.values["it"]


def front(ranges, **fields):
    return read({"type": "sensor_msgs/LaserScan", "sectors_deg": {"a": [-20, 20]}}, scan(ranges, **fields))[
        "a"
    ]


def with_beams(usual, **beams):
    return [beams.get(f"b{index}", usual) for index in range(360)]


@pytest.mark.parametrize(
    ("ranges", "nearest"),
    [
        (with_beams(INF), 3.5),
        (with_beams(2.0, b5=-INF), 0.0),
        (with_beams(2.0, b5=NAN, b6=0.0, b7=0.01, b8=70.0), 2.0),
        (with_beams(2.0, b350=1.0), 1.0),
        (with_beams(2.0, b20=1.0), 1.0),
        (with_beams(2.0, b21=1.0, b339=1.0, b180=-INF), 2.0),
        (with_beams(NAN, b1=2.0, b2=2.0), 0.0),
        (with_beams(0.0), 0.0),
    ],
)
@pytest.mark.parametrize("container", [list, lambda beams: array.array("f", beams), np.array])
def test_a_sector_reads_beams_as_rep_117_means_them(ranges, nearest, container):
    assert front(container(ranges)) == nearest


def test_zero_is_no_reading_also_where_range_min_is_zero():
    assert front(with_beams(2.0, b3=0.0), range_min=0.0) == 2.0


def test_a_sector_mostly_outside_of_the_view_is_blocked():
    narrow = {"angle_min": math.radians(15), "angle_increment": math.radians(1)}
    assert front([2.0] * 90, **narrow) == 0.0
    assert front([2.0] * 90, **narrow | {"angle_min": math.radians(100)}) == 0.0


def test_what_is_beyond_the_declared_range_is_at_its_top():
    declared = {"type": "sensor_msgs/LaserScan", "sectors_deg": 2, "range": [0, 3]}
    assert read(declared, scan([1.0, 2.0, INF, 50.0], range_max=100.0)) == [1.0, 3.0]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(0.2, 3.0), min_size=60, max_size=200),
    st.floats(-math.pi, math.pi),
    st.sampled_from([1, -1]),
    st.floats(-360, 360),
)
def test_a_sector_agrees_with_a_plain_loop_whichever_way_the_scan_turns(ranges, first, sign, start):
    step, middle = sign * math.tau / len(ranges), start + 30

    def within(half):
        offsets = (math.remainder(math.degrees(first + i * step) - middle, 360) for i in range(len(ranges)))
        return min(each for each, offset in zip(ranges, offsets, strict=True) if abs(offset) <= half)

    found = Sectors({"a": (start, start + 60)}, 0.25, INF)(
        scan(ranges, angle_min=first, angle_increment=step)
    )
    assert within(30.01) <= found["a"] <= within(29.99)


def test_an_empty_scan_is_a_fault():
    declared = {"type": "sensor_msgs/LaserScan", "sectors_deg": 4}
    assert "0 beams" in read(declared, scan(), message(**vars(scan()) | {"ranges": []}))


JOINTS = {"type": "sensor_msgs/JointState", "joint": ["a", "b"]}


def test_joints_are_picked_by_name():
    assert read(JOINTS, message(name=["b", "x", "a"], position=np.array([2.0, NAN, 1.0]))) == [1.0, 2.0]


def test_another_publishers_joints_change_nothing():
    ours, theirs = message(name=["a", "b"], position=[1.0, 2.0]), message(name=["wheel"], position=[9.0])
    assert read(JOINTS, ours, theirs) == [1.0, 2.0]
    assert "unknown joint 'a'" in read(JOINTS, theirs)


@pytest.mark.parametrize(("position", "why"), [([], "empty"), ([1.0, NAN], "nan"), ([INF, 0.0], "inf")])
def test_a_bad_joint_reading_is_a_fault_at_once(position, why):
    good = message(name=["a", "b"], position=[1.0, 2.0])
    assert why in read(JOINTS, good, message(name=["a", "b"], position=position))


def turned(roll=0.0, yaw=0.0):
    return {"x": math.sin(roll / 2), "y": 0.0, "z": math.sin(yaw / 2), "w": math.cos((roll + yaw) / 2)}


def odometry(x, y, yaw):
    pose = {"position": {"x": x, "y": y}, "orientation": turned(yaw=yaw)}
    return message(pose={"pose": pose}, twist={"twist": {"linear": {"x": 0.3}, "angular": {"z": -0.2}}})


def test_odometry_gives_angles_and_speeds():
    declared = {"type": "nav_msgs/Odometry", "field": ["yaw", "speed", "turn_rate", "pose.pose.position.y"]}
    expected = {"yaw": 2.5, "speed": 0.3, "turn_rate": -0.2, "y": 2.0}
    assert read(declared, odometry(1.0, 2.0, 2.5)) == pytest.approx(expected)


def test_an_imu_gives_its_tilt_unless_it_says_that_it_has_none():
    declared = {"type": "sensor_msgs/Imu", "field": "roll"}
    tilted = {"orientation": turned(roll=0.4)}
    assert read(declared, message(**tilted, orientation_covariance=[0.1])) == pytest.approx(0.4)
    assert "no orientation" in read(declared, message(**tilted, orientation_covariance=[-1.0]))


def test_a_goal_is_seen_from_the_robot():
    declared = {"type": "nav_msgs/Odometry", "goal": [-1, -1]}
    expected = {"bearing": math.pi / 2, "distance": math.sqrt(2)}
    assert read(declared, odometry(0.0, 0.0, 0.75 * math.pi)) == pytest.approx(expected)


def test_a_goal_may_come_on_a_topic():
    target = {
        "name": "to",
        "topic": "g",
        "type": "geometry_msgs/Point",
        "field": ["x", "y"],
        "timeout": "never",
    }
    found = sensors({"type": "nav_msgs/Odometry", "goal": "to"}, target)
    for now, x in ((0.0, 3.0), (50.0, 4.0)):
        found.deliver("g", message(x=x, y=0.0), now)
        found.deliver("t", odometry(1.0, 0.0, 0.0), now)
        found.refresh(now)
        assert found.values["it"] == {"bearing": 0.0, "distance": x - 1}


@pytest.mark.parametrize(("reading", "value"), [(INF, 4.0), (-INF, 0.0), (1.5, 1.5)])
def test_a_range_sensor_follows_rep_117(reading, value):
    sonar = message(range=reading, min_range=0.1, max_range=4.0)
    assert read({"type": "sensor_msgs/Range", "field": "range"}, sonar) == value


def test_any_field_can_be_read_and_std_msgs_need_none():
    assert read({"type": "a/B", "field": {"n": "cells[1].volts"}}, message(cells=[0, message(volts=3)])) == {
        "n": 3
    }
    assert read({"type": "std_msgs/Bool"}, message(data=False)) is False


def test_a_driver_that_repeats_one_stamp_goes_stale():
    found = sensors({"type": "a/B", "field": "x"})
    for now in (0.0, 0.2, 0.45):
        found.deliver("t", message(x=1, header={"stamp": {"sec": 7, "nanosec": 0}}), now)
        found.refresh(now)
        assert ("stood still" in found.fault) == (now > 0.4)


def test_a_driver_that_stamps_nothing_does_not():
    found = sensors({"type": "a/B", "field": "x"})
    for now in (0.0, 0.3, 0.6):
        found.deliver("t", message(x=1, header={"stamp": {"sec": 0, "nanosec": 0}}), now)
    found.refresh(0.6)
    assert not found.fault


def test_a_stale_optional_sensor_has_its_default_and_is_no_fault():
    found = sensors({"type": "std_msgs/String", "default": "none"})
    found.deliver("t", message(data="cone"), 0.0)
    for now, value in ((0.1, "cone"), (1.0, "none")):
        found.refresh(now)
        assert (found.values["it"], found.fault) == (value, "")
