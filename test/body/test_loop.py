import asyncio
import random

import pytest
from support.bench import FAST, SLOW, TICK, Bench, Rover

from scp_body import Priority, RefusedError, ToolCall, tool
from scp_body.brains.base import Thought
from scp_body.records import Outcome

STOP = ToolCall("stop")


def test_a_body_holds_while_it_waits_then_acts_and_asks_no_more():
    bench = Bench(delay=2.0)
    body = bench.add()
    bench.run(1.9)
    assert body.calls == [STOP]
    bench.run(1.1)
    stats = body.stats()
    assert body.moves[0] == SLOW
    assert (stats["sources"]["brain"], stats["brain_calls"] - stats["audits"]) == (1, 1)
    assert stats["decisions"] == pytest.approx(30, abs=1)
    assert stats["decisions"] == stats["local"] + stats["guesses"] + 1


def test_noise_on_a_feature_of_no_known_range_does_not_make_an_answer_stale():
    noise = random.Random(1)

    class Noisy(Rover):
        features = ()

        def sense(self):
            self.set_state(gap=5 + noise.gauss(0, 0.01), speed=noise.gauss(0, 0.001))

    bench = Bench(delay=2.0)
    body = bench.add(cls=Noisy)
    bench.run(2.2)
    assert body.moves == [SLOW]


@pytest.mark.parametrize("change", ["moved", "old", "goal"])
def test_a_late_answer_is_a_lesson_and_no_command(change):
    bench = Bench(lambda situation: FAST if situation["gap"] == 5 else "stop", delay=1.0)
    body = bench.add(max_age=0.5 if change == "old" else 5)
    bench.run(0.5)
    if change == "moved":
        body.set_state(gap=0.5)
    if change == "goal":
        bench.space.set_goal("go home")
    bench.run(0.55)
    assert "brain" not in body.stats()["sources"]
    bench.space.set_goal("explore")
    bench.clock.advance(TICK)
    assert body.local_memory.lookup({"gap": 5.0}).decision == FAST


def test_keep_lets_the_last_decision_stand_for_a_bounded_time():
    bench = Bench(delay=10)
    body = bench.add(while_waiting="keep", stands_for=1.0)
    body.learn_from_brain({"gap": 5.0}, SLOW)
    bench.run(0.1)
    body.set_state(gap=9.0)
    bench.run(0.8)
    assert body.standing == SLOW
    bench.run(0.4)
    assert body.standing == STOP
    assert body.stats()["guesses"] == pytest.approx(12, abs=1)


def test_a_best_guess_acts_but_is_no_local_answer():
    bench = Bench(delay=10)
    body = bench.add(while_waiting="best_guess")
    body.learn_from_brain({"gap": 4.0}, SLOW)
    bench.run(1)
    assert body.standing == SLOW
    assert (body.stats()["local"], body.stats()["guesses"]) == (0, 10)


def test_every_mode_decides_at_the_same_pace():
    counts = []
    for options in ({}, {"bypass_cache": True}, {"while_waiting": "best_guess"}):
        bench = Bench()
        body = bench.add(**options)
        bench.run(10)
        counts.append(body.stats()["decisions"])
    assert counts == pytest.approx([100] * 3, abs=1)


class Wary(Rover):
    def reflex(self, situation):
        return ToolCall("drive", {"speed": situation["gap"] / 10}) if situation["gap"] < 1 else None


def test_a_reflex_acts_on_the_next_tick_and_nothing_takes_its_place():
    bench = Bench()
    body = bench.add(cls=Wary, decision_hz=1)
    bench.run(0.1)
    body.set_state(gap=0.5)
    bench.run(TICK)
    assert body.standing == ToolCall("drive", {"speed": 0.05})
    with pytest.raises(RefusedError, match="reflex"):
        body.invoke_tool(FAST)
    for step in range(50):
        body.set_state(gap=0.5 - step / 1000)
        bench.run(TICK)
    assert SLOW not in body.calls
    assert body.stats()["sources"]["reflex"] == 1


def test_a_command_stands_for_a_while_and_then_lapses():
    bench = Bench()
    body = bench.add(decision_hz=0, stands_for=0.5)
    bench.run(0.1)
    assert bench.space.invoke("rover", FAST).result().value == "driving"
    bench.run(0.4)
    assert body.standing == FAST
    bench.run(0.2)
    assert body.standing == STOP


def test_an_urgent_event_brings_the_next_decision_forward():
    bench = Bench()
    body = bench.add(decision_hz=0.1)
    body.learn_from_brain({"gap": 5.0}, SLOW)
    bench.run(1)
    body.emit("bump", priority="low")
    bench.run(TICK)
    assert len(body.moves) == 1
    body.emit("bump", priority=Priority.HIGH)
    bench.run(TICK)
    assert len(body.moves) == 2


def test_a_body_with_no_pace_decides_once_for_each_event():
    bench = Bench(lambda situation: ToolCall("turn", {"side": situation["side"]}))
    body = bench.add(decision_hz=0)
    for side in ("left", "right", "left"):
        body.emit("fork", {"side": side})
        bench.run(1)
    assert [call.arguments["side"] for call in body.moves] == ["left", "right", "left"]
    assert body.stats()["sources"] == {"brain": 2, "exact": 1}


