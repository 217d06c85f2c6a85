"""What the gate has admitted can still be overtaken: by a stop, by the state, or by the body's end."""

import asyncio
import threading

import pytest
from support.bench import FAST, SLOW, TICK, Bench, Rover

from scp_body import Limit, RefusedError, ToolCall, tool

STOP, CRUISE = ToolCall("stop"), ToolCall("cruise")


class Cruiser(Rover):
    def __init__(self, **options):
        self.cruising = threading.Event()
        super().__init__(**options)

    @tool
    async def cruise(self) -> None:
        """Drive until cancelled, and then coast."""
        try:
            self.cruising.set()
            await asyncio.sleep(100)
        finally:
            self.calls.append(SLOW)


@pytest.mark.parametrize("call", [CRUISE, FAST])
def test_a_call_in_force_ends_on_the_tick_that_its_state_becomes_forbidden(call):
    bench = Bench(brain=lambda situation: "stop")
    body = bench.add(cls=Cruiser, limits=[Limit(forbid_when={"gap": "< 1"})], stands_for=5)
    bench.space.invoke(body.name, call)
    bench.run(1)
    assert body.standing == call
    body.set_state(gap=0.2)
    bench.run(TICK)
    assert (body.standing, body.calls[-1], body.refusals) == (STOP, STOP, ["limit"])


def test_a_condition_for_beginning_leaves_a_running_call_alone():
    bench = Bench(brain=lambda situation: "cruise")
    body = bench.add(cls=Cruiser, limits=[Limit(forbid_when={"gap": "< 1"}, only_at_start=True)])
    bench.run(1)
    body.set_state(gap=0.2)
    bench.run(1)
    assert body.standing == CRUISE
    result = body.submit(FAST)
    assert result.result(0).refusal.code == "limit"


def test_a_stop_that_comes_while_a_guardrail_thinks_keeps_the_call_from_its_tool():
    body = Rover(guardrails=[lambda situation, decision: body.estop()])
    with pytest.raises(RefusedError, match="stopped"):
        body.invoke_tool(FAST)
    assert body.moves == []


def test_a_stop_from_evaluate_outcome_keeps_the_next_call_from_its_tool():
    body = Rover()
    body.evaluate_outcome = lambda state: body.stopped or body.estop("a crash")
    body.learn_from_brain({"gap": 5.0}, SLOW)
    with pytest.raises(RefusedError, match="a crash"):
        body.invoke_tool(SLOW)
    assert body.moves == []


def test_the_safe_tool_has_the_last_word_after_a_tool_that_latches_the_stop():
    class Bumper(Rover):
        def drive(self, speed: float) -> None:
            self.estop("bumped")
            super().drive(speed)

    body = Bumper()
    body.invoke_tool(FAST)
    assert body.calls[-1] == STOP


def test_arguments_that_a_guardrail_changes_in_place_are_a_replacement():
    body = Rover(guardrails=[lambda situation, decision: decision.arguments.update(speed=situation["cap"])])
    body.set_state(cap=0.2)
    body.invoke_tool("drive", speed=0.9)
    body.set_state(cap=7)
    with pytest.raises(RefusedError, match="bad_arguments"):
        body.invoke_tool("drive", speed=0.9)
    assert body.moves == [SLOW]


def test_closing_ends_an_async_call_and_leaves_the_safe_tool_in_force():
    body = Cruiser()
    result = body.submit(CRUISE)
    body.cruising.wait(10)
    body.close()
    assert result.result(0).refusal.code == "cancelled"
    assert body.calls[-2:] == [SLOW, STOP]


def test_an_async_tool_that_invokes_another_does_not_wait_for_itself():
    class Planner(Cruiser):
        @tool
        async def plan(self) -> None:
            """Hand over to cruising."""
            self.invoke_tool(CRUISE)

    with Planner() as body:
        body.submit(ToolCall("plan"))
        assert body.cruising.wait(10)
