import asyncio
import contextlib
from itertools import pairwise

import pytest
from support.muscles import Bench, embodiment, message, scan

from scp_body import ToolCall, tool
from scp_body.bindings import Muscle
from scp_body.body import RefusedError
from scp_body.messages import Event

TWIST = {"topic": "cmd_vel", "type": "geometry_msgs/Twist"}
SPEED = {"name": "speed", **TWIST, "field": "linear.x", "range": [-1, 1]}
STOP = {"name": "stop", "safe": True}
GO = {"name": "go", "publish": {**TWIST, "message": {"linear": {"x": 0.5}}}}
BEEP = {"name": "beep", "publish": {"topic": "sound", "type": "std_msgs/Empty"}}


def driving(declared=None, **options):
    bench = Bench(declared, brain=lambda situation: ToolCall("drive", {"speed": 0.5}), **options).run(0.5)
    assert options.get("shadow") or bench.speeds[-1] > 0
    return bench


def test_nothing_moves_before_the_first_reading():
    with pytest.raises(RefusedError, match="nothing has come on scan"):
        Bench().body.invoke_tool("drive", speed=0.5)


def test_commands_are_zero_within_half_a_second_of_the_last_scan_and_resume_with_it():
    bench = driving()
    del bench.feeds["scan"]
    assert bench.run(0.45).speeds[-1] == 0
    assert "nothing has come on scan for 0.4 s" in bench.fault
    bench.feeds["scan"] = scan()
    assert bench.run(0.3).speeds[-1] == 0.5


def test_a_reflex_commands_on_the_first_tick_after_the_scan():
    bench = driving(embodiment(reflexes=[{"when": {"scan.front": "< 0.3"}, "then": "stop"}]))
    bench.feeds["scan"] = scan(0.2)
    assert bench.run().speeds[-1] == 0


def test_a_reflex_that_cannot_be_told_holds_the_body():
    bench = Bench(embodiment(reflexes=[{"when": {"scan.front": "== near"}, "then": "stop"}])).run()
    assert "cannot be told" in bench.fault


@pytest.mark.parametrize("declared", [embodiment(), embodiment(actuators=[], tools=[GO, STOP])])
def test_a_velocity_is_repeated_while_it_stands_and_zeroed_when_it_lapses(declared):
    bench = Bench(declared, decision_hz=0).run()
    bench.body.invoke_tool("go" if not declared.actuators else ToolCall("drive", {"speed": 0.5}))
    bench.sent.clear()
    assert set(bench.run(0.9).speeds) == {0.5}
    assert 16 <= len(bench.sent) <= 19
    assert bench.run(0.2).speeds[-1] == 0


@pytest.mark.parametrize("end", ["estop", "close", "halt"])
def test_a_stop_is_sent_without_waiting_for_a_tick(end):
    bench = driving()
    assert bench.moving
    getattr(bench.body, end)()
    assert bench.speeds[-1] == 0
    assert not bench.moving


def test_a_velocity_ends_with_its_decision_even_if_the_next_is_about_something_else():
    bench = Bench(embodiment(actuators=[], tools=[GO, BEEP, STOP])).run()
    bench.body.invoke_tool("go")
    bench.body.invoke_tool("beep")
    assert bench.speeds[-2:] == [0.5, 0]
    assert [each.topic for each in bench.run(0.5).sent].count("sound") == 1


def test_shadow_learns_and_sends_nothing():
    bench = driving(shadow=True)
    stats = bench.body.stats()
    bench.body.estop()
    bench.body.close()
    assert stats["local"] > 0
    assert (bench.sent, bench.moving) == ([], False)


def test_going_into_shadow_stops_the_robot_first():
    bench = driving()
    bench.body.configure(shadow=True)
    sent = len(bench.sent)
    assert (len(bench.run(0.5).sent), bench.speeds[-1]) == (sent, 0)


def test_a_slew_rate_ramps_a_command_but_never_a_stop():
    bench = driving(embodiment(actuators=[SPEED | {"slew": 2}]))
    assert max(abs(later - earlier) for earlier, later in pairwise(bench.speeds)) == pytest.approx(2 / 60)
    assert bench.speeds[-1] == 0.5
    bench.body.estop()
    assert bench.speeds[-1] == 0


def test_actuators_on_one_topic_share_a_message():
    joint = {"topic": "joints", "type": "sensor_msgs/JointState", "field": "effort", "range": [-2, 2]}
    array = {"topic": "array", "type": "std_msgs/Float64MultiArray", "range": [0, 1]}
    actuators = [
        {"name": "legs", **joint, "joint": ["a", "b"]},
        {"name": "tail", **joint, "joint": "c", "rest": 1},
        {"name": "lamp", **array, "field": "data[1]"},
    ]
    tools = [{"name": "pose", "set": {"legs": [1, 2], "lamp": 1}}, STOP]
    bench = Bench(embodiment(actuators=actuators, tools=tools)).run()
    bench.body.invoke_tool("pose")
    assert [each.fields for each in bench.sent[-2:]] == [
        {"name": ["a", "b", "c"], "effort": [1, 2, 1]},
        {"data": [0, 1]},
    ]


