"""Markdown tables, and the figures in them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence

Row = Sequence[object]
NONE = "-"
"""In a cell that was not measured, or that its interface does not offer."""


def table(title: str, heads: Row, rows: Iterable[Row]) -> None:
    """Print each row as it comes."""
    print(f"\n{title}\n\n{_line(heads)}\n{'|---' * len(heads)}|", flush=True)
    for row in rows:
        if len(row) != len(heads):
            raise ValueError(f"{row} does not fit under {heads}")
        print(_line(row), flush=True)


def side_by_side(title: str, head: str, columns: dict[str, dict[str, str]]) -> None:
    """A table from its columns, each of which gives its cells by the name of the row."""
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = ([name, *(column.get(name, NONE) for column in columns.values())] for name in names)
    table(title, [head, *columns], rows)


def _line(cells: Row) -> str:
    return f"| {' | '.join(f'{cell:,}' if type(cell) is int else str(cell) for cell in cells)} |"


def figure(value: float | None, scale: float = 1.0) -> str:
    """Three significant digits at least, and no exponent."""
    if value is None:
        return NONE
    value *= scale
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(decimals, 0), 4)}f}"


def ms(seconds: float | None) -> str:
    return figure(seconds, 1e3)


def us(seconds: float | None) -> str:
    return figure(seconds, 1e6)


def percentile(values: Iterable[float], percent: int) -> float:
    """The 50th is the median, and the 100th the worst."""
    values = list(values)
    if percent == 100 or len(values) == 1:
        return max(values)
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def median_and(percent: int, seconds: Sequence[float]) -> str:
    """The median and another percentile, in milliseconds."""
    return f"{ms(percentile(seconds, 50))} / {ms(percentile(seconds, percent))}"
