"""Bodies as real nodes, against processes that behave as their drivers do."""

import json
import signal
import time

import pytest
from support.ros import wait_for

# isort: split
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from scp_msgs.msg import Decision, Heartbeat
from scp_msgs.srv import EmergencyStop, InvokeTool
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String

pytestmark = [pytest.mark.ros, pytest.mark.slow]
BODY, WATCHDOG = "plexa_space.ros.body_main", "scp_body.ros.watchdog"
QUICK = ("memory:=none", "brain_delay:=0.05")


class Wheels:
    """What the mock TurtleBot3 is really doing, and the wall that it sees."""

    def __init__(self, lab):
        lab.driver("turtlebot3")
        self.odometry = lab.listen(Odometry, "odom")
        self.wall = lab.probe.create_publisher(Float64, f"{lab.namespace}/mock/wall", 10)
        wait_for(lambda: self.odometry and self.wall.get_subscription_count(), "the driver")

    @property
    def speed(self):
        return self.odometry[-1].twist.twist.linear.x

    def reach(self, speed):
        wait_for(lambda: self.speed == speed, f"a speed of {speed}")


def body_of(run):
    return next(each for each in run.children() if BODY in each.cmdline())


def guarded(lab, topic):
    """Whether the watchdog is connected to the driver."""
    ends = lab.probe.get_publishers_info_by_topic(f"{lab.namespace}/{topic}")
    return any(end.node_name == "plexa_watchdog" for end in ends)


def test_a_turtlebot3_drives_and_stops_for_a_wall_a_dead_scanner_a_stop_and_ctrl_c(lab):
    wheels, commands = Wheels(lab), lab.listen(TwistStamped, "cmd_vel")
    run = lab.plexa("run", "turtlebot3", *QUICK)
    wheels.reach(0.2)
    assert not any("sim.node" in " ".join(each.cmdline()) for each in run.children())
    assert abs(wait_for(lambda: commands)[-1].header.stamp.sec - time.time()) < 30
    for wall in (0.15, -1.0):
        wheels.wall.publish(Float64(data=wall))
        wheels.reach(0)
        wheels.wall.publish(Float64(data=9.0))
        wheels.reach(0.2)
    lab.call(EmergencyStop, "turtlebot3/estop")
    wheels.reach(0)
    lab.call(EmergencyStop, "turtlebot3/estop", release=True)
    wheels.reach(0.2)
    run.stop()
    wheels.reach(0)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_watchdog_of_a_run_stops_a_robot_whose_body_is_killed_or_frozen(lab, number):
    wheels = Wheels(lab)
    run = lab.plexa("run", "turtlebot3", *QUICK)
    wait_for(lambda: guarded(lab, "cmd_vel"), "the watchdog")
    wheels.reach(0.2)
    body = body_of(run)
    body.send_signal(number)
    wheels.reach(0)
    wait_for(lambda: "fallen silent" in run.out + run.err, "the watchdog's report")
    if number == signal.SIGSTOP:
        body.send_signal(signal.SIGCONT)
        wheels.reach(0.2)


def test_in_shadow_neither_body_nor_watchdog_so_much_as_advertises(lab):
    wheels, decisions = Wheels(lab), lab.listen(Decision, "turtlebot3/decisions")
    commands, beats = lab.listen(TwistStamped, "cmd_vel"), lab.listen(Heartbeat, "plexa/heartbeats")
    run = lab.plexa("run", "turtlebot3", "shadow:=true", *QUICK)
    wait_for(lambda: any(each.tool == "drive" and each.source == "exact" for each in decisions), "a lesson")
    assert lab.probe.count_publishers(f"{lab.namespace}/cmd_vel") == 0
    body_of(run).kill()
    time.sleep(1)
    run.stop()
    assert beats
    assert not any(each.moving for each in beats)
    assert (commands, wheels.speed) == ([], 0)


def scenario(tmp_path, embodiment):
    (tmp_path / "embodiment.yaml").write_text(embodiment)
    (tmp_path / "scenario.yaml").write_text(
        "{name: test, memory: none, stands_for: 600, bodies: [{adapter: .}]}"
    )
    return tmp_path / "scenario.yaml"


