"""Situations as points, and decisions as classes with numbers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from scp_body.decision import Decision, as_call
from scp_body.memory.fitting.job import Job
from scp_body.memory.reading import Values

FEWEST_FOR_CATEGORY = 4
"""Lessons. With fewer, a category's situations are asked about."""
MOST_CATEGORIES = 64
MOST_LEVELS = 6
"""Numeric arguments that take no more values than this are choices, and are not interpolated."""
OVERHANG = 0.25
"""How far beyond its lessons a number may be, as a share of their spread."""


class Scaling:
    """Each number is scaled to its spread in the data, so that units and offsets make no difference."""

    def __init__(self, job: Job) -> None:
        self._numbers = count = job.numbers
        lessons = self._raw(job.rows)
        low, high = lessons.min(0), lessons.max(0)
        self.centre, self.reach = (low + high) / 2, (high - low) * (0.5 + OVERHANG)
        self.scale = np.divide(1, high - low, out=np.zeros(count), where=high > low)
        weights = job.weights[:count]
        self.columns: list[dict[Any, int]] = []
        for index in range(count, len(job.weights)):
            uses = Counter(row[index] for row in job.rows).most_common(MOST_CATEGORIES)
            common = [value for value, times in uses if times >= FEWEST_FOR_CATEGORY]
            self.columns.append({value: len(weights) + offset for offset, value in enumerate(common)})
            weights = weights + [job.weights[index] * 0.5] * len(common)
        self.weights = np.array(weights or [1.0])

    def points(self, rows: Sequence[Values]) -> np.ndarray:
        points = np.zeros((len(rows), len(self.weights)))
        points[:, : self._numbers] = (self._raw(rows) - self.centre) * self.scale
        for index, row in enumerate(rows if self.columns else ()):
            for columns, value in zip(self.columns, row[self._numbers :], strict=False):
                if value in columns:
                    points[index, columns[value]] = 1.0
        return points

    def _raw(self, rows: Sequence[Values]) -> np.ndarray:
        return np.array([row[: self._numbers] for row in rows], dtype=float).reshape(len(rows), self._numbers)


class Classes:
    """`of` has each lesson's class, and `decisions` an example of each. `numbers` are for those that vary."""

    def __init__(self, job: Job) -> None:
        splits = [job.agreement.split(accepted[0]) for accepted in job.accepted]
        vectors = [tuple(value for _, value in numbers) for _, numbers in splits]
        levels: dict[Hashable, list[tuple[float, ...]]] = defaultdict(list)
        for (label, _), vector in zip(splits, vectors, strict=True):
            levels[label].append(vector)
        fixed = {
            label
            for label, seen in levels.items()
            if len(set(seen)) <= max(1, min(MOST_LEVELS, len(seen) // 4))
        }
        keys = [
            (label, vector if label in fixed else None)
            for (label, _), vector in zip(splits, vectors, strict=True)
        ]
        index = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        self.of = np.array([index[key] for key in keys])
        self.decisions: list[Decision] = [job.accepted[keys.index(key)][0] for key in index]
        self.varying = [number for (_, vector), number in index.items() if vector is None]
        self.numbers = vectors
        self.safe = next(
            (n for n, each in enumerate(self.decisions) if as_call(each).tool == job.safe_tool), -1
        )

    def __len__(self) -> int:
        return len(self.decisions)
