import asyncio
import os
import socket
import urllib.request

import aiohttp
import pytest
from support.remote import until

from plexa_space.control import Reconnecting
from plexa_space.dashboard.feed import POINTS, thinned
from plexa_space.dashboard.main import NICENESS, listen, rules_for
from plexa_space.dashboard.metrics import Metrics
from plexa_space.dashboard.page import charts
from plexa_space.dashboard.page.live import decision_rows
from scp_body.errors import InputError

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"


def status_of(url, method="GET", **headers):
    async def ask():
        async with aiohttp.ClientSession(headers=headers) as session:
            if not url.endswith(SOCKET):
                async with session.request(method, url) as response:
                    return response.status
            try:
                async with session.ws_connect(url):
                    return 101
            except aiohttp.WSServerHandshakeError as refused:
                return refused.status

    return asyncio.run(ask())


def scraped(client):
    samples = (sample for family in Metrics(client).collect() for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_only_its_own_pages_with_the_token_get_in(yard, dashboard):
    command = dashboard(PLEXA_TOKEN="secret")
    url, token = command.url, {"Authorization": "Bearer secret"}
    for path, method, allowed, unsigned in (
        ("/", "GET", 200, 401),
        ("/metrics", "GET", 200, 401),
        ("/view.jpg", "GET", 204, 401),
        (SOCKET, "GET", 101, 403),
        ("/stop", "POST", 200, 401),
    ):
        assert status_of(url + path, method) == unsigned
        assert status_of(url + path, method, Authorization="Bearer wrong") == unsigned
        assert status_of(url + path, method, Host="other.example", **token) == 403
        assert status_of(url + path, method, Origin="http://other.example", **token) == 403
        assert not yard.left.stats()["stopped"]
        assert status_of(url + path, method, Origin=url, **token) == allowed
    assert yard.left.stats()["stopped"]
    with urllib.request.urlopen(urllib.request.Request(f"{url}/metrics", headers=token)) as response:
        assert 'plexa_body_stopped{body="left"} 1.0' in response.read().decode()
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert os.getpriority(os.PRIO_PROCESS, command.process.pid) >= NICENESS
    assert url.startswith("http://127.0.0.1:") and "secret" not in command.output


def test_listening_wider_needs_a_token(monkeypatch):
    monkeypatch.delenv("PLEXA_TOKEN", raising=False)
    with pytest.raises(InputError, match="PLEXA_TOKEN"):
        rules_for("0.0.0.0")


def test_a_taken_port_gives_way_to_a_free_one():
    with socket.create_server(("127.0.0.1", 0)) as taken, listen(*taken.getsockname()) as listener:
        assert listener.getsockname()[1] != taken.getsockname()[1]


def test_metrics_count_decisions_and_tell_when_the_space_is_gone(yard, monkeypatch):
    monkeypatch.setattr("scp_body.ros.missing_ros", lambda: "no ROS")
    client = Reconnecting("yard")
    yard.decide(1.0)
    yard.decide(1.0)
    until(lambda: scraped(client).get(("plexa_decisions_total", "left", "exact")) == 1)
    found = scraped(client)
    assert found["plexa_up",] == found["plexa_decisions_total", "left", "brain"] == 1
    assert found["plexa_error_budget_ratio", "right"] == 0.05
    assert ("plexa_measured_error_ratio", "right") not in found
    yard.space.close()
    assert scraped(client) == {("plexa_up",): 0}


def test_a_long_run_is_thinned_evenly_and_keeps_its_rates():
    samples = []
    for second in range(2000):
        samples = thinned([*samples, {"time": second, "sources": {"exact": 7 * second}}])
    times = [sample["time"] for sample in samples]
    assert (len(times), times[0], times[-1]) == (POINTS, 0, 1999)
    assert max(map(int.__sub__, times[1:], times)) < 3 * 2000 / POINTS
    assert {rate for _, rate in charts.by_layer(samples)[0]["data"]} == {7}


def test_a_fleet_is_charted_by_its_total_and_its_worst_error():
    bodies = {
        f"b{n}": {"brain_calls": n, "measured_error": n / 100 or None, "error_budget": 0.05} for n in range(8)
    }
    samples = [{"time": 1, "bodies": bodies}]
    assert [each["data"] for each in charts.by_body(samples, "brain_calls")] == [[[1000, 28]]]
    assert {each["name"]: each["data"][0][1] for each in charts.error(samples)} == {
        "worst body": 7,
        "budget": 5,
    }


def test_a_bodys_repeats_share_a_row_but_a_refusal_never_hides_in_one():
    made = [("a", None), ("a", {"code": "limit"}), ("a", None), ("b", None), ("a", None)]
    same = {"time": 0, "source": "exact", "text": "go"}
    rows = decision_rows([same | {"id": n, "body": body, "refusal": no} for n, (body, no) in enumerate(made)])
    assert [(row["id"], row["decision"], row["times"]) for row in rows] == [
        (4, "go", 2),
        (3, "go", 1),
        (1, "refused: go", 1),
        (0, "go", 1),
    ]