CART = """
name: cart
settings: {decision_hz: 0}
tools:
  - {name: go, publish: {topic: wheels, type: geometry_msgs/TwistStamped, message: {linear: {x: 1}}}}
  - {name: stop, safe: true}
"""


def test_the_watchdog_follows_a_remapping_leaves_a_living_body_alone_and_acts_as_it_ends(lab, tmp_path):
    wheels, commands = Wheels(lab), lab.listen(TwistStamped, "cmd_vel")
    watchdog = lab.node(WATCHDOG)
    body = lab.node(BODY, scenario(tmp_path, CART), "tick_hz:=2", ros=("-r", "wheels:=cmd_vel"))
    wait_for(lambda: guarded(lab, "cmd_vel"), "the watchdog")
    assert lab.call(InvokeTool, "cart/invoke_tool", tool="go").success
    wheels.reach(1)
    commands.clear()
    wait_for(lambda: len(commands) >= 5)
    assert {each.twist.linear.x for each in commands} == {1}
    body.kill()
    assert watchdog.stop() == 0
    wheels.reach(0)


def test_an_arm_goes_between_its_poses_and_a_stop_holds_it_on_the_way(lab):
    lab.driver("arm")
    states, log = lab.listen(JointState, "joint_states"), lab.listen(String, "mock/log")
    lab.plexa("run", "arm", *QUICK)
    wait_for(lambda: states and states[-1].position[1] > 0.75, "the pick pose")
    wait_for(lambda: states[-1].position[1] < 0.6, "the way to the place pose")
    lab.call(EmergencyStop, "arm/estop")
    states.clear()
    wait_for(lambda: len(states) > 20 and states[-1].position == states[-20].position, "the arm to rest")
    assert -0.75 < states[-1].position[1] < 0.7
    assert log == []


DOCKER = """
name: docker
settings: {decision_hz: 0}
tools:
  - name: dock
    parameters: {order: {type: integer, min: 0, max: 9}}
    action: {name: dock, type: test_msgs/Fibonacci, goal: {order: $order}}
  - name: lamp
    parameters: {lit: {type: boolean}}
    service: {name: lamp, type: std_srvs/SetBool, request: {data: $lit}}
  - {name: nowhere, service: {name: nowhere, type: std_srvs/Trigger}}
  - {name: stop, safe: true}
"""


def test_services_and_actions_give_their_results_and_a_goal_is_cancelled_by_a_stop_or_a_death(lab, tmp_path):
    pytest.importorskip("test_msgs", reason="the mock's action is one of test_msgs")
    lab.driver("dock")
    log, _ = lab.listen(String, "mock/log"), lab.node(WATCHDOG)
    body = lab.node(BODY, scenario(tmp_path, DOCKER))

    def invoke(tool, **arguments):
        return lab.call(InvokeTool, "docker/invoke_tool", tool=tool, arguments=json.dumps(arguments))

    assert json.loads(wait_for(lambda: invoke("dock", order=2).result)) == {"sequence": [1, 2]}
    assert wait_for(lambda: invoke("lamp", lit=True).success)
    assert "lamp failed" in invoke("lamp", lit=False).message
    assert "rejected" in invoke("dock", order=0).message
    assert "aborted" in invoke("dock", order=1).message
    assert "nothing serves" in invoke("nowhere").message

    client = lab.probe.create_client(InvokeTool, f"{lab.namespace}/docker/invoke_tool")
    wait_for(client.service_is_ready)
    wait_for(
        lambda: lab.probe.count_clients(f"{lab.namespace}/dock/_action/cancel_goal") == 2, "the watchdog"
    )

    def stop_and_release():
        lab.call(EmergencyStop, "docker/estop")
        lab.call(EmergencyStop, "docker/estop", release=True)

    for end in (stop_and_release, body.kill):
        log.clear()
        client.call_async(InvokeTool.Request(tool="dock", arguments='{"order": 9}'))
        wait_for(lambda: log, "the goal to start")
        end()
        wait_for(lambda: log[-1].data == "cancelled", "the goal to be cancelled")
