"""What the commands share: their usual arguments, and output for programs."""

from __future__ import annotations

import contextlib
import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from plexa_space.scenario import Scenario

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A shipped scenario's name, or a file.")
]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Settings to override.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def scenario_from(reference: str, overrides: list[str] | None) -> Scenario:
    from plexa_space.scenario import load_scenario, parse_overrides

    return load_scenario(reference, parse_overrides(overrides or ()))


@contextlib.contextmanager
def json_output(as_json: bool) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Gives the function that prints the result. With `as_json`, what users' code prints goes to stderr."""
    stdout = sys.stdout
    with contextlib.redirect_stdout(sys.stderr if as_json else stdout):
        yield lambda result: print(json.dumps(_finite(result), default=str), file=stdout)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
