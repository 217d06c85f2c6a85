import json
import math
import resource
import subprocess
import sys

import numpy as np
import pytest
from support.muscles import Bench, embodiment, message

from plexa_space.adapter import find_adapter
from plexa_space.replay.bags import read_bag
from plexa_space.replay.inverse import Inverse
from scp_body import ToolCall
from scp_body.clock import SteppedClock
from scp_body.errors import InputError

rosbag2 = pytest.importorskip("rosbags.rosbag2", reason="the extra `bags` is not installed")
typesys = pytest.importorskip("rosbags.typesys")
STORE = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
DRIVE, STOP = ToolCall("drive", {"speed": 0.2}), ToolCall("stop")


def make(name, store=STORE, /, **given):
    """A message of rosbags', with zeros for what is not given."""
    fields = {}
    for field, (node, detail) in store.fielddefs[name][1]:
        value = given.get(field)
        if node.name == "NAME":
            value = make(detail, store, **value or {})
        elif node.name == "BASE":
            value = value or ("" if detail[0] == "string" else 0)
        else:
            (inner, kind), size = detail
            if inner.name == "NAME":
                value = [make(kind, store, **each) for each in value or ()]
            elif kind[0] == "string":
                value = value or []
            else:
                value = np.array(value or [0] * size, kind[0])
        fields[field] = value
    return store.types[name](**fields)


def write(path, entries, storage="SQLITE3", store=STORE, compression="NONE"):
    """`entries` are (seconds, topic, message)."""
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for seconds, topic, each in sorted(entries, key=lambda entry: entry[0]):
            kind = each.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(
                connections[topic], round((1.7e9 + seconds) * 1e3) * 10**6, store.serialize_cdr(each, kind)
            )
    return path


def sensed(walls, prefix=""):
    """A scan and odometry each 0.2 s. None is a scan that did not come."""
    geometry = {"angle_increment": math.tau / 360, "range_min": 0.12, "range_max": 3.5}
    odometry = make("nav_msgs/msg/Odometry", pose={"pose": {"orientation": {"w": 1.0}}})
    for index, wall in enumerate(walls):
        yield index * 0.2, f"{prefix}/odom", odometry
        if wall:
            yield (
                index * 0.2,
                f"{prefix}/scan",
                make("sensor_msgs/msg/LaserScan", ranges=[wall] * 360, **geometry),
            )


def teleop(velocities, prefix="", every=0.2):
    for index, (speed, turn) in enumerate(velocities):
        twist = make("geometry_msgs/msg/Twist", linear={"x": speed}, angular={"z": turn})
        yield index * every + 0.05, f"{prefix}/cmd_vel", twist


def read(path, decision="", adapter="turtlebot3"):
    with find_adapter(adapter).build(clock=SteppedClock()) as body:
        return read_bag(path, body, decision)


@pytest.mark.parametrize(
    ("storage", "part"), [("SQLITE3", ""), ("SQLITE3", "bag.db3"), ("MCAP", ""), ("MCAP", "bag.mcap")]
)
def test_a_recorded_drive_gives_the_calls_that_reproduce_it(tmp_path, storage, part):
    velocities = [(0.2, 0), (0.1, 0), (0, 0.5), (0, -1.25), (0, 0)]
    bag = write(tmp_path / "bag", [*sensed([3.0, 1.0, 0.5, 0.375, 0.25]), *teleop(velocities)], storage)
    rows, notes = read(bag / part)
    assert [row.situation["scan"]["front"] for row in rows] == [3.0, 1.0, 0.5, 0.375, 0.25]
    assert [row.decision for row in rows] == [
        DRIVE,
        ToolCall("drive", {"speed": 0.1}),
        ToolCall("turn", {"direction": "left", "rate": 0.5}),
        ToolCall("turn", {"direction": "right", "rate": 1.25}),
        STOP,
    ]
    assert notes == []


def test_rows_come_at_the_bodys_pace_however_often_commands_do(tmp_path):
    for every in (0.02, 0.1, 0.5):
        commands = teleop([(0.2, 0)] * round(10 / every), every=every)
        rows, _ = read(write(tmp_path / str(every), [*sensed([3.0] * 50), *commands]))
        assert 45 <= len(rows) <= 51


def test_stale_stretches_and_commands_that_no_tool_gives_are_left_out_and_counted(tmp_path):
    velocities = [(0.2, 1.5), (-0.2, 0), (math.nan, 0), *[(0.2, 0)] * 5]
    rows, notes = read(write(tmp_path / "bag", [*sensed([3.0] * 4 + [None] * 4), *teleop(velocities)]))
    assert [row.decision for row in rows] == [DRIVE] * 2
    assert notes[0].startswith("3 of 8 samples matched no tool")
    assert notes[1].startswith("3 of 8 samples came while a sensor was stale")


def test_a_namespace_is_found_unless_there_are_two(tmp_path):
    one = [*sensed([3.0], "/tb1"), *teleop([(0.2, 0)], "/tb1")]
    assert read(write(tmp_path / "one", one))[0][0].decision == DRIVE
    with pytest.raises(InputError, match="/tb1/scan or /tb2/scan"):
        read(write(tmp_path / "two", [*one, *sensed([3.0], "/tb2")]))


def test_a_topic_of_text_may_give_the_decisions(tmp_path):
    said = ["stop", json.dumps({"tool": "drive", "arguments": {"speed": 0.2}}), "fly"]
    labels = [
        (0.2 * index, "/label", make("std_msgs/msg/String", data=text)) for index, text in enumerate(said)
    ]
    rows, (note,) = read(write(tmp_path / "bag", [*sensed([3.0] * 3), *labels]), "/label")
    assert [row.decision for row in rows] == [STOP, DRIVE]
    assert "unknown tool 'fly'" in note


