"""The pages on bindings, followed as a reader would."""

import re
import shlex

import pytest
from pydantic import BaseModel
from support.muscles import Bench, message, scan
from support.pages import FENCE, blocks, text

from plexa_space.adapter import find_adapter
from scp_body import ToolCall
from scp_body.bindings import embodiment


@pytest.fixture
def reference(tmp_path):
    """The reference's examples, which together make one adapter."""
    yaml = "".join(blocks("embodiment.md", "yaml"))
    (tmp_path / "embodiment.yaml").write_text(f"name: rover\n{yaml}")
    (tmp_path / "muscle.py").write_text(blocks("embodiment.md", "python")[0])
    return find_adapter(str(tmp_path))


def test_the_references_examples_drive_a_robot(reference):
    bench, level = Bench(build=reference.build), {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
    bench.feeds = {
        "battery_state": message(percentage=0.9),
        "scan": scan(1.25),
        "joint_states": message(name=["lift_joint"], position=[0.0]),
        "imu": message(orientation=level),
        "goal_pose": message(pose={"position": {"x": 1.0, "y": 1.0}}),
        "odom": message(pose={"pose": {"position": level, "orientation": level}}),
    }
    assert bench.run().fault == ""
    (command,) = bench.body.commands_for(ToolCall("approach", {"speed": 0.5}))
    assert command.fields["twist"]["angular"]["z"] == pytest.approx(1.178, abs=1e-3)
    bench.body.invoke_tool("follow")
    assert bench.run(0.5).speeds[-1] == 0.25


@pytest.mark.ros
def test_the_references_examples_fit_their_types(reference):
    from scp_body.ros.drivers.checks import type_problems

    assert type_problems(reference.embodiment) == []


def test_the_reference_names_every_key():
    page = text("embodiment.md")
    models = [
        each for each in vars(embodiment).values() if isinstance(each, type) and issubclass(each, BaseModel)
    ]
    keys = {key for model in models if model.__module__ == embodiment.__name__ for key in model.model_fields}
    assert len(keys) > 40
    assert {key for key in keys if f"`{key}`" not in page and f"{key}:" not in page} == set()


@pytest.mark.ros
@pytest.mark.slow
def test_the_guide_goes_from_nothing_to_a_moving_robot(lab, tmp_path):
    pytest.importorskip("mujoco", reason="the guide's first step needs the extra `sim`")
    from nav_msgs.msg import Odometry

    lab.driver("turtlebot3")
    odometry, travelled = lab.listen(Odometry, "odom"), []
    for language, block in FENCE.findall(text("your-own-robot.md")):
        if language == "yaml":
            (tmp_path / "my_robot" / "embodiment.yaml").write_text(block)
        if language != "sh":
            continue
        for program, *arguments in map(
            shlex.split, re.sub(r"--seconds \d+", "--seconds 4", block).splitlines()
        ):
            if program == "rm":
                (tmp_path / arguments[0]).unlink()
            elif arguments[0] == "new":
                assert lab.keep(lab.ros.start("plexa_space.cli", *arguments, cwd=tmp_path)).wait(60) == 0
            else:
                assert lab.plexa(*arguments, cwd=tmp_path).wait(120) == 0
                travelled.append(odometry[-1].pose.pose.position.x)
    assert travelled[:3] == [0, 0, 0]
    assert travelled[3] > 0.1
    lab.ros.wait_for(lambda: odometry[-1].twist.twist.linear.x == 0, "the robot to be left at rest")
