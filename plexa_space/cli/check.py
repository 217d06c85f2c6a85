"""`plexa check`: what would stop a run, and how to mend it."""

from __future__ import annotations

from typing import Annotated

import typer

from plexa_space.cli.options import JsonOption, Overrides, ScenarioArgument
from plexa_space.cli.terminal import json_output
from plexa_space.notation import counted


def check(
    scenario: ScenarioArgument,
    overrides: Overrides = None,
    seconds: Annotated[
        float,
        typer.Option(min=0, max=600, help="How long to look for drivers, and to listen. 0: not at all."),
    ] = 4.0,  # Longer than the three seconds between Fast DDS's announcements, since the first may be missed.
    as_json: JsonOption = False,
) -> None:
    """Find what would stop a run: in the files, the brain, the memory and the live ROS graph.

    It moves nothing, and spends nothing on the brain. The exit status is 1 if there is a problem.
    """
    from plexa_space.checkup import checkup

    findings = []
    with json_output(as_json) as print_json:
        for finding in checkup(scenario, overrides or (), seconds):
            findings.append(finding)
            if not as_json:
                print(f"{finding.level:8}{finding.part}: {finding.text}")
        problems = [f"{each.part}: {each.text}" for each in findings if each.level == "problem"]
        if as_json:
            print_json(
                {"ok": not problems, "problems": problems, "findings": [each._asdict() for each in findings]}
            )
        else:
            print(f"\n{counted(len(problems), 'problem')}." if problems else "\nNo problems.")
    raise typer.Exit(1 if problems else 0)
