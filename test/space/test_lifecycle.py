"""Starting, stopping and closing a space, in any order and from any thread."""

import threading

import pytest
from support.bench import SLOW, Bench, Rover

from plexa_space import Space
from scp_body import InputError, Priority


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


def test_what_is_no_decision_is_not_sent_to_a_body():
    bench = Bench()
    bench.add()
    with pytest.raises(InputError, match="not a decision"):
        bench.space.invoke("rover", 5)
    assert bench.space.invoke("rover", {"tool": "drive", "arguments": {"speed": 0.2}}).result(0).ok
