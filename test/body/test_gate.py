import pytest
from support.bench import FAST, SLOW, Bench, Rover

from scp_body import InputError, Limit, RefusedError, ToolCall
from scp_body.brains.base import Thought
from scp_body.records import Lesson, TrailEntry


def no_speeding(situation, decision):
    return False if decision.arguments.get("speed", 0) > 0.5 else None


def test_a_guardrail_that_raises_refuses_and_is_reported():
    bench = Bench()
    body = bench.add(guardrails=[lambda situation, decision: 1 / 0])
    bench.run(1)
    assert body.moves == []
    assert "ZeroDivisionError" in bench.space.storage.load(TrailEntry, kind="refusal")[0].text


@pytest.mark.parametrize("word", [True, 0, 1, "", [], "fly", ToolCall("drive", {"speed": 7})])
def test_an_unclear_or_invalid_word_from_a_guardrail_refuses(word):
    body = Rover(guardrails=[lambda situation, decision: word])
    with pytest.raises(RefusedError):
        body.invoke_tool(SLOW)
    assert body.calls == []


def test_a_guardrails_replacement_runs_but_must_pass_the_others():
    slow_down = lambda situation, decision: SLOW  # noqa: E731
    body = Rover(guardrails=[slow_down])
    body.invoke_tool(FAST)
    assert body.calls == [SLOW]
    body = Rover(guardrails=[no_speeding, lambda situation, decision: FAST])
    with pytest.raises(RefusedError):
        body.invoke_tool(SLOW)


def test_a_guardrail_may_replace_a_call_by_a_tools_name():
    body = Rover(guardrails=[lambda situation, call: "stop" if call.tool == "drive" else None])
    body.invoke_tool(FAST)
    assert body.calls == [ToolCall("stop")]


def test_a_forbidden_answer_from_the_brain_is_refused_each_time_and_never_learned():
    bench = Bench(lambda situation: FAST)
    body = bench.add(guardrails=[no_speeding])
    bench.run(20)
    assert body.moves == []
    assert body.refusals.count("guardrail") >= 2
    assert body.local_memory.lesson_ids() == bench.space.storage.ids(Lesson) == []
    assert bench.brain_calls < 10, "forbidden answers are paid for, so asking must back off"


def test_a_forbidden_answer_from_the_cache_is_refused_and_the_brain_is_asked():
    bench = Bench(lambda situation: SLOW)
    body = bench.add()
    assert body.learn_from_brain({"gap": 5.0}, FAST)
    body.add_guardrail(no_speeding)
    assert body.decide_locally({"gap": 5.0}) is None
    bench.run(2)
    assert FAST not in body.calls
    assert SLOW in body.calls
    assert not body.learn_from_brain({"gap": 1.0}, FAST)


def test_a_forbidden_answer_from_a_rule_a_reflex_or_a_peer_is_refused():
    class Reckless(Rover):
        def reflex(self, situation):
            return FAST

    bench = Bench(lambda situation: "stop")
    bench.space.add_guardrail(no_speeding)
    ruled, reckless = bench.add("ruled"), bench.add(cls=Reckless)
    bench.space.teach("rover", {"when": {"gap": "> 1"}, "then": FAST})
    bench.run(1)
    assert ruled.moves == reckless.moves == []
    assert "guardrail" in ruled.refusals
    assert "guardrail" in reckless.refusals


def test_a_peers_lesson_and_the_brains_call_for_another_body_pass_that_bodys_gate():
    def brain(situation, question):
        return Thought(FAST, calls=(("careful", FAST),) if situation["gap"] > 7 else ())

    bench = Bench(brain)
    bold, careful = bench.add("bold"), bench.add("careful", guardrails=[no_speeding], decision_hz=0)
    bench.run(1)
    bold.set_state(gap=9.0)
    bench.run(1)
    assert bold.local_memory.lesson_ids()
    assert careful.local_memory.lesson_ids() == careful.moves == []
    assert "guardrail" in careful.refusals


def test_limits_narrow_ranges_forbid_states_and_cap_rates():
    limits = [
        Limit("drive", ranges={"speed": (0, 0.5)}, forbid_when={"gap": "< 1"}),
        Limit("turn", max_rate=2),
    ]
    bench = Bench()
    body = bench.add(limits=limits)
    with pytest.raises(RefusedError, match=r"the limit is 0 to 0\.5"):
        body.invoke_tool(FAST)
    for gap in (0.5, float("nan"), None):
        body.set_state(gap=gap)
        with pytest.raises(RefusedError, match="forbidden when"):
            body.invoke_tool(SLOW)
    body.invoke_tool("turn", side="left")
    with pytest.raises(RefusedError, match="2 times a second"):
        body.invoke_tool("turn", side="left")
    bench.clock.advance(0.5)
    body.invoke_tool("turn", side="left")
    assert [call.tool for call in body.moves] == ["turn", "turn"]


@pytest.mark.parametrize(
    "limit", [Limit("drvie"), Limit("drive", ranges={"sped": (0, 1)}), Limit(max_rate=0)]
)
def test_a_limit_that_would_protect_nothing_is_an_error(limit):
    with pytest.raises(InputError, match="limit"):
        Rover(limits=[limit])


def test_the_safe_tool_always_passes():
    body = Rover(
        guardrails=[lambda situation, decision: False],
        limits=[Limit(forbid_when={"gap": "> 0"})],
        approve_below=1,
    )
    body.estop()
    body.invoke_tool("stop")
    assert body.calls == [ToolCall("stop")] * 2


def test_a_stop_latches_outlives_a_restart_and_needs_a_release(tmp_path):
    with Rover(memory=tmp_path / "rover.db") as body:
        body.invoke_tool(SLOW)
        body.estop("a child ran in")
        assert body.calls[-1].tool == "stop"
    with Rover(memory=tmp_path / "rover.db") as body:
        with pytest.raises(RefusedError, match="a child ran in"):
            body.invoke_tool(SLOW)
        body.release()
        body.invoke_tool(SLOW)
    with Rover(memory=tmp_path / "rover.db") as body:
        assert not body.stopped


def test_the_spaces_stop_reaches_every_body_also_one_that_joins_later():
    bench = Bench()
    first = bench.add("first")
    bench.run(1)
    bench.space.estop()
    second = bench.add("second")
    first.calls.clear()
    bench.run(1)
    assert first.moves == second.moves == []
    with pytest.raises(InputError, match="whole space"):
        bench.space.release("first")
    bench.space.release()
    bench.run(0.2)
    assert first.moves
    assert second.moves


def test_shadow_decides_and_learns_but_runs_no_tool():
    bench = Bench()
    body = bench.add(shadow=True)
    body.good = False
    bench.run(2)
    body.close()
    stats = body.stats()
    assert body.calls == []
    assert stats["local"] > 10
    assert stats["failed_outcomes"] == 0
    assert all(decided.shadowed for decided in body.decided)


def test_a_guardrail_may_give_its_replacement_as_a_mapping():
    with Rover(
        guardrails=[lambda situation, decision: {"tool": "drive", "arguments": {"speed": 0.2}}]
    ) as body:
        body.invoke_tool(FAST)
        assert body.moves == [SLOW]
