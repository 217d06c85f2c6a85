"""A report blames no lesson for what that lesson did not do."""

import contextlib

import pytest
from support.bench import FAST, SLOW, Bench, Rover

from scp_body import RefusedError

HERE = {"gap": 5.0}


@pytest.mark.parametrize("hindrance", [Rover.estop, lambda body: body.configure(shadow=True)])
def test_an_answer_that_was_refused_or_shadowed_has_no_outcome(hindrance):
    with Rover() as body:
        body.learn_from_brain(HERE, SLOW)
        body.report(HERE, True)
        hindrance(body)
        for _ in range(3):
            with contextlib.suppress(RefusedError):
                body.invoke_tool(body.decide_locally(HERE).decision)
            body.report(HERE, False)
        assert body.stats()["memory"]["total_failures"] == 0
        assert body.decide_locally(HERE).decision == SLOW


def test_an_answer_that_a_ticking_body_was_denied_has_no_outcome():
    bench = Bench()
    body = bench.add(needs_approval=["drive"], approver=lambda request: False)
    bench.run(3)
    body.report(HERE, False)
    assert not body.moves
    assert body.stats()["memory"]["total_failures"] == 0


def test_the_outcome_of_a_guess_is_not_blamed_on_the_lesson_that_came_later():
    bench = Bench(lambda situation: SLOW if situation["gap"] < 6 else FAST)
    body = bench.add(while_waiting="best_guess")
    bench.run(1)
    body.set_state(gap=9.0)
    bench.run(0.2)
    body.set_state(gap=5.0)
    bench.run(1)
    assert FAST not in body.moves
    assert body.stats()["memory"]["lessons"] == 2
    body.report({"gap": 9.0}, False)
    assert body.stats()["memory"]["total_failures"] == 0


def test_the_outcome_of_an_answer_that_confirmed_a_lesson_counts_for_that_lesson():
    with Rover() as body:
        body.learn_from_brain(HERE, SLOW)
        for _ in range(3):
            body.learn_from_brain(HERE, SLOW)
            body.report(HERE, False)
        assert body.decide_locally(HERE) is None
