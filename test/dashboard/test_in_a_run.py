"""`dashboard:=PORT`, with ROS and without."""

import socket
import urllib.request
from urllib.parse import urlsplit

import psutil
import pytest
from support.remote import free_port, until

pytestmark = pytest.mark.slow
NO_ROS = "import scp_body.ros; scp_body.ros.missing_ros = lambda: 'no ROS'"


@pytest.fixture
def scenario(tmp_path):
    """One body in another process, which has not dialled in."""
    (tmp_path / "brain.py").write_text("def decide(situation):\n    return 'wait'\n")
    file = tmp_path / "scenario.yaml"
    file.write_text(
        f"name: lone\nbrain: python:brain.py:decide\nbodies:\n- url: listen://127.0.0.1:{free_port()}\n"
    )
    return file


def metrics(url):
    with urllib.request.urlopen(f"{url}/metrics", timeout=60) as response:
        return response.read().decode()


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_without_ros_a_taken_port_stops_nothing_and_a_killed_run_leaves_no_dashboard(plexa, scenario):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = plexa("run", scenario, f"dashboard:={port}", prelude=NO_ROS)
        assert "plexa_up 1.0" in metrics(run.url)
        assert f"port {port} is taken" in run.output
    run.process.kill()
    run.process.wait()
    until(lambda: not is_listening(run.url))


def test_without_ros_a_run_with_a_dashboard_ends_with_no_warning(plexa, scenario):
    run = plexa("run", scenario, f"dashboard:={free_port()}", prelude=NO_ROS)
    metrics(run.url)
    family = psutil.Process(run.process.pid).children(recursive=True)
    run.process.terminate()
    assert run.process.wait(60) == 0
    psutil.wait_procs(family, 10)
    assert "leaked" not in run.output


def test_a_run_outlives_its_dashboard(plexa, scenario):
    run = plexa("run", scenario, f"dashboard:={free_port()}", prelude=NO_ROS)
    metrics(run.url)
    children = psutil.Process(run.process.pid).children()
    next(child for child in children if "plexa_space.dashboard.main" in child.cmdline()).kill()
    assert plexa("goal").process.wait(60) == 0
    assert run.process.poll() is None


@pytest.mark.ros
@pytest.mark.browser
def test_the_world_is_drawn_only_while_a_page_shows_it(plexa, visit):
    from support.ros import Probe

    run = plexa("run", "cartpole", "viewer:=false", "namespace:=lab", f"dashboard:={free_port()}")
    topic = "/lab/plexa/view/compressed"
    with Probe() as probe:
        until(lambda: probe.count_publishers(topic), 90)
        assert "plexa_up" in metrics(run.url) and not probe.count_subscribers(topic)
        page = visit(run.url)
        page.wait_for_function("document.querySelector('.view canvas')?.width === 640")
        until(lambda: probe.count_subscribers(topic))
        page.close()
        until(lambda: not probe.count_subscribers(topic))
    run.process.terminate()
    assert run.process.wait(60) == 0
    assert not is_listening(run.url)
