"""The emergency stop, against a tick that hangs and a release that crosses it."""

import threading

from support.bench import Rover

from scp_body.messages import Stop


def test_a_stop_outlives_a_restart_though_the_tick_hung(tmp_path, monkeypatch):
    monkeypatch.setattr("scp_body.base.HUNG_AFTER", 0.05)
    hanging, go_on = threading.Event(), threading.Event()

    class Stuck(Rover):
        def sense(self):
            hanging.set()
            go_on.wait(30)

    body = Stuck(memory=tmp_path / "stuck.db")
    ticking = threading.Thread(target=body.tick)
    ticking.start()
    assert hanging.wait(30)
    body.receive(Stop(body.name, True, "it is stuck"))
    body.close()
    with Stuck(memory=tmp_path / "stuck.db") as second:
        reason = second.stats()["stopped"]
    go_on.set()
    ticking.join(30)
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
