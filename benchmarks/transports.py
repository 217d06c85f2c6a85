"""Bodies over HTTP and WebSocket: a call's round trip, an event's way to its call, and dead neighbours.

python benchmarks/transports.py [--seed N] [--originals FOLDER]
"""

from __future__ import annotations

import argparse
import asyncio
import json
import logging
import multiprocessing
import queue
import random
import socket
import statistics
import subprocess
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from aiohttp import web

from plexa_space import Space
from scp_body import SCPBody, tool
from scp_body.transports import connect_remote, serve

CALL = json.dumps({"type": "tool_call", "name": "go", "parameters": {}, "ts": 0}).encode()
# The original listens on every interface, so its `listen` is held to loopback.
ORIGINAL_SERVER = """
const net = require("net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.error(this.address().port));
};
const { HTTPTransport } = require(process.argv[1] + "/SCP/packages/scp-core/transports/http");
new HTTPTransport().start();
"""
ORIGINAL_PROXY = """
const { NetworkBodyAdapter } = require(process.argv[1] + "/plexa/packages/core/network-body");
const body = new NetworkBodyAdapter({ name: "cart", host: "127.0.0.1", port: +process.argv[2] });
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


def host(pipe: Any) -> None:
    async def bare(request: web.BaseRequest) -> web.Response:
        await request.json()
        return web.json_response({"ok": True})

    async def both() -> None:
        runner = web.ServerRunner(web.Server(bare, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        pipe.send((runner.addresses[0][1], serve(Cart(), token="").port))
        await asyncio.Event().wait()

    asyncio.run(both())


def node(stack: ExitStack, script: str, *arguments: object) -> subprocess.Popen[bytes]:
    command = ["node", "-e", script, *map(str, arguments)]
    process = stack.enter_context(
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    )
    stack.callback(process.kill)
    return process


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1e3:.2f} | {statistics.quantiles(seconds, n=20)[-1] * 1e3:.2f}"


def round_trips(originals: Path | None) -> None:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=host, args=(theirs,), daemon=True).start()
    bare, served = ours.recv()
    targets = {
        "the floor: a bare aiohttp handler": (bare, "/"),
        "POST /tool, through the gate": (served, "/tool"),
    }
    print("| Round trip | Calls | Median, ms | 95%, ms |\n|---|---|---|---|")
    with ExitStack() as stack:
        if originals and (said := node(stack, ORIGINAL_SERVER, originals).stderr):
            targets["the original's POST /emit, with no gate"] = (int(said.readline()), "/emit")
        for label, (port, path) in targets.items():
            connection = HTTPConnection("127.0.0.1", port)
            for count in (300, 3000):
                times = []
                for _ in range(count):
                    began = time.perf_counter()
                    connection.request("POST", path, CALL)
                    assert json.load(connection.getresponse())["ok"]
                    times.append(time.perf_counter() - began)
                print(f"| {label} | {count} | {spread(times)} |")


def delays(cart: Cart, rng: random.Random, count: int) -> list[float]:
    """Seconds from each event to its call. The first teaches, and is left out."""
    times = []
    for _ in range(count + 1):
        time.sleep(rng.uniform(0, 0.05 if count > 30 else 0.25))
        began = time.perf_counter()
        cart.emit("seen", {"kind": "road"})
        times.append(cart.ran.get(timeout=30) - began)
    return times[1:]


def events(rng: random.Random, originals: Path | None) -> None:
    print("| From an event to its call | Hung neighbours | Median, ms | 95%, ms | Tick, Hz |")
    print("|---|---|---|---|---|")
    for scheme, hung in (("http", 0), ("ws", 0), ("http", 3), ("http", 30)):
        with ExitStack() as stack:
            cart, space = stack.enter_context(Cart()), stack.enter_context(Space(brain=lambda _: "go"))
            url = stack.enter_context(serve(cart, token="")).url.replace("http", scheme)
            body = space.add_body(connect_remote(url, "cart"))
            for number in range(hung):
                deaf = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                space.add_body(connect_remote(f"http://127.0.0.1:{deaf.getsockname()[1]}", f"hung_{number}"))
            space.start()
            while body.fault():
                time.sleep(0.01)
            times = delays(cart, rng, 60)
            print(f"| {scheme} | {hung} | {spread(times)} | {body.stats()['tick_hz']:.1f} |")
    if originals:
        with ExitStack() as stack:
            cart = stack.enter_context(Cart())
            node(stack, ORIGINAL_PROXY, originals, stack.enter_context(serve(cart, token="")).port)
            print(f"| the original's proxy, with no decision | 0 | {spread(delays(cart, rng, 30))} | |")


def bursts() -> None:
    """The events are put straight on the server's queue: a body thins a flood of its own."""
    from scp_body import Event

    print("| Burst of events | Calls | Seconds | Calls a second |\n|---|---|---|---|")
    for count in (200, 2000):
        with Cart() as cart, serve(cart, token="") as server, Space(brain=lambda _: "go") as space:
            space.add_body(connect_remote(server.url, "cart", max_age=60))
            space.start()
            delays(cart, random.Random(0), 1)
            began = time.perf_counter()
            for _ in range(count):
                server._hear(Event("cart", "seen", {"kind": "road"}))
            lasted = [cart.ran.get(timeout=30) for _ in range(count)][-1] - began
            time.sleep(0.3)
            print(f"| {count} | {count + cart.ran.qsize()} | {lasted:.2f} | {count / lasted:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--originals", type=lambda text: Path(text).resolve(), help="holds SCP/ and plexa/")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print(f"Seed {options.seed}.\n")
    round_trips(options.originals)
    print()
    events(random.Random(options.seed), options.originals)
    print()
    bursts()


if __name__ == "__main__":
    main()
