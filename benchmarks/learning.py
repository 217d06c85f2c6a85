"""How much of each stream is answered locally, and how much of that is wrong. Audits count as calls.

Beside it: the best cache that replays the nearest lesson within a fixed radius, with the radius
chosen in hindsight for each stream and order as the one that saves most within the budget.
"""

from __future__ import annotations

import argparse
import random
import secrets
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from streams import STREAMS, Stream, rare_stop
from threadpoolctl import threadpool_limits

from plexa_space.replay.feed import Row, feed
from scp_body import SCPBody, tool
from scp_body.clock import SteppedClock

FOR_CACHE = ("digits", "breast_cancer", "linear", "thresholds", "drift", "coin")


class Rover(SCPBody):
    @tool
    def left(self) -> None: ...

    @tool
    def right(self) -> None: ...

    @tool(safe=True)
    def stop(self) -> None: ...


def remembered(name: str, budget: float, seed: int) -> tuple[float, float]:
    rows = [Row(*each) for each in STREAMS[name](np.random.default_rng(seed))]
    with SCPBody(error_budget=budget, clock=SteppedClock(), rng=random.Random(seed)) as body:
        summary = feed(body, rows).summary()
    return summary["local_share"], summary["wrong"] / len(rows)


def cached(name: str, budget: float, seed: int) -> tuple[float, float]:
    stream = STREAMS[name](np.random.default_rng(seed))
    points = np.array([list(situation.values()) for situation, _ in stream])
    points /= np.maximum(np.ptp(points, axis=0), 1e-12)
    usual = np.median(np.linalg.norm(points - np.roll(points, 1, 0), axis=1))
    results = [_cache(stream, points, usual * share) for share in np.linspace(0.04, 0.8, 20)]
    return max([(0.0, 0.0), *(each for each in results if each[1] <= budget * each[0])])


def _cache(stream: Stream, points: np.ndarray, radius: float) -> tuple[float, float]:
    kept, decisions, local, wrong = np.empty_like(points), [], 0, 0
    lengths = np.empty(len(points))
    for point, (_, decision) in zip(points, stream, strict=True):
        count = len(decisions)
        gaps = lengths[:count] - 2 * kept[:count] @ point + point @ point
        if count and gaps[nearest := gaps.argmin()] <= radius**2:
            local, wrong = local + 1, wrong + (decisions[nearest] != decision)
        else:
            kept[count], lengths[count] = point, point @ point
            decisions.append(decision)
    return local / len(stream), wrong / len(stream)


def erratic(name: str, budget: float, seed: int) -> tuple[float, float]:
    """A live teacher that answers one time in ten at random. Every call of it counts against the share."""
    stream, chance, clock = STREAMS[name](np.random.default_rng(seed)), random.Random(seed), SteppedClock()
    truth = {tuple(situation.values()): decision for situation, decision in stream}
    choices = sorted(set(truth.values()))

    def teacher(situation: dict[str, float]) -> str:
        return chance.choice(choices) if chance.random() < 0.1 else truth[tuple(situation.values())]

    wrong = 0
    with SCPBody(brain=teacher, error_budget=budget, clock=clock, rng=random.Random(seed)) as body:
        for situation, decision in stream:
            answer = body.decide(situation, timeout=0, fallback="wait")
            wrong += answer.source != "guess" and answer.decision != decision
            clock.advance(1)
        return 1 - body.stats()["brain_calls"] / len(stream), wrong / len(stream)


def missed_stops(_: str, budget: float, seed: int) -> tuple[float, float]:
    """The local share, and of the situations that call for the safe tool, those given another answer."""
    stream, missed = rare_stop(np.random.default_rng(seed)), 0
    with Rover(error_budget=budget, clock=SteppedClock(), rng=random.Random(seed)) as body:
        for situation, decision in stream:
            if answer := body.decide_locally(situation):
                missed += decision == "stop" != answer.decision
            else:
                body.learn_from_brain(situation, decision)
        local = body.stats()["local"] / len(stream)
    return local, local * missed / sum(decision == "stop" for _, decision in stream)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the first order")
    parser.add_argument("--orders", type=int, default=5)
    parser.add_argument("--streams", nargs="*", default=list(STREAMS), choices=list(STREAMS))
    parser.add_argument("--budgets", nargs="*", type=float, default=[0.005, 0.02, 0.05, 0.1])
    parser.add_argument("--parts", nargs="*", default=["cache", "erratic", "stop"])
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.orders)

    with ProcessPoolExecutor(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:

        def cell(measure: object, name: str, budget: float) -> str:
            runs = [pool.submit(measure, name, budget, seed) for seed in seeds]
            local, wrong = np.mean([run.result() for run in runs], axis=0)
            return f"{local:.3f} ({wrong / local if local else 0:.2%})"

        print(f"Local share (wrong, of local answers); mean of orders {seeds.start} to {seeds.stop - 1}.\n")
        print(
            "| stream | " + " | ".join(f"budget {each:g}" for each in options.budgets) + " | cache at 0.02 |"
        )
        print("|---" * (len(options.budgets) + 2) + "|")
        for name in options.streams:
            cache = cell(cached, name, 0.02) if name in FOR_CACHE and "cache" in options.parts else ""
            cells = [cell(remembered, name, budget) for budget in options.budgets]
            print(f"| {name} | {' | '.join(cells)} | {cache} |", flush=True)
        for name in ("linear", "thresholds") if "erratic" in options.parts else ():
            print(
                f"\n{name}, a live teacher random one time in ten, budget 0.05: {cell(erratic, name, 0.05)}"
            )
        if "stop" in options.parts:
            print(f"\nSafe tool right 3% of the time (missed, of those): {cell(missed_stops, '', 0.05)}")


if __name__ == "__main__":
    main()
