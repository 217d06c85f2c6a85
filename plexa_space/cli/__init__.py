"""The `plexa` command. Each command imports what is heavy only when it runs, so that all start quickly."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable

import typer

from plexa_space.cli import check, dashboard, evaluate, logs, mcp, memory, new, replay, run, status, steer
from scp_body.errors import InputError

ABOUT = """An LLM teaches, the robot remembers.

Exit status: 0 done, 1 it ran and found a problem, 2 bad input, 3 something cannot be reached.
"""
COMMANDS: tuple[Callable[..., None], ...] = (
    new.new, check.check, run.run, evaluate.eval_, replay.replay, status.status, status.bodies, logs.logs,
    steer.stop, steer.release, steer.goal, steer.approve, steer.invoke, dashboard.dashboard, mcp.mcp,
)  # fmt: skip
"""In the order of the help text. A function's name is its command's, less a trailing underscore."""


def build_app() -> typer.Typer:
    app = _group(ABOUT, *COMMANDS)
    app.add_typer(_group(memory.ABOUT, *memory.COMMANDS), name="memory")
    return app


def _group(about: str, *commands: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(
        help=about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for command in commands:
        group.command(command.__name__.rstrip("_"))(command)
    return group


def main() -> None:
    # Our arrays are small, and OpenBLAS's idle threads would spin on every core while NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        build_app()(prog_name="plexa")
    except (InputError, OSError) as error:
        print(f"plexa: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
