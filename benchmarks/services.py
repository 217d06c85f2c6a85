"""The service examples: brain calls of the fraud detector, and what a decision adds to a request."""

from __future__ import annotations

import asyncio
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, closing
from http.client import HTTPConnection
from typing import Any

from harness.child import answer_with
from harness.processes import javascript, output, python
from harness.script import CHECKOUT, Run, import_from, main
from harness.tables import Row, table, us
from harness.timing import cpu_each, succeeds, timed

import_from("examples")
SEEN = {"plan": "paid", "writes": False, "rate": "low", "upstream": "well"}
ORIGINAL_LOOKUP = """
const { SCPBody, PatternStore } = require(originals + "/SCP/packages/scp-core");
const patternStore = new PatternStore({ featureExtractor: (e) => e, storage: "memory" });
const body = new SCPBody({ name: "b", patternStore });
const seen = given, count = 200000;
for (let i = 0; i < 30; i++) body.learnFromBrain(seen, "forward");
const began = performance.now();
for (let i = 0; i < count; i++) body.decideLocally(seen);
console.log((performance.now() - began) / 1000 / count);
"""


def fraud(run: Run) -> None:
    def row(count: int) -> Row:
        example, began = CHECKOUT / "examples" / "fraud_detector.py", time.perf_counter()
        said = output(sys.executable, example, f"--accounts={count}", f"--seed={run.seed}")
        seconds = time.perf_counter() - began
        counts = (re.findall(rf"{key}: +([\d,]+ \(.*?\))", said)[0] for key in ("brain calls", "mistakes"))
        return count, *counts, re.findall(r"budget of (\S+)", said)[0], f"{seconds:.1f}"

    heads = ("Accounts", "Brain calls, audits included", "Mistakes", "Budget", "Seconds")
    table("The fraud example.", heads, map(row, run.sizes(10_000, quick=200)))


def new_router() -> Any:
    import api_gateway
    import common

    return api_gateway.Router(brain=common.brain_for("scripted", api_gateway.policy), error_budget=0.02)


def serve(upstream: str) -> None:
    """The upstream or, given its address, one gateway on two ports: without and with the decision."""
    import api_gateway

    async def listen() -> None:
        handlers = [api_gateway.orders]
        if upstream:
            proxy = api_gateway.Gateway(new_router(), upstream, {"key": "paid"})
            handlers = [proxy.forward, proxy.handle]
        async with AsyncExitStack() as stack:
            urls = [await stack.enter_async_context(api_gateway.listening(each)) for each in handlers]
            answer_with(lambda: urls)
            await asyncio.Event().wait()

    asyncio.run(listen())


def gateway(run: Run) -> None:
    """Requests to the three ports are shuffled together, so that noise falls on all alike."""

    def request(connection: HTTPConnection, method: str) -> None:
        connection.request(method, "/orders", headers={"X-API-Key": "key"})
        response = connection.getresponse()
        response.read()
        succeeds(response.status == 200, response.status)

    def row(count: int) -> Row:
        times: list[list[float]] = [[], [], []]
        for which in run.rng.sample([0, 1, 2] * count, 3 * count):
            times[which].append(timed(request, connections[which], run.rng.choice(["GET", "DELETE"])))
        floor, plain, decided = map(statistics.median, times)
        means = statistics.mean(times[2]) / statistics.mean(times[1])
        return count, us(floor), us(plain), us(decided), f"{decided / plain:.2f}", f"{means:.2f}"

    with ExitStack() as stack:
        urls = stack.enter_context(python("services.serve", "")).ask()
        urls += stack.enter_context(python("services.serve", urls[0])).ask()
        connections = [
            stack.enter_context(closing(HTTPConnection(url.removeprefix("http://")))) for url in urls
        ]
        row(run.pick(200, 5))
        heads = ("Requests", "Upstream alone", "No decision", "Decided", "Ratio of medians", "Of means")
        table("The gateway example. Medians, in µs.", heads, map(row, run.sizes(1000, quick=20)))


def decide(run: Run) -> None:
    count, plain = run.pick(64_000, 320), {tuple(SEEN.items()): "forward"}

    def at_once(threads: int) -> Row:
        def work(_: int) -> None:
            for _ in range(count // threads):
                router.decide(SEEN)

        with new_router() as router, ThreadPoolExecutor(threads) as pool:
            router.decide(SEEN)
            began = time.process_time()
            list(pool.map(work, range(threads)))
            return f"`decide`, {threads} at once", us((time.process_time() - began) / count)

    floor = cpu_each(lambda seen: plain[tuple(seen.items())], [SEEN] * 1000, 0.01)
    rows = [("the floor: a dict", us(floor)), at_once(1), at_once(32)]
    if run.originals:
        rows.append(("the original's `decideLocally`", us(javascript(ORIGINAL_LOOKUP, run.originals, SEEN))))
    table("A known situation.", ("Way", "CPU a decision, µs"), rows)


if __name__ == "__main__":
    main(__doc__, fraud, gateway, decide)
