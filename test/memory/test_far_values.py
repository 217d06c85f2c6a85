"""Sensors that now and then give a value far from all others: a glitch, or their word for "nothing"."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scp_body import SCPBody
from scp_body.clock import SteppedClock
from scp_body.memory.islands import close_gaps, find_islands


def teacher(situation):
    return "brake" if 0 <= situation["gap"] < 1 + situation["speed"] else "go"


def drive(body, far, share, count, seed=0):
    rng, local, wrong = random.Random(seed), 0, 0
    for _ in range(count):
        situation = {"gap": far if rng.random() < share else rng.uniform(0, 5), "speed": rng.uniform(0, 2)}
        if answer := body.decide_locally(situation):
            local, wrong = local + 1, wrong + (answer.decision != teacher(situation))
        else:
            body.learn_from_brain(situation, teacher(situation))
    return local / count, wrong / max(local, 1)


@pytest.mark.parametrize(("far", "share"), [(65535, 0.01), (math.inf, 0.3), (-1e30, 0.1), (10**400, 0.1)])
def test_a_far_value_does_not_hide_the_differences_among_the_others(far, share, tmp_path):
    with SCPBody(clock=SteppedClock(), memory=tmp_path / "far.db") as body:
        body.learn_from_brain({"gap": far, "speed": 1.0}, "go")
        drive(body, far, share, 600)
    with SCPBody(clock=SteppedClock(), memory=tmp_path / "far.db") as body:
        local, wrong = drive(body, far, share, 600, seed=1)
        assert local > 0.9
        assert wrong <= 0.05
        between = {"gap": math.copysign(500, far > 0 or -1), "speed": 1.0}
        assert body.local_memory.lookup(between) is None
        assert body.local_memory.guess(between).source == "guess"


def test_one_lesson_with_a_far_value_answers_for_no_other():
    with SCPBody(clock=SteppedClock()) as body:
        body.learn_from_brain({"gap": 9999, "speed": 1.0}, "go")
        assert drive(body, 0, 0, 600)[0] > 0.7
        assert body.local_memory.lookup({"gap": 9999, "speed": 1.01}) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(allow_nan=False) | st.floats(0, 1), min_size=1, max_size=40))
def test_closing_gaps_places_every_lesson_and_keeps_their_order(numbers):
    rows = [(number, "text") for number in sorted(numbers)]
    islands = find_islands(rows, 1)
    placed = [close_gaps(row, islands) for row in rows]
    assert placed == sorted(placed)
    assert all(math.isfinite(number) and text == "text" for number, text in placed)
