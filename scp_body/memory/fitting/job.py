"""What a fit is given, and what it gives back."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from scp_body.decision import Decision
from scp_body.memory.agreement import Agreement
from scp_body.memory.model import Model
from scp_body.memory.reading import Values


@dataclass(frozen=True, slots=True)
class Job:
    """Lessons of one layout, oldest first, and a sample of the situations that the body has met.

    `accepted` has, for each lesson, its decision and then the others that the teacher would accept.
    With a `family`, no other is tried. `changes` counts the teacher's changes of mind so far.
    """

    ids: list[str]
    rows: list[Values]
    accepted: list[tuple[Decision, ...]]
    met: list[Values]
    numbers: int
    weights: list[float]
    agreement: Agreement
    safe_tool: str
    budget: float
    family: str = ""
    changes: int = 0

    def covers(self, other: Job) -> bool:
        """Whether this job is on another's terms, with its newest lesson and no fewer in all."""
        return (
            (self.numbers, self.weights, self.safe_tool) == (other.numbers, other.weights, other.safe_tool)
            and math.isclose(self.budget, other.budget, rel_tol=0.1)
            and len(self.ids) >= len(other.ids)
            and other.ids[-1] in self.ids
            and self.rows[self.ids.index(other.ids[-1])] == other.rows[-1]
        )


class Change(NamedTuple):
    """The teacher has changed its mind about some `decisions`. `since` are the lessons that show it."""

    since: list[str]
    decisions: list[Decision]


Fitted = tuple[Model, Change | None]
