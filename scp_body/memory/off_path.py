"""Whether a model has earned the right to answer beside the path that its lessons lie on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from scp_body.memory.evidence import Evidence
from scp_body.memory.model import Model
from scp_body.memory.reading import Values

STRIDES = 4.0
"""Whole verdicts on a way as long as a model's radius."""
FEWEST_VERDICTS = 20
LOOKS = 500
"""Situations over which the share of those beside the path is averaged."""


class OffPath:
    """The record of what a model answered, or would have, where only the path's bounds stood against it.

    Each lesson that is asked for there tests the model at no further cost. A robot's mistakes come
    in runs, so a verdict weighs as much as the robot has moved since the last.
    """

    def __init__(self) -> None:
        self.earned = False
        self._evidence = Evidence()
        self._share = 1.0
        self._last: Values | None = None

    def permits(self, on_path: bool) -> bool:
        """Count a situation that the model is sure of, and say whether it may be answered."""
        self._share += ((not on_path) - self._share) / LOOKS
        return on_path or self.earned

    def record(self, model: Model, values: Values, right: bool) -> None:
        moved = math.inf if self._last is None else model.distance(values, self._last)
        self._evidence.record(right, min(1.0, STRIDES * moved / math.sqrt(model.radius)))
        self._last = values

    def review(self, allowed: float) -> None:
        """Answers on the path are taken to spend half of their budget. These may have the rest."""
        left = allowed * (0.5 + 0.5 / max(self._share, 1 / 3))
        self.earned = self._evidence.count >= FEWEST_VERDICTS and self._evidence.supports(left)

    def to_data(self) -> dict[str, Any]:
        return self._evidence.to_data() | {"share": self._share}

    def load(self, data: Mapping[str, Any]) -> None:
        self._evidence, self._share = Evidence.from_data(data), data.get("share", 1.0)
