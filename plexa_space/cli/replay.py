"""`plexa replay`: what the memory would have saved on recorded decisions."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plexa_space.cli.options import JsonOption, Overrides, scenario_from
from plexa_space.cli.terminal import json_output, say, table
from scp_body.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from plexa_space.replay.feed import Savings
    from plexa_space.replay.recording import Recording

COMPARED = (0.01, 0.02, 0.05, 0.1)


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, JSON Lines, or a rosbag2.")],
    overrides: Overrides = None,
    decision: Annotated[
        str, typer.Option(metavar="COLUMN", help="The column, or a bag's topic, with the decision.")
    ] = "",
    error_budget: Annotated[
        float | None, typer.Option(metavar="B", help="The default is 0.05, or the scenario's.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="No part of the situation. Repeatable.")
    ] = None,
    compare: Annotated[
        bool | None, typer.Option(help="Also try other budgets. The default, except with --json.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw calls and errors, as .png, .svg or .pdf.")
    ] = None,
    scenario: Annotated[
        str, typer.Option(help="The scenario whose body reads the bag, or takes the lessons.")
    ] = "",
    body: Annotated[
        str, typer.Option(metavar="NAME", help="Which of the scenario's bodies. The default is the first.")
    ] = "",
    save: Annotated[bool, typer.Option("--save", help="Keep the lessons in the scenario's memory.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Feed recorded decisions through the memory: what would it have saved?

    \b
    plexa replay log.csv --decision action --ignore timestamp
    plexa replay drive_bag --scenario turtlebot3 --save
    """
    from plexa_space.replay.recording import Recording

    if not scenario and (save or overrides or body):
        raise InputError("--save, --body and name:=value need --scenario")
    if plot:
        from plexa_space.replay import plot as plotting

        plotting.check_target(plot)
    with json_output(as_json) as print_json:
        recording = Recording(
            file, decision, ignore or (), scenario_from(scenario, overrides) if scenario else None, body
        )
        chosen = _feed(recording, error_budget, save)
        comparing = not as_json if compare is None else compare
        others = [each for each in COMPARED if comparing and each != chosen.error_budget]
        results = sorted(
            [chosen, *(_feed(recording, each, False) for each in others)], key=lambda each: each.error_budget
        )
        if plot:
            plotting.plot(results, plot)
        notes = [*recording.notes, *chosen.notes]
        if as_json:
            print_json(chosen.summary() | {"notes": notes, "budgets": [each.summary() for each in results]})
        else:
            _show(chosen, results, notes)


def _feed(recording: Recording, budget: float | None, save: bool) -> Savings:
    """Replay at one budget, with a progress bar where a person is watching."""
    if not sys.stderr.isatty():
        return recording.replay(budget, save, lambda: None)
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        label = "replaying" if budget is None else f"budget {budget:g}"
        bar = progress.add_task(label, total=len(recording.rows))
        return recording.replay(budget, save, lambda: progress.advance(bar))


def _show(chosen: Savings, results: Sequence[Savings], notes: Sequence[str]) -> None:
    rows = [
        (
            f"{row['error_budget']:g}",
            f"{row['local']:,} ({row['local_share']:.1%})",
            f"{row['brain_calls']:,}",
            f"{row['audits']:,}",
            f"{row['wrong']:,} ({row['wrong_share']:.1%})",
        )
        for row in (savings.summary() for savings in results)
    ]
    table(("error budget", "local", "brain calls", "of them audits", "wrong, of local"), rows)
    row = chosen.summary()
    say(
        "",
        f"At a budget of {row['error_budget']:g}, {row['decisions']:,} decisions would have taken "
        f"{row['brain_calls']:,} brain calls, with {row['wrong']:,} wrong local answers.",
        *notes,
    )