def test_a_bodys_own_decisions_are_read_without_its_guesses_and_refusals(tmp_path, request):
    store, types = typesys.get_typestore(typesys.Stores.ROS2_JAZZY), {}
    for name in ("Decision", "Values", "Why", "Refusal"):
        text = (request.config.rootpath / "scp_msgs" / "msg" / f"{name}.msg").read_text()
        types |= typesys.get_types_from_msg(text, f"scp_msgs/msg/{name}")
    store.register(types)
    drive = {"tool": "drive", "arguments": {"json": '{"speed": 0.2}'}, "source": "brain"}
    decided = [drive, {"tool": "stop", "source": "guess"}, drive | {"refusal": [{}]}]
    entries = [
        (0.1, "/turtlebot3/decisions", make("scp_msgs/msg/Decision", store, **each)) for each in decided
    ]
    rows, _ = read(write(tmp_path / "bag", [*sensed([3.0]), *entries], store=store), "~/decisions")
    assert [row.decision for row in rows] == [DRIVE]


def test_a_trajectory_gives_the_move_and_one_to_the_same_place_gives_hold(tmp_path):
    names, topic = ["joint1", "joint2"], "/joint_trajectory_position_controller/joint_trajectory"
    entries = [(0.0, "/joint_states", make("sensor_msgs/msg/JointState", name=names, position=[0.1, 0.2]))]
    for seconds, positions in ((0.1, [0.5, -1.0]), (0.2, [0.1, 0.2])):
        points = [{"positions": positions, "time_from_start": {"sec": 4}}]
        entries.append(
            (seconds, topic, make("trajectory_msgs/msg/JointTrajectory", joint_names=names, points=points))
        )
    rows, _ = read(write(tmp_path / "bag", entries), adapter="arm")
    assert [row.decision for row in rows] == [
        ToolCall("move", {"joint1": 0.5, "joint2": -1.0}),
        ToolCall("hold"),
    ]


def test_arguments_are_found_through_a_template_that_is_not_linear():
    velocity = {"linear": {"x": "$speed"}, "angular": {"z": "$speed * $curve"}}
    arc = {
        "name": "arc",
        "parameters": {"speed": {"min": 0, "max": 1}, "curve": {"min": -2, "max": 2}},
        "publish": {"topic": "v", "type": "geometry_msgs/Twist", "message": velocity},
    }
    body = Bench(embodiment(actuators=[], tools=[arc, {"name": "stop", "safe": True}])).body
    twist = message(linear={"x": 0.3, "y": 0.0, "z": 0.0}, angular={"x": 0.0, "y": 0.0, "z": -0.45})
    assert Inverse(body).call_for({"v": twist}).arguments == pytest.approx(
        {"speed": 0.3, "curve": -1.5}, abs=1e-3
    )


def test_a_bag_that_cannot_serve_says_why(tmp_path):
    with pytest.raises(InputError, match="no commands were recorded on cmd_vel"):
        read(write(tmp_path / "mute", sensed([3.0])))
    with pytest.raises(InputError, match="/scan was not recorded; record it too"):
        read(write(tmp_path / "blind", teleop([(0.2, 0)])))
    for name in ("junk.db3", "junk.mcap"):
        (tmp_path / name).write_text("not a bag")
        with pytest.raises(InputError, match="cannot be read as a rosbag2"):
            read(tmp_path / name)


def test_plexa_replay_keeps_a_drives_lessons(tmp_path):
    walls = [3.0, 0.5] * 20
    bag = write(tmp_path / "bag", [*sensed(walls), *teleop([(0.2, 0), (0, 0.8)] * 20)], "MCAP")
    command = [
        "replay",
        bag,
        "--scenario",
        "turtlebot3",
        "--save",
        "--json",
        f"memory:={tmp_path / 'kept.db'}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "plexa_space.cli", *command], capture_output=True, check=True
    )
    summary = json.loads(done.stdout)
    assert (summary["decisions"], summary["wrong"]) == (40, 0)
    assert summary["local"] > 20
    assert any(note.startswith("Kept") for note in summary["notes"])


@pytest.mark.parametrize(
    ("storage", "mode"), [("SQLITE3", "MESSAGE"), ("SQLITE3", "FILE"), ("MCAP", "STORAGE")]
)
def test_a_bag_that_unpacks_to_far_more_than_its_size_is_refused(tmp_path, monkeypatch, storage, mode):
    entries = [*sensed([3.0]), *teleop([(0.2, 0)])]
    assert read(write(tmp_path / "sound", entries, storage, compression=mode))[0]
    bomb, before = rosbag2.reader.zstd.compress(bytes(1 << 20)) * 8192, resource.getrlimit(resource.RLIMIT_AS)
    with monkeypatch.context() as patch:
        patch.setattr(rosbag2.reader.zstd, "compress", lambda *_, **__: bomb)
        bag = write(tmp_path / "bag", entries, storage, compression=mode)
    for file in bag.glob("*.zstd"):
        file.write_bytes(bomb)
    monkeypatch.setattr("plexa_space.replay.bags.ROOM", 1 << 26)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(bag)
    assert resource.getrlimit(resource.RLIMIT_AS) == before


def test_aliases_cannot_multiply_a_bags_metadata(tmp_path):
    merges = "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12))
    (tmp_path / "metadata.yaml").write_text("a0: &a0 {x: 1}\n" + merges)
    with pytest.raises(InputError, match=r"metadata\.yaml, line 1: more than the limit"):
        read(tmp_path)
