"""The record of one thing that answers: a lesson, a layer or a rule."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scp_body.errors import InputError

FADE = 0.998
"""What a verdict keeps of its weight at each later one: the record spans about 500 verdicts."""

FEWEST_AUDITS = 0.005
"""The share of answers that is audited however good the record is."""


def check_budget(budget: object) -> float:
    """`budget` as a float. Raises InputError unless it is a share from 0 up to, but not, 1."""
    if isinstance(budget, bool) or not isinstance(budget, (int, float)) or not 0 <= budget < 1:
        raise InputError(f"error_budget is {budget!r}; it must be at least 0 and below 1, such as 0.05")
    return float(budget)


def check_success(success: object) -> bool:
    """An outcome as a bool. Raises InputError for what is neither a success nor a failure."""
    if success not in (True, False):
        raise InputError(f"success is {success!r:.60}; it must be True or False")
    return bool(success)


@dataclass(slots=True)
class Evidence:
    """Verdicts, right and wrong, with the old ones fading. `streak` counts wrong ones in a row."""

    right: float = 0.0
    wrong: float = 0.0
    streak: int = 0

    def record(self, right: bool, weight: float = 1.0) -> None:
        """Add a verdict: an outcome, or whether the brain agreed. One much like the last weighs under 1."""
        fade = FADE**weight
        self.right = self.right * fade + right * weight
        self.wrong = self.wrong * fade + (not right) * weight
        self.streak = 0 if right else self.streak + 1

    @property
    def count(self) -> float:
        return self.right + self.wrong

    @property
    def error(self) -> float | None:
        """The share of verdicts that were wrong, or None before the first."""
        return self.wrong / self.count if self.count else None

    @property
    def confidence(self) -> float:
        """The chance that the next answer is right, for something that a teacher vouched for."""
        return (self.right + 9) / (self.count + 10)

    def bound(self, deviations: float) -> float:
        """Wilson's bound on the error: above it for positive `deviations`, below for negative."""
        if not self.count:
            return float(deviations > 0)
        square = deviations * deviations
        spread = deviations * math.sqrt(self.wrong * self.right / self.count + square / 4)
        return (self.wrong + square / 2 + spread) / (self.count + square)

    def supports(self, budget: float) -> bool:
        """Whether the record shows the error to be within `budget`. A thin record does not."""
        return self.bound(1.0) <= budget

    def refutes(self, budget: float) -> bool:
        """Whether the record shows the error to be above `budget`. A thin record does not."""
        return self.wrong > 1.5 and self.bound(-1.0) > budget

    def fails_out(self, budget: float, threshold: int = 3) -> bool:
        """Whether to retire it: `threshold` wrong in a row, or twice as many and clearly over budget."""
        return self.streak >= threshold or (self.wrong > 2 * threshold - 0.5 and self.bound(-2.0) > budget)

    def audit_rate(self, budget: float) -> float:
        """The share of its answers to audit. It thins out with a good record, and never reaches 0."""
        if self.streak:
            return 0.5
        doubt = 1.0 if self.supports(budget) else 2.0 + 2.0 * min(self.wrong, 4.0)
        return min(0.5, max(FEWEST_AUDITS, doubt / (self.right + 30)))

    def to_data(self) -> dict[str, Any]:
        return {"right": self.right, "wrong": self.wrong, "streak": self.streak}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Evidence:
        """Read what `to_data` gave. An empty mapping is an empty record."""
        return cls(float(data.get("right", 0)), float(data.get("wrong", 0)), int(data.get("streak", 0)))
