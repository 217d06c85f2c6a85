import json
import signal
import subprocess
import sys

import pytest
from support.remote import Remote, until

from plexa_space.local_run import needs_ros
from plexa_space.scenario import load_scenario

WITHOUT_ROS = (
    "import sys; sys.modules.update(rclpy=None, scp_msgs=None); from plexa_space.cli import main; main()"
)
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def remote():
    with Remote(safe_tool="halt") as remote:
        yield remote


@pytest.fixture
def scenario(tmp_path, remote):
    (tmp_path / "brain.py").write_text(
        "def drive(seen):\n    return {'tool': 'go', 'arguments': {'speed': 0.5}}\n"
    )
    bodies = [{"url": remote.url, "name": "cart", "stands_for": 60, "max_age": 60, "remote": {"timeout": 30}}]
    file = tmp_path / "scenario.yaml"
    file.write_text(json.dumps({"brain": "python:brain.py:drive", "memory": "cart.db", "bodies": bodies}))
    return file


def drive_once(program, scenario, remote):
    """Run until one event has had its call, press Ctrl-C, and give the result."""
    remote.calls.clear()
    with subprocess.Popen([sys.executable, *program, "run", scenario, "--json"], **PIPES) as process:
        try:
            remote.emit(kind="road")
            until(lambda: "go" in remote.names or process.poll() is not None, 120)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in err) == (0, False), err
    assert remote.names[-2] in ("go", "halt")
    assert remote.names[-1] == "halt"
    return json.loads(out)


def test_with_no_ros_a_run_decides_ends_at_rest_and_keeps_its_lessons(scenario, remote):
    first, second = (drive_once(["-c", WITHOUT_ROS], scenario, remote) for _ in range(2))
    assert (first["decisions"], first["local"], first["brain_calls"], first["failures"]) == (1, 0, 1, 0)
    assert (second["decisions"], second["local"]) == (1, 1)


@pytest.mark.ros
@pytest.mark.slow
def test_with_ros_a_remote_body_is_a_node_like_any_other(scenario, remote):
    from scp_msgs.msg import Decision
    from support.ros import Probe, start, wait_for

    with Probe() as probe, start("plexa_space.cli", "run", scenario):
        decisions = probe.listen(Decision, "/cart/decisions")
        wait_for(lambda: probe.count_publishers("/cart/decisions") and "halt" in remote.names)
        wait_for(lambda: remote.emit(kind="road") or decisions)
        # The probe may be found only after the brain's own answer, and then hears it from the memory.
        assert (decisions[0].tool, decisions[0].source) in (("go", "brain"), ("go", "exact"))
        wait_for(lambda: "go" in remote.names)


def test_it_is_said_why_a_scenario_needs_ros(scenario):
    assert needs_ros(load_scenario(scenario)) == ""
    assert "world" in needs_ros(load_scenario("cartpole"))
    assert "topics" in needs_ros(load_scenario("cartpole", {"world": "none"}))
