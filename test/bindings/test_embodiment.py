import pytest
from support.muscles import embodiment

from scp_body.bindings import Muscle
from scp_body.bindings.templates import Known, Template
from scp_body.errors import InputError

SCAN = {"name": "scan", "topic": "scan", "type": "sensor_msgs/LaserScan", "sectors_deg": {"front": [-20, 20]}}
TWIST = {"topic": "cmd_vel", "type": "geometry_msgs/Twist"}
SPEED = {"name": "speed", **TWIST, "field": "linear.x", "range": [-1, 1]}
STOP = {"name": "stop", "safe": True}


def tools(**declared):
    return {"tools": [{"name": "go", **declared}, STOP]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sensers": []}, "did you mean 'sensors'"),
        ({"settings": {"decison_hz": 1}}, "did you mean 'decision_hz'"),
        ({"sensors": [SCAN | {"topik": "x"}]}, "did you mean 'topic'"),
        ({"sensors": [SCAN, SCAN]}, "2 sensors are named 'scan'"),
        ({"sensors": [SCAN | {"topic": "my scan"}]}, "a ROS name looks like"),
        ({"sensors": [SCAN | {"type": "LaserScan"}]}, "package/msg/Name"),
        ({"sensors": [SCAN | {"topic": None}]}, "needs a `topic`"),
        ({"sensors": [SCAN | {"type": "std_msgs/String"}]}, "`sectors_deg` reads sensor_msgs/msg/LaserScan"),
        ({"sensors": [SCAN | {"sectors_deg": {"front": [20, -20]}}]}, "lower angle first"),
        ({"sensors": [SCAN | {"sectors_deg": None}]}, "say what to read"),
        ({"sensors": [SCAN | {"range": [3, 0]}]}, "lowest value"),
        ({"sensors": [SCAN | {"range": {"frnt": [0, 3]}}]}, "did you mean 'front'"),
        ({"sensors": [SCAN | {"timeout": 0}]}, "timeout"),
        ({"sensors": [SCAN, SCAN | {"name": "b", "qos": "reliable"}]}, "one type and one qos"),
        ({"sensors": [SCAN | {"sectors_deg": None, "field": "_private"}]}, "is not a field"),
        (
            {"sensors": [{"name": "g", "topic": "o", "type": "nav_msgs/Odometry", "goal": "x"}]},
            "unknown sensor",
        ),
        ({"actuators": [SPEED | {"range": None}]}, "needs a `range`"),
        ({"actuators": [SPEED | {"range": [1, 2]}]}, "`rest` is 0"),
        ({"actuators": [SPEED, SPEED | {"name": "again"}]}, "already"),
        ({"tools": []}, "needs a safe tool"),
        (tools(), "needs `set`, `publish`"),
        (tools(set={"sped": 1}), "did you mean 'speed'"),
        (tools(set={"speed": 2}), "outside of its range"),
        (tools(set={"speed": "fast"}), "finite numbers"),
        (tools(set={"speed": "$v"}), r"unknown argument or sensor '\$v'"),
        (tools(set={"speed": "$scan.frnt"}), "did you mean 'front'"),
        (tools(set={"speed": "$v"}, parameters={"v": {}}), "needs `min` and `max`"),
        (tools(set={"speed": "$v"}, parameters={"v": {"min": 0, "max": 3}}), "outside of its range"),
        (tools(set={"speed": "$v"}, parameters={"v": {"min": 0, "max": 1, "default": 2}}), "at most 1"),
        (tools(set={"speed": {"$v": {"a": 1}}}, parameters={"v": {"enum": ["a", "b"]}}), "no row for 'b'"),
        (tools(publish={"topic": "motor", "type": "std_msgs/Float64"}), "say what a stop means on motor"),
        (tools(publish=TWIST), "belongs to the actuator speed"),
        ({"reflexes": [{"when": {"scan.frnt": "< 1"}, "then": "stop"}]}, "did you mean 'scan.front'"),
        ({"reflexes": [{"when": {"scan.front": "near"}, "then": "stop"}]}, "near"),
        ({"reflexes": [{"when": {"scan.front": "< 1"}, "then": "halt"}]}, "unknown tool 'halt'"),
        ({"reflexes": [{"when": {"scan.front": "< 1"}, "then": "drive"}]}, "needs the argument 'speed'"),
        ({"outcomes": {"failure": {"bump": True}}}, "unknown variable 'bump'"),
        ({"limits": [{"tool": "fly"}]}, "unknown tool 'fly'"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(changes, words):
    with pytest.raises(InputError, match=words):
        Muscle(embodiment=embodiment(**changes))


def test_named_things_may_be_a_mapping_and_a_blank_key_is_left_out():
    listed = embodiment(sensors=[SCAN], reflexes=[])
    assert embodiment(sensors={"scan": SCAN}, reflexes=None) == listed


def fill(template, **values):
    return Template(template, dict.fromkeys(values, Known())).fill(values)


def test_a_template_fills_in_values_arithmetic_and_tables():
    template = {
        "a": ["$v", "-2 * ($v + $p.x)", "max($q[1], 0) / 2"],
        "b": {"$s": {"left": "-$v"}},
        "c": "$$5",
    }
    assert fill(template, v=1, p={"x": 2}, q=[0, 3], s="left") == {"a": [1, -6, 1.5], "b": -1, "c": "$5"}


def test_text_that_is_filled_in_stays_text():
    assert fill({"data": "$text"}, text="$v + 1", v=1) == {"data": "$v + 1"}


@pytest.mark.parametrize("text", ["$v.upper()", "open($v)", "$v ** 9", "say $v", "v + $v", "$v" + "+1" * 200])
def test_a_template_is_never_code(text):
    with pytest.raises(InputError, match="not understood"):
        fill(text, v=1)
