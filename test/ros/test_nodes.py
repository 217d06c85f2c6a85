"""The body node and the space node as real processes, seen from another ROS node."""

import json
import signal
import sqlite3
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import support.ros as ros
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from scp_msgs import msg, srv
from std_msgs.msg import Float64
from support.ros import wait_for

from scp_body.ros.qos import LATCHED

pytestmark = pytest.mark.ros


class Rig(ExitStack):
    """A rover and its space in a namespace of their own. Names given to it are relative to that."""

    def __init__(self, folder):
        super().__init__()
        self.memory, self.namespace = folder / "rover.db", f"/test_{uuid.uuid4().hex[:8]}"
        self.probe = self.enter_context(ros.Probe())

    def start(self, role, *ros_arguments, inside=""):
        placed = ("--ros-args", "-r", f"__ns:={self.namespace}{inside}", *ros_arguments)
        return self.enter_context(
            ros.start("support.rover", role, self.memory, *placed, cwd=Path(__file__).parents[1])
        )

    def listen(self, kind, topic, *qos):
        return self.probe.listen(kind, f"{self.namespace}/{topic}", *qos)

    def call(self, kind, service, **request):
        return self.probe.call(kind, f"{self.namespace}/{service}", **request)

    def invoke(self, tool, arguments=""):
        return self.call(srv.InvokeTool, "rover/invoke_tool", tool=tool, arguments=arguments)

    def begin_invoke(self, tool, arguments=""):
        client = self.probe.create_client(srv.InvokeTool, f"{self.namespace}/rover/invoke_tool")
        wait_for(client.service_is_ready)
        return client.call_async(srv.InvokeTool.Request(tool=tool, arguments=arguments))

    def set(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def change(self, node, label):
        assert self.call(ChangeState, f"{node}/change_state", transition=Transition(label=label)).success

    def sense(self, distance):
        publisher = self.probe.create_publisher(Float64, f"{self.namespace}/rover/distance", 1)
        self.probe.create_timer(0.05, lambda: publisher.publish(Float64(data=distance)))

    def await_member(self, name="rover", presence="present"):
        def figures():
            body = json.loads(self.call(srv.Control, "plexa/control", verb="stats").result)["bodies"].get(
                name, {}
            )
            return body.get("presence") == presence and body.get("ticks") and body

        return wait_for(figures, f"{name} to be {presence}")

    def await_state(self, condition):
        states = self.listen(msg.State, "rover/state")
        return wait_for(lambda: next(filter(condition, states), None), "a state")


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One pair for the tests that leave it as they found it."""
    with Rig(tmp_path_factory.mktemp("rover")) as rig:
        rig.start("body")
        rig.start("space")
        rig.await_member()
        yield rig


def test_a_late_listener_gets_the_manifest(running):
    manifests = running.listen(msg.Manifest, "rover/manifest", LATCHED)
    manifest = wait_for(lambda: manifests)[0]
    assert (manifest.safe_tool, manifest.space) == ("brake", f"{running.namespace}/plexa")


@pytest.mark.parametrize("arguments", ['{"speed": 0.25}', "{speed: 0.25}", "speed: 0.25"])
def test_a_tool_is_invoked_with_json_or_yaml(running, arguments):
    response = running.invoke("drive", arguments)
    assert (response.success, response.result) == (True, '"driving"')


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "words"),
    [
        ("fly", "", "unknown_tool", "drive"),
        ("drive", "{speed: 2}", "bad_arguments", "at most 1"),
        ("drive", "{speed: .inf}", "bad_arguments", "speed"),
        ("drive", "0.5", "bad_arguments", "mapping"),
        ("drive", "{speed: ", "bad_arguments", "arguments"),
        ("drive", "x" * 5000, "bad_arguments", "limit"),
    ],
    ids=range(6),
)
def test_a_bad_call_is_refused_with_its_cause(running, tool, arguments, code, words):
    response = running.invoke(tool, arguments)
    assert (response.success, response.code) == (False, code)
    assert words in response.message


def test_a_stop_cancels_a_slow_tool_and_holds_until_released(running):
    decisions = running.listen(msg.Decision, "rover/decisions")
    wait_for(lambda: running.invoke("brake").success and decisions)
    docking = running.begin_invoke("dock")
    wait_for(lambda: any(decision.tool == "dock" for decision in decisions))
    assert running.call(srv.EmergencyStop, "plexa/estop").success
    wait_for(docking.done)
    assert docking.result().code == "cancelled"
    assert running.invoke("drive", "{speed: 0.1}").code == "stopped"
    assert running.call(srv.EmergencyStop, "plexa/estop", release=True).success
    wait_for(lambda: running.invoke("drive", "{speed: 0.1}").success)


def test_a_person_edits_a_waiting_call(running):
    requests = running.listen(msg.ApprovalRequest, "plexa/approvals")
    wait_for(lambda: running.probe.count_publishers(f"{running.namespace}/plexa/approvals"))
    running.await_state(lambda state: True)
    honking = running.begin_invoke("honk", "{times: 9}")
    request = wait_for(lambda: requests)[0]
    assert "valid: approve" in running.call(srv.Approve, "plexa/approve", id=request.id).message
    edit = {"word": "edit", "tool": "honk", "arguments": "{times: 1}"}
    assert running.call(srv.Approve, "plexa/approve", id=request.id, **edit).success
    wait_for(honking.done)
    assert honking.result().result == "1"


def test_the_goal_is_one_thing_as_service_and_parameter(running):
    def goal():
        return running.call(GetParameters, "plexa/get_parameters", names=["goal"]).values[0].string_value

    stats = running.listen(msg.Stats, "plexa/stats")
    assert not running.call(srv.SetGoal, "plexa/set_goal").success
    assert running.call(srv.SetGoal, "plexa/set_goal", goal="Go home.").success
    wait_for(lambda: goal() == "Go home.")
    assert running.set("plexa", "goal", "Roam.").successful
    wait_for(lambda: stats and stats[-1].goal == "Roam.")


def test_parameters_are_described_and_checked(running):
    budget = running.call(
        DescribeParameters, "rover/describe_parameters", names=["error_budget"]
    ).descriptors[0]
    assert "wrong" in budget.description
    assert budget.floating_point_range[0].to_value == 1
    for name, value in (
        ("error_budget", 2.0),
        ("error_budget", 1),
        ("while_waiting", "panic"),
        ("space", "other"),
    ):
        assert not running.set("rover", name, value).successful
    assert "fly" in running.set("rover", "needs_approval", ["fly"]).reason
    assert running.set("rover", "needs_approval", ["drive"]).successful
    assert running.set("rover", "needs_approval", []).successful


def test_shadow_is_set_while_running(running):
    assert running.set("rover", "shadow", True).successful
    assert running.invoke("drive", "{speed: 0.1}").result == "null"
    assert running.set("rover", "shadow", False).successful
    assert running.invoke("drive", "{speed: 0.1}").result == '"driving"'


def test_malformed_messages_harm_no_node(running):
    bad = {
        "plexa/escalations": msg.Escalation(body="rover", situation=msg.Values(json="[")),
        "plexa/inbox": msg.Envelope(),
        "rover/inbox": msg.Envelope(event=[msg.Event(priority=99)]),
    }
    for topic, message in bad.items():
        publisher = running.probe.create_publisher(type(message), f"{running.namespace}/{topic}", 10)
        wait_for(publisher.get_subscription_count)
        publisher.publish(message)
    assert "JSON object" in running.call(srv.Control, "plexa/control", verb="stats", arguments="[]").message
    assert running.invoke("brake").success


def test_diagnostics_name_a_stop(running):
    reports = running.probe.listen(DiagnosticArray, "/diagnostics")

    def own():
        name = f"plexa: {running.namespace}/rover"
        return [
            status
            for report in reports
            for status in report.status
            if status.name == name and "smoke" in status.message
        ]

    running.call(srv.EmergencyStop, "rover/estop", reason="smoke")
    status = wait_for(own)[-1]
    running.call(srv.EmergencyStop, "rover/estop", release=True)
    assert status.level == DiagnosticStatus.ERROR


@pytest.mark.slow
def test_diagnostics_recover_when_the_brain_comes_up_after_the_space(rig):
    reports = rig.probe.listen(DiagnosticArray, "/diagnostics")

    def last_message():
        own = f"plexa: {rig.namespace}/plexa"
        return next((s.message for report in reports[::-1] for s in report.status if s.name == own), "")

    down = Path(f"{rig.memory}.down")
    down.touch()
    rig.start("space")
    wait_for(lambda: "the server is down" in last_message())
    down.unlink()
    wait_for(lambda: last_message() == "OK", timeout=10)


def test_the_brain_teaches_over_ros_and_a_signal_stops_and_saves(rig):
    decisions, speeds = rig.listen(msg.Decision, "rover/decisions"), rig.listen(Float64, "rover/speed")
    space, body = rig.start("space"), rig.start("body")
    rig.sense(3.0)
    known = wait_for(lambda: next((decision for decision in decisions if decision.source == "exact"), None))
    assert (known.tool, known.arguments.names, list(known.arguments.values)) == ("drive", ["speed"], [0.5])
    wait_for(lambda: speeds and speeds[-1].data == 0.5)

    body.send_signal(signal.SIGINT)
    assert (body.stop(signal.SIGINT), space.stop(signal.SIGTERM)) == (0, 0)
    wait_for(lambda: speeds[-1].data == 0)
    assert "Traceback" not in body.err + space.err

    rig.start("body")
    wait_for(lambda: speeds[-1].data == 0.5, "the body to drive on its own memory, with no space")


@pytest.mark.slow
def test_a_signal_ends_a_node_whose_tick_hangs_and_says_where(rig):
    body = rig.start("body")
    rig.await_state(lambda state: True)
    rig.begin_invoke("freeze")
    wait_for(lambda: "frozen" in body.out)
    assert body.stop() == 1
    assert "in freeze" in body.err


@pytest.mark.slow
def test_a_node_that_cannot_save_at_its_end_names_the_rescue_file(rig):
    body = rig.start("body")
    rig.await_state(lambda state: True)
    with closing(sqlite3.connect(rig.memory, timeout=ros.PATIENCE)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert rig.call(srv.EmergencyStop, "rover/estop", reason="smoke").success
        assert body.stop() == 1
    assert "plexa-rescue-" in body.err
    assert "Traceback" not in body.err


@pytest.mark.slow
def test_either_node_may_be_killed_and_started_again(rig):
    body, space = rig.start("body"), rig.start("space")
    rig.await_member()
    space.stop(signal.SIGKILL)
    assert rig.call(srv.EmergencyStop, "rover/estop", reason="smoke").success
    rig.start("space")
    stats = rig.listen(msg.Stats, "plexa/stats")
    wait_for(lambda: stats and stats[-1].total.tick_hz)
    first = rig.await_state(lambda state: state.stopped)

    body.stop(signal.SIGKILL)
    rig.start("body")
    again = rig.await_state(lambda state: state.session != first.session and state.space_session)
    assert again.stopped


@pytest.mark.slow
def test_the_lifecycle_can_be_driven_by_hand(rig):
    speeds = rig.listen(Float64, "rover/speed")
    rig.start("space")
    body = rig.start("body", "-p", "autostart:=false", "-p", "decision_hz:=20")
    assert rig.call(GetState, "rover/get_state").current_state.label == "unconfigured"
    rig.sense(3.0)
    for _ in range(2):
        rig.change("rover", "configure")
        for _ in range(2):
            assert rig.invoke("drive", "{speed: 0.1}").code == "stopped"
            rig.change("rover", "activate")
            rig.await_member()
            wait_for(lambda: speeds and speeds[-1].data == 0.5)
            rig.change("rover", "deactivate")
            wait_for(lambda: speeds[-1].data == 0)
            rig.await_member(presence="left")
        rig.change("rover", "cleanup")
    rig.change("rover", "shutdown")
    assert body.stop() == 0
    assert "Traceback" not in body.err


@pytest.mark.slow
def test_the_space_finds_its_bodies_again_after_a_cleanup(rig):
    rig.start("body")
    space = rig.start("space")
    rig.await_member()
    for label in ("deactivate", "cleanup", "configure", "activate"):
        rig.change("plexa", label)
    rig.await_member()
    assert "Traceback" not in space.err


@pytest.mark.slow
def test_like_robots_in_their_own_namespaces_share_a_space_under_remapping(rig):
    rig.start("space")
    for side in ("left", "right"):
        rig.start("body", "-p", f"space:={rig.namespace}/plexa", "-r", "~/state:=news", inside=f"/{side}")
    rig.start("body", inside="/stranger")
    rig.call(GetState, "stranger/rover/get_state")
    rig.await_member("left_rover")
    rig.await_member("right_rover")
    stats = rig.listen(msg.Stats, "plexa/stats")
    assert sorted(wait_for(lambda: stats)[-1].bodies) == ["left_rover", "right_rover"]


@pytest.mark.slow
def test_sim_time_stamps_messages_and_a_paused_clock_stops_no_timeout(rig):
    clock = rig.probe.create_publisher(Clock, f"{rig.namespace}/clock", 1)
    paused = Clock()
    paused.clock.sec = 42
    rig.probe.create_timer(0.05, lambda: clock.publish(paused))
    rig.start("body", "-p", "use_sim_time:=true", "-p", "stands_for:=0.2", "-r", "/clock:=clock")
    rig.await_state(lambda state: state.stamp.sec == 42)
    speeds = rig.listen(Float64, "rover/speed")
    wait_for(lambda: rig.invoke("drive", "{speed: 0.5}").success and speeds)
    wait_for(lambda: speeds[-1].data == 0, "the command to lapse")


@pytest.mark.slow
def test_the_tick_rate_is_set_while_running(rig):
    rig.start("body")
    rig.await_state(lambda state: True)
    assert rig.set("rover", "tick_hz", 200).successful
    rig.await_state(lambda state: state.counters.tick_hz > 100)


@pytest.mark.slow
@pytest.mark.parametrize("parameter", ["error_budget:=2.0", "while_waiting:=panic", "shadow:=3"])
def test_a_bad_parameter_ends_the_node_with_its_name(rig, parameter):
    body = rig.start("body", "-p", parameter)
    assert body.wait(ros.PATIENCE) == 2
    assert parameter.partition(":")[0] in body.err
    assert "Traceback" not in body.err
