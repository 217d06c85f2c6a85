"""`plexa run`: a scenario as real ROS 2 nodes."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plexa_space.cli.options import JsonOption, Overrides, ScenarioArgument
from plexa_space.cli.terminal import json_output
from scp_body.errors import InputError

if TYPE_CHECKING:
    from plexa_space.local_run import LocalRunner
    from plexa_space.ros.plan import Plan
    from plexa_space.ros.runner import Runner, Show

Seconds = Annotated[float | None, typer.Option(help="End after this long. The default: run until Ctrl-C.")]
Record = Annotated[str, typer.Option(metavar="FILE", help="Record the world, as `record:=FILE` does.")]


def run(
    scenario: ScenarioArgument,
    overrides: Overrides = None,
    seconds: Seconds = None,
    record: Record = "",
    as_json: JsonOption = False,
) -> None:
    """Start a scenario's ROS 2 nodes, and show how it learns.

    Example: plexa run cartpole --seconds 60 brain:=ollama:llama3.2
    """
    from plexa_space.cli.progress import Progress
    from plexa_space.ros.plan import make_plan
    from plexa_space.ros.runner import RunError
    from plexa_space.scenario import parse_overrides

    if seconds is not None and not seconds > 0:
        raise InputError(f"--seconds is {seconds:g}; it must be above 0")
    with json_output(as_json) as print_json:
        plan = make_plan(scenario, parse_overrides(overrides or ()) | ({"record": record} if record else {}))
        progress = Progress()
        runner = _runner(plan, progress.update)
        sys.stdout.flush()
        try:
            runner.run(seconds)
        except RunError as error:
            if error.status != 1:
                raise InputError(str(error)) from None
            runner.problems.append(str(error))
        progress.summarise()
        for problem in runner.problems:
            print(f"plexa: {problem}", file=sys.stderr)
        if as_json:
            print_json(progress.result() | {"problems": runner.problems})
        elif not runner.problems and "storage" in progress.result():
            _suggest(plan, scenario, progress.result()["storage"])
    raise typer.Exit(1 if runner.problems else 0)


def _runner(plan: Plan, show: Show) -> Runner | LocalRunner:
    from plexa_space.ros.runner import Runner
    from scp_body.ros import missing_ros

    name = plan.scenario.name
    if mend := missing_ros():
        from plexa_space.local_run import LocalRunner, needs_ros

        if need := needs_ros(plan.scenario):
            raise InputError(f"{need}. {mend}")
        print(f"{name}: no ROS here, so it runs in one process. Ctrl-C stops it.")
        return LocalRunner(plan.scenario, show)
    nodes = ", ".join(
        each.name if each.role in ("body", "view") else f"the {each.role}" for each in plan.processes
    )
    print(f"{name}: starting {nodes}. Ctrl-C stops them.")
    clear_row = "\x1b[K" * sys.stderr.isatty()
    os.environ.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", clear_row + "[{name}] {severity}: {message}")
    return Runner(plan, show)


def _suggest(plan: Plan, reference: str, storage: str) -> None:
    from plexa_space.assembly import memory_location, world_adapter

    if memory_location(plan.scenario):
        print(f"Lessons are kept in {storage}, so the next run starts out with them.")
    program = "plexa" if shutil.which("plexa") else os.path.relpath(Path(sys.executable).with_name("plexa"))
    scenario = shlex.quote(reference)
    ideas = {}
    if plan.scenario.brain == "scripted":
        ideas[f"run {scenario} brain:=ollama:llama3.2"] = "put a real LLM in charge"
    if world_adapter(plan.scenario):
        ideas[f"run {scenario} bypass_cache:=true"] = "see how it does without its memory"
        ideas[f"eval {scenario} --runs 5 --seconds 60"] = "measure it, faster than real time"
        ideas["new my_robot"] = "start on a robot of your own"
    if ideas:
        print("\nTry next:")
    for command, purpose in ideas.items():
        print(f"  {program} {command:<{max(map(len, ideas))}}  # {purpose}")
