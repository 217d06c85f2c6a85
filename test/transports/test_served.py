import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Annotated, Literal

import aiohttp
import pytest
from pydantic import Field
from support.remote import ask, until

from plexa_space import Space
from scp_body import InputError, Limit, SCPBody, ToolCall, tool
from scp_body.json_text import MAX_BYTES
from scp_body.transports import BodyServer, Transport, body_server, connect_remote, poll_queue, serve

PUSH = {"name": "push", "parameters": {"side": "left", "force": 0.5}, "ts": 0}


class Cart(SCPBody):
    limits = (Limit("push", {"force": (0, 0.8)}),)

    def __init__(self, **options):
        self.pushes, self.heard, self.brakes = [], [], 0
        super().__init__(**options)

    @tool
    def push(self, side: Literal["left", "right"], force: Annotated[float, Field(ge=0, le=1)] = 0.1) -> dict:
        """Push the cart."""
        self.pushes.append((side, force))
        return {"pushed": side}

    @tool
    def jam(self) -> None:
        """Always fails."""
        raise RuntimeError("jammed")

    @tool(needs_approval=True)
    def launch(self) -> None:
        """Needs a person."""
        self.pushes.append("launch")

    @tool(safe=True)
    def brake(self) -> None:
        """Stop."""
        self.brakes += 1

    def on_event(self, event):
        self.heard.append(event)


@pytest.fixture
def served():
    with Cart() as cart, serve(cart) as server:
        yield cart, server.url


def talk(url, conversation, **options):
    async def run():
        async with aiohttp.ClientSession() as session, session.ws_connect(url, **options) as socket:
            return await asyncio.wait_for(conversation(socket), 30)

    return asyncio.run(run())


def test_it_keeps_the_contract(served):
    cart, url = served
    cart.set_state(angle=0.1)
    cart.emit("tilted", {"angle": 0.1}, "HIGH")
    assert ask(url, "/discover")[1]["tools"]["push"] == {
        "description": "Push the cart.",
        "parameters": {
            "side": {"type": "string", "enum": ["left", "right"], "required": True},
            "force": {"type": "number", "min": 0, "max": 1, "default": 0.1, "required": False},
        },
    }
    assert ask(url, "/health")[1]["ok"] is True
    assert ask(url, "/state") == (200, {"data": {"angle": 0.1}})
    assert ask(url, "/events", method="HEAD")[0] == 405
    (event,) = ask(url, "/events")[1]["events"]
    assert event.items() >= {"type": "tilted", "payload": {"angle": 0.1}, "priority": "HIGH"}.items()
    assert ask(url, "/events") == (200, {"events": []})
    assert ask(url, "/tool", PUSH) == (200, {"pushed": "left"})
    assert ask(url, "/nope")[0] == 404


@pytest.mark.parametrize(
    ("name", "parameters", "status", "code"),
    [
        ("close", {}, 400, "unknown_tool"),
        ("push", {"side": "up"}, 400, "bad_arguments"),
        ("push", {"side": "left", "force": float("nan")}, 400, "bad_arguments"),
        ("push", {"side": "left", "force": 0.9}, 409, "limit"),
        ("launch", {}, 409, "denied"),
        ("jam", {}, 500, "tool_failed"),
    ],
)
def test_a_call_passes_the_gate(served, name, parameters, status, code):
    cart, url = served
    answer = ask(url, "/tool", {"name": name, "parameters": parameters})
    assert (answer[0], answer[1]["code"], cart.pushes) == (status, code, [])


def test_a_stopped_body_runs_only_its_safe_tool(served):
    cart, url = served
    cart.estop("a test")
    assert ask(url, "/tool", PUSH)[1]["code"] == "stopped"
    assert ask(url, "/tool", {"name": "brake"}) == (200, {"ok": True})
    assert cart.pushes == []


