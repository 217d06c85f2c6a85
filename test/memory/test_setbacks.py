"""A decision that has failed out does not come back through another lesson."""

import random

from scp_body import AdaptiveMemory, SCPBody
from scp_body.clock import SteppedClock

HERE = {"x": 0.8, "y": 0.5}


def local_answers(body, outcomes, decision="left"):
    local = 0
    for success in outcomes:
        if body.decide_locally(HERE):
            local += 1
        else:
            body.learn_from_brain(HERE, decision)
        body.report(HERE, success)
    return local


def test_a_failing_decision_that_the_brain_keeps_teaching_is_not_replayed_until_it_succeeds():
    with SCPBody() as body:
        assert local_answers(body, [step % 3 == 0 for step in range(300)]) < 20
        assert local_answers(body, [True] * 100) > 80


def test_another_decision_is_replayed_at_once_where_one_kept_failing():
    with SCPBody() as body:
        local_answers(body, [False] * 30)
        assert local_answers(body, [True] * 5, "right") == 4


def test_where_an_answer_failed_out_the_next_neighbour_does_not_give_it_again():
    rng = random.Random(0)
    with AdaptiveMemory(clock=SteppedClock()) as memory:
        for _ in range(200):
            x = rng.random()
            memory.learn({"x": x, "y": rng.random()}, "go" if x > 0.5 else "stop")
        for step in range(200):
            fine = {"x": 0.2, "y": 0.3 + step / 1000}
            memory.lookup(fine)
            memory.report(fine, True)
        while not memory.stats()["invalidations"]:
            if memory.lookup(HERE):
                memory.report(HERE, False)
        assert [memory.lookup(HERE) for _ in range(3)] == [None] * 3
        assert any(memory.lookup({"x": 0.9, "y": 0.2}) for _ in range(2))


def test_a_few_lessons_that_all_say_one_thing_do_not_rule_out_a_rare_other():
    rng = random.Random(0)
    with AdaptiveMemory(error_budget=0.02, clock=SteppedClock()) as memory:
        asked = 0
        while memory.lookup(situation := {"x": rng.random(), "y": rng.random()}) is None:
            memory.learn(situation, "allow")
            asked += 1
    assert 75 <= asked < 120
