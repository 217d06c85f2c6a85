"""A teacher that changes its mind."""

import random

import pytest

from scp_body import AdaptiveMemory, PatternStore
from scp_body.clock import SteppedClock
from scp_body.memory.agreement import Agreement
from scp_body.memory.fitting.fit import fit
from scp_body.memory.fitting.job import Job


@pytest.mark.parametrize(("noise", "every"), [(0.0, 1000), (0.2, 3000)])
def test_a_change_is_followed_also_once_the_teacher_counts_as_inconsistent(noise, every):
    local = wrong = 0
    for seed in range(4):
        rng, clock = random.Random(seed), SteppedClock()
        with PatternStore(clock=clock, rng=rng) as store:
            for step in range(6000):
                door = rng.randrange(10)
                situation, truth = {"door": f"d{door}"}, "ab"[(door + step // every) % 2]
                clock.advance(0.1)
                if answer := store.lookup(situation):
                    local, wrong = local + 1, wrong + (answer.decision != truth)
                else:
                    store.learn(situation, rng.choice("ab") if rng.random() < noise else truth)
    assert local > 0.9 * 4 * 6000
    assert wrong < 0.08 * local


def quarter(situation, swapped):
    if situation["x"] < 0.3:
        return "wait"
    return "left" if (situation["y"] < 0.5) != swapped else "right"


@pytest.mark.parametrize("seed", range(3))
def test_a_change_before_there_was_a_model_to_surprise_is_found_by_a_fit(seed):
    rng = random.Random(seed)
    situations = [{name: rng.random() for name in "xyz"} for _ in range(1200)]
    answered = []
    with AdaptiveMemory(clock=SteppedClock(), error_budget=0.005) as memory:
        for step, situation in enumerate(situations):
            truth = quarter(situation, swapped=step >= 100)
            if answer := memory.lookup(situation):
                answered.append((step, answer.decision == truth))
            else:
                memory.learn(situation, truth)
        assert memory.stats()["changes_of_mind"] == 1
    late = [right for step, right in answered if step >= 700]
    assert len(late) > 0.8 * 500
    assert sum(late) > 0.99 * len(late)


def test_decisions_that_no_model_can_tell_are_no_change_of_mind():
    rng = random.Random(0)
    lessons = [({"x": rng.random(), "y": rng.random()}, rng.choice("abc")) for _ in range(300)]
    with PatternStore(clock=SteppedClock()) as store:
        for situation, decision in lessons:
            store.learn(situation, decision)
        assert store.stats()["changes_of_mind"] == 0
        assert sum(store.lookup(situation) is not None for situation, _ in lessons) > 280


@pytest.mark.parametrize("last_run", [0, 3, 40, 80])
def test_a_fit_takes_no_run_of_one_decision_for_a_change_of_mind(last_run):
    rng = random.Random(0)
    decisions = [rng.choice("abc") for _ in range(100)] + ["b"] * (80 - last_run) + ["c"] * last_run
    rows = [(rng.random(), rng.random()) for _ in decisions]
    job = Job(list(map(str, rows)), rows, list(zip(decisions)), [], 2, [1.0, 1.0], Agreement(), "", 0.05)
    assert fit(job)[1] is None


def test_what_an_inconsistent_teacher_has_confirmed_is_still_replayed_after_a_restart(tmp_path):
    rng, doors = random.Random(0), [{"door": f"d{number}"} for number in range(30)]
    with PatternStore(tmp_path / "doors.db", clock=SteppedClock()) as store:
        for door in doors * 20:
            store.learn(door, "shut" if rng.random() < 0.08 else "open")
        before = sum(store.lookup(door) is not None for door in doors)
    with PatternStore(tmp_path / "doors.db") as store:
        assert store.lookup({"door": "new"}) is None
        store.learn({"door": "new"}, "open")
        assert store.lookup({"door": "new"}) is None, "one word of this teacher is not enough"
        assert sum(store.lookup(door) is not None for door in doors) >= before - 1 > 20
