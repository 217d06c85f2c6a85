"""Spaces that share nothing but Postgres, in real time."""

import random
import time
from contextlib import ExitStack

import pytest
from support.bench import FAST, SLOW, Rover
from support.postgres import postgres_server, postgres_url  # noqa: F401

from plexa_space import Space
from scp_body import SCPBody
from scp_body.brains.base import Thought
from scp_body.records import Lesson


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Sites(ExitStack):
    """`paid` has each situation that any of the spaces' brains was asked about."""

    def __init__(self, url):
        super().__init__()
        self.url, self.paid = url, []

    def open(self, name, teacher=lambda situation: SLOW, cls=Rover):
        def brain(situation):
            self.paid.append(situation)
            return teacher(situation)

        space = self.enter_context(Space(name, brain=brain, memory=self.url))
        return space, space.add_body(cls(f"{name}_body", decision_hz=0))


@pytest.fixture
def sites(postgres_url):  # noqa: F811
    with Sites(postgres_url) as sites:
        yield sites


def held(body):
    with body._context.mailbox:
        return set(body.local_memory.lesson_ids())


def rule_answer(body):
    answer = body.decide_locally({"gap": 8.0})
    return answer and answer.decision


def test_lessons_rules_and_removals_reach_the_other_space_live_and_after_a_restart(sites):
    (north, there), (south, here) = sites.open("north"), sites.open("south")
    wrong = there.decide({"gap": 1.0}).why.lessons[0]
    there.decide({"gap": 2.0})
    rule = north.teach("rover", {"when": {"gap": "> 7"}, "then": FAST})
    until(lambda: len(held(here)) == 2 and rule_answer(here) == FAST)
    assert here.decide({"gap": 2.0}).source == "exact"

    south.forget(wrong)
    until(lambda: wrong not in held(there))
    south.close()
    there.decide({"gap": 3.0})
    north.storage.flush()
    south, here = sites.open("south")
    until(lambda: held(here) == held(there))
    assert (len(held(here)), rule_answer(here), len(sites.paid)) == (2, FAST, 3)

    south.forget(rule)
    until(lambda: rule_answer(there) is None)
    assert north.rules.rules() == []


def test_a_rule_that_one_brain_taught_answers_in_the_other_space(sites):
    def teacher(situation):
        rule = {"when": {"age": "< 24"}, "then": "block", "otherwise": "allow"}
        return Thought("block" if situation["age"] < 24 else "allow", rule=rule)

    (_, there), (south, here) = (sites.open(name, teacher, SCPBody) for name in ("north", "south"))
    there.decide({"age": 2})
    until(south.rules.rules)
    assert here.decide({"age": 900})[::2] == ("allow", "rule")


@pytest.mark.slow
def test_a_new_body_answers_new_situations_without_paying_again(sites):
    def teacher(situation):
        return "stop" if situation["gap"] < 3 else FAST

    rng = random.Random(1)
    north, veteran = sites.open("north", teacher)
    for _ in range(10):
        for _ in range(40):
            veteran.decide({"gap": rng.uniform(0, 10)})
        veteran.flush()
    north.close()
    _, recruit = sites.open("south", teacher)
    until(lambda: held(recruit) >= held(veteran))
    recruit.flush()
    situations = [{"gap": rng.uniform(0, 10)} for _ in range(200)]
    paid = len(sites.paid)
    answers = [recruit.decide(situation) for situation in situations]
    assert len(sites.paid) - paid < 0.2 * len(situations)
    assert sum(a.decision != teacher(s) for a, s in zip(answers, situations, strict=True)) <= 10


def test_a_body_that_starts_without_its_database_comes_right(sites, postgres_server):  # noqa: F811
    space, veteran = sites.open("north")
    for number in range(300):
        veteran.learn_from_brain({"gap": number / 100}, SLOW)
    space.teach("rover", {"when": {"gap": "> 7"}, "then": FAST})
    space.close()
    postgres_server.stop()
    with Rover(memory=sites.url) as body:
        assert body.stopped
        assert body.stats()["storage_problem"]
        postgres_server.start()
        until(lambda: not body.stopped and held(body) == held(veteran) and rule_answer(body) == FAST)
        assert body.decide_locally({"gap": 1.0}).decision == SLOW


def test_a_space_that_starts_without_its_database_comes_right(sites, postgres_server):  # noqa: F811
    space, veteran = sites.open("north")
    veteran.decide({"gap": 1.0})
    space.teach("rover", {"when": {"gap": "> 7"}, "then": FAST})
    space.estop("smoke")
    space.close()
    postgres_server.stop()
    space, recruit = sites.open("north")
    recruit.decide({"gap": 2.0})
    postgres_server.start()
    until(lambda: recruit.stopped and len(held(recruit)) == 2 and rule_answer(recruit) == FAST)
    assert (space.stats()["stopped"], space.storage.count(Lesson)) == ("smoke", 2)


def test_a_release_during_the_outage_outranks_the_stored_stop(sites, postgres_server):  # noqa: F811
    space, _ = sites.open("north")
    space.estop("smoke")
    space.close()
    postgres_server.stop()
    space, _ = sites.open("north")
    space.release()
    postgres_server.start()
    space.close()
    assert not sites.open("north")[0].stats()["stopped"]
