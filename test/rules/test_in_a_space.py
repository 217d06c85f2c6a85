"""Rules from the brain's reply to the bodies' decisions."""

import random

from support.bench import FAST, SLOW, Bench
from support.rules import when

from plexa_space.rules.casebook import Case
from scp_body.brains.base import Thought
from scp_body.records import TrailEntry

RULE = when(SLOW, gap="> 1")


def teacher(situation, question):
    return Thought(SLOW, rule=RULE)


def test_a_taught_rule_serves_another_body_and_the_next_run(tmp_path):
    for name, calls in (("first", 1), ("second", 0)):
        bench = Bench(teacher, memory=tmp_path / "memory.db")
        rover = bench.add(name)
        rover.set_state(gap=5.0 if calls else 5.9)
        bench.run(0.6 if calls else 0.05)
        assert rover.moves[0] == SLOW
        assert bench.brain_calls == calls
        assert calls or "rule" in [decided.answer.source for decided in rover.decided]
        assert bench.space.rules.evaluate(rover.manifest.kind, {"gap": 2}).decision == SLOW
        bench.space.close()


def test_a_rule_at_odds_with_earlier_answers_is_put_on_the_trail_and_the_decision_still_runs():
    bench = Bench(lambda situation, question: Thought(SLOW, rule=RULE) if situation["gap"] > 8 else FAST)
    rover = bench.add()
    for gap in (2.0, 4.0, 9.5):
        rover.set_state(gap=gap)
        bench.run(1)
    assert SLOW in rover.moves
    assert bench.space.rules.rules() == []
    assert "contradicts" in bench.space.storage.load(TrailEntry, kind="refusal")[0].text


def test_a_persons_rule_is_copied_to_the_bodies_and_leaves_them_when_removed():
    bench = Bench()
    rover = bench.add()
    identity = bench.space.teach(rover.manifest.kind, when(FAST, gap="> 1"))
    assert rover.decide_locally({"gap": 5.0}).decision == FAST
    bench.space.forget(identity)
    assert rover.decide_locally({"gap": 5.0}) is None


def rover_with_a_rule_that_its_gate_forbids_in_the_wet(when_wet):
    def brain(situation, question):
        return when_wet if situation["wet"] else Thought(FAST, rule=when(FAST, gap="> 1"))

    bench = Bench(brain, delay=0.1, rng=random.Random(0))
    rover = bench.add(
        rng=random.Random(0), guardrails=[lambda now, call: False if now["wet"] and call == FAST else None]
    )
    rover.set_state(wet=False)
    bench.run(1)
    rover.set_state(wet=True)
    return bench, rover


def test_what_the_brain_says_in_place_of_a_forbidden_rule_is_learned():
    bench, rover = rover_with_a_rule_that_its_gate_forbids_in_the_wet(SLOW)
    bench.run(2)
    assert rover.refusals == ["guardrail"]
    assert rover.decide_locally(rover.state).decision == SLOW


def test_a_brain_that_stands_by_a_forbidden_rule_is_asked_less_and_less():
    bench, rover = rover_with_a_rule_that_its_gate_forbids_in_the_wet(FAST)
    before = len(rover.moves)
    bench.run(30)
    assert len(rover.moves) == before
    assert bench.brain_calls < 30


def test_an_audit_counts_against_a_rule_also_where_the_brain_went_by_another_body():
    said = [Thought(FAST, rule=when(FAST, gap="> 1"))]
    bench = Bench(lambda _: said.pop() if said else Thought(SLOW, used_others=True), rng=random.Random(0))
    rover = bench.add(rng=random.Random(0))
    bench.run(1)
    assert len(bench.space.rules.rules()) == 1
    rover.set_state(gap=5.9)
    bench.run(30)
    assert bench.space.rules.rules() == []


def test_a_rule_serves_a_body_only_within_that_bodys_own_budget():
    bench = Bench(teacher, delay=0.0)
    usual, strict = bench.add("usual"), bench.add("strict", error_budget=0.005)
    usual.decide({"gap": 5.0}, 0, fallback="stop")
    bench.clock.advance(0.1)
    for number in range(30):
        case = Case({"gap": 5 + number / 100}, SLOW)
        bench.space.rules.judge.observe(usual.manifest, usual.stats()["task"], case)
    assert usual.decide({"gap": 9.9}, 0).source == "rule"
    assert strict.decide({"gap": 9.9}, 0, fallback="stop").source == "guess"


def test_a_body_with_no_budget_of_its_own_takes_the_spaces():
    bench = Bench(error_budget=0.01)
    bodies = bench.add("plain"), bench.add("own", error_budget=0.05)
    assert [body.settings.error_budget for body in bodies] == [0.01, 0.05]
