"""Closing the wide gaps among a feature's values, such as that before a sensor's 9999 or infinity.

Scaled to a range that holds such a value, all the others would look the same to a model.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from scp_body.memory.reading import Values

FARTHEST = 1e150
"""Numbers beyond this count as this, so that their squares are finite."""
WIDE = 10.0
"""A gap is wide at this many times the spread of the values without it."""
MOST_GAPS = 8
FEWEST_VALUES = 12
"""Different ones. Among fewer, a wide gap may be chance."""
SHORE = 0.25
"""How far beyond an island a number still belongs to it, as a share of that spread."""

Island = tuple[float, float, float, float]
"""The lowest and highest number that belong to it, its first value, and where that is moved to."""
Islands = list[tuple[int, list[Island]]]
"""For each number that has wide gaps, its place among the values, and its islands from the lowest up."""


def bounded(number: float) -> float:
    return float(min(max(number, -FARTHEST), FARTHEST))


def bounded_rows(rows: Sequence[Values], numbers: int) -> np.ndarray:
    """The first `numbers` of each row. A whole number may be too large for a float until it is bounded."""
    return np.array([row[:numbers] for row in rows], object).clip(-FARTHEST, FARTHEST).astype(float)


def find_islands(rows: Sequence[Values], numbers: int) -> Islands:
    columns = bounded_rows(rows, numbers).T
    return [(index, found) for index, column in enumerate(columns) if (found := _islands(np.unique(column)))]


def close_gaps(values: Values, islands: Islands) -> Values | None:
    """The values with each island moved up to the one before it. None for a number that is on none."""
    moved: list[Any] = list(values)
    for index, found in islands:
        number = bounded(values[index])
        for low, high, first, place in found:
            if low <= number <= high:
                moved[index] = place + (number - first)
                break
        else:
            return None
    return tuple(moved)


def inhabited(islands: Islands, rows: Sequence[Values], fewest: int) -> Islands:
    """Without the islands that have fewer than `fewest` of the rows, but for each number's fullest."""
    kept = []
    for index, found in islands:
        column = [bounded(row[index]) for row in rows]
        counts = [sum(low <= number <= high for number in column) for low, high, _, _ in found]
        enough = min(fewest, max(counts))
        kept.append((index, [island for island, count in zip(found, counts, strict=True) if count >= enough]))
    return kept


def _islands(values: np.ndarray) -> list[Island]:
    gaps = np.diff(values)
    ranked = np.sort(gaps)
    without = np.r_[0.0, np.cumsum(ranked)][:-1]
    wide = (ranked > WIDE * without) & (np.arange(len(gaps)) >= max(FEWEST_VALUES, len(gaps) - MOST_GAPS))
    least = min(ranked[wide], default=FARTHEST / 2)
    parts = np.split(values, np.flatnonzero(gaps >= least) + 1)
    if len(parts) == 1 and np.abs(values).max() < FARTHEST:
        return []
    spread, place, found = float(gaps[gaps < least].sum()), 0.0, []
    for first, last in ((float(part[0]), float(part[-1])) for part in parts):
        found.append((first - SHORE * spread, last + SHORE * spread, first, place))
        place += last - first + (spread / 2 or 1.0)
    return found
