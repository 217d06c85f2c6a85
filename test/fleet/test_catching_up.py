"""A body and its space that have been apart, in lockstep unless said otherwise."""

import threading
import time

import pytest
from support.bench import FAST, SLOW, TICK, Bench, Rover

from plexa_space import Space
from scp_body.memory import persistence
from scp_body.memory.generaliser import Generaliser
from scp_body.messages import Share
from scp_body.records import Lesson, Removal
from scp_body.running import CROWD
from scp_body.sharing import CHUNK
from scp_body.storage import open_storage


class Wire:
    """A link to a body on which the space's messages wait until `deliver`."""

    def __init__(self, bench, body):
        self.waiting, self.bench, self.body = [], bench, body
        bench.space.attach(body.name, self.waiting.append)
        body.connect(bench.space.receive)

    def deliver(self):
        while self.waiting:
            self.body.receive(self.waiting.pop(0))

    def run(self, seconds, *, open=True):
        for _ in range(round(seconds / TICK)):
            if open:
                self.deliver()
            self.body.tick()
            self.bench.clock.advance(TICK)


def teach(body, gaps, decision=SLOW):
    for gap in gaps:
        body.learn_from_brain({"gap": gap}, decision, origin="human")
    return set(body.local_memory.lesson_ids())


@pytest.fixture
def wire():
    bench = Bench(brain=None)
    return Wire(bench, Rover("remote", goal="explore", clock=bench.clock, decision_hz=0))


def test_a_backlog_waits_for_its_receiver_and_survives_a_lost_chunk(wire, monkeypatch):
    monkeypatch.setattr(Generaliser, "settle", lambda _: None)  # Fits would take most of the time.
    task = wire.body.stats()["task"]
    for number in range(1200):
        wire.bench.space.storage.put(Lesson(f"{number}", task, {"gap": number / 200}, SLOW, "brain", 0.0))
    wire.deliver()
    wire.run(0.9, open=False)
    assert [len(each.lessons) for each in wire.waiting if isinstance(each, Share)] == [CHUNK]
    wire.waiting.clear()
    wire.run(1)
    wire.bench.space.forget("1199")
    wire.run(2)
    assert set(wire.body.local_memory.lesson_ids()) == set(map(str, range(1199)))


def test_lessons_that_a_body_brings_reach_the_others(wire):
    other = wire.bench.add("other", decision_hz=0)
    wire.run(0.2)
    wire.body.disconnect()
    brought = teach(wire.body, [number / 20 for number in range(120)])
    wire.body.connect(wire.bench.space.receive)
    wire.run(1)
    assert set(other.local_memory.lesson_ids()) == set(wire.bench.space.storage.ids(Lesson)) == brought


def test_a_lesson_that_was_removed_while_apart_leaves_the_fleet_also_after_a_restart():
    bench = Bench()
    own = open_storage(None, clock=bench.clock)
    here, away = bench.add("here", decision_hz=0), bench.add("away", decision_hz=0, memory=own)
    (lesson,) = teach(here, [1.0])
    bench.space.remove_body("away")
    away.local_memory.forget([Removal(lesson, away.stats()["task"], "it kept failing", 0.0)])
    away.close()
    away = bench.add("away", decision_hz=0, memory=own)
    bench.run(0.5)
    assert away.local_memory.lesson_ids() == here.local_memory.lesson_ids() == []
    assert bench.space.storage.ids(Lesson) == []


def test_a_body_on_the_spaces_own_storage_catches_up_too():
    bench = Bench()
    here, away = (bench.add(name, decision_hz=0, memory=bench.space.storage) for name in ("here", "away"))
    (forgotten,) = teach(here, [1.0])
    bench.space.remove_body("away")
    bench.space.forget(forgotten)
    learned = teach(here, [2.0])
    bench.space.add_body(away)
    bench.run(0.5)
    assert set(away.local_memory.lesson_ids()) == learned


def test_a_body_whose_lessons_are_still_loading_declares_them(tmp_path, monkeypatch):
    """In real time. The space's goal is not the one that the body starts with."""
    with Rover(goal="explore", memory=tmp_path / "own.db") as body:
        (forgotten,) = teach(body, [1.0], FAST)
        kept = teach(body, [2.0]) - {forgotten}
        task = body.stats()["task"]
    with Space(goal="explore") as space, Rover(memory=tmp_path / "own.db", decision_hz=0) as body:
        space.storage.put(Removal(forgotten, task, "wrong", 0.0))
        body.tick()
        slow, load = threading.Event(), persistence.load
        monkeypatch.setattr(persistence, "load", lambda *facts: slow.wait(30) and load(*facts))
        space.add_body(body)
        deadline = time.monotonic() + 20
        while set(space.storage.ids(Lesson)) != kept:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        slow.set()
        body.flush()
        assert set(body.local_memory.lesson_ids()) == kept


def test_a_release_that_was_held_up_is_void(wire):
    wire.run(0.5)
    wire.bench.space.estop("smoke")
    wire.run(0.5)
    wire.bench.space.release()
    wire.run(3, open=False)
    wire.run(0.5)
    assert wire.body.stopped
    wire.bench.space.release()
    wire.run(0.1)
    assert not wire.body.stopped


def test_a_release_does_not_lift_a_stop_that_crossed_it(wire):
    wire.run(0.5)
    wire.bench.space.release()
    wire.run(0.1, open=False)
    wire.body.estop("a hand in the gears")
    wire.run(0.5)
    assert wire.body.stopped


def test_the_space_can_release_its_own_stop_at_once(wire):
    wire.run(0.5)
    wire.bench.space.estop()
    wire.bench.space.release()
    wire.run(0.5)
    assert not wire.body.stopped


def test_a_lesson_reaches_a_whole_crowd():
    bench = Bench()
    first, *others = (bench.add(f"rover_{number}", decision_hz=0) for number in range(CROWD + 5))
    bench.clock.advance(0.1)
    learned = teach(first, [1.0])
    bench.clock.advance(0.1)
    assert [set(body.local_memory.lesson_ids()) for body in others] == [learned] * len(others)


def test_the_next_chunk_is_not_asked_for_just_before_a_tick(wire):
    body, clock, sent = wire.body, wire.bench.clock, []
    wire.run(0.5)
    body.listen(lambda message: isinstance(message, Share) and sent.append(message))
    task = body.stats()["task"]
    chunk = Share(body.name, task, (Lesson("old", task, {"gap": 1.0}, SLOW, "brain", 0.0),), backlog=True)
    body.tick()
    body.receive(chunk)
    assert len(sent) == 1
    clock.advance(0.9 * TICK)
    body.receive(chunk)
    assert len(sent) == 1
    clock.advance(0.1 * TICK)
    assert len(sent) == 2
