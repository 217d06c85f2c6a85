"""`plexa run` and `ros2 launch` on the cart-pole, from start to end."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import support.ros as ros
from scp_msgs.msg import Decision, Reply, State, Stats
from scp_msgs.srv import EmergencyStop, SetGoal
from std_msgs.msg import Float64
from support import ollama
from support.ros import wait_for

pytest.importorskip("mujoco")
pytestmark = pytest.mark.ros
ROOT = Path(__file__).parents[2]
needs_ros2 = pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not on PATH")


def plexa_run(*arguments):
    return ros.start("plexa_space.cli", "run", "cartpole", "viewer:=false", *arguments)


def ros2_launch(*arguments):
    return ros.Process("ros2", "launch", ROOT / "launch" / "cartpole.launch.py", "viewer:=false", *arguments)


def node_of(run, module):
    return next(
        (each for each in run.children() if not ros.is_gone(each) and module in " ".join(each.cmdline())),
        None,
    )


@pytest.fixture
def probe():
    with ros.Probe() as probe:
        yield probe


def test_json_is_one_object_with_the_counts(probe):
    stats = probe.listen(Stats, "/plexa/stats")
    with plexa_run("--json") as run:
        wait_for(lambda: "decisions" in run.err)
        stats.clear()
        wait_for(lambda: sum(each.total.brain_calls > 0 for each in stats) > 3)
        assert run.stop() == 0
        result = json.loads(run.out)
    assert result["brain_calls"] > 0
    assert result["decisions"] >= result["local"] + result["guesses"]
    assert result["tick_hz"] > 0
    assert result["failures"] == result["bodies"]["cartpole"]["failures"]
    assert result["brain"]["scripted"]


@pytest.mark.slow
@pytest.mark.parametrize("starter", [plexa_run, pytest.param(ros2_launch, marks=needs_ros2)])
@pytest.mark.parametrize("ending", ["SIGINT", "SIGINT SIGINT", "SIGTERM", "SIGKILL"])
def test_any_ending_zeroes_the_force_and_leaves_nothing_behind(probe, starter, ending):
    forces = probe.listen(Float64, "/cartpole/effort")
    with starter() as run:
        wait_for(lambda: forces and forces[-1].data)
        family = run.children(recursive=True)
        for name in ending.split():
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if name == "SIGINT" else os.kill)(run.pid, signal.Signals[name])
        run.wait(ros.PATIENCE)
        wait_for(lambda: all(map(ros.is_gone, family)), "every process to end")
        wait_for(lambda: forces[-1].data == 0)
        assert "Traceback" not in run.out + run.err


@pytest.mark.slow
def test_a_second_run_starts_with_what_the_first_learned(probe):
    stats = probe.listen(Stats, "/plexa/stats")
    with plexa_run() as first:
        wait_for(lambda: stats and stats[-1].total.brain_calls >= 10)
        learned = json.loads(stats[-1].json)["bodies"]["cartpole"]["memory"]["lessons"]
        assert first.stop() == 0
        assert "next run starts out with them" in first.out
    with plexa_run("brain_delay:=60", "--seconds", "1", "--json") as second:
        assert second.wait(ros.PATIENCE) == 0
        assert json.loads(second.out)["bodies"]["cartpole"]["memory"]["lessons"] >= learned > 0


@pytest.mark.slow
def test_several_cart_poles_run_in_a_namespace(probe):
    decisions = probe.listen(Decision, "/lab/cartpole_2/decisions")
    with plexa_run("count:=2", "namespace:=lab", "use_sim_time:=true", "--seconds", "3") as run:
        assert run.wait(ros.PATIENCE) == 0
        assert "cartpole_1" in run.out.split("in all")[1]
        assert "scripted teacher" in run.out
    assert decisions


@pytest.mark.slow
def test_a_body_may_have_the_name_of_the_space(probe):
    states = probe.listen(State, "/plexa/state")
    with ros.start("plexa_space.cli", "run", "race", "viewer:=false") as run:
        wait_for(
            lambda: "decisions" in run.out and states and states[-1].state.names and states[-1].space_session
        )
        assert states[-1].body == "plexa"
        assert probe.call(EmergencyStop, "/plexa_body/estop").success
        wait_for(lambda: states[-1].stopped)
        assert run.stop() == 0
        assert "progress" in run.out


@pytest.mark.slow
@pytest.mark.ollama
@pytest.mark.skipif(not ollama.installed(), reason=ollama.MISSING)
def test_a_real_llm_teaches_the_cart_pole(probe):
    replies = probe.listen(Reply, "/cartpole/tool_calls")
    brain = f"ollama:{ollama.MODEL}"
    with (
        ollama.serve() as url,
        plexa_run(
            f"brain:={brain}", f"brain_settings.base_url:={url}", "brain_settings.timeout:=200", "--json"
        ) as run,
    ):
        taught = wait_for(lambda: [reply for reply in replies if reply.source == "brain"], "an answer", 300)
        assert run.stop() == 0
        assert taught[0].why.origin == json.loads(run.out)["brain"]["name"] == brain


@pytest.mark.slow
def test_a_brain_that_cannot_be_reached_is_named_and_nothing_stands_in():
    deaf = socket.socket()  # Bound but not listening, so that a connection is refused.
    deaf.bind(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
    with deaf, plexa_run("brain:=ollama:llama3.2", f"brain_settings.base_url:={url}") as run:
        wait_for(lambda: "ERROR: brain:" in run.err and "decisions" in run.out)
        assert run.stop() == 0
        assert "scripted" not in run.out + run.err


@pytest.mark.slow
def test_a_dead_space_is_started_again_with_its_goal_and_a_dead_body_ends_the_run(probe):
    stats = probe.listen(Stats, "/plexa/stats")
    with plexa_run() as run:
        wait_for(lambda: "decisions" in run.out)
        assert probe.call(SetGoal, "/plexa/set_goal", goal="Balance: gently.").success
        wait_for(lambda: sum(each.goal == "Balance: gently." for each in stats) > 4)
        space = node_of(run, "space_main")
        space.kill()
        wait_for(lambda: "starting it again" in run.err)
        wait_for(lambda: json.loads(stats[-1].json)["pid"] != space.pid and stats[-1].total.brain_calls)
        assert stats[-1].goal == "Balance: gently."
        node_of(run, "body_main").kill()
        assert run.wait(ros.PATIENCE) == 1
        assert "cartpole ended on SIGKILL" in run.err


@pytest.mark.slow
def test_a_second_run_in_the_same_place_is_refused():
    with plexa_run() as first:
        wait_for(lambda: "decisions" in first.out)
        with plexa_run("memory:=none") as second:
            assert second.wait(ros.PATIENCE) == 1
            assert "ROS_DOMAIN_ID" in second.err
        assert first.stop() == 0


@pytest.mark.slow
def test_a_node_that_cannot_start_ends_the_run_with_its_reason(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, but somebody's notes\n" * 10)
    with plexa_run(f"memory:={tmp_path}/notes.db", "--json") as run:
        assert run.wait(ros.PATIENCE) != 0
        assert "notes.db" in run.err
        assert "Traceback" not in run.err


@pytest.mark.slow
@needs_ros2
def test_the_commands_in_the_reference_work_on_a_launch(probe):
    page = (ROOT / "docs" / "ros.md").read_text().replace("\\\n", "")
    block = page[page.index("ros2 topic echo /cartpole") :].split("```")[0]
    decisions = probe.listen(Decision, "/cartpole/decisions")
    with ros2_launch():
        wait_for(lambda: decisions)
        for line in block.splitlines():
            more = {"topic": ["--once", "--no-daemon", "--spin-time", "5"], "service": []}.get(
                line.split()[1], ["--no-daemon", "--spin-time", "3"]
            )
            said = subprocess.run(
                [*shlex.split(line), *more], capture_output=True, text=True, timeout=ros.PATIENCE
            )
            assert any(
                words in said.stdout for words in ("source: ", "success=True", "code='reflex'", "successful")
            ), said


@pytest.mark.slow
@needs_ros2
def test_a_launch_names_a_mistyped_argument():
    with ros2_launch("shaddow:=true") as launch:
        assert launch.wait(ros.PATIENCE) != 0
        assert "did you mean 'shadow'" in launch.out + launch.err
