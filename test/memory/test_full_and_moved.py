"""A memory that is full, or whose lessons go elsewhere."""

import random
import threading

import pytest
from support.bench import FAST, SLOW, Bench, Rover

from scp_body import AdaptiveMemory, InputError, PatternStore, SCPBody
from scp_body.clock import SteppedClock
from scp_body.memory import persistence, views
from scp_body.records import Flag, Lesson, Removal
from scp_body.storage import open_storage

DOORS = [{"door": name} for name in "abcdef"]


def teach(memory, count, rng, sides=("left", "right")):
    for _ in range(count):
        x = rng.random()
        memory.learn({"x": x, "y": rng.random()}, sides[x > 0.5])


def answers_near(memory, x):
    return {answer.decision for step in range(5) if (answer := memory.lookup({"x": x, "y": 0.4 + step / 50}))}


def test_a_full_memory_goes_on_answering_while_its_next_model_is_fitted():
    rng = random.Random(0)
    with AdaptiveMemory(max_history=100) as memory:
        teach(memory, 100, rng)
        memory.flush()
        teach(memory, 10, rng)
        assert len(memory) == 100
        assert answers_near(memory, 0.1) == {"left"}


def test_an_evicted_lesson_that_is_removed_leaves_the_model_too():
    rng = random.Random(0)
    with SCPBody(adaptive_memory=AdaptiveMemory(max_history=100), clock=SteppedClock()) as body:
        memory, local = body.adaptive_memory, body.local_memory
        teach(memory, 100, rng)
        (generaliser,) = local.shelf.generalisers.values()
        while not (gone := set(generaliser.model.lessons) - set(local.lesson_ids())):
            teach(memory, 1, rng)
        evicted = gone.pop()
        local.forget([Removal(evicted, local.shelf.task, "a person removed it", 0.0)])
        assert answers_near(memory, 0.1) == {"left"}
        assert evicted not in generaliser.model.lessons


def change_mind(store, clock):
    """Three of the six doors are taught anew, which leaves the other three in doubt."""
    for decision, doors in (("open", DOORS * 20), ("shut", DOORS[:3])):
        for door in doors:
            clock.advance(1)
            store.learn(door, decision)
    assert store.stats()["changes_of_mind"] == 1


def decisions(store):
    return [answer and answer.decision for answer in map(store.lookup, DOORS)]


@pytest.mark.parametrize("way", ["a file", "a body", "a restart"])
def test_lessons_from_before_a_change_of_mind_stay_out_of_use_wherever_they_go(tmp_path, way):
    clock = SteppedClock()
    with PatternStore(tmp_path / "own.db", clock=clock) as store:
        change_mind(store, clock)
        store.save(tmp_path / "copy.db")
        if way == "a body":
            with SCPBody(pattern_store=store) as body:
                assert decisions(body.pattern_store) == ["shut"] * 3 + [None] * 3
    with PatternStore(tmp_path / "own.db" if way == "a restart" else None) as other:
        if way != "a restart":
            other.load(tmp_path / "copy.db")
        assert decisions(other) == ["shut"] * 3 + [None] * 3


def test_a_body_that_joins_after_a_change_of_mind_does_not_serve_the_older_lessons():
    bench = Bench()
    first = bench.add("first", kind="rover")
    for decision, doors in ((FAST, DOORS * 20), (SLOW, DOORS[:3])):
        for door in doors:
            bench.clock.advance(0.1)
            first.learn_from_brain(door, decision)
    late = bench.add("late", kind="rover")
    bench.clock.advance(1)
    assert decisions(late.pattern_store) == [SLOW] * 3 + [None] * 3


def test_after_a_change_of_mind_a_large_memory_learns_as_quickly_as_a_small_one():
    rng = random.Random(0)
    with SCPBody(clock=SteppedClock()) as body:
        local, asked = body.local_memory, 0
        points = [(rng.random(), rng.random()) for _ in range(12_000)]
        local.shelf.insert_old(
            local.new_lesson({"x": x, "y": y}, "ab"[x > 0.5], (), "old") for x, y in points
        )
        body.flush()
        for x, y in [(rng.random(), rng.random()) for _ in range(1500)]:
            if not body.decide_locally({"x": x, "y": y}):
                asked += 1
                body.learn_from_brain({"x": x, "y": y}, "ba"[x > 0.5])
        assert body.stats()["memory"]["changes_of_mind"] == 1
        assert asked < 200


def test_stored_lessons_with_no_model_get_one_though_the_brain_is_never_heard(tmp_path):
    rng = random.Random(0)
    with open_storage(tmp_path / "imported.db") as storage:
        for number in range(200):
            x = rng.random()
            situation, decision = {"x": x, "y": rng.random()}, "left" if x < 0.5 else "right"
            storage.put(Lesson(str(number), views.ALONE, situation, decision, "brain", 0.0))
    with AdaptiveMemory(tmp_path / "imported.db", clock=SteppedClock()) as memory:
        assert answers_near(memory, 0.1) == {"left"}


@pytest.mark.parametrize("verb", ["save", "load"])
def test_no_tick_waits_for_the_file_that_lessons_are_saved_to_or_loaded_from(tmp_path, monkeypatch, verb):
    ticked = []

    def open_slowly(path):
        ticking = threading.Thread(target=body.tick)
        ticking.start()
        ticking.join(10)
        ticked.append(not ticking.is_alive())
        return open_storage(path)

    with Rover() as body:
        body.pattern_store.save(tmp_path / "copy.db")
        monkeypatch.setattr(views, "open_storage", open_slowly)
        getattr(body.pattern_store, verb)(tmp_path / "copy.db")
    assert ticked == [True]


def test_many_lessons_that_come_to_rest_are_freed_and_come_back(monkeypatch):
    monkeypatch.setattr(persistence, "MANY", 2)
    with SCPBody(goal="one", clock=SteppedClock()) as body:
        for door in DOORS:
            body.learn_from_brain(door, "open")
        resting = body.local_memory.shelf
        body.set_goal("two")
        assert not len(resting.table)
        body.set_goal("one")
        assert decisions(body.pattern_store) == ["open"] * 6


@pytest.mark.parametrize("also_ok", ["stop", [None], SLOW])
def test_other_decisions_that_are_no_list_of_decisions_are_named(also_ok):
    with PatternStore() as store, pytest.raises(InputError, match="decision"):
        store.learn(DOORS[0], "open", also_ok=also_ok)


def test_a_model_too_large_to_store_between_ticks_is_stored_at_the_close(tmp_path, monkeypatch):
    monkeypatch.setattr(persistence, "LARGE_MODEL", 10)

    def stored_models():
        with open_storage(tmp_path / "wide.db") as storage:
            return sum(flag.id.startswith("model/") for flag in storage.load(Flag))

    with AdaptiveMemory(tmp_path / "wide.db") as memory:
        teach(memory, 60, random.Random(0))
        memory.flush()
        assert stored_models() == 0
    assert stored_models() == 1
