"""A body in a loop of the user's own: decide_locally, invoke_tool and report."""

import asyncio
from concurrent.futures import Future

import numpy as np
import pytest
from support.bench import FAST, SLOW, Rover

from scp_body import InputError, Limit, PatternStore, Priority, RefusedError, SCPBody, ToolCall, tool
from scp_body.clock import SteppedClock

NEAR_WALL = [Limit("drive", forbid_when={"gap": "< 0.3"})]


def test_an_earlier_answer_is_gated_on_the_state_as_it_is_now():
    body = Rover(limits=NEAR_WALL)
    body.learn_from_brain({"gap": 5.0}, SLOW)
    answer = body.decide_locally({"gap": 5.0})
    body.set_state(gap=0.1)
    with pytest.raises(RefusedError, match="limit"):
        body.invoke_tool(answer.decision)
    assert body.moves == []


def test_a_callers_situation_still_counts_where_the_state_has_not_changed():
    body = Rover(limits=NEAR_WALL)
    body.set_state(gap=0.1)
    body.learn_from_brain({"gap": 5.0}, SLOW)
    body.invoke_tool(SLOW)
    assert body.moves == [SLOW]


def test_running_an_answer_again_while_its_tool_runs_still_ends_in_a_result():
    class Slow(SCPBody):
        @tool
        async def reach(self) -> None:
            await asyncio.sleep(0.1)

    clock, results = SteppedClock(), []
    body = Slow(clock=clock)
    body.learn_from_brain({"a": 2}, "reach")
    for _ in range(2):
        results.append(body.submit(ToolCall(body.decide_locally({"a": 2}).decision)))
    for _ in range(5):
        body.tick()
        clock.advance(0.1)
    assert [result.done() for result in results] == [True, True]


def test_an_approved_call_is_refused_where_the_situation_can_no_longer_be_told():
    clock = SteppedClock()
    body = Rover(clock=clock, needs_approval=["drive"], approver=lambda request: True)
    result = body.submit(SLOW)
    body.situation = lambda: 1 / 0
    clock.advance(1)
    assert result.result(0).refusal.code == "sensors"
    assert body.moves == []


def test_a_tools_future_that_is_cancelled_ends_the_call():
    handed = Future()

    class Relay(SCPBody):
        @tool
        def send(self) -> object:
            return handed

    result = Relay().submit(ToolCall("send"))
    handed.cancel()
    assert result.result(0).refusal.code == "cancelled"


def test_situations_may_hold_arrays_in_every_verb():
    body, store = SCPBody(), PatternStore()
    for step in range(120):
        scan = [float(step % 2), 2.0]
        if body.decide_locally({"scan": np.array(scan)}) is None:
            body.learn_from_brain({"scan": np.array(scan)}, "go")
        body.report({"scan": np.array(scan)}, True)
        if store.lookup({"scan": np.array(scan)}) is None:
            store.learn({"scan": np.array(scan)}, "go")
    assert body.stats()["successes"] == 120
    assert body.stats()["audits"] > 0


def test_a_report_blames_only_the_situation_that_it_names():
    body = SCPBody()
    body.learn_from_brain({"door": True}, "enter")
    body.learn_from_brain({"door": 1}, "knock")
    for _ in range(3):
        body.decide_locally({"door": True})
        body.decide_locally({"door": 1})
        body.report({"door": True}, False)
    assert body.decide_locally({"door": True}) is None
    assert body.decide_locally({"door": 1}).decision == "knock"


def test_a_lesson_does_not_change_with_the_arguments_that_it_was_given():
    body, arguments = Rover(), dict(SLOW.arguments)
    body.learn_from_brain({"gap": 5.0}, ToolCall("drive", arguments))
    arguments.update(FAST.arguments)
    assert body.decide_locally({"gap": 5.0}).decision == SLOW


def test_outcomes_that_come_in_a_batch_each_judge_one_answer():
    body = SCPBody()
    body.learn_from_brain({"a": 2}, "go")
    body.report({"a": 2}, True)
    assert all(body.decide_locally({"a": 2}) for _ in range(3))
    for _ in range(5):
        body.report({"a": 2}, False)
    assert body.stats()["failed_outcomes"] == 3
    assert body.decide_locally({"a": 2}) is None


@pytest.mark.parametrize(
    ("use", "named"),
    [
        (lambda: SCPBody().decide_locally([1, 2]), "mapping"),
        (lambda: SCPBody().report({"a": 2}, "no"), "True or False"),
        (lambda: PatternStore().report({"a": 2}, None), "True or False"),
        (lambda: SCPBody().emit("bump", Priority.HIGH), "mapping"),
        (lambda: SCPBody().learn_from_brain({"a": 2}, ToolCall("go", {"v": np.nan})), "finite"),
        (lambda: PatternStore().learn({"a": 2}, ToolCall("go", {"v": np.inf})), "finite"),
        (lambda: Rover().learn_from_brain({"gap": 2}, "drive"), "speed"),
    ],
)
def test_bad_input_is_named(use, named):
    with pytest.raises(InputError, match=named):
        use()


def test_a_closed_body_does_not_pretend_to_learn():
    body = SCPBody()
    body.close()
    with pytest.raises(InputError, match="closed"):
        body.learn_from_brain({"a": 2}, "go")


@pytest.mark.parametrize("hook", ["tick", "sense", "evaluate_outcome"])
def test_an_async_hook_is_refused_since_it_would_never_run(hook):
    async def method(self, *_):
        return False

    with pytest.raises(InputError, match=f"{hook} runs on the tick"):
        type("Arm", (SCPBody,), {hook: method})()


def test_a_call_that_cannot_be_checked_is_refused_and_leaves_no_caller_waiting():
    with Rover() as body:
        body.learn_from_brain({"gap": 5.0}, SLOW)
        result = body.submit(ToolCall("drive", {"speed": np.array([0.1, 0.2])}))
        assert result.result(0).refusal.code == "bad_arguments"
        body.situation = lambda: [5.0]
        assert "a situation is a mapping" in body.submit(FAST).result(0).refusal.reason
        assert body.submit(ToolCall("stop")).result(0).ok


def test_a_lesson_does_not_change_with_the_arguments_of_its_answers():
    with Rover() as body:
        body.learn_from_brain({"gap": 5.0}, SLOW)
        for ask in (body.decide_locally, body.decide, body.pattern_store.lookup):
            ask({"gap": 5.0}).decision.arguments["speed"] = 7
            assert ask({"gap": 5.0}).decision == SLOW
