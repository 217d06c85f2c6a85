"""A few situations that come again and again, and a teacher that changes its mind about them."""

import random

import pytest

from scp_body import PatternStore
from scp_body.clock import SteppedClock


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
