import threading

from support.bench import Rover


def test_closing_saves_and_returns_while_a_tick_hangs_and_ends_the_body_once_it_goes_on(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("scp_body.base.HUNG_AFTER", 0.05)
    hanging, go_on = threading.Event(), threading.Event()

    class Stuck(Rover):
        def sense(self):
            hanging.set()
            go_on.wait(30)

    body = Stuck(memory=tmp_path / "stuck.db")
    body.learn_from_brain({"gap": 1.0}, "stop")
    ticking = threading.Thread(target=body.tick)
    ticking.start()
    assert hanging.wait(30)
    body.close()
    with Stuck(memory=tmp_path / "stuck.db") as second:
        assert second.decide_locally({"gap": 1.0}).decision == "stop"
    assert not body.closed
    go_on.set()
    ticking.join(30)
    assert body.closed
    assert {call.tool for call in body.calls} == {"stop"}
