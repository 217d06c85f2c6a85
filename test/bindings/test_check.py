import json
import socket

import pytest
from support.remote import Remote
from typer.testing import CliRunner

from plexa_space import Space
from plexa_space.checkup import checkup
from plexa_space.cli import build_app
from plexa_space.cli.new import body_name, new
from plexa_space.scenario import load_scenario
from scp_body import SCPBody
from scp_body.errors import InputError


@pytest.fixture
def folder(tmp_path):
    pytest.importorskip("mujoco", reason="the new adapter's world needs the extra `sim`")
    new(tmp_path / "my robot")
    return tmp_path / "my robot"


def problems(scenario, *overrides, seconds=0):
    found = checkup(str(scenario), overrides, seconds)
    return [f"{each.part}: {each.text}" for each in found if each.level == "problem"]


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_new_adapter_passes_its_check_which_leaves_nothing_behind(folder):
    result = CliRunner().invoke(build_app(), ["check", str(folder / "scenario.yaml"), "--json"])
    assert (result.exit_code, json.loads(result.stdout)["problems"]) == (0, [])
    assert not list(folder.glob("*.db*"))


def test_a_new_adapter_gets_somewhere_in_lockstep(folder):
    from plexa_space.sim.lockstep import evaluate

    (run,) = evaluate(load_scenario(folder), runs=1, seconds=20, seed=1, mode="plexa")
    assert run["failures"] == 0
    assert run["bodies"]["my_robot"]["progress"] > 1


def test_new_overwrites_nothing(folder):
    (folder / "scenario.yaml").unlink()
    with pytest.raises(InputError, match="nothing was written"):
        new(folder)
    assert not (folder / "scenario.yaml").exists()


@pytest.mark.parametrize(
    ("given", "name"),
    [("my-bot.2", "my_bot_2"), ("3d", "robot_3d"), ("plexa", "robot_plexa"), ("ロボ", "robot")],
)
def test_any_folder_gives_a_valid_name(given, name):
    assert body_name(given) == name


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("scenario.yaml", "goal:", "gaol:", "did you mean 'goal'"),
        ("scenario.yaml", "memory.db", "teacher.py/memory.db", "no writable folder"),
        ("scenario.yaml", "memory.db", "teacher.py", "memory: "),
        ("scenario.yaml", "brain: scripted", "brain: python:teacher.py:tech", "did you mean 'teach'"),
        ("scenario.yaml", "bodies:", "guardrails: [teacher.py:teach]\nbodies:", "take (situation, decision)"),
        ("embodiment.yaml", "sectors_deg:", "sectors:", "did you mean 'sectors_deg'"),
        ("embodiment.yaml", "then: stop", "then: halt", "unknown tool 'halt'"),
        ("teacher.py", "def teach", "def teach(", "SyntaxError"),
        ("world.py", "self.touching = False", "1 / 0", "ZeroDivisionError"),
        pytest.param("embodiment.yaml", "linear:", "linar:", "did you mean 'linear'", marks=pytest.mark.ros),
        pytest.param("embodiment.yaml", "msg/Twist", "msg/TwistStamped", "wrong type", marks=pytest.mark.ros),
    ],
)
def test_a_mistake_in_a_file_is_reported(folder, file, old, new, words):
    change(folder / file, old, new)
    (problem,) = problems(folder)
    assert words in problem


def test_a_problem_gives_status_one(folder):
    assert CliRunner().invoke(build_app(), ["check", str(folder), "error_budget:=2"]).exit_code == 1


def test_a_latched_stop_is_reported(folder):
    with SCPBody("my_robot", memory=folder / "memory.db") as body:
        body.estop("a test")
    (problem,) = problems(folder)
    assert "latched in an emergency stop (a test)" in problem


def test_a_stop_that_is_latched_in_the_space_alone_is_reported(folder):
    with Space("my_robot", memory=folder / "memory.db") as space:
        space.estop("a test")
    (problem,) = problems(folder)
    assert "the space is latched in an emergency stop (a test)" in problem


def test_nothing_is_said_of_the_drivers_of_a_body_that_could_not_be_built(folder):
    found = checkup(str(folder), ["needs_approval:=fly"], 0)
    assert not [each for each in found if each.part == "ros" and each.level == "ok"]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("remote: {safe_tool: set-fan}", ""),
        ("remote: {safe_tool: halt}", "unknown tool 'halt'"),
        ("needs_approval: [setfan]", "did you mean 'set_fan'"),
        ("remote: {token_env: NOT_SET_ANYWHERE}", "not set"),
    ],
)
def test_a_remote_body_s_settings_are_checked_against_its_tools(folder, more, words):
    with Remote({"set-fan": {}}) as remote:
        change(folder / "scenario.yaml", "bodies:", f"bodies:\n  - url: {remote.url}\n    {more}")
        found = problems(folder)
    assert [words in each for each in found] == [True] * bool(words)
    assert len(remote.requests) <= 1


