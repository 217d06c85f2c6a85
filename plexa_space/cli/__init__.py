"""The `plexa` command. Each command's module imports what is heavy only when the command runs."""

from __future__ import annotations

import importlib
import logging
import sys

import typer

from scp_body.errors import InputError

COMMANDS: tuple[str, ...] = (
    "new",
    "check",
    "run",
    "eval",
    "replay",
    "status",
    "logs",
    "memory",
    "steer",
    "dashboard",
    "mcp",
)  # fmt: skip
"""Modules of this package, in the order of the help text. Each has `register(app)`."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )

    @app.callback()
    def plexa() -> None:
        """An LLM teaches, the robot remembers.

        Exit status: 0 done, 1 it ran and found a problem, 2 bad input, 3 something cannot be reached.
        """

    for name in COMMANDS:
        importlib.import_module(f"{__name__}.{name}").register(app)
    return app


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        build_app()(prog_name="plexa")
    except (InputError, OSError) as error:
        print(f"plexa: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
