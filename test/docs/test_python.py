"""Each Python example is run: by itself, or in the setting that its page describes."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from support.pages import PAGES, block_with, blocks, commands
from support.remote import ask, free_port, until

from scp_body import SCPBody, ToolCall

SERVED, CLIENT, LAUNCH = "serve(lamp", "connect()", "generate_launch_description"
BY_THEMSELVES = [
    pytest.param(block, id=f"{page}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "python"), 1)
    if not any(words in block for words in (SERVED, CLIENT, LAUNCH))
]
PLEXA = [sys.executable, "-m", "plexa_space.cli"]
PUCK = """
name: puck
sensors: [{name: x, topic: ~/joint_states, type: sensor_msgs/JointState, joint: x}]
actuators: [{name: force, topic: ~/effort, type: std_msgs/Float64, range: [-50, 50]}]
tools: [{name: push, set: {force: 50}}, {name: rest, safe: true}]
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("block", BY_THEMSELVES)
def test_an_example_runs(block, tmp_path):
    if "plexa_space.sim" in block:
        pytest.importorskip("mujoco")
    done = run(sys.executable, "-c", block, cwd=tmp_path)
    assert done.stderr == ""
    assert bool(done.stdout) == ("print(" in block)


@pytest.mark.parametrize(
    ("words", "situation", "decision"),
    [
        (
            "def decide(situation):",
            {"angle": 0.1},
            ToolCall("apply_force", {"direction": "right", "magnitude": 0.5}),
        ),
        ("def decide(situation, question):", {"requests_per_hour": 50}, "block"),
    ],
)
def test_a_brain_of_ones_own_decides(words, situation, decision, tmp_path):
    (tmp_path / "teacher.py").write_text(block_with("brains.md", words))
    with SCPBody(brain=f"python:{tmp_path}/teacher.py:decide") as body:
        assert body.decide(situation, timeout=60).decision == decision


@pytest.mark.slow
def test_the_puck_falls_off_the_table_when_it_is_pushed(tmp_path):
    pytest.importorskip("mujoco")
    (tmp_path / "world.py").write_text(block_with("simulation.md", "class Table"))
    (tmp_path / "embodiment.yaml").write_text(PUCK)
    (tmp_path / "teacher.py").write_text("def teach(situation): return 'push'")
    (tmp_path / "scenario.yaml").write_text("{name: puck, while_waiting: keep, bodies: [{adapter: .}]}")
    done = run(
        *PLEXA, "eval", "scenario.yaml", "--runs=1", "--seconds=20", "--seed=1", "--json", cwd=tmp_path
    )
    (result,) = json.loads(done.stdout)["runs"]
    assert result["failures"] > 0
    assert result["progress"] > 15


@pytest.mark.slow
def test_the_served_lamp_takes_the_request_that_is_shown():
    port = free_port()
    (request,) = (words[-1] for words in commands("beyond-ros.md") if words[0] == "curl")
    url, program = f"http://127.0.0.1:{port}", block_with("beyond-ros.md", SERVED).replace("8101", str(port))

    def switch():
        with suppress(ConnectionError):
            return ask(url, "/tool", request.encode())

    with subprocess.Popen([sys.executable, "-c", program]) as lamp:
        try:
            assert until(switch, 60)[0] == 200
            until(lambda: ask(url, "/state")[1]["data"] == {"on": True})
        finally:
            lamp.kill()


@pytest.mark.ros
@pytest.mark.slow
def test_a_running_system_is_looked_into_and_corrected_as_shown(tmp_path):
    pytest.importorskip("mujoco")
    from support import ros

    page = "looking-inside.md"
    (tmp_path / "rule.yaml").write_text(block_with(page, "indicators:"))

    def plexa(*words):
        return run(*PLEXA, *words, cwd=tmp_path).stdout

    def lessons():
        listed = subprocess.run([*PLEXA, "memory", "list", "--json"], capture_output=True)
        return listed.returncode == 0 and json.loads(listed.stdout)["lessons"]

    def decisions():
        return json.loads(plexa("logs", "--kind", "decision", "--json"))["entries"]

    with ros.start("plexa_space.cli", "run", "cartpole", "viewer:=false") as system:
        lesson = until(lessons, 60)[0]["id"]
        ids = {"why": until(decisions)[0]["id"], "forget": lesson}
        for program, *words in commands(page):
            if program == "plexa" and words[1] != "adopt":
                words[2] = ids.get(words[1], words[2])
                assert plexa(*words), shlex.join(words)
        assert run(sys.executable, "-c", block_with(page, CLIENT), cwd=tmp_path).stdout
        assert system.stop() == 0
    plexa("run", "cartpole", "viewer:=false", "goal:=Keep the pole up.", "shadow:=true", "--seconds", "2")
    assert "Adopted" in plexa(*shlex.split(block_with(page, "$ plexa memory adopt").splitlines()[0])[2:])


@pytest.mark.ros
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not on PATH")
def test_a_launch_file_of_ones_own_starts_plexa_with_its_remapping(tmp_path):
    from support import ros

    run(*PLEXA, "new", "my_robot", cwd=tmp_path)
    folder = tmp_path / "my_robot"
    (folder / "world.py").unlink()
    (folder / "embodiment.yaml").write_text(block_with("your-own-robot.md", "sensors:"))
    (folder / "robot.launch.py").write_text(block_with("ros.md", LAUNCH))
    with ros.Probe() as probe, ros.Process("ros2", "launch", folder / "robot.launch.py"):
        ros.wait_for(lambda: probe.count_subscribers("/robot1/front_lidar/scan"), "the remapped subscription")
