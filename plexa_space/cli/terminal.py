"""Printing, for people and for programs. What a body or a brain wrote goes through `say` or `table`."""

from __future__ import annotations

import contextlib
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import typer

from plexa_space.notation import Data


def as_text(value: object) -> str:
    """One line that a terminal only shows: escapes, line ends and direction marks are spelled out."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(*lines: str) -> None:
    print("".join(f"{as_text(line)}\n" for line in lines), end="", flush=True)


def report(result: Data, as_json: bool, show: Callable[[Data], object], *, failed: bool = False) -> None:
    """Print a command's result, for a program or for a person. `failed` gives the exit status 1."""
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        show(result)
    if failed:
        raise typer.Exit(1)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that line up. Nothing is cut, so that an id can always be copied."""
    cells = [list(heads), *([as_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def clock_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def measures(values: Mapping[str, Any]) -> list[str]:
    """A world's numbers as `name value`, with a dash for what has not come about."""
    return [
        f"{name} {'-' if value is None else round(value, 1)}"
        for name, value in values.items()
        if value is None or isinstance(value, (int, float))
    ]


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
