import threading
import time

import pytest
from support.bench import FAST, SLOW, Bench, Rover

from plexa_space import Space
from scp_body import Priority, SCPBody, ToolCall
from scp_body.brains import FunctionBrain
from scp_body.brains.base import Thought
from scp_body.messages import Escalation, Manifest, Reply
from scp_body.records import TrailEntry
from scp_body.task import task_of


class Wire:
    """Bodies that are only names, so that a test says exactly what the space hears."""

    def __init__(self, **options):
        self.asked = []
        self.bench = Bench(lambda situation: self.asked.append(situation["n"]) or "go", **options)
        self.replies = {}

    def ask(self, body, n, priority=Priority.NORMAL):
        space, manifest = self.bench.space, Manifest(body, "probe", "session")
        space.attach(body, lambda m: isinstance(m, Reply) and self.replies.setdefault(m.id, []).append(m))
        space.receive(manifest)
        space.receive(
            Escalation(f"{body}{n}", body, task_of(manifest, space.goal, False).id, {"n": n}, priority)
        )

    def ends(self):
        self.bench.clock.advance(60)
        return {
            key: [r.refusal.code if r.refusal else "answer" for r in replies]
            for key, replies in self.replies.items()
        }


def test_the_most_urgent_escalation_is_asked_first():
    wire = Wire(max_calls=1)
    for n, priority in enumerate(
        [Priority.NORMAL, Priority.LOW, Priority.NORMAL, Priority.CRITICAL, Priority.HIGH]
    ):
        wire.ask(f"b{n}", n, priority)
    wire.ends()
    assert wire.asked == [0, 3, 4, 2, 1]


def test_a_newer_escalation_replaces_a_bodys_older_one_and_each_gets_one_reply():
    wire = Wire()
    for n in range(3):
        wire.ask("a", n)
    assert wire.ends() == {"a0": ["answer"], "a1": ["replaced"], "a2": ["answer"]}


def test_a_full_queue_refuses_the_least_urgent():
    wire = Wire(max_calls=1, max_queue=1)
    wire.ask("a", 0)
    wire.ask("b", 1, Priority.LOW)
    wire.ask("c", 2, Priority.HIGH)
    wire.ask("d", 3)
    assert wire.ends() == {"a0": ["answer"], "b1": ["queue_full"], "c2": ["answer"], "d3": ["queue_full"]}


def test_calls_run_side_by_side_up_to_the_limit():
    wire = Wire(max_calls=2)
    for n in range(3):
        wire.ask(f"b{n}", n)
    assert wire.asked == [0, 1]


def test_an_escalation_that_is_sent_again_is_paid_for_once():
    wire = Wire()
    wire.ask("a", 0)
    wire.ask("a", 0)
    wire.ends()
    wire.ask("a", 0)
    assert (wire.ends(), wire.asked) == ({"a0": ["answer", "answer"]}, [0])


def test_closing_the_space_ends_every_open_escalation():
    wire = Wire(max_calls=1)
    wire.ask("a", 0)
    wire.ask("b", 1)
    wire.bench.space.close()
    assert wire.ends() == {"a0": ["shutdown"], "b1": ["shutdown"]}


def test_the_same_question_from_several_bodies_is_one_call_and_one_lesson():
    bench = Bench()
    bodies = [bench.add(f"rover_{n}") for n in range(8)]
    bench.run(0.55)
    assert bench.brain_calls == len(bench.space.storage.load(TrailEntry, kind="brain_call")) == 1
    assert all(body.moves == [SLOW] for body in bodies)
    assert len({tuple(body.local_memory.lesson_ids()) for body in bodies}) == 1


def test_a_failing_brain_is_reported_and_not_hammered():
    bench = Bench(lambda situation: 1 / 0, delay=0)
    body = bench.add()
    bench.run(30)
    assert "ZeroDivisionError" in body.stats()["brain_problem"]
    assert body.moves == []
    assert 5 < bench.brain_calls < 15


def test_a_hung_brain_and_a_hung_body_delay_no_other_tick_and_the_call_times_out():
    release = threading.Event()

    class Hung(Rover):
        def sense(self):
            release.wait(60)

    with Space(brain=FunctionBrain(lambda situation: release.wait(60) and SLOW, timeout=0.1)) as space:
        body = space.add_body(Rover())
        space.start()
        space.add_body(Hung())
        deadline = time.monotonic() + 30
        while "timeout" not in body.stats()["brain_problem"] or body.stats()["ticks"] < 30:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert space.stats()["brain_errors"] >= 1
        release.set()


