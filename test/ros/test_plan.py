"""What a scenario runs as, and what is said when it cannot. These need no ROS."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from plexa_space.ros.arguments import SECRETS_VARIABLE, read_arguments
from plexa_space.ros.plan import Placement, _meant_for_plexa, make_plan
from plexa_space.shipped import scenario_files
from scp_body import ros
from scp_body.errors import InputError
from scp_body.settings import BodySettings

ROOT = Path(__file__).parents[2]
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def test_the_cart_pole_is_a_space_a_world_a_watchdog_and_a_body():
    plan = make_plan("cartpole", {"goal": "Stay up: a:=b"})
    assert [each.role for each in plan.processes] == ["space", "world", "watchdog", "body"]
    assert plan.processes[-1].arguments[1:] == ("goal:=Stay up: a:=b", "--body", "cartpole")


def test_a_password_reaches_a_node_but_not_its_command_line(monkeypatch):
    url = "postgresql://me:hunter2@127.0.0.1/plexa"
    plan = make_plan("cartpole", {"memory": url})
    assert "hunter2" not in repr(plan.processes)
    monkeypatch.setattr(sys, "argv", ["body_node", *plan.processes[-1].arguments, *plan.ros_arguments])
    monkeypatch.setenv(SECRETS_VARIABLE, plan.environment[SECRETS_VARIABLE])
    scenario, body = read_arguments()
    assert (scenario.memory, body) == (url, "cartpole")


def test_count_gives_each_body_a_node():
    assert make_plan("cartpole", {"count": "3"}).named("body") == ["cartpole_1", "cartpole_2", "cartpole_3"]


def test_a_robot_starts_its_own_side_and_names_the_space():
    plan = make_plan("turtlebot3", {"only": "bodies", "namespace": "left", "space": "/plexa"})
    assert [each.role for each in plan.processes] == ["watchdog", "body"]
    assert plan.ros_arguments == ["--ros-args", "-r", "__ns:=/left", "-p", 'space:="/plexa"']


def test_only_a_demo_is_kept_to_localhost_and_only_by_default(monkeypatch):
    monkeypatch.setenv(RANGE, "SUBNET")
    assert RANGE not in make_plan("cartpole", {}).environment
    monkeypatch.delenv(RANGE)
    assert make_plan("cartpole", {}).environment[RANGE] == "LOCALHOST"
    assert RANGE not in make_plan("turtlebot3", {}).environment


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"namespace": "my robot"}, "my robot"),
        ({"namespace": "café"}, "café"),
        ({"only": "robots"}, "bodies"),
        ({"space": "/elsewhere/plexa"}, "only:=bodies"),
        ({"namspace": "left"}, "did you mean 'namespace'"),
    ],
)
def test_a_bad_placement_is_named(overrides, words):
    with pytest.raises(InputError, match=words):
        make_plan("cartpole", overrides)


def test_a_body_cannot_take_the_name_of_another_node(tmp_path):
    (tmp_path / "scenario.yaml").write_text("bodies: [{adapter: cartpole, name: world}]")
    with pytest.raises(InputError, match="another `name`"):
        make_plan(str(tmp_path), {})


def test_a_launch_ignores_strangers_but_not_typos():
    assert _meant_for_plexa("brain_settings.timeout")
    assert not _meant_for_plexa("map")
    with pytest.raises(InputError, match="did you mean 'shadow'"):
        _meant_for_plexa("shaddow")


def test_each_shipped_scenario_has_a_launch_file():
    assert [name for name in scenario_files() if not (ROOT / "launch" / f"{name}.launch.py").exists()] == []


def test_the_folder_of_message_sources_is_not_taken_for_the_package(tmp_path):
    for folder in ("rclpy", "scp_msgs"):
        (tmp_path / folder).mkdir()
    (tmp_path / "rclpy" / "__init__.py").touch()
    code = (
        f"import sys; sys.path.append({str(ROOT)!r}); import scp_body.ros; print(scp_body.ros.missing_ros())"
    )
    said = subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert "pip install -c ./constraints-jazzy.txt ./scp_msgs" in said


def test_a_machine_without_a_compiler_is_told_what_to_install():
    if ros.missing_ros():
        pytest.skip("the wheels may not run on this platform")
    check = [sys.executable, ROOT / "scripts" / "check_machine.py"]
    result = subprocess.run(check, env={"PATH": "/nowhere"}, capture_output=True, text=True)
    assert result.returncode == 1
    assert "apt install build-essential" in result.stderr


def test_the_reference_lists_every_parameter_and_service():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "ros.md").read_text()))
    services = {path.stem for path in (ROOT / "scp_msgs" / "srv").iterdir()}
    assert {*BodySettings.model_fields, *Placement.model_fields, *services} <= named