def test_without_ros_only_a_scenario_that_needs_it_gets_a_warning(folder, monkeypatch):
    monkeypatch.setattr("plexa_space.checkup.missing_ros", lambda: "Install it.")
    (folder / "remote.yaml").write_text(
        "brain: python:teacher.py:teach\nbodies: [{url: 'listen://127.0.0.1:8101'}]"
    )
    last = [list(checkup(str(folder / name), (), 0))[-1] for name in ("scenario.yaml", "remote.yaml")]
    assert [(each.part, each.level) for each in last] == [("ros", "warning"), ("ros", "ok")]


def test_a_body_that_dials_in_passes(folder):
    change(folder / "scenario.yaml", "bodies:", "bodies:\n  - url: listen://127.0.0.1:8101")
    assert problems(folder) == []


def test_a_remote_body_that_is_not_there_is_reported(folder):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        change(
            folder / "scenario.yaml",
            "bodies:",
            f"bodies:\n  - url: http://127.0.0.1:{bound.getsockname()[1]}",
        )
        (problem,) = problems(folder)
    assert "nothing answers" in problem


def live(lab, scenario="turtlebot3"):
    from nav_msgs.msg import Odometry

    heard = lab.listen(Odometry, "odom")
    lab.ros.wait_for(lambda: heard, "the driver")
    return problems(scenario, f"namespace:={lab.namespace}", "memory:=none", seconds=4)


@pytest.mark.ros
def test_topics_with_nobody_on_them_are_reported(lab):
    found = problems("turtlebot3", f"namespace:={lab.namespace}", seconds=0.1)
    assert [each.split()[1:5] for each in found] == [
        [f"{lab.namespace}/{topic}", "has", "no", end]
        for topic, end in (("scan", "publisher;"), ("odom", "publisher;"), ("cmd_vel", "subscriber;"))
    ]


@pytest.mark.ros
@pytest.mark.slow
def test_a_sound_driver_passes(lab):
    lab.driver("turtlebot3")
    assert live(lab) == []


@pytest.mark.ros
@pytest.mark.slow
def test_a_wrong_type_and_a_low_rate_are_reported_with_their_fixes(lab):
    lab.driver("turtlebot3", "twist=Twist", "scan_hz=1")
    rate, kind = live(lab)
    assert "rate too low" in rate
    assert "`timeout: " in rate
    assert "set `type: geometry_msgs/msg/Twist`" in kind


@pytest.mark.ros
@pytest.mark.slow
def test_a_qos_mismatch_and_a_misspelt_topic_are_reported_with_their_fixes(lab, folder):
    lab.driver("turtlebot3")
    (folder / "world.py").unlink()
    change(folder / "embodiment.yaml", "topic: ~/scan", "qos: reliable\n    topic: scan")
    qos, topic = live(lab, folder)
    assert "set `qos: best_effort`" in qos
    assert "my_robot/cmd_vel has no subscriber" in topic


@pytest.mark.ros
@pytest.mark.slow
def test_a_reading_in_another_unit_gets_a_warning(lab, tmp_path):
    from std_msgs.msg import Int32

    from scp_body.ros.qos import LATCHED

    (tmp_path / "scenario.yaml").write_text("brain: python:brain.py:decide\nbodies: [{adapter: .}]")
    (tmp_path / "brain.py").write_text("def decide(situation): return 'wait'")
    (tmp_path / "embodiment.yaml").write_text(
        "name: tug\nsensors:\n"
        "  - {name: gap, topic: gap, type: std_msgs/Int32, range: [0, 5], qos: latched, timeout: never}\n"
        "  - {name: gap_mm, topic: gap, type: std_msgs/Int32, range: [0, 2000], qos: latched, timeout: never}"
    )
    lab.probe.create_publisher(Int32, f"{lab.namespace}/gap", LATCHED).publish(Int32(data=2200))
    found = checkup(str(tmp_path), [f"namespace:={lab.namespace}", "memory:=none"], 4)
    (warning,) = [each.text for each in found if each.level != "ok"]
    assert warning.startswith("gap reads 2200, far outside its range of 0 to 5")