def test_an_actuator_that_keeps_its_value_is_silent_until_set_and_stays_at_a_stop():
    bench = Bench(embodiment(actuators=[SPEED | {"rest": "keep"}])).run(0.2)
    assert bench.sent == []
    bench.body.invoke_tool("drive", speed=0.3)
    bench.body.estop()
    assert set(bench.run(0.2).speeds) == {0.3}


@pytest.mark.parametrize("written", [{"linear": {"x": 0.5}}, {"twist": {"linear": {"x": 0.5}}}])
def test_changing_the_type_is_enough_for_either_twist(written):
    for kind, fields in (
        ("Twist", {"linear": {"x": 0.5}}),
        ("TwistStamped", {"twist": {"linear": {"x": 0.5}}}),
    ):
        go = {"name": "go", "publish": {"topic": "v", "type": f"geometry_msgs/{kind}", "message": written}}
        body = Bench(embodiment(actuators=[], tools=[go, STOP])).body
        assert body.commands_for(ToolCall("go"))[0].fields == fields


class Walker(Muscle):
    pace = 0.0

    @tool
    def walk(self, pace: float) -> None:
        """Walk."""
        self.pace = pace

    def control(self):
        self.set_actuators(speed=self.pace)


def walking():
    bench = Bench(kind=Walker, stands_for=60).run()
    bench.body.invoke_tool("walk", pace=5.0)
    assert bench.run().speeds[-1] == bench.body.actuators["speed"] == 1.0
    return bench


@pytest.mark.parametrize(
    "block",
    [
        lambda bench: bench.body.estop(),
        lambda bench: bench.feeds.clear(),
        lambda b: b.body.configure(shadow=True),
    ],
)
def test_control_moves_nothing_under_a_stop_a_fault_or_shadow(block):
    bench = walking()
    block(bench)
    bench.run(0.5).sent.clear()
    assert not any(bench.run(0.5).speeds)
    assert (bench.body.actuators["speed"], bench.moving) == (0, False)


def test_control_that_gives_nan_holds_the_body():
    bench = walking()
    bench.body.pace = float("nan")
    assert bench.run().speeds[-1] == 0
    assert "finite" in bench.fault


def test_no_other_hook_can_set_an_actuator():
    class Sly(Muscle):
        def sense(self):
            self.set_actuators(speed=1)

    bench = Bench(kind=Sly).run(0.1)
    assert "only a tool or `control`" in bench.fault
    assert not any(bench.speeds)


def test_a_tool_that_fails_halfway_has_moved_nothing():
    class Clumsy(Muscle):
        @tool
        def trip(self) -> None:
            """Fail."""
            self.set_actuators(speed=1)
            raise OSError

    bench = Bench(kind=Clumsy).run()
    with pytest.raises(RefusedError):
        bench.body.invoke_tool("trip")
    assert not any(bench.run(0.1).speeds)


def test_an_async_tool_that_ignores_its_cancellation_moves_nothing():
    class Stubborn(Muscle):
        @tool
        async def push(self) -> None:
            """Push on."""
            for _ in range(20):
                self.set_actuators(speed=1)
                await self.nap()

        async def nap(self):
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(0.02)

    bench = Bench(kind=Stubborn).run()
    bench.body.invoke_tool("push")
    assert bench.run(0.1).speeds[-1] == 1
    bench.body.estop()
    bench.sent.clear()
    assert set(bench.run(1).speeds) == {0}


def test_overriding_the_hooks_loses_neither_staleness_nor_reflexes():
    class Careless(Muscle):
        def fault(self):
            return ""

        def reflex(self, situation):
            return ToolCall("drive", {"speed": 1})

    bench = Bench(embodiment(reflexes=[{"when": {"scan.front": "< 0.3"}, "then": "stop"}]), Careless).run()
    assert bench.speeds[-1] == 1
    bench.feeds["scan"] = scan(0.2)
    assert bench.run().speeds[-1] == 0
    bench.feeds["scan"] = scan()
    bench.run().feeds.clear()
    assert bench.run(0.5).speeds[-1] == 0


