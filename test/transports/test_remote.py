import asyncio
import threading
import time
from contextlib import ExitStack

import aiohttp
import pytest
from support.remote import TOOLS, Remote, ask, free_port, until

from plexa_space import Space
from scp_body import InputError, ToolCall
from scp_body.clock import SteppedClock
from scp_body.transports import connect_remote
from scp_body.transports.client import MAX_REPLY_BYTES

GO = ToolCall("go", {"speed": 0.5})
ACK = {"ack": {"parameters": {"ticket": {"type": "integer", "required": True}}}}


def driver(seen):
    return "halt" if seen.get("kind") == "wall" else GO


@pytest.fixture
def remote():
    with Remote() as remote:
        yield remote


@pytest.fixture
def join():
    """Puts the body at a url in a running space. Times are generous unless a test says otherwise."""
    with ExitStack() as stack:

        def join(url, brain=driver, space=None, name="cart", remote=(), **options):
            space = space or stack.enter_context(Space(brain=brain))
            remote = {"timeout": 30, "tool_timeout": 30, "poll_hz": 100, **dict(remote)}
            body = space.add_body(connect_remote(url, name, remote=remote, **{"max_age": 60, **options}))
            space.start()
            return space, body

        yield join


def settle(remote):
    """Wait out several polls, by the end of which a call that was going to come has come."""
    count = len(remote.requests)
    until(lambda: len(remote.requests) > count + 20)


def test_each_event_gets_one_call_and_the_brain_is_spared_the_repeats(remote, join):
    asked = []
    remote.state = {"load": 3, "updated_at": 1}
    _, body = join(remote.url, lambda seen: asked.append(seen) or driver(seen))
    for number in range(40):
        remote.emit(kind="wall" if number % 2 else "road", event_id=f"e{number}", timestamp=time.time())
        until(lambda number=number: len(remote.calls) > number)
    settle(remote)
    assert remote.names == ["go", "halt"] * 20
    assert remote.calls[0] == {
        "name": "go",
        "parameters": {"speed": 0.5},
        "ts": pytest.approx(time.time() * 1e3, abs=1e5),
    }
    assert asked[0] == {"load": 3, "kind": "road", "event_id": "e0", "event": "seen"}
    assert body.stats()["local"] >= 20


def test_an_event_does_not_wait_for_the_next_tick(remote):
    with connect_remote(remote.url, remote={"timeout": 30}, tick_hz=0.01, max_age=60) as body:
        until(lambda: body.tick() or (body.manifest.tools and not body.status().stats["fault"]))
        body.learn_from_brain({"kind": "road", "event": "seen"}, GO)
        remote.emit(kind="road")
        until(lambda: remote.names == ["go"])


def test_a_burst_gets_exactly_one_call_for_each_event(join):
    with Remote(ACK) as remote:
        for number in range(400):
            remote.emit(id=f"t{number}")
        join(remote.url, lambda seen: ToolCall("ack", {"ticket": int(seen["id"][1:])}), bypass_cache=True)
        until(lambda: len(remote.calls) >= 400)
        settle(remote)
        assert sorted(call["parameters"]["ticket"] for call in remote.calls) == list(range(400))


def test_nothing_forbidden_is_sent(remote, join):
    space, body = join(
        remote.url, guardrails=[lambda _, call: ToolCall("halt") if call.tool == "go" else None]
    )
    remote.emit()
    until(lambda: remote.calls)
    assert space.invoke("cart", ToolCall("go", {"speed": 7})).result(30).refusal.code == "bad_arguments"
    space.estop("a test")
    remote.emit(kind="wall")
    until(lambda: body.stats()["events"] == 2)
    settle(remote)
    assert remote.names == ["halt"]


@pytest.mark.parametrize(
    "answer", [None, (500, {"error": "jammed"}), (503, b""), (307, b"", ("Location", "/tool"))]
)
def test_a_call_is_never_sent_again(remote, join, answer):
    remote.routes["/tool"] = lambda: answer
    _, body = join(remote.url)
    remote.emit()
    until(lambda: body.stats()["refused"])
    settle(remote)
    assert remote.names == ["go"]
    assert body.stats()["failed_outcomes"] == (answer is not None and answer[0] == 500)


