"""Starting, stopping and closing a space, in any order and from any thread."""

import signal
import subprocess
import sys
import threading
import time

import pytest
from support.bench import SLOW, Bench, Rover

from plexa_space import Space, local_bodies
from scp_body import InputError, Priority, running
from scp_body.brains import Brain, Thought
from scp_body.records import Lesson
from scp_body.storage import open_storage


def test_the_brain_moves_no_body_whose_ticking_has_ended():
    answers = iter([None, SLOW])
    bench = Bench(brain=lambda situation: next(answers) or 1 / 0)
    body = bench.add()
    body.emit("smoke", priority=Priority.CRITICAL)
    body.run(0)
    bench.clock.advance(10)
    assert bench.brain_calls == 2
    assert body.moves == []


def test_a_person_can_still_move_a_body_whose_ticking_has_ended():
    with Space() as space:
        body = space.add_body(Rover())
        space.run(0.01)
        assert space.invoke("rover", SLOW).result(0).ok
        assert body.moves == [SLOW]


def test_a_spaces_stop_shuts_the_gate_of_a_body_that_is_within_a_tick():
    sensing, stopped = threading.Event(), threading.Event()

    class Slow(Rover):
        def sense(self):
            sensing.set()
            stopped.wait(10)

        def reflex(self, situation):
            return SLOW

    with Space() as space:
        body = space.add_body(Slow())
        tick = threading.Thread(target=body.tick)
        tick.start()
        sensing.wait(10)
        space.estop()
        stopped.set()
        tick.join()
        assert body.moves == []


def test_a_body_that_joins_a_busy_stopped_space_is_stopped_before_it_can_act():
    busy, done = threading.Event(), threading.Event()
    with Space() as space:
        space.estop()
        space.listen(lambda item: busy.is_set() or (busy.set(), done.wait(0.3)))
        other = threading.Thread(target=space.note, args=("note", "slow"))
        other.start()
        busy.wait(10)
        stopped = space.add_body(Rover()).stopped
        done.set()
        other.join()
    assert stopped


def test_a_closed_space_takes_no_body_and_does_not_run():
    space = Space()
    space.close()
    with pytest.raises(InputError, match="closed"):
        space.add_body(Rover())
    with pytest.raises(InputError, match="closed"):
        space.run(0.01)


def test_a_class_is_not_taken_for_a_body():
    with Space() as space, pytest.raises(InputError, match="is no body"):
        space.add_body(Rover)


def test_what_is_no_decision_is_not_sent_to_a_body():
    bench = Bench()
    bench.add()
    with pytest.raises(InputError, match="not a decision"):
        bench.space.invoke("rover", 5)
    assert bench.space.invoke("rover", {"tool": "drive", "arguments": {"speed": 0.2}}).result(0).ok


class Hanging(Rover):
    """Its second tick lasts until `go_on` is set."""

    def __init__(self, *args, **options):
        self.ticked, self.hangs, self.go_on = False, threading.Event(), threading.Event()
        super().__init__(*args, **options)

    def sense(self):
        if self.ticked:
            self.hangs.set()
            self.go_on.wait(30)
        self.ticked = True

    def reflex(self, situation):
        return SLOW


@pytest.fixture
def hung(monkeypatch, tmp_path):
    for module in (running, local_bodies):
        monkeypatch.setattr(module, "PATIENCE", 0.2)
    monkeypatch.setattr(local_bodies, "LOST_AFTER", 0.1)
    with Space(memory=tmp_path / "space.db") as space:
        body = space.add_body(Hanging("hung"))
        space.start()
        assert body.hangs.wait(10)
        yield space, body
        body.go_on.set()


def test_a_hung_tick_keeps_no_other_body_from_being_closed_and_saved(hung, tmp_path, caplog):
    space, body = hung
    other = space.add_body(Rover("well"))
    space.remove_body("well")
    space.add_body(other)
    space.stop()
    other.learn_from_brain({"gap": 1.0}, SLOW)
    space.close()
    assert other.closed and "hung hangs within a tick" in caplog.text
    with open_storage(tmp_path / "space.db") as storage:
        assert storage.count(Lesson) == 1
    before = len(body.calls)
    body.go_on.set()
    assert body.responds_within(10)
    body.halt()
    assert {call.tool for call in body.calls[before:]} == {"stop"}


def test_a_hung_tick_shows_as_a_fault_and_its_body_can_be_removed(hung):
    space, _ = hung
    deadline = time.monotonic() + 10
    while not (figures := space.stats()["bodies"]["hung"])["fault"] and time.monotonic() < deadline:
        time.sleep(0.02)
    assert ("hung" in figures["fault"], figures["tick_hz"]) == (True, 0)
    space.remove_body("hung")
    assert space.manifests() == []


HUNG_PROGRAM = """
import threading
from plexa_space import Space
from scp_body import SCPBody, tool

class Arm(SCPBody):
    @tool(safe=True)
    def rest(self) -> None:
        "Rest."

    def sense(self):
        print("hung", flush=True)
        threading.Event().wait()

space = Space()
space.add_body(Arm())
space.install_shutdown_handlers()
space.run()
"""


@pytest.mark.slow
def test_ctrl_c_ends_a_program_whose_tick_hangs():
    with subprocess.Popen([sys.executable, "-c", HUNG_PROGRAM], stdout=subprocess.PIPE) as program:
        try:
            program.stdout.readline()
            program.send_signal(signal.SIGINT)
            assert program.wait(60) == 128 + signal.SIGINT
        finally:
            program.kill()


def test_a_body_that_cannot_be_closed_keeps_nothing_else_open(tmp_path):
    class Broken(Rover):
        def close(self):
            raise OSError("the disk is full")

    space = Space(memory=tmp_path / "space.db")
    _, other = space.add_body(Broken("broken")), space.add_body(Rover())
    with pytest.raises(OSError, match="full"):
        space.close()
    assert other.closed and space.storage.closed


def test_a_brain_that_was_replaced_is_closed_too():
    closed = []

    class Own(Brain):
        def ask(self, question):
            return Thought()

        def close(self):
            closed.append(self)

    with Space(brain=Own()) as space:
        space.set_brain(Own())
    assert len(closed) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"max_calls": 0}, "max_calls is 0"), ({"goal": 5}, "goal is text"), ({"brain": "olama:x"}, "ollama")],
)
def test_a_space_that_could_not_work_is_refused_and_leaves_nothing_running(options, cause, tmp_path):
    before = set(threading.enumerate())
    with pytest.raises(InputError, match=cause):
        Space(memory=tmp_path / "space.db", **options)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_approval_is_required_by_a_confidence_and_a_misspelt_tool_is_pointed_out(caplog):
    bench = Bench()
    bench.add()
    with pytest.raises(InputError, match="from 0 to 1"):
        bench.space.require_approval(below=80)
    bench.space.require_approval("driv")
    assert "did you mean 'drive'" in caplog.text