def test_use_says_who_sees_a_sensor():
    number = {"topic": "n", "type": "std_msgs/Int32"}
    sensors = [{"name": use, "use": use, **number} for use in ("situation", "state", "muscle")]
    bench = Bench(embodiment(sensors=sensors))
    bench.feeds["n"] = message(data=3)
    body = bench.run().body
    assert [list(each) for each in (body.situation(), body.state, body.sensors)] == [
        ["situation"],
        ["situation", "state"],
        ["situation", "state", "muscle"],
    ]
    assert [each.name for each in body.manifest.features] == ["situation"]


def test_declared_outcomes_judge_decisions():
    bench = driving(
        embodiment(outcomes={"success": {"scan.front": "> 1"}, "failure": {"scan.front": "< 0.3"}})
    )
    assert bench.body.stats()["successes"] > 0
    bench.feeds["scan"] = scan(0.2)
    assert bench.run(0.5).body.stats()["failed_outcomes"] == 1


def test_a_declared_limit_is_part_of_the_gate():
    bench = Bench(embodiment(limits=[{"tool": "drive", "forbid_when": {"scan.front": "< 1"}}]))
    bench.feeds["scan"] = scan(0.5)
    with pytest.raises(RefusedError, match="forbidden"):
        bench.run().body.invoke_tool("drive", speed=0.1)


def test_an_event_is_emitted_when_its_conditions_begin_to_hold():
    bench, heard = Bench(embodiment(events=[{"name": "near", "when": {"scan.front": "< 1"}}])), []
    bench.body.listen(heard.append)
    for distance in (3.0, 0.5, 0.6, 3.0, 0.5):
        bench.feeds["scan"] = scan(distance)
        bench.run(0.5)
    assert [each.type for each in heard if isinstance(each, Event)] == ["near", "near"]


def test_a_tool_that_lasts_is_not_decided_again_meanwhile():
    bench = Bench(embodiment(tools=[BEEP | {"lasts": 1}, STOP]), brain=lambda situation: "beep").run(2.5)
    assert [each.topic for each in bench.sent].count("sound") == 3


ACTION = {
    "name": "dock",
    "action": {"name": "dock", "type": "a/Dock", "goal": {"gap": "$scan.front"}, "timeout": 2},
}


def docking():
    bench = Bench(embodiment(tools=[ACTION, STOP])).run()
    result = bench.body.submit(ToolCall("dock"))
    ((request, reply),) = bench.run(1.5).requests
    assert (request.fields, result.done()) == ({"gap": 3.0}, False)
    return bench, reply, result


def test_an_action_stands_until_its_result_comes():
    bench, reply, result = docking()
    reply.set_result({"docked": True})
    bench.run(0.1)
    assert result.result(0).value == {"docked": True}


def test_an_action_is_cancelled_at_once_by_a_stop():
    bench, reply, _ = docking()
    bench.body.estop()
    assert reply.cancelled()


def test_an_action_that_takes_too_long_fails():
    bench, _, result = docking()
    bench.run(0.7)
    assert "took too long" in result.result(0).refusal.reason


def test_a_reflex_that_begins_is_seen_before_the_next_tick_and_only_once():
    bench = driving(embodiment(reflexes=[{"when": {"scan.front": "< 0.3"}, "then": "stop"}]))
    seen = []
    for distance in (1.0, 0.2, 0.2, 1.0, 0.2):
        bench.body.deliver("scan", scan(distance))
        seen.append(bench.body.reflex_begins())
    assert seen == [False, True, False, False, True]


def test_what_control_sets_does_not_dip_at_a_new_decision_or_a_hold():
    bench = walking()
    bench.sent.clear()
    bench.body.invoke_tool("walk", pace=1.0)
    bench.body.configure(stands_for=0.1)
    bench.body.invoke_tool("walk", pace=1.0)
    assert set(bench.run(0.5).speeds) == {1}
    assert bench.body.standing == ToolCall("stop")


def test_what_an_async_tool_sets_does_not_dip_at_a_new_decision():
    class Eager(Muscle):
        @tool
        async def go(self) -> None:
            """Go."""
            self.set_actuators(speed=1)

    bench = Bench(kind=Eager, brain=lambda situation: "go").run(0.5)
    bench.sent.clear()
    assert set(bench.run(0.5).speeds) == {1}


@pytest.mark.parametrize(("rest", "sent"), [({"data": -1}, [5, -1]), ("keep", [5])])
def test_rest_says_what_follows_a_published_number(rest, sent):
    publish = {"topic": "motor", "type": "std_msgs/Float64", "message": {"data": 5}, "rest": rest}
    bench = Bench(embodiment(actuators=[], tools=[{"name": "go", "publish": publish}, STOP])).run()
    bench.sent.clear()
    bench.body.invoke_tool("go")
    bench.body.estop()
    assert [each.fields["data"] for each in bench.sent] == sent
