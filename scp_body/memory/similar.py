"""Lessons whose every number is within its feature's declared resolution of a situation's."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Hashable

from scp_body.decision import Answer, Why
from scp_body.memory.agreement import Agreement
from scp_body.memory.islands import bounded
from scp_body.memory.reading import Layout, Values
from scp_body.memory.table import Entry

GRID_FEATURES = 3
CELL_SIZE = 32
MAJORITY = 0.8


class Neighbourhood:
    """A grid over the first few features that have a resolution. All without one must be equal."""

    def __init__(self, layout: Layout) -> None:
        numbers = layout.features[: layout.numbers]
        self._layout = layout
        self._loose = [(index, feature) for index, feature in enumerate(numbers) if feature.resolution]
        self._steps = [(index, feature.resolution or 0.0) for index, feature in self._loose]
        self._equal = sorted(set(range(len(layout.names))) - {index for index, _ in self._loose})
        self._cells: dict[Hashable, deque[Entry]] = defaultdict(lambda: deque(maxlen=CELL_SIZE))

    def __bool__(self) -> bool:
        return bool(self._loose)

    def add(self, entry: Entry) -> None:
        self._cells[self._keys(entry.values, (0,))[0]].append(entry)

    def remove(self, entry: Entry) -> None:
        key = self._keys(entry.values, (0,))[0]
        if entry in self._cells[key]:
            self._cells[key].remove(entry)
        if not self._cells[key]:
            del self._cells[key]

    def answer(self, values: Values, k: int, agreement: Agreement) -> Answer | None:
        """The nearest lesson's decision, if most of the `k` nearest agree with it."""
        near = [
            entry
            for key in self._keys(values, (-1, 1))
            for entry in self._cells.get(key, ())
            if not entry.doubted
            and all(abs(_gap(entry.values, values, index)) <= step for index, step in self._steps)
        ]
        if not near:
            return None
        near.sort(key=lambda entry: self._distance(entry.values, values))
        nearest, voters = near[0], near[:k]
        share = sum(
            agreement.agree(entry.lesson.decision, nearest.lesson.decision) for entry in voters
        ) / len(voters)
        if share < MAJORITY:
            return None
        lesson = nearest.lesson
        why = Why(
            "within the features' resolution",
            lesson.origin,
            (lesson.id,),
            self._distance(nearest.values, values),
        )
        return Answer(lesson.decision, share * nearest.confidence, "similar", why)

    def _keys(self, values: Values, sides: tuple[int, ...]) -> list[Hashable]:
        """A cell is two steps wide, so all that is within a step lies in two cells a feature."""
        spans = (
            [math.floor(bounded((bounded(values[index]) + side * step) / (2 * step))) for side in sides]
            for index, step in self._steps[:GRID_FEATURES]
        )
        equal = tuple([values[index] for index in self._equal])
        return [(equal, cell) for cell in itertools.product(*map(dict.fromkeys, spans))]

    def _distance(self, one: Values, other: Values) -> float:
        """As a share of the ranges. A feature with none counts as a hundred steps wide."""
        gaps = [
            feature.weight
            * _gap(one, other, index)
            / (feature.range[1] - feature.range[0] if feature.range else 100 * step)
            for (index, feature), (_, step) in zip(self._loose, self._steps, strict=True)
        ]
        return math.hypot(*gaps) / math.sqrt(len(gaps))


def _gap(one: Values, other: Values, index: int) -> float:
    """Between two infinities there is none."""
    try:
        return 0.0 if one[index] == other[index] else float(one[index] - other[index])
    except OverflowError:
        return math.inf