def test_a_call_that_hangs_times_out_and_the_next_goes_out(remote, join):
    go_on = threading.Event()
    remote.routes["/tool"] = lambda: (len(remote.calls) > 1 or go_on.wait(30)) and (200, 7)
    space, body = join(remote.url, remote={"tool_timeout": 0.5})
    until(lambda: space.manifests()[0].tools and not body.stats()["fault"])
    assert "not sent again" in space.invoke("cart", GO).result(30).refusal.reason
    assert space.invoke("cart", "halt").result(30).value == 7
    go_on.set()
    assert remote.names == ["go", "halt"]


def test_a_stop_withdraws_what_waits_and_does_not_wait_for_a_slow_call(remote, join):
    go_on = threading.Event()
    remote.routes["/tool"] = lambda: (remote.names[-1] == "halt" or go_on.wait(30)) and (200, {})
    space, body = join(remote.url, remote={"safe_tool": "halt"}, stands_for=60)
    until(lambda: remote.calls and not body.stats()["fault"])
    settle(remote)
    remote.calls.clear()
    results = [space.invoke("cart", GO) for _ in range(3)]
    until(lambda: remote.names == ["go"] and body.stats()["decisions"] == 3)
    space.estop("a test")
    until(lambda: remote.names == ["go", "halt"])
    space.release()
    go_on.set()
    assert [result.result(30).ok for result in results] == [True, False, False]
    settle(remote)
    assert remote.names.count("go") == 1
    assert len(remote.names) > 2, "the slow call may have undone the safe tool"


def test_a_decision_lapses_into_the_safe_tool(join):
    with Remote(safe_tool="halt") as remote:
        join(remote.url, stands_for=0.05)
        remote.emit()
        until(lambda: remote.names[-2:] == ["go", "halt"])


def test_a_body_that_is_not_up_yet_joins_later_and_may_come_back_with_other_tools(join):
    remote = Remote()
    space, body = join(remote.url, lambda _, question: question.asker.manifest.tools[-1].name)
    until(lambda: "connection refused" in body.stats()["fault"])
    remote.emit()
    with remote:
        until(lambda: remote.names == ["halt"])
        first_task = body.stats()["task"]
    until(lambda: body.fault() and space.stats()["bodies"]["cart"]["fault"])
    remote.tools = {"lift-arm": {"description": "Lift."}}
    remote.emit()
    with remote:
        until(lambda: remote.names == ["halt", "lift-arm"])
        assert body.stats()["task"] != first_task
        remote.tools = TOOLS
        remote.emit()
        until(lambda: len(remote.calls) == 3)
    assert (remote.names[-1], body.stats()["task"]) == ("halt", first_task)


def test_a_slow_body_is_marked_delays_no_other_and_loses_no_event(remote, join):
    go_on = threading.Event()
    with Remote() as slow:
        drain = slow.routes["/events"]
        slow.routes["/events"] = lambda: go_on.wait(30) and drain()
        space, body = join(slow.url, name="slow", remote={"timeout": 0.5})
        join(remote.url, space=space)
        until(lambda: "silent" in body.stats()["fault"])
        ticks = body.stats()["ticks"]
        slow.emit()
        remote.emit()
        until(lambda: remote.names == ["go"] and body.stats()["ticks"] > ticks)
        go_on.set()
        until(lambda: slow.names == ["go"])


@pytest.mark.parametrize(
    ("path", "answer", "said"),
    [
        ("/health", (200, {"ok": False}), "/health says"),
        ("/discover", (200, {"tools": []}), "tools must be a JSON object"),
        ("/discover", (200, {"tools": TOOLS, "safe_tool": "go"}), "go is the safe tool"),
        ("/discover", (302, b"", ("Location", "/elsewhere")), "HTTP 302"),
        ("/state", (200, b"<html>"), "GET /state: not JSON"),
        ("/state", (200, b"[" * 999), "nested deeper"),
        ("/state", (200, b" " * (MAX_REPLY_BYTES + 1)), "longer than the limit"),
    ],
    ids=["health", "tools", "safe", "redirect", "html", "deep", "long"],
)
def test_a_body_that_breaks_the_contract_is_marked_with_the_cause_until_it_mends(
    remote, join, path, answer, said
):
    right, remote.routes[path] = remote.routes[path], lambda: answer
    _, body = join(remote.url)
    until(lambda: said in body.stats()["fault"])
    assert "/elsewhere" not in dict(remote.requests)
    remote.routes[path] = right
    remote.emit()
    until(lambda: remote.names == ["go"])


