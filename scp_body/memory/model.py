"""A fitted model as plain arrays, and how it answers. This is all of it that runs on the tick."""

from __future__ import annotations

import base64
import math
from bisect import bisect_left
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from scp_body.decision import Decision, decision_from_data, decision_to_data
from scp_body.memory.islands import Islands, bounded, close_gaps
from scp_body.memory.reading import Values

FARTHEST_MARGIN = 3.0
"""A tree's margin, in ranges, where no other decision is in sight."""
Prediction = tuple[int, float, float, np.ndarray, np.ndarray]
"""The class, its margins over the next and the safe tool, the point, and its squared distances."""


def tree_scores(parameters: dict[str, np.ndarray], points: np.ndarray) -> np.ndarray:
    """For each class, minus the distance to the nearest of its leaves, each of which is a box."""
    used = points[..., parameters["used"]][..., None, :]
    outside = np.maximum(parameters["low"] - used, used - parameters["high"]).max(-1)
    return -np.minimum.reduceat(outside, parameters["starts"], axis=-1).clip(0, FARTHEST_MARGIN)


@dataclass(eq=False)
class Model:
    """A situation becomes a point: numbers scaled to their ranges, and categories one-hot.

    `anchors` are the points of its `lessons`, in class order and stretched by `stretch`. `risk` is
    the chance of a wrong answer at each of `margins`, and `spent` the mean of that over recent
    situations with at least that margin. `safe_spent` is the share of the safe tool's situations
    that are missed with at least each of `safe_margins` over it. Beyond `radius` from every anchor
    it does not answer, and within `inside` of one it is on known ground; both are squared distances.
    """

    family: str
    lessons: list[str]
    decisions: list[Decision]
    safe: int
    error: float
    categories: list[list[tuple[Any, int, list[int]]]]
    radius: float
    inside: float
    independence: float
    margins: list[float]
    risk: list[float]
    spent: list[float]
    safe_margins: list[float]
    safe_spent: list[float]
    arrays: dict[str, np.ndarray]
    islands: Islands = field(default_factory=list)

    def __post_init__(self) -> None:
        arrays = self.arrays
        self.description = f"a {self.family} model of {len(self.lessons)} lessons"
        self._starts = arrays["anchor_starts"].tolist()
        self._centre, self._scale, self._reach = arrays["centre"], arrays["scale"], arrays["reach"]
        self._numbers = len(self._centre)
        self._width = len(arrays["stretch"])
        self._columns = [
            {value: (column, set(classes)) for value, column, classes in known} for known in self.categories
        ]
        anchors = arrays["anchors"]
        # Squared distances to all anchors then take one product.
        self._to_anchors = np.ascontiguousarray((-2 * anchors * arrays["stretch"]).T)
        self._anchor_lengths = (anchors * anchors).sum(1)
        self._stretch_squared = arrays["stretch"] ** 2
        self._low = (self._centre - self._reach).tolist()
        self._high = (self._centre + self._reach).tolist()
        self._size = math.sqrt(self._stretch_squared.sum()) or 1.0

    def place(self, values: Values) -> Values | None:
        """The values as `predict` takes them. None unless each is near its lessons', or among them."""
        placed = close_gaps(values, self.islands) if self.islands else values
        if placed is None:
            return None
        for low, value, high in zip(self._low, placed, self._high, strict=False):
            if not low <= value <= high:
                return None
        known = not self._columns or all(map(dict.__contains__, self._columns, values[self._numbers :]))
        return placed if known else None

    def place_anyhow(self, values: Values) -> Values:
        """For a guess: a number that is far from its lessons' is taken for the nearest that is not."""
        numbers = list(map(bounded, values[: self._numbers]))
        for index, found in self.islands:
            nearest = (min(max(numbers[index], low), high) for low, high, _, _ in found)
            numbers[index] = min(nearest, key=lambda each: abs(each - numbers[index]))
        placed = close_gaps(tuple(numbers), self.islands) or ()
        return (*map(min, map(max, placed, self._low), self._high), *values[self._numbers :])

    def predict(self, values: Values) -> Prediction:
        numbers = self._numbers
        point = (values[:numbers] - self._centre) * self._scale
        if self._width > numbers:
            point, scaled = np.zeros(self._width), point
            point[:numbers] = scaled
            for columns, value in zip(self._columns, values[numbers:], strict=True):
                if value in columns:
                    point[columns[value][0]] = 1.0
        distances = point.dot(self._to_anchors)
        distances += self._anchor_lengths
        distances += (point * point).dot(self._stretch_squared)
        arrays = self.arrays
        if self.family == "linear":
            scores = (point.dot(arrays["weights"]) + arrays["bias"]).tolist()
        elif self.family == "trees":
            scores = tree_scores(arrays, point).tolist()
        else:
            scores = np.exp(distances * arrays["decay"]).dot(arrays["weights"]).tolist()
        best = max(scores)
        chosen = scores.index(best)
        over_safe = math.inf if self.safe in (-1, chosen) else best - scores[self.safe]
        scores[chosen] = -math.inf
        return chosen, best - max(scores) if len(scores) > 1 else 1.0, over_safe, point, distances

    def distance(self, one: Values, other: Values) -> float:
        """Between the numbers of two situations, in the unit of the anchors."""
        count, one, other = self._numbers, self.place_anyhow(one), self.place_anyhow(other)
        gaps = np.subtract(one[:count], other[:count], dtype=float) * self._scale
        return math.sqrt((gaps * gaps).dot(self._stretch_squared[:count]))

    def has_seen(self, chosen: int, values: Values) -> bool:
        """Whether each of the situation's categories has come with this class in a lesson."""
        return all(
            chosen in columns[value][1]
            for columns, value in zip(self._columns, values[self._numbers :], strict=True)
        )

    def nearest(self, chosen: int, distances: np.ndarray) -> tuple[int, float]:
        """The class's nearest anchor, and how far it is as a share of the ranges."""
        start, end = self._starts[chosen : chosen + 2]
        index = start + int(distances[start:end].argmin())
        return index, math.sqrt(max(0.0, distances.item(index))) / self._size

    def is_closer(self, chosen: int, distances: np.ndarray, ratio: float) -> bool:
        """Whether the class's nearest anchor is within `ratio` of the distance to any other class's."""
        nearest = np.minimum.reduceat(distances, self.arrays["anchor_starts"][:-1]).tolist()
        own = nearest.pop(chosen)
        return own <= ratio * ratio * min(nearest, default=math.inf)

    def numbers_for(self, chosen: int, point: np.ndarray, distances: np.ndarray) -> list[float] | None:
        """The class's numeric arguments, never beyond those of its lessons. None if they are fixed."""
        arrays = self.arrays
        bias = arrays.get(f"bias{chosen}")
        if bias is None:
            return None
        numbers = point.dot(arrays[f"slope{chosen}"]) + bias
        if (bends := arrays.get(f"bends{chosen}")) is not None:
            start, end = self._starts[chosen : chosen + 2]
            numbers += np.exp(distances[start:end] * arrays[f"decay{chosen}"]).dot(bends)
        low, high = arrays[f"bounds{chosen}"].tolist()
        return list(map(min, map(max, numbers.tolist(), low), high))

    def risk_at(self, margin: float) -> float:
        return self.risk[max(0, bisect_left(self.margins, margin) - 1)]

    def least_margins(self, allowed: float, worst_risk: float) -> tuple[float, float]:
        """The margins from which answers keep within this share of errors, and of missed safe tools."""
        steps = zip(self.margins, self.spent, self.risk, strict=True)
        margin = next((at for at, spent, risk in steps if spent <= allowed and risk <= worst_risk), math.inf)
        safe_steps = zip(self.safe_margins, self.safe_spent, strict=True)
        return margin, next((at for at, spent in safe_steps if spent <= allowed), math.inf)

    def to_data(self) -> dict[str, Any]:
        data = {each.name: getattr(self, each.name) for each in fields(self)}
        data["decisions"] = [decision_to_data(decision) for decision in self.decisions]
        data["arrays"] = {
            name: [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]
            for name, array in self.arrays.items()
        }
        return data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Model:
        arrays = {
            name: np.frombuffer(base64.b64decode(text), kind).reshape(shape)
            for name, (kind, shape, text) in data["arrays"].items()
        }
        decisions = [decision_from_data(each) for each in data["decisions"]]
        values: dict[str, Any] = {**data, "arrays": arrays, "decisions": decisions}
        return cls(**values)