class Camera(SCPBody):
    pass


def test_a_cameras_event_makes_an_arm_act_every_time():
    def brain(situation, question):
        assert [view.manifest.body for view in question.others] == ["rover"]
        return Thought(calls=(("rover", ToolCall("turn", {"side": situation["side"]})),))

    bench = Bench(brain)
    camera, rover = bench.add(cls=Camera), bench.add(decision_hz=0)
    for _ in range(2):
        camera.emit("object_seen", {"side": "left"})
        bench.run(1)
    assert rover.moves == [ToolCall("turn", {"side": "left"})] * 2


def test_an_answer_that_rested_on_another_body_is_never_replayed():
    bench = Bench(lambda situation, question: FAST if question.others[0].state["clear"] else "stop")
    camera, rover = bench.add(cls=Camera), bench.add()
    camera.set_state(clear=True)
    bench.run(2)
    assert FAST in rover.moves
    assert rover.local_memory.lesson_ids() == []


def test_a_new_goal_wakes_the_brain_and_its_calls_are_run_only_while_fresh():
    bench = Bench(lambda situation, question: Thought(calls=(("still", SLOW), ("moving", SLOW))))
    still, moving = bench.add("still", decision_hz=0), bench.add("moving", decision_hz=0)
    bench.run(0.1)
    bench.space.set_goal("go home")
    moving.set_state(gap=0.1)
    bench.run(1)
    assert (still.moves, moving.moves, moving.refusals) == ([SLOW], [], ["stale"])


def test_lateral_events_reach_their_peers_without_the_brain():
    class Listener(SCPBody):
        hears = ("handover",)

        def on_event(self, event):
            self.set_state({event.type: (event.body, event.payload["target"])})

    bench = Bench()
    sender, first, second = (
        bench.add(decision_hz=0),
        bench.add("first", cls=Listener),
        bench.add("second", cls=Listener),
    )
    sender.emit("warning", {"target": 1}, to="second")
    bench.add(cls=Camera).emit("handover", {"target": 2}, Priority.HIGH)
    bench.run(0.1)
    assert first.state == {"handover": ("camera", 2)}
    assert second.state == {"warning": ("rover", 1), "handover": ("camera", 2)}
    assert bench.brain_calls == 0


def test_a_critical_event_survives_a_failed_brain_call():
    seen = []

    def brain(situation, question):
        seen.append([event.type for event in question.asker.events])
        return "noted" if len(seen) == 3 else 1 / 0

    bench = Bench(brain)
    bench.add(cls=Camera).emit("fire", priority=Priority.CRITICAL)
    bench.run(20)
    assert seen == [["fire"]] * 3


def test_in_a_flood_low_events_go_first_drops_are_counted_and_every_body_is_still_shown():
    questions = []
    bench = Bench(lambda situation, question: questions.append(question) or SLOW)
    camera, _ = bench.add(cls=Camera), bench.add()
    camera.emit("door_open", to="rover")
    for n in range(10_000):
        camera.emit("pixel", {"n": n}, Priority.LOW)
    bench.clock.advance(0.2)
    bench.run(0.1)
    (view,) = questions[0].others
    assert (view.events[0].type, view.events[-1].payload) == ("door_open", {"n": 9999})
    assert len(view.events) + view.dropped == 10_001
    assert camera.stats()["events_dropped"] > 9000


def test_the_brain_sees_failed_outcomes():
    failures = []
    bench = Bench(lambda situation, question: failures.append(question.asker.failures) or SLOW)
    body = bench.add()
    bench.run(0.55)
    body.good = False
    body.set_state(gap=0.1)
    bench.run(0.5)
    assert [(failure.situation, failure.decision) for failure in failures[-1]] == [({"gap": 5.0}, SLOW)]


@pytest.mark.parametrize("how", ["remove", "close"])
def test_bodies_leave_and_restart_while_the_space_runs(how):
    bench = Bench()
    body = bench.add()
    bench.run(1)
    with pytest.raises(ValueError, match="already"):
        bench.add()
    bench.space.remove_body("rover") if how == "remove" else body.close()
    assert bench.space.stats()["bodies"]["rover"]["presence"] == "left"
    assert bench.space.invoke("rover", SLOW).result().refusal.code == "no_body"
    again = bench.add()
    bench.run(0.2)
    assert again.stats()["sources"].get("exact")