@pytest.mark.parametrize(
    ("message", "headers", "status"),
    [
        (b"not json", {}, 400),
        ([PUSH], {}, 400),
        ({"name": "push", "parameters": []}, {}, 400),
        (b"[" * 5000, {}, 400),
        ({**PUSH, "pad": "x" * MAX_BYTES}, {}, 413),
        (PUSH, {"Host": "other.example"}, 403),
        (PUSH, {"Origin": "http://other.example"}, 403),
    ],
    ids=["text", "list", "parameters", "deep", "long", "host", "origin"],
)
def test_a_bad_request_is_refused_and_the_server_goes_on(served, message, headers, status):
    cart, url = served
    for path in ("/tool", "/emit"):
        answer = ask(url, path, message, headers)
        assert (answer[0], answer[1]["ok"], cart.pushes) == (status, False, [])
    assert ask(url, "/tool", PUSH)[0] == 200


def test_it_refuses_to_listen_wider_without_a_token(monkeypatch):
    monkeypatch.delenv("PLEXA_TOKEN", raising=False)
    with pytest.raises(InputError, match="needs a token"):
        Transport(host="0.0.0.0")


def test_a_token_guards_every_route(monkeypatch):
    monkeypatch.setenv("PLEXA_TOKEN", "sesame")
    with Cart() as cart, serve(cart) as server:
        for path in ("/", "/discover", "/health", "/state", "/events", "/poll"):
            assert ask(server.url, path)[0] == 401
        assert ask(server.url, "/tool", PUSH)[0] == 401
        assert ask(server.url, "/tool", PUSH, {"Authorization": "Bearer sesame"})[0] == 200
        assert ask(server.url, "/state?token=sesame")[0] == 200


def test_a_taken_port_is_an_error(served):
    with pytest.raises(OSError, match="in use"):
        Transport(int(served[1].rpartition(":")[2])).start()


def test_concurrent_calls_each_run_once(served):
    cart, url = served
    calls = [{"name": "push", "parameters": {"side": "left", "force": n / 200}} for n in range(100)]
    with ThreadPoolExecutor(16) as pool:
        assert {status for status, _ in pool.map(lambda call: ask(url, "/tool", call), calls)} == {200}
    assert sorted(force for _, force in cart.pushes) == [n / 200 for n in range(100)]


def test_it_answers_while_a_tool_blocks():
    began, go_on = threading.Event(), threading.Event()

    class Slow(SCPBody):
        @tool
        def dig(self) -> None:
            began.set()
            go_on.wait(30)

    with Slow() as body, serve(body) as server, ThreadPoolExecutor() as pool:
        digging = pool.submit(ask, server.url, "/tool", {"name": "dig"})
        began.wait(30)
        assert [ask(server.url, path)[0] for path in ("/health", "/state", "/events")] == [200] * 3
        assert not digging.done()
        go_on.set()


@pytest.fixture
def patient(monkeypatch):
    """A served body on which a request may wait for as long as a test lasts."""
    monkeypatch.setattr(body_server, "LONGEST_WAIT", 60)
    with Cart() as cart, serve(cart) as server:
        yield cart, server


def test_a_request_that_may_wait_is_answered_by_the_next_event(patient):
    cart, server = patient
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(ask, server.url, "/events", headers={"Plexa-Wait": "60"})
        until(lambda: server._fetchers)
        cart.emit("tilted")
        assert [event["type"] for event in fetching.result()[1]["events"]] == ["tilted"]
    assert ask(server.url, "/events", headers={"Plexa-Wait": "0.01"}) == (200, {"events": []})
    assert ask(server.url, "/events", headers={"Plexa-Wait": "nan"})[0] == 400


def test_a_waiting_client_that_hangs_up_takes_no_event_with_it(patient):
    cart, server = patient
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/events", headers={"Plexa-Wait": "60"})
        until(lambda: server._fetchers)
    ask(server.url, "/health")  # By its answer, the server has seen the other connection end.
    cart.emit("tilted")
    until(lambda: not server._fetchers)
    assert [event["type"] for event in ask(server.url, "/events")[1]["events"]] == ["tilted"]


def test_a_stopped_server_leaves_no_thread_behind():
    before = set(threading.enumerate())
    with Cart() as cart:
        with serve(cart) as server:
            assert ask(server.url, "/tool", PUSH)[0] == 200
        until(lambda: not any("plexa-serve" in each.name for each in set(threading.enumerate()) - before))


def test_an_event_that_waited_says_its_age(served, monkeypatch):
    monkeypatch.setattr(poll_queue, "OLD", 0.0)
    served[0].emit("tilted")
    assert ask(served[1], "/events")[1]["events"][0]["queued_for"] >= 0


