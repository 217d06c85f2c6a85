"""`plexa eval`: a scenario in lockstep, faster than real time."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from plexa_space.cli.options import JsonOption, Overrides, ScenarioArgument, scenario_from
from plexa_space.cli.terminal import json_output, measures

if TYPE_CHECKING:
    from plexa_space.scenario import Scenario

COLUMNS = ("decisions", "local", "guesses", "brain calls", "failures", "progress")
MOST_BODIES = 4
"""With more, the table shows their totals only."""


def eval_(
    scenario: ScenarioArgument,
    overrides: Overrides = None,
    runs: Annotated[int, typer.Option(help="How many runs. The memory is kept between them.")] = 5,
    seconds: Annotated[
        float | None,
        typer.Option(help="Simulated seconds of each run. The default is the world's, mostly 60."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Repeats a result exactly. The default is new.")] = None,
    mode: Annotated[
        str, typer.Option(help="plexa, no_memory (ask the brain each time) or reflex_only (no brain).")
    ] = "plexa",
    record: Annotated[
        str, typer.Option(metavar="FILE", help="Save the view as .gif, .mp4, .webm or, its last frame, .png.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Simulate a scenario faster than real time, and count calls and failures.

    It needs no ROS. The memory starts empty, unless memory:=FILE names one. The exit status is 1
    if a body ended a run unable to work, as when its brain could not be reached.

    Example: plexa eval cartpole --runs 5 --seconds 60 --seed 1 error_budget:=0.02
    """
    from plexa_space.assembly import memory_location
    from plexa_space.scenario import SCRIPTED, parse_overrides
    from plexa_space.sim.lockstep import brain_delay, evaluate

    with json_output(as_json) as print_json:
        loaded = scenario_from(scenario, [*(overrides or ()), *([f"record:={record}"] if record else ())])
        memory = memory_location(loaded) if parse_overrides(overrides or ()).get("memory") else None
        if seed is None:
            seed = random.randrange(10_000) if loaded.seed is None else loaded.seed
        result: dict[str, Any] = {
            "scenario": loaded.name,
            "mode": mode,
            "seed": seed,
            "brain": loaded.brain,
            "scripted": loaded.brain == SCRIPTED,
            "brain_delay": brain_delay(loaded),
        }
        figures = evaluate(loaded, runs=runs, seconds=seconds, seed=seed, mode=mode, memory=memory)
        result["runs"] = list(figures if as_json else _tabulated(figures, result, loaded))
        if as_json:
            print_json(result)
    problems = dict.fromkeys(problem for run in result["runs"] for problem in run["problems"])
    for problem in problems:
        typer.echo(f"plexa: {problem}", err=True)
    raise typer.Exit(1 if problems else 0)


def _tabulated(
    runs: Iterator[dict[str, Any]], result: Mapping[str, Any], scenario: Scenario
) -> Iterator[dict[str, Any]]:
    """Print each run as it ends."""
    started, simulated = time.monotonic(), 0.0
    for run in runs:
        bodies = run["bodies"] if 1 < len(run["bodies"]) <= MOST_BODIES else {}
        width = max(map(len, ["run", *bodies])) + 2
        if run["run"] == 1:
            print(f"{scenario.name}, mode {result['mode']}, seed {result['seed']}. {_teacher(result)}\n")
            print("run".ljust(width) + "".join(f"{column:>13}" for column in COLUMNS))
        print(_row(str(run["run"]).ljust(width), run), run["progress_unit"], flush=True)
        for name, body in bodies.items():
            print(_row(f"  {name}".ljust(width), body), *_extras(body), sep="  ")
        simulated += run["seconds"]
        yield run
    taken = time.monotonic() - started
    print(f"\n{simulated:.0f} s simulated in {taken:.1f} s. Brain calls include audits.")
    if scenario.record:
        print(f"Recorded to {scenario.record}.")


def _teacher(result: Mapping[str, Any]) -> str:
    if result["mode"] == "reflex_only":
        return "No brain is asked."
    brain = (
        "The teacher is scripted, not an LLM," if result["scripted"] else f"The brain is {result['brain']},"
    )
    delay = result["brain_delay"]
    return f"{brain} and takes {'the time that it really takes' if delay is None else f'{delay:g} s'}."


def _row(label: str, figures: Mapping[str, Any]) -> str:
    share = figures["local"] / figures["decisions"] if figures["decisions"] else 0.0
    counts = (figures[key] for key in ("guesses", "brain_calls", "failures"))
    cells = (figures["decisions"], f"{share:.1%}", *counts, f"{figures['progress']:.1f}")
    return label + "".join(f"{cell:>13}" for cell in cells)


def _extras(body: Mapping[str, Any]) -> list[str]:
    from plexa_space.sim.lockstep import COUNTS

    shown = (*COUNTS, "failures", "progress")
    return measures({key: value for key, value in body.items() if key not in shown})
