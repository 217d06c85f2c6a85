"""Where a decision has failed out, so that it does not come straight back as another lesson."""

from __future__ import annotations

from dataclasses import dataclass

from scp_body.decision import Decision
from scp_body.memory.agreement import Agreement
from scp_body.memory.reading import Layout, Values
from scp_body.newest import Newest

REMEMBERED = 1024
CLEARED_AFTER = 10
"""Successes in a row."""
Place = tuple[Layout, Values]


@dataclass(slots=True)
class _Setback:
    decision: Decision
    times: int
    successes: int = 0


class Setbacks:
    """By situation, the decision that last failed out in it."""

    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._by_place: Newest[Place, _Setback] = Newest(REMEMBERED)

    def __bool__(self) -> bool:
        return bool(self._by_place)

    def times(self, place: Place, decision: Decision) -> int:
        """How often this decision has failed out here, since it was last cleared."""
        known = self._by_place.get(place)
        return known.times if known and self._agreement.agree(known.decision, decision) else 0

    def add(self, place: Place, decision: Decision) -> None:
        self._by_place[place] = _Setback(decision, self.times(place, decision) + 1)

    def record(self, place: Place, decision: Decision, success: bool) -> None:
        if self.times(place, decision):
            known = self._by_place[place]
            known.successes = known.successes + 1 if success else 0
            if known.successes >= CLEARED_AFTER:
                del self._by_place[place]