def test_the_http_transport_carries_calls_and_events(served):
    cart, url = served
    assert ask(url, "/emit", {"type": "tool_call", "id": 7, **PUSH}) == (200, {"ok": True})
    (result,) = until(lambda: ask(url, "/poll")[1]["messages"])
    assert (
        result.items() >= {"type": "tool_result", "id": 7, "ok": True, "result": {"pushed": "left"}}.items()
    )
    ask(url, "/emit", {"type": "test_event", "value": 42})
    assert [(event.type, event.payload) for event in cart.heard] == [("test_event", {"value": 42})]
    cart.emit("tilted", {"angle": 1})
    assert [each["type"] for each in ask(url, "/poll")[1]["messages"]] == ["tilted"]
    assert ask(url, "/poll") == (200, {"messages": []})


def test_the_websocket_carries_calls_and_events_and_outlives_a_bad_message(served):
    cart, url = served

    async def conversation(socket):
        await socket.send_str("not json")
        answers = [await socket.receive_json()]
        await socket.send_json({"type": "tool_call", "name": "push", "parameters": {"side": "up"}})
        answers.append(await socket.receive_json())
        cart.emit("tilted", {"angle": 1})
        return [*answers, await socket.receive_json()]

    error, result, event = talk(url, conversation)
    assert (error["type"], result["code"], event["payload"]) == ("bad_message", "bad_arguments", {"angle": 1})


def test_the_websocket_refuses_a_foreign_origin_and_a_long_message(served):
    async def conversation(socket):
        await socket.send_json({"type": "tool_call", **PUSH, "pad": "x" * MAX_BYTES})
        return await socket.receive()

    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        talk(served[1], conversation, origin="http://other.example")
    assert talk(served[1], conversation).type != aiohttp.WSMsgType.TEXT
    assert served[0].pushes == []


def test_a_bare_transport_hands_messages_to_handlers():
    with Transport() as transport:
        transport.on(
            "falling", lambda message: transport.emit("brain_response", {"decision": message["side"]})
        )
        ask(transport.url, "/emit", {"type": "falling", "side": "left"})
        assert ask(transport.url, "/poll")[1]["messages"][0]["decision"] == "left"
        assert ask(transport.url, "/health")[1].items() >= {"status": "ok", "port": transport.port}.items()


class WithoutRest(BodyServer):
    """Has only the transports' routes, so that a proxy falls back on /emit and /poll."""

    def _routes(self):
        return Transport._routes(self)


@pytest.mark.parametrize(
    ("kind", "scheme"), [(BodyServer, "http"), (WithoutRest, "http"), (BodyServer, "ws")]
)
def test_a_served_body_joins_a_space_over_each_wire_and_again_after_a_restart(kind, scheme, monkeypatch):
    monkeypatch.setenv("CART_TOKEN", "sesame")
    with Cart() as cart, Space(brain=lambda seen: ToolCall("push", {"side": seen["lean"]})) as space:
        cart.set_state(load=3)
        with kind(cart, token="sesame") as server:
            url = server.url.replace("http", scheme)
            proxy = space.add_body(
                connect_remote(url, "cart", remote={"token_env": "CART_TOKEN"}, max_age=60)
            )
            space.start()
            until(lambda: proxy.state == {"load": 3} and not proxy.fault() and proxy.manifest.tools)
            cart.emit("tilted", {"lean": "left"})
            until(lambda: cart.pushes == [("left", 0.1)])
            assert space.invoke("cart", ToolCall("push", {"side": "right"})).result(30).value == {
                "pushed": "right"
            }
            assert (
                "limit"
                in space.invoke("cart", ToolCall("push", {"side": "left", "force": 1}))
                .result(30)
                .refusal.reason
            )
            assert space.invoke("cart", "jam").result(30).refusal.code == "tool_failed"
        until(proxy.fault)
        with kind(cart, server.port, token="sesame"):
            until(lambda: not proxy.fault())
            cart.emit("tilted", {"lean": "right"})
            until(lambda: len(cart.pushes) == 3)
            brakes = cart.brakes
            space.close()
            assert cart.brakes > brakes
