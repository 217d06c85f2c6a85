"""Every shipped world in every mode, in lockstep: one table and one plot.

Each world's results are kept in a folder, so that worlds can be measured one at a time:

    python benchmarks/worlds.py --worlds cartpole --seed 100
    python benchmarks/worlds.py --worlds none --plot docs/media/worlds.png
"""

from __future__ import annotations

import argparse
import json
import math
import random
import statistics
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from plexa_space.scenario import load_scenario
from plexa_space.sim.lockstep import evaluate

WORLDS = ("cartpole", "ant", "car", "highway", "missile_defense", "race")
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


def measure(world: str, seeds: Iterable[int]) -> Results:
    """The race has its baseline within it."""
    results: Results = {}
    for seed in seeds:
        started = time.process_time()
        for run in evaluate(load_scenario(world), runs=5 if world == "cartpole" else JUDGED, seed=seed):
            results.setdefault(f"plexa, run {run['run']}", []).append(run | {"seed": seed})
        for label, (mode, overrides) in ({} if world == "race" else BASELINES).items():
            runs = evaluate(load_scenario(world, overrides), runs=1, first=JUDGED, seed=seed, mode=mode)
            results.setdefault(label, []).extend(runs)
        print(f"{world}, seed {seed}: {time.process_time() - started:.0f} s", file=sys.stderr)
    return results


def spread(values: Sequence[float | None]) -> str:
    """The mean, and the range where the seeds differ."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return f"{len(values) - len(known)} did not finish"
    extent = f" ({min(known):.0f} to {max(known):.0f})" if round(min(known)) != round(max(known)) else ""
    return f"{statistics.mean(known):.1f}{extent}"


def mean(runs: Sequence[dict[str, Any]], key: str) -> float:
    return statistics.mean(math.nan if run[key] is None else run[key] for run in runs)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def world_rows(world: str, results: Results) -> Iterable[Sequence[object]]:
    for label, runs in results.items():
        decisions = mean(runs, "decisions")
        yield (
            world,
            label,
            f"{decisions:.0f}",
            f"{mean(runs, 'local') / decisions:.1%}" if decisions else "-",
            *(spread([run[key] for run in runs]) for key in ("brain_calls", "failures")),
            f"{mean(runs, 'progress'):.1f} {runs[0]['progress_unit']}",
        )


def race_rows(results: Results) -> Iterable[Sequence[object]]:
    for runs in results.values():
        for name in runs[0]["bodies"]:
            yield (
                runs[0]["run"],
                name,
                *(spread([run["bodies"][name][key] for run in runs]) for key in RACE_KEYS),
            )


def report(measured: dict[str, Results]) -> str:
    header = ("World", "Mode", "Decisions", "Local", "Brain calls", "Failures", "Progress")
    rows = [row for world in measured if world != "race" for row in world_rows(world, measured[world])]
    parts = [table(header, rows)] if rows else []
    if "race" in measured:
        header = (
            "Run",
            "Robot",
            "Brain calls",
            "Collisions",
            "Finish (s)",
            "Waiting (s)",
            "Lost to collisions (s)",
        )
        parts.append(table(header, race_rows(measured["race"])))
    firsts = {world: results["plexa, run 1"] for world, results in measured.items()}
    seeds = ", ".join(f"{world} {runs[0]['seed']} to {runs[-1]['seed']}" for world, runs in firsts.items())
    parts.append(f"Means a run, with the range over seeds. The teachers are scripted. Seeds: {seeds}.")
    return "\n\n".join(parts)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--worlds", nargs="+", choices=(*WORLDS, "none"), default=WORLDS, help="to measure anew"
    )
    parser.add_argument("--seeds", type=int, default=10, help="how many")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10_000), help="the first; by default new"
    )
    parser.add_argument("--results", type=Path, default=Path("build/worlds"), help="where results are kept")
    parser.add_argument("--plot", type=Path, help="the picture to write; by default beside the results")
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    measured = {}
    for world in WORLDS:
        file = given.results / f"{world}.json"
        if world in given.worlds:
            file.write_text(json.dumps(measure(world, range(given.seed, given.seed + given.seeds))))
        if file.exists():
            measured[world] = json.loads(file.read_text())
    if not measured:
        parser.error(f"{given.results} holds no results yet; name a world to measure")
    print(report(measured))
    plot(measured, given.plot or given.results / "worlds.png")


if __name__ == "__main__":
    main()
