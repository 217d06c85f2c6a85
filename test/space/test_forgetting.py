"""Forgetting is whole, also where several stored lessons say the same."""

import random
from dataclasses import replace

import pytest
from support.bench import SLOW, Bench

from plexa_space import VerticalMemory
from scp_body import AdaptiveMemory, InputError, SCPBody
from scp_body.clock import SteppedClock
from scp_body.records import Flag, Lesson, Removal, StoredRule
from scp_body.storage import open_storage

HERE = {"gap": 5.0}
RULE = {"when": {"gap": "> 1"}, "then": "stop"}


@pytest.fixture
def fleet():
    """Two bodies, and three stored lessons that say the same."""
    bench = Bench()
    bodies = [bench.add(name) for name in "ab"]
    for body in (*bodies, bodies[0]):
        body.learn_from_brain(HERE, SLOW)
    assert bench.space.storage.count(Lesson) == 3
    return bench, bodies


def assert_forgotten(bench, bodies):
    newcomer = bench.add("c")
    bench.clock.advance(1)
    assert [body.decide_locally(HERE) for body in (*bodies, newcomer)] == [None] * 3
    assert bench.space.storage.count(Lesson) == 0


@pytest.mark.parametrize("which", range(3))
def test_forgetting_any_twin_forgets_all(fleet, which):
    bench, bodies = fleet
    assert len(bench.space.forget(bench.space.storage.ids(Lesson)[which])) == 2
    assert_forgotten(bench, bodies)


def test_a_lesson_that_fails_out_takes_its_twins_along(fleet):
    bench, bodies = fleet
    for _ in range(3):
        bodies[1].decide_locally(HERE)
        bodies[1].report(HERE, False)
    assert_forgotten(bench, bodies)


def test_a_lesson_that_fails_out_no_longer_vouches_for_a_rule():
    bench = Bench(delay=0.1)
    body = bench.add()
    bench.run(0.3)
    casebook = bench.space.rules.judge.casebooks[body.stats()["task"]]
    assert len(casebook.cases) == 1
    for _ in range(3):
        body.decide_locally(HERE)
        body.report(HERE, False)
    assert casebook.cases == {}


def test_with_an_unknown_id_among_them_none_is_forgotten():
    space = Bench().space
    rule = space.teach("rover", RULE)
    with pytest.raises(InputError, match=r"'typo'.*nothing was forgotten"):
        space.forget([rule, "typo"])
    assert [each.id for each in space.rules.rules()] == [rule]


def test_a_stored_rule_that_cannot_be_read_can_be_forgotten():
    storage = open_storage(None)
    storage.put(StoredRule("r1", "rover", "", {"when": "nonsense"}, "human", 0.0, 1.0))
    Bench(memory=storage).space.forget("r1")
    assert storage.count(StoredRule) == 0


def test_a_rule_for_a_bodys_name_is_refused_since_it_would_never_serve():
    bench = Bench()
    bench.add("left")
    with pytest.raises(InputError, match="for its kind, 'rover'"):
        bench.space.teach("left", RULE)


def test_spaces_that_share_their_rules_each_pass_a_change_on():
    rules = VerticalMemory()
    bodies = [Bench(memory=rules).add() for _ in range(2)]
    rule = rules.store("rover", RULE, origin="human")
    assert [body.decide_locally(HERE).source for body in bodies] == ["rule"] * 2
    rules.forget(rule)
    assert [body.decide_locally(HERE) for body in bodies] == [None] * 2


def test_a_lesson_outlives_the_late_removal_of_the_one_that_it_replaced():
    body = SCPBody()
    memory = body.local_memory
    old = Lesson("old", body.stats()["task"], HERE, "go", "brain", 1.0)
    for lesson in (old, replace(old, id="new", created=2.0)):
        memory.learn(lesson, backlog=True)
    memory.forget([Removal("old", old.task, "lesson new took its place", 2.0)])
    assert body.decide_locally(HERE).why.lessons == ("new",)


@pytest.mark.parametrize("damage", [lambda value: "junk", lambda value: value | {"model": {"arrays": {}}}])
def test_a_stored_model_that_is_damaged_is_fitted_anew(tmp_path, damage):
    path, rng = tmp_path / "memory.db", random.Random(0)
    with AdaptiveMemory(path, clock=SteppedClock()) as memory:
        for x in (rng.random() for _ in range(80)):
            memory.learn({"x": x}, "go" if x > 0.5 else "stop")
    with open_storage(path) as storage:
        (flag,) = [flag for flag in storage.load(Flag) if flag.id.startswith("model/")]
        storage.put(replace(flag, value=damage(flag.value)))
    with AdaptiveMemory(path, clock=SteppedClock()) as memory:
        assert memory.lookup({"x": 0.9}).decision == "go"
