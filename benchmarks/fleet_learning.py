"""What a fleet of cart-poles pays to learn, beside what one pays."""

from __future__ import annotations

import statistics
from typing import Any

from harness.pool import every_core
from harness.script import Run, main, need
from harness.tables import table

from plexa_space.scenario import load_scenario
from plexa_space.sim.lockstep import evaluate


def learn(count: int, runs: int, seconds: float, seed: int) -> list[dict[str, Any]]:
    return list(evaluate(load_scenario("cartpole", {"count": count}), runs=runs, seconds=seconds, seed=seed))


def sharing(run: Run) -> None:
    need("mujoco")
    counts, runs, seconds, seeds = run.pick(((1, 8), 5, 60, 5), ((1, 2), 1, 1, 1))
    with every_core() as pool:
        started = {
            count: [pool.submit(learn, count, runs, seconds, run.seed + each) for each in range(seeds)]
            for count in counts
        }

        def by_run(count: int, key: str) -> list[float]:
            same_runs = zip(*(each.result() for each in started[count]), strict=True)
            return [statistics.mean(figures[key] for figures in same) for same in same_runs]

        def listed(count: int, key: str) -> str:
            return ", ".join(f"{value:.1f}" for value in by_run(count, key))

        calls = {count: sum(by_run(count, "brain_calls")) for count in counts}
    table(
        f"Means of {seeds} seeds, for the whole fleet. Runs last {seconds} s, and the teacher is scripted.",
        ("Cart-poles", "Brain calls by run", "In all", "Ratio", "Failures by run"),
        (
            (
                count,
                listed(count, "brain_calls"),
                f"{total:.1f}",
                f"{total / calls[1]:.2f}",
                listed(count, "failures"),
            )
            for count, total in calls.items()
        ),
    )


if __name__ == "__main__":
    main(__doc__, sharing)