@pytest.mark.parametrize("hook", ["sense", "reflex", "situation", "tick", "fault"])
def test_a_body_holds_while_its_own_code_raises_or_its_sensors_fail(hook):
    bench = Bench()
    body = bench.add()
    bench.run(1)
    setattr(body, hook, (lambda: "the scan is stale") if hook == "fault" else lambda *_: 1 / 0)
    bench.run(TICK)
    assert body.standing == STOP
    with pytest.raises(RefusedError, match="sensors"):
        body.invoke_tool(SLOW)
    delattr(body, hook)
    bench.run(0.1)
    assert body.standing == SLOW


def test_an_overrun_is_counted():
    bench = Bench()
    body = bench.add()
    bench.run(0.5)
    bench.clock.advance(0.1)
    bench.run(0.5)
    assert body.stats()["late_ticks"] == 1


class Arm(Rover):
    @tool
    async def sweep(self) -> str:
        self.calls.append(ToolCall("sweep"))
        try:
            await asyncio.sleep(1)
        finally:
            self.calls.append(ToolCall("let_go"))
        return "swept"


def test_an_async_tool_runs_off_the_tick_to_its_end():
    bench = Bench(lambda situation: "sweep", delay=0)
    body = bench.add(cls=Arm)
    bench.run(1.5)
    assert [call.tool for call in body.moves] == ["sweep", "let_go", "sweep"]
    assert body.stats()["ticks"] == 90


def test_a_stop_cancels_an_async_tool_and_the_safe_tool_has_the_last_word():
    bench = Bench()
    body = bench.add(cls=Arm, decision_hz=0)
    result = bench.space.invoke("arm", "sweep")
    bench.run(0.2)
    body.estop()
    bench.run(0.1)
    assert result.result().refusal.code == "cancelled"
    assert [call.tool for call in body.calls][-2:] == ["let_go", "stop"]


def outcomes(body):
    return [outcome.success for outcome in body._context.storage.load(Outcome)]


def test_a_decision_is_judged_once_as_it_ends_and_not_for_a_state_that_was_bad_already():
    bench = Bench()
    body = bench.add()
    body.learn_from_brain({"gap": 5.0}, SLOW)
    body.good = True
    bench.run(0.15)
    assert outcomes(body) == [True]
    body.good = False
    bench.run(0.5)
    body.report({"gap": 5.0}, False)
    assert outcomes(body)[:2] == [True, False]
    assert outcomes(body).count(False) <= 2


def test_a_decision_that_a_person_overrides_has_no_outcome():
    bench = Bench()
    body = bench.add()
    body.learn_from_brain({"gap": 5.0}, SLOW)
    bench.run(TICK)
    body.good = False
    body.invoke_tool(FAST)
    bench.run(0.5)
    assert outcomes(body) == []


def test_a_tool_that_raises_is_a_failure_and_its_lesson_goes():
    class Broken(Rover):
        def drive(self, speed: float):
            raise OSError("the motor is unplugged")

    body = Broken()
    body.learn_from_brain({"gap": 5.0}, SLOW)
    for _ in range(10):
        if answer := body.decide_locally({"gap": 5.0}):
            with pytest.raises(RefusedError, match="unplugged"):
                body.invoke_tool(answer.decision)
    assert outcomes(body) == [False] * 3
    assert body.standing == STOP
    assert body.local_memory.lesson_ids() == []


def test_an_audit_whose_answer_cannot_be_kept_still_ends_the_lesson_that_it_contradicts():
    said = [FAST]
    bench = Bench(lambda _: said.pop() if said else Thought(SLOW, used_others=True), delay=0.1)
    body = bench.add()
    bench.run(30)
    assert body.local_memory.lesson_ids() == []
    assert body.moves[-1] == SLOW
    assert body.stats()["memory"]["measured_error"] == 1


def test_a_tick_that_fails_in_ever_new_words_does_not_flood_the_log(caplog):
    class Flaky(Rover):
        def sense(self):
            raise OSError(f"no reading at {self.clock.now()}")

    bench = Bench()
    body = bench.add(cls=Flaky)
    bench.run(10)
    assert body.stats()["tick_errors"] == 600
    assert 0 < len(caplog.records) <= 20


def test_a_body_holds_where_its_own_code_raises_on_an_event():
    bench = Bench()
    body = bench.add(decision_hz=0, stands_for=60)
    body.situation_for = lambda event: event.payload["missing"]
    bench.run(0.1)
    body.invoke_tool(SLOW)
    body.emit("bump")
    bench.run(0.1)
    assert body.calls[-2:] == [SLOW, ToolCall("stop")]
    assert body.stats()["tick_errors"] == 1


def test_a_late_answer_for_a_situation_with_nan_is_not_kept_for_an_earlier_goal():
    bench = Bench()
    body = bench.add()
    body.set_state(gap=float("nan"))
    bench.run(0.2)
    bench.space.set_goal("rest")
    bench.run(1)
    bench.space.set_goal("explore")
    assert not body.local_memory.lessons()


def test_a_tick_that_leaves_out_the_cycle_is_told_so_once(caplog):
    class Forgetful(Rover):
        def tick(self):
            self.set_state(gap=1.0)

    bench = Bench()
    bench.add(cls=Forgetful)
    bench.run(1)
    assert caplog.text.count("must call super().tick()") == 1
