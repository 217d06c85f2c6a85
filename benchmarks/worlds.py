"""Every shipped world in every mode, in lockstep: one table and one plot.

python benchmarks/worlds.py --worlds cartpole race --plot docs/media/worlds.png
"""

from __future__ import annotations

import argparse
import math
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.pool import every_core
from harness.script import CHECKOUT, Run, main, need
from harness.tables import NONE, Row, table
from lockstep import WORLDS

from plexa_space.scenario import load_scenario
from plexa_space.sim.lockstep import evaluate

JUDGED = 3
"""The run by which a body should be skilled. The baselines, which learn nothing, meet its world."""
BASELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "no_memory": ("no_memory", {}),
    "no_memory, stale answers run": ("no_memory", {"max_drift": 1.0}),
    "reflex_only": ("reflex_only", {}),
}
"""The second lets a late answer through however far things have moved, in case that serves better."""
RACE_KEYS = ("brain_calls", "failures", "finish_s", "waiting_s", "collision_s")
Results = dict[str, list[dict[str, Any]]]
"""By the row's label, one run for each seed."""


def measure(world: str, seed: int, seconds: float | None) -> dict[str, dict[str, Any]]:
    """Each row's run on this seed. The race has its baseline within it."""
    runs = evaluate(
        load_scenario(world), runs=5 if world == "cartpole" else JUDGED, seconds=seconds, seed=seed
    )
    rows = {f"plexa, run {run['run']}": run for run in runs}
    for label, (mode, overrides) in ({} if world == "race" else BASELINES).items():
        scenario = load_scenario(world, overrides)
        (rows[label],) = evaluate(scenario, runs=1, first=JUDGED, seconds=seconds, seed=seed, mode=mode)
    return rows


def spread(values: Sequence[float | None]) -> str:
    """The mean, and the range where the seeds differ."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return f"{len(values) - len(known)} did not finish"
    extent = f" ({min(known):.0f} to {max(known):.0f})" if round(min(known)) != round(max(known)) else ""
    return f"{statistics.mean(known):.1f}{extent}"


def mean(runs: Sequence[dict[str, Any]], key: str) -> float:
    return statistics.mean(math.nan if run[key] is None else run[key] for run in runs)


def world_rows(world: str, results: Results) -> Iterable[Row]:
    for label, runs in results.items():
        decisions = mean(runs, "decisions")
        yield (
            world,
            label,
            f"{decisions:.0f}",
            f"{mean(runs, 'local') / decisions:.1%}" if decisions else NONE,
            *(spread([run[key] for run in runs]) for key in ("brain_calls", "failures")),
            f"{mean(runs, 'progress'):.1f} {runs[0]['progress_unit']}",
        )


def race_rows(results: Results) -> Iterable[Row]:
    for runs in results.values():
        for name in runs[0]["bodies"]:
            yield (
                runs[0]["run"],
                name,
                *(spread([run["bodies"][name][key] for run in runs]) for key in RACE_KEYS),
            )


def report(measured: dict[str, Results], seeds: range) -> None:
    about = f"Means a run, with the range over seeds {seeds[0]} to {seeds[-1]}. The teachers are scripted."
    if rows := [row for world in measured if world != "race" for row in world_rows(world, measured[world])]:
        table(about, ("World", "Mode", "Decisions", "Local", "Brain calls", "Failures", "Progress"), rows)
    if "race" in measured:
        heads = (
            "Run",
            "Robot",
            "Brain calls",
            "Collisions",
            "Finish (s)",
            "Waiting (s)",
            "Lost to collisions (s)",
        )
        table(f"The race. {about}", heads, race_rows(measured["race"]))


def curves(world: str, results: Results, key: str) -> dict[str, list[float]]:
    learning = [runs for label, runs in results.items() if label.startswith("plexa")]
    if world == "race":
        key = "finish_s" if key == "progress" else key
        return {
            label: [mean([run["bodies"][name] for run in runs], key) for runs in learning]
            for label, name in (("plexa", "plexa"), ("no_memory", "naive"))
        }
    flat = {label: [mean(results[label], key)] * len(learning) for label in BASELINES}
    return {"plexa": [mean(runs, key) for runs in learning], **flat}


def plot(measured: dict[str, Results], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(max(7, 2.1 * len(measured)), 6), layout="constrained")
    grid = figure.subplots(3, len(measured), squeeze=False, sharex="col")
    styles = dict(zip(("plexa", *BASELINES), ("C0o-", "C1--", "C3-.", "C7:"), strict=True))
    lines = {}
    for column, (world, results) in zip(grid.T, measured.items(), strict=True):
        for axes, key in zip(column, ("brain_calls", "failures", "progress"), strict=True):
            for label, values in curves(world, results, key).items():
                runs = range(1, len(values) + 1)
                (lines[label],) = axes.plot(runs, values, styles[label], clip_on=False)
                axes.set_xticks(runs)
            axes.set_ylim(0, 1.05 * max(axes.get_ylim()[1], 1))
            axes.spines[["top", "right"]].set_visible(False)
        column[0].set_title(world)
        unit = results["plexa, run 1"][0]["progress_unit"]
        column[2].set(xlabel="run", ylabel="finish time (s)" if world == "race" else f"progress ({unit})")
    grid[0, 0].set_ylabel("brain calls")
    grid[1, 0].set_ylabel("failures")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=90)


def worlds(run: Run) -> None:
    need("mujoco", "matplotlib")
    seeds = range(run.seed, run.seed + run.pick(run.seeds, 1))
    with every_core() as pool:
        started = {
            world: [pool.submit(measure, world, seed, run.pick(None, 0.5)) for seed in seeds]
            for world in run.pick(run.worlds, ("cartpole", "race"))
        }
        measured = {
            world: {label: [each.result()[label] for each in by_seed] for label in by_seed[0].result()}
            for world, by_seed in started.items()
        }
    report(measured, seeds)
    file = run.pick(run.plot, run.folder / "worlds.png")
    file.parent.mkdir(parents=True, exist_ok=True)
    plot(measured, file)
    print(f"\nThe plot is {file}.")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--seeds", type=int, default=10, help="how many, from the seed on")
    parser.add_argument("--plot", type=Path, default=CHECKOUT / "build" / "bench" / "worlds.png")


if __name__ == "__main__":
    main(__doc__, worlds, arguments=arguments)
