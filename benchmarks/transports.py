"""Bodies over HTTP and WebSocket: round trips, an event's way to its call, dead neighbours and bursts.

The original's WebSocket is not timed, since it answers no request.
"""

from __future__ import annotations

import json
import logging
import queue
import random
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from typing import Any

from harness.child import answer_with
from harness.processes import Child, node_command, python
from harness.script import Run, main, need
from harness.tables import NONE, Row, median_and, table
from harness.timing import succeeds, timed, until

from plexa_space import Space
from scp_body import SCPBody, tool
from scp_body.transports import Transport, connect_remote, serve

# The original listens on every interface, so its `listen` is held to loopback.
ORIGINAL_SERVER = """
const net = require("net"), listen = net.Server.prototype.listen, say = console.log;
console.log = () => {};
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => say(this.address().port));
};
const { HTTPTransport } = require(originals + "/SCP/packages/scp-core/transports/http");
new HTTPTransport().start();
"""
ORIGINAL_PROXY = """
const { NetworkBodyAdapter } = require(originals + "/plexa/packages/core/network-body");
const body = new NetworkBodyAdapter({ name: "cart", host: "127.0.0.1", port: +process.argv[1] });
body.emit = () => body.invokeTool("go", {});
(async () => { for (;;) { await body.tick(); await new Promise((go) => setTimeout(go, 16)); } })();
"""


class Cart(SCPBody):
    def __init__(self, **options: Any) -> None:
        self.ran: queue.SimpleQueue[float] = queue.SimpleQueue()
        super().__init__(**options)

    @tool
    def go(self) -> None:
        """Drive ahead."""
        self.ran.put(time.perf_counter())


class Follower(SCPBody):
    @tool
    def follow(self, path: list[float]) -> None:
        """Drive along these points."""


def serve_follower(state: dict[str, Any]) -> None:
    with Follower() as body, serve(body, token="") as server:
        body.set_state(state)
        answer_with(lambda: server.port)
        time.sleep(600)


def http(stack: ExitStack, port: int) -> Callable[..., Any]:
    connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))

    def request(path: str, body: str | None = None) -> Any:
        connection.request("POST" if body else "GET", path, body and body.encode())
        return json.load(connection.getresponse())

    return request


def websocket(stack: ExitStack, port: int) -> Callable[[str], Any]:
    from websockets.sync.client import connect

    link = stack.enter_context(connect(f"ws://127.0.0.1:{port}", compression=None, proxy=None))

    def request(text: str) -> Any:
        link.send(text)
        return json.loads(link.recv(30))

    return request


def round_trips(run: Run) -> None:
    need("websockets")

    def rows(numbers: int) -> Iterator[Row]:
        values = [round(run.rng.random(), 4) for _ in range(numbers)]
        call = json.dumps({"type": "tool_call", "id": "1", "name": "follow", "parameters": {"path": values}})
        event = json.dumps({"type": "seen", "payload": {"path": values}})
        requests: dict[str, Callable[[Any, Any], object]] = {
            "HTTP: a tool call, through the gate": lambda ask, _: ask("/tool", call)["ok"],
            "HTTP: an event": lambda ask, _: ask("/emit", event)["ok"],
            "HTTP: the state": lambda ask, _: ask("/state")["data"],
            "WebSocket: a tool call, through the gate": lambda _, ask: ask(call)["ok"],
            "WebSocket: the state": lambda _, ask: ask('{"type": "get_state"}')["data"],
        }

        def spread(request: Callable[[Any, Any], object], *clients: Any) -> str:
            succeeds(request(*clients))
            return median_and(95, [timed(request, *clients) for _ in range(run.pick(2000, 20))])

        with ExitStack() as stack:
            servers = ("transports.serve_follower", "harness.bare.web_server")
            children = [stack.enter_context(python(server, {"path": values})) for server in servers]
            ours, bare = ((http(stack, port), websocket(stack, port)) for port in map(Child.ask, children))
            theirs = None
            if run.originals:
                original = stack.enter_context(Child(*node_command(ORIGINAL_SERVER, run.originals)))
                theirs = http(stack, int(original.line()))
            for name, request in requests.items():
                cells = spread(request, *ours), spread(request, *bare)
                yield (
                    name,
                    numbers,
                    *cells,
                    spread(request, theirs, None) if theirs and "event" in name else NONE,
                )

    title = "A served body, on loopback. Median / 95th percentile of a round trip, in ms."
    heads = ("Request", "Numbers in it", "Plexa", "Bare aiohttp", "The original")
    table(title, heads, (row for numbers in run.sizes(36, quick=4) for row in rows(numbers)))


