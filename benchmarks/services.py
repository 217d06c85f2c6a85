"""The service examples: brain calls of the fraud detector, and what a decision adds to a request.

python benchmarks/services.py [--seed N] [--originals FOLDER]
"""

from __future__ import annotations

import argparse
import asyncio
import multiprocessing
import random
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
sys.path.insert(0, str(EXAMPLES))

import api_gateway  # noqa: E402
import common  # noqa: E402

ORIGINAL_LOOKUP = """
const { SCPBody, PatternStore } = require(process.argv[1] + "/SCP/packages/scp-core");
const patternStore = new PatternStore({ featureExtractor: (e) => e, storage: "memory" });
const body = new SCPBody({ name: "b", patternStore });
const seen = { plan: "paid", writes: false, rate: "low", upstream: "well" }, count = 200000;
for (let i = 0; i < 30; i++) body.learnFromBrain(seen, "forward");
const began = performance.now();
for (let i = 0; i < count; i++) body.decideLocally(seen);
console.log((performance.now() - began) * 1000 / count);
"""


def fraud(seed: int) -> None:
    print("| Accounts | Brain calls, audits included | Mistakes | Budget | Seconds |\n|---|---|---|---|---|")
    for count in (10_000, 100_000):
        command = [
            sys.executable,
            str(EXAMPLES / "fraud_detector.py"),
            f"--accounts={count}",
            f"--seed={seed}",
        ]
        began = time.perf_counter()
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        calls, mistakes = (
            re.findall(rf"{key}: +(\d+ \(.*?\))", output)[0] for key in ("brain calls", "mistakes")
        )
        budget = re.findall(r"budget of (\S+)", output)[0]
        print(f"| {count:,} | {calls} | {mistakes} | {budget} | {time.perf_counter() - began:.1f} |")


def new_router() -> api_gateway.Router:
    return api_gateway.Router(brain=common.brain_for("scripted", api_gateway.policy), error_budget=0.02)


def host(pipe: Any, upstream: str) -> None:
    """The upstream or, given its address, one gateway on two ports: without and with the decision."""

    async def serve() -> None:
        if not upstream:
            async with api_gateway.listening(api_gateway.orders) as url:
                pipe.send([url])
                await asyncio.Event().wait()
        gateway = api_gateway.Gateway(new_router(), upstream, {"key": "paid"})
        listen = api_gateway.listening
        async with listen(gateway.forward) as plain, listen(gateway.handle) as deciding:
            pipe.send([plain, deciding])
            await asyncio.Event().wait()

    asyncio.run(serve())


def start(upstream: str = "") -> list[str]:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=host, args=(theirs, upstream), daemon=True).start()
    return list(ours.recv())


def gateway(rng: random.Random) -> None:
    """Requests to the three ports are shuffled together, so that noise falls on all alike."""
    (upstream,) = start()
    connections = [HTTPConnection(url.removeprefix("http://")) for url in (upstream, *start(upstream))]

    def measure(count: int) -> list[list[float]]:
        times: list[list[float]] = [[], [], []]
        for which in rng.sample([0, 1, 2] * count, 3 * count):
            began = time.perf_counter()
            connections[which].request(rng.choice(["GET", "DELETE"]), "/orders", headers={"X-API-Key": "key"})
            response = connections[which].getresponse()
            response.read()
            times[which].append((time.perf_counter() - began) * 1e6)
            assert response.status == 200, response.status
        return times

    measure(200)
    print("| Requests | Upstream alone | No decision | Decided | Ratio of medians | Of means |")
    print("|---|---|---|---|---|---|")
    for count in (1_000, 10_000):
        times = measure(count)
        floor, plain, decided = map(statistics.median, times)
        means = statistics.mean(times[2]) / statistics.mean(times[1])
        medians = f"{floor:.0f} µs | {plain:.0f} µs | {decided:.0f} µs"
        print(f"| {count:,} | {medians} | {decided / plain:.2f} | {means:.2f} |")


def decide(originals: Path | None) -> None:
    seen, count = {"plan": "paid", "writes": False, "rate": "low", "upstream": "well"}, 64_000
    print("| A known situation | CPU a decision |\n|---|---|")
    table, began = {tuple(seen.items()): "forward"}, time.process_time()
    for _ in range(count):
        table[tuple(seen.items())]
    print(f"| the floor: a dict | {(time.process_time() - began) / count * 1e6:.2f} µs |")
    for threads in (1, 32):
        with new_router() as router, ThreadPoolExecutor(threads) as pool:
            router.decide(seen)
            began = time.process_time()
            list(
                pool.map(
                    lambda n: sum(1 for _ in range(n) if router.decide(seen)), [count // threads] * threads
                )
            )
            print(f"| `decide`, {threads} at once | {(time.process_time() - began) / count * 1e6:.1f} µs |")
    if originals:
        command = ["node", "-e", ORIGINAL_LOOKUP, str(originals.resolve())]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        print(f"| the original's `decideLocally` | {float(output.split()[-1]):.1f} µs |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--originals", type=Path, help="a folder that holds SCP/ and plexa/")
    options = parser.parse_args()
    print(f"Seed {options.seed}.\n")
    fraud(options.seed)
    print()
    gateway(random.Random(options.seed))
    print()
    decide(options.originals)


if __name__ == "__main__":
    main()
