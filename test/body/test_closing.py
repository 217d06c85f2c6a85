from support.bench import Stuck


def test_closing_saves_and_returns_while_a_tick_hangs_and_ends_the_body_once_it_goes_on(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("scp_body.base.HUNG_AFTER", 0.05)
    body = Stuck(memory=tmp_path / "stuck.db")
    body.learn_from_brain({"gap": 1.0}, "stop")
    body.hang()
    body.close()
    with Stuck(memory=tmp_path / "stuck.db") as second:
        assert second.decide_locally({"gap": 1.0}).decision == "stop"
    assert not body.closed
    body.go_on()
    assert body.closed
    assert {call.tool for call in body.calls} == {"stop"}
