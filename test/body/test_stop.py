"""The emergency stop, against a tick that hangs, a release that crosses it, and a body that was away."""

import threading

import pytest
from support.bench import FAST, SLOW, Rover, Stuck

from scp_body.clock import SteppedClock
from scp_body.messages import Briefing, Status, Stop


def test_a_stop_outlives_a_restart_though_the_tick_hung(tmp_path, monkeypatch):
    monkeypatch.setattr("scp_body.base.HUNG_AFTER", 0.05)
    body = Stuck(memory=tmp_path / "stuck.db")
    body.hang()
    body.receive(Stop(body.name, True, "it is stuck"))
    body.close()
    with Stuck(memory=tmp_path / "stuck.db") as second:
        reason = second.stats()["stopped"]
    body.go_on()
    assert reason == "it is stuck"


def test_a_stop_that_comes_during_a_release_holds():
    class Slow(Rover):
        second_stop = None

        def stop(self):
            if self.second_stop and not self.second_stop.ident:
                self.second_stop.start()
                while self.stats()["stopped"] != "second":
                    self.second_stop.join(0.001)

    with Slow() as body:
        body.estop("first")
        body.second_stop = threading.Thread(target=body.estop, args=["second"])
        body.release()
        assert body.stopped
        body.second_stop.join(30)
        assert body.stats()["stopped"] == "second"
        body.release()
        assert not body.stopped


def tick_for(body, seconds):
    for _ in range(round(seconds * 60)):
        body.tick()
        body.clock.advance(1 / 60)


@pytest.fixture
def skilled():
    body, sent = Rover(clock=SteppedClock()), []
    body.learn_from_brain({"gap": 5.0}, FAST)
    body.connect(sent.append, patience=4.0)
    return body, sent


def test_a_body_that_joins_holds_until_it_is_briefed_and_again_after_it_was_frozen(skilled):
    body, sent = skilled
    for _ in range(2):
        tick_for(body, 2)
        assert body.moves == []
        assert [each for each in sent if isinstance(each, Status)][-1].space_session == ""
        body.receive(Briefing(body.name, "space", "", False))
        tick_for(body, 0.1)
        assert body.moves[-1] == FAST
        body.calls.clear()
        body.clock.advance(1.5)


def test_a_body_that_hears_of_no_space_goes_on_with_what_it_knows(skilled):
    body, _ = skilled
    tick_for(body, 3.9)
    assert body.moves == []
    assert "space" in body.stats()["fault"]
    tick_for(body, 0.3)
    assert body.moves[-1] == FAST


@pytest.mark.parametrize("stopped", [False, True])
def test_a_call_that_comes_before_the_briefing_waits_for_it(skilled, stopped):
    body, _ = skilled
    tick_for(body, 0.1)
    result = body.submit(SLOW)
    tick_for(body, 1)
    assert not result.done()
    if stopped:
        body.receive(Stop(body.name, True, "the space is stopped"))
    body.receive(Briefing(body.name, "space", "", False))
    tick_for(body, 0.1)
    assert (result.result(0).ok, SLOW in body.moves) == (not stopped, not stopped)
