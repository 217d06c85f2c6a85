"""The control interface of real nodes, and rqt's launcher."""

import json
import os
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
import support.ros as ros
from scp_msgs.msg import Stats
from std_msgs.msg import Float64
from support.ros import wait_for

from plexa_space.control import Reconnecting, connect
from plexa_space.ros.plan import make_plan
from plexa_space.ros.rqt import perspective_for
from scp_body import InputError

pytestmark = pytest.mark.ros


def start(role, memory, namespace):
    return ros.start(
        "support.rover", role, memory, "--ros-args", "-r", f"__ns:={namespace}", cwd=Path(__file__).parents[1]
    )


def found(space):
    try:
        return connect(space)
    except OSError:
        return None


@pytest.mark.slow
def test_a_space_is_found_on_this_machine_and_from_another_and_both_can_correct_it(tmp_path, monkeypatch):
    namespace = f"/test_{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:
        for role in ("space", "body"):
            stack.enter_context(start(role, tmp_path / f"{role}.db", namespace))
        probe = stack.enter_context(ros.Probe())
        distance = probe.create_publisher(Float64, f"{namespace}/rover/distance", 1)
        probe.create_timer(0.05, lambda: distance.publish(Float64(data=2.0)))
        wait_for(lambda: list(Path(os.environ["ROS_HOME"]).glob("plexa/run/*.json")))
        near = connect()
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("ROS_DOMAIN_ID", "1")
            elsewhere.setattr("scp_body.ros.missing_ros", lambda: "no ROS")
            with pytest.raises(OSError, match="in ROS_DOMAIN_ID="):
                connect()
        monkeypatch.setenv("ROS_HOME", str(tmp_path / "another_machine"))
        far = stack.enter_context(wait_for(lambda: found(f"{namespace}/plexa")))
        assert far.where == f"{namespace}/plexa"

        def decided(source):
            return wait_for(lambda: far.call("decisions", source=source)["decisions"], source)[-1]

        assert far.call("why", id=decided("exact")["id"])["call"]["text"].endswith("drive(speed=0.5)")
        rule = far.call("teach", rule={"when": {"distance": "> 1"}, "then": "brake"})
        assert near.call("why", id=decided("rule")["id"])["rule"]["id"] == rule["id"]
        assert far.call("stop") == near.call("release") == {"confirmed": ["rover"], "unconfirmed": []}
        with pytest.raises(InputError, match="not offered over ROS"):
            far.call("export", path=str(tmp_path / "out.jsonl"))
        assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.slow
def test_a_client_on_another_machine_outlives_a_restart(tmp_path, monkeypatch):
    namespace = f"/test_{uuid.uuid4().hex[:8]}"
    with Reconnecting(f"{namespace}/plexa") as client:

        def goal():
            monkeypatch.setenv("ROS_HOME", str(tmp_path / uuid.uuid4().hex))
            try:
                return client.call("goal")["goal"]
            except OSError:
                return None

        for _ in range(2):
            with start("space", tmp_path / "space.db", namespace):
                assert wait_for(goal) == "Roam."
            assert goal() is None


def test_rqt_is_in_the_plan_when_asked_for_and_plots_fields_that_exist():
    assert "rqt" not in make_plan("cartpole", {}).named("view")
    plan = make_plan("cartpole", {"rqt": "true", "namespace": "yard"})
    (space,) = next(process.arguments for process in plan.processes if process.name == "rqt")
    plugins = json.loads(perspective_for(space))["groups"]["pluginmanager"]["groups"].values()
    topics = [
        topic
        for each in plugins
        for topic in json.loads(each["groups"]["plugin"]["keys"]["topics"]["repr"].replace("'", '"'))
    ]
    assert {topic.rpartition("/")[0] for topic in topics} == {"/yard/plexa/stats/total"}
    assert {topic.rpartition("/")[2] for topic in topics} <= Stats().total.get_fields_and_field_types().keys()
    with pytest.raises(InputError, match="full name"):
        perspective_for("/it's")


@pytest.mark.slow
def test_rqt_is_opened_once_the_space_is_there_and_ends_with_its_launcher(tmp_path):
    space = f"/test_{uuid.uuid4().hex[:8]}/plexa"
    with ros.start("plexa_space.ros.rqt", space, env=os.environ | {"PATH": str(tmp_path)}) as without:
        assert (without.wait(60), "apt install" in without.err) == (2, True)
    (tmp_path / "rqt").write_text(
        f'#!/bin/sh\ncp "$2" {tmp_path}/copy && mv {tmp_path}/copy {tmp_path}/given\nexec sleep 120\n'
    )
    (tmp_path / "rqt").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with ros.Probe() as probe, ros.start("plexa_space.ros.rqt", space, env=environment) as launcher:
        wait_for(lambda: "_plexa_rqt" in probe.get_node_names())
        assert not (tmp_path / "given").exists()
        probe.create_publisher(Stats, f"{space}/stats", 1)
        wait_for((tmp_path / "given").exists)
        assert f"{space}/stats/total/decisions" in (tmp_path / "given").read_text()
        (rqt,) = launcher.children()
        assert (launcher.stop(), ros.is_gone(rqt)) == (0, True)
