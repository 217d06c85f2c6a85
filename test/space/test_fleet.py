import pytest
from support.bench import FAST, SLOW, Bench, Rover

from scp_body import InputError, SCPBody
from scp_body.brains.base import Thought
from scp_body.messages import Command
from scp_body.records import Lesson, TrailEntry


def test_what_one_body_learns_its_kind_knows_and_no_other_kind():
    class Other(Rover):
        pass

    bench = Bench()
    first, second, other = bench.add("first"), bench.add("second"), bench.add(cls=Other)
    first.learn_from_brain({"gap": 1.0}, FAST)
    assert second.local_memory.lookup({"gap": 1.0}).decision == FAST
    assert other.local_memory.lookup({"gap": 1.0}) is None


def test_a_new_body_starts_with_what_the_fleet_knows_and_brings_its_own():
    bench = Bench()
    first = bench.add("first", decision_hz=0)
    for n in range(120):
        first.learn_from_brain({"gap": n / 20}, SLOW)
    newcomer = Rover("newcomer", goal="explore", clock=bench.clock, decision_hz=0)
    newcomer.learn_from_brain({"gap": 9.0}, FAST)
    bench.space.add_body(newcomer)
    bench.run(0.5)
    assert set(newcomer.local_memory.lesson_ids()) == set(first.local_memory.lesson_ids())
    assert bench.space.storage.count(Lesson) == 121


def test_a_forgotten_lesson_leaves_every_body_also_one_that_was_away():
    bench = Bench()
    here, away = bench.add("here", decision_hz=0), bench.add("away", decision_hz=0)
    here.learn_from_brain({"gap": 1.0}, FAST)
    bench.space.remove_body("away")
    bench.space.forget(*here.local_memory.lesson_ids())
    bench.space.add_body(away)
    bench.run(0.5)
    assert here.local_memory.lesson_ids() == away.local_memory.lesson_ids() == []
    assert bench.space.storage.count(TrailEntry, kind="correction") == 1
    with pytest.raises(InputError, match="no lesson or rule"):
        bench.space.forget("nothing")


def test_a_lesson_that_fails_out_in_one_body_leaves_the_others():
    bench = Bench()
    first, second = bench.add("first"), bench.add("second")
    first.learn_from_brain({"gap": 1.0}, FAST)
    for _ in range(10):
        if first.decide_locally({"gap": 1.0}):
            first.report({"gap": 1.0}, False)
    assert second.local_memory.lesson_ids() == bench.space.storage.ids(Lesson) == []


def test_a_persons_rule_beats_lessons_works_without_the_space_and_can_be_forgotten():
    bench = Bench()
    body = bench.add()
    bench.run(1)
    with pytest.raises(InputError, match="fly"):
        bench.space.teach("rover", {"when": {"gap": "> 1"}, "then": "fly"})
    rule = bench.space.teach("rover", {"when": {"gap": "> 1"}, "then": FAST})
    bench.space.remove_body("rover")
    body.tick()
    assert (body.standing, body.decided[-1].answer.why.rule) == (FAST, rule)
    bench.space.forget(rule)
    bench.space.add_body(body)
    bench.run(0.2)
    assert body.standing == SLOW


def test_the_brain_teaches_a_rule_that_then_answers_at_once():
    rule = {"when": {"age": "< 24"}, "then": "block", "otherwise": "allow"}
    bench = Bench(
        lambda situation: Thought("block" if situation["age"] < 24 else "allow", rule=rule), delay=0
    )
    guard = bench.add("guard", cls=SCPBody)
    guard.decide({"age": 2}, timeout=0, fallback="block")
    bench.run(0.1)
    answers = [guard.decide({"age": age}, timeout=0) for age in (5, 900)]
    assert [(answer.decision, answer.source) for answer in answers] == [("block", "rule"), ("allow", "rule")]


class Cable:
    """A link between a body and its space that can be cut, and then either loses or delays messages."""

    def __init__(self, bench, body):
        self.cut, self.delayed, self.bench = False, [], bench
        self.body = body
        self.plug_in()
        body.connect(lambda message: self.cut or self.bench.space.receive(message))

    def plug_in(self):
        self.bench.space.attach(
            self.body.name, lambda m: self.delayed.append(m) if self.cut else self.body.receive(m)
        )
        self.bench.space.receive(self.body.manifest)

    def run(self, seconds):
        for _ in range(round(seconds * 60)):
            self.body.tick()
            self.bench.clock.advance(1 / 60)


def test_a_body_that_loses_its_space_goes_on_with_what_it_knows_and_learns_again_on_its_return():
    bench = Bench()
    body = Rover(clock=bench.clock)
    cable = Cable(bench, body)
    cable.run(1)
    cable.cut = True
    cable.run(3)
    assert (body.standing, bench.space.stats()["bodies"]["rover"]["presence"]) == (SLOW, "lost")
    body.set_state(gap=9.0)
    cable.run(3)
    assert body.standing.tool == "stop"
    cable.cut = False
    cable.run(1.5)
    assert body.standing == SLOW


def test_a_command_that_was_held_up_or_comes_twice_is_not_run():
    bench = Bench()
    body = Rover(clock=bench.clock, decision_hz=0)
    cable = Cable(bench, body)
    cable.run(0.5)
    cable.cut = True
    bench.space.invoke("rover", FAST)
    cable.run(10)
    for message in [*cable.delayed, Command("twice", "rover", SLOW), Command("twice", "rover", SLOW)]:
        body.receive(message)
    assert (body.moves, body.refusals) == ([SLOW], ["stale"])
