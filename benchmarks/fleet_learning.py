"""What a fleet of cart-poles pays to learn, beside what one pays. Also how fast lockstep runs."""

from __future__ import annotations

import argparse
import random
import statistics
import time

from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.lockstep import evaluate

SECONDS = 60


def bare_speed(count: int) -> float:
    """Times real time, for the world with no bodies to tick."""
    world = build_world(load_scenario("cartpole", {"count": count}), 0)
    started = time.process_time()
    while world.time < SECONDS:
        world.step()
    return SECONDS / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 8], help="the fleets' sizes")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=5, help="how many")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10_000), help="the first; by default new"
    )
    given = parser.parse_args()
    print("| Cart-poles | Brain calls by run | In all | Ratio | Failures by run | Speed | World alone |")
    print("|---" * 7 + "|")
    first = None
    for count in given.counts:
        scenario, started = load_scenario("cartpole", {"count": count}), time.process_time()
        results = [
            list(evaluate(scenario, runs=given.runs, seconds=SECONDS, seed=seed))
            for seed in range(given.seed, given.seed + given.seeds)
        ]
        speed = SECONDS * given.runs * given.seeds / (time.process_time() - started)
        calls, failures = (
            [statistics.mean(run[key] for run in same) for same in zip(*results, strict=True)]
            for key in ("brain_calls", "failures")
        )
        first = first or sum(calls)
        by_run = [", ".join(f"{value:.1f}" for value in values) for values in (calls, failures)]
        print(
            f"| {count} | {by_run[0]} | {sum(calls):.1f} | {sum(calls) / first:.2f} | {by_run[1]} "
            f"| {speed:.0f}x | {bare_speed(count):.0f}x |"
        )
    print(
        f"\nMeans of {given.seeds} seeds from {given.seed}, for the whole fleet. Runs last {SECONDS} s, "
        "and the teacher is scripted. Speeds are simulated time over CPU time."
    )


if __name__ == "__main__":
    main()
