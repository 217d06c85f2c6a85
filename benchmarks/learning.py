"""How much of each stream is answered locally, and how much of that is wrong. Audits count as calls.

Beside it: the best cache that replays the nearest lesson within a fixed radius, with the radius
chosen in hindsight for each stream and order as the one that saves most within the budget.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import numpy as np
from harness.pool import every_core
from harness.script import Run, main
from harness.streams import STREAMS, Stream, rare_stop
from harness.tables import NONE, table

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


def remembered(name: str, budget: float, seed: int, length: int) -> tuple[float, float]:
    rows = [Row(*each) for each in STREAMS[name](np.random.default_rng(seed), length)]
    with SCPBody(error_budget=budget, clock=SteppedClock(), rng=random.Random(seed)) as body:
        summary = feed(body, rows).summary()
    return summary["local_share"], summary["wrong"] / len(rows)


def cached(name: str, budget: float, seed: int, length: int) -> tuple[float, float]:
    stream = STREAMS[name](np.random.default_rng(seed), length)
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


def erratic(name: str, budget: float, seed: int, length: int) -> tuple[float, float]:
    """A live teacher that answers one time in ten at random. Every call of it counts against the share."""
    stream, chance, clock = (
        STREAMS[name](np.random.default_rng(seed), length),
        random.Random(seed),
        SteppedClock(),
    )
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


def missed_stops(_: str, budget: float, seed: int, length: int) -> tuple[float, float]:
    """The local share, and of the situations that call for the safe tool, those given another answer."""
    stream, missed = rare_stop(np.random.default_rng(seed), length), 0
    with Rover(error_budget=budget, clock=SteppedClock(), rng=random.Random(seed)) as body:
        for situation, decision in stream:
            if answer := body.decide_locally(situation):
                missed += decision == "stop" != answer.decision
            else:
                body.learn_from_brain(situation, decision)
        local = body.stats()["local"] / len(stream)
    return local, local * missed / sum(decision == "stop" for _, decision in stream)


def shares(run: Run) -> None:
    seeds = range(run.seed, run.seed + run.pick(run.orders, 1))
    streams, budgets = run.pick((run.streams, run.budgets), (["linear"], [0.02]))

    def start(measure: Callable[..., tuple[float, float]], name: str, budget: float) -> list[Future]:
        return [pool.submit(measure, name, budget, seed, run.pick(5000, 100)) for seed in seeds]

    def cell(orders: Sequence[Future]) -> str:
        if not orders:
            return NONE
        local, wrong = np.mean([order.result() for order in orders], axis=0)
        return f"{local:.3f} ({wrong / local if local else 0:.2%})"

    with every_core() as pool:
        rows = {
            name: [
                *(start(remembered, name, budget) for budget in budgets),
                start(cached, name, 0.02) if name in FOR_CACHE else [],
            ]
            for name in streams
        }
        harder = {
            f"`{name}`, a live teacher that answers one time in ten at random": start(erratic, name, 0.05)
            for name in ("linear", "thresholds")
        }
        harder["A safe tool that is right 3% of the time; wrong is missed, of those"] = start(
            missed_stops, "", 0.05
        )
        table(
            f"Local share (wrong, of local answers). Means of orders {seeds[0]} to {seeds[-1]}.",
            ("Stream", *(f"Budget {each:g}" for each in budgets), "Cache at 0.02"),
            ((name, *map(cell, cells)) for name, cells in rows.items()),
        )
        table(
            "At a budget of 0.05.",
            ("Case", "Local (wrong)"),
            ((name, cell(each)) for name, each in harder.items()),
        )


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--orders", type=int, default=5, help="how many, from the seed on")
    parser.add_argument("--streams", nargs="*", default=list(STREAMS), choices=list(STREAMS))
    parser.add_argument("--budgets", nargs="*", type=float, default=[0.005, 0.02, 0.05, 0.1])


if __name__ == "__main__":
    main(__doc__, shares, arguments=arguments)