def delays(cart: Cart, rng: random.Random, count: int, longest_pause: float = 0.05) -> list[float]:
    """Seconds from each event to its call. The first teaches, and is left out."""
    times = []
    for _ in range(count + 1):
        time.sleep(rng.uniform(0, longest_pause))
        began = time.perf_counter()
        cart.emit("seen", {"kind": "road"})
        times.append(cart.ran.get(timeout=30) - began)
    return times[1:]


def events(run: Run) -> None:
    def row(scheme: str, hung: int) -> Row:
        with ExitStack() as stack:
            cart, space = stack.enter_context(Cart()), stack.enter_context(Space(brain=lambda _: "go"))
            url = stack.enter_context(serve(cart, token="")).url.replace("http", scheme)
            body = space.add_body(connect_remote(url, "cart"))
            for number in range(hung):
                deaf = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                space.add_body(connect_remote(f"http://127.0.0.1:{deaf.getsockname()[1]}", f"hung_{number}"))
            space.start()
            until(lambda: not body.fault(), "the link")
            times = delays(cart, run.rng, run.pick(50, 2))
            return scheme, hung, median_and(95, times), f"{body.stats()['tick_hz']:.1f}"

    def rows() -> Iterator[Row]:
        for hung in (0, *run.pick((3, 30), ())):
            yield from (row(scheme, hung) for scheme in ("http", "ws"))
        if run.originals:
            with (
                Cart() as cart,
                serve(cart, token="") as server,
                Child(*node_command(ORIGINAL_PROXY, run.originals), server.port),
            ):
                times = delays(cart, run.rng, run.pick(20, 2), longest_pause=0.25)
            yield "the original's proxy, with no decision", 0, median_and(95, times), NONE

    heads = ("Transport", "Hung neighbours", "Median / 95th percentile, ms", "Tick, Hz")
    table("From a remote body's event, through a decision, to its call.", heads, rows())


def bursts(run: Run) -> None:
    """A served body thins a flood of its own events, so this one is a bare Transport."""

    def row(scheme: str, count: int) -> Row:
        calls: queue.SimpleQueue[float] = queue.SimpleQueue()
        with Transport(token="") as server, Space(brain=lambda _: "go") as space:
            server.on("discover", lambda _: server.emit("discovery", {"tools": {"go": {}}}))
            server.on("tool_call", lambda _: calls.put(time.perf_counter()))
            body = space.add_body(connect_remote(server.url.replace("http", scheme), "cart", max_age=60))
            space.start()
            until(lambda: not body.fault(), "the link")
            for events_now in (1, count):  # The first teaches.
                began = time.perf_counter()
                for _ in range(events_now):
                    server.emit("seen", {"payload": {"kind": "road"}})
                lasted = [calls.get(timeout=30) for _ in range(events_now)][-1] - began
            time.sleep(0.3)
            return scheme, count, count + calls.qsize(), f"{lasted:.2f}", round(count / lasted)

    rows = (row(scheme, count) for count in run.sizes(200, quick=10) for scheme in ("http", "ws"))
    table(
        "A burst of events, each to be decided on.",
        ("Transport", "Events", "Calls", "Seconds", "Calls a second"),
        rows,
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(__doc__, round_trips, events, bursts)
