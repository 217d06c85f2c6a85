"""The arguments that several commands take, and what they stand for."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from plexa_space.cli.terminal import as_text
from scp_body.errors import InputError

if TYPE_CHECKING:
    from plexa_space.control import Client
    from plexa_space.scenario import Scenario

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A shipped scenario's name, or a file.")
]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Settings to override.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
SpaceOption = Annotated[
    str,
    typer.Option(
        "--space",
        metavar="NAME",
        help="Where several systems run: a scenario's name, a node's name or a process id.",
    ),
]
MemoryOption = Annotated[
    str,
    typer.Option(
        "--memory", metavar="PLACE", help="A stored memory: a file, a postgresql:// address or a scenario."
    ),
]
BodyOption = Annotated[str, typer.Option("--body", metavar="NAME", help="Only this body.")]


def scenario_from(reference: str, overrides: list[str] | None) -> Scenario:
    from plexa_space.scenario import load_scenario, parse_overrides

    return load_scenario(reference, parse_overrides(overrides or ()))


@contextlib.contextmanager
def connected(space: str, memory: str = "", *, create: bool = False) -> Iterator[Client]:
    """A client of what --space or --memory names. Its errors are made safe to print."""
    from plexa_space.control import connect

    try:
        with connect(space, memory, create=create) as client:
            yield client
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:  # It may quote a body or a brain.
        raise (InputError if isinstance(error, InputError) else OSError)(as_text(error)) from None