def test_a_bad_or_old_event_costs_none_of_the_others(remote, join):
    remote.events += [
        "nonsense",
        {"type": "seen", "payload": {}, "queued_for": 3600},
        {"type": "seen", "payload": {"kind": "wall"}},
    ]
    _, body = join(remote.url)
    until(lambda: body.stats()["events_dropped"] == 2)
    until(lambda: remote.names == ["halt"])


def test_a_token_goes_only_to_the_body_that_it_was_named_for(remote, join, monkeypatch):
    monkeypatch.setenv("PLEXA_TOKEN", "sesame")
    join(remote.url)
    settle(remote)
    assert not any("Authorization" in headers for _, headers in remote.requests)


def test_a_body_can_dial_in(join):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    join(f"listen://127.0.0.1:{port}", remote={"tools": TOOLS})
    ask(url, "/emit", {"type": "falling", "state": {"kind": "wall"}, "timestamp": time.time()})
    (call,) = until(lambda: ask(url, "/poll")[1]["messages"])
    assert (call["type"], call["name"], call["decision"]) == ("tool_call", "halt", "halt")


def test_a_page_that_registers_an_embodiment_gets_assignments(join):
    port, page = free_port(), "http://localhost:8000"
    join(f"listen://127.0.0.1:{port}", remote={"tools": TOOLS, "origins": [page]})

    async def visit():
        async with aiohttp.ClientSession() as session:
            socket = await session.ws_connect(f"ws://127.0.0.1:{port}", origin=page)
            await socket.send_json({"type": "register_embodiment", "embodiment": {}})
            await socket.send_json({"type": "world_state", "world": {"kind": "wall"}})
            await socket.send_json({"type": "semantic_event", "event": {"type": "contact"}})
            return await socket.receive_json(timeout=30)

    assert asyncio.run(visit())["assignments"] == [{"type": "halt"}]


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_a_stop_that_cannot_be_delivered_is_said_to_be_so(join, scheme):
    space, _ = join(f"{scheme}://127.0.0.1:{free_port()}", remote={"tools": TOOLS, "safe_tool": "halt"})
    until(lambda: space.manifests()[0].tools)
    assert space.invoke("cart", "halt").result(30).refusal.code == "no_body"


def test_a_call_that_was_not_fetched_before_a_stop_never_is(join):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    space, body = join(f"listen://127.0.0.1:{port}")
    ask(url, "/emit", {"type": "discovery", "tools": TOOLS})
    until(lambda: space.manifests()[0].tools and not body.stats()["fault"])
    assert space.invoke("cart", GO).result(30).ok
    body.estop()
    assert ask(url, "/poll")[1] == {"messages": []}


def test_a_body_with_no_events_route_can_post_them(remote, join):
    del remote.routes["/events"], remote.routes["/state"]
    port = free_port()
    join(remote.url, remote={"listen": port})
    until(lambda: "/events" in dict(remote.requests))
    settle(remote)
    ask(f"http://127.0.0.1:{port}", "/emit", {"type": "tilted", "payload": {}, "state": {"kind": "wall"}})
    assert until(lambda: remote.calls)[0].items() >= {"type": "tool_call", "tool": "halt"}.items()


@pytest.mark.parametrize(
    ("url", "options", "said"),
    [
        ("127.0.0.1:8101", {}, "must be SCHEME://HOST:PORT"),
        ("ftp://127.0.0.1", {}, "must be SCHEME://HOST:PORT"),
        ("http://127.0.0.1:port", {}, "must be SCHEME://HOST:PORT"),
        ("http://me:secret@127.0.0.1:1", {}, "no password"),
        ("listen://0.0.0.0:1", {}, "needs a token"),
        ("http://127.0.0.1:1", {"remote": {"token_env": "NO_SUCH_VARIABLE"}}, "not set"),
        ("http://127.0.0.1:1", {"remote": {"safetool": "halt"}}, "safe_tool"),
        ("http://127.0.0.1:1", {"clock": SteppedClock()}, "real time"),
    ],
)
def test_a_bad_address_or_setting_is_refused_at_once(url, options, said, monkeypatch):
    monkeypatch.delenv("PLEXA_TOKEN", raising=False)
    with pytest.raises(InputError, match=said) as raised:
        connect_remote(url, **options)
    assert "secret" not in str(raised.value)
