"""The record of the local answers, and when the next one is to be audited."""

from __future__ import annotations

import math
import random
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from scp_body.clock import Clock
from scp_body.memory.evidence import Evidence

LAYERS = ("exact", "similar", "adaptive")
ALERT_FOR = 16
"""Verdicts. After a surprise, this many come quickly, to tell a slip from a change of mind."""
SURPRISES_FOR_CHANGE = 3
FIRST_GAP = 40
LONGEST_GAP = 2000
"""Local answers between two audits, at most."""
LONGEST_PAUSE = 30.0
"""Seconds between a running body's audits, once its record is good. It is never under one second."""


class Surprise(NamedTuple):
    """The teacher contradicted an answer that was thought sure. `labels` are those of both decisions."""

    lesson: str
    created: float
    labels: tuple[str, str]
    known_ground: bool


class Auditor:
    """`agreed` has the brain's verdicts on each layer's answers, and `outcomes` the world's on all."""

    def __init__(self, clock: Clock, rng: random.Random) -> None:
        self.agreed = {layer: Evidence() for layer in LAYERS}
        self.outcomes = Evidence()
        self.served = self.judged = self.audits = 0
        self.inherited = 0
        """How many of those `served` were before this start, or by a peer."""
        self.due_at = FIRST_GAP
        """The next audit is due when `served` passes this."""
        self._recent: deque[Surprise | None] = deque(maxlen=ALERT_FOR)
        self._calm_since = 0
        self._not_before = -math.inf
        self._clock = clock
        self._rng = rng

    @property
    def coverage(self) -> float:
        """The share of local answers that get an outcome."""
        return min(1.0, self.judged / (self.served + 10))

    @property
    def surprises(self) -> int:
        """Among the last few verdicts."""
        return sum(map(bool, self._recent))

    def due(self, running: bool) -> bool:
        """Called when `served` has passed `due_at`."""
        if running and self._clock.now() < self._not_before:
            return False
        self.audits += 1
        self.restart()
        return True

    def restart(self) -> None:
        """An audit was made, here or by a peer. They thin out with the answers since a change of mind."""
        alert, jitter = any(self._recent), self._rng.uniform(0.7, 1.3)
        calm = self.served - self._calm_since
        gap = 3 if alert else min(LONGEST_GAP, 45 + calm / 100, 2 * math.sqrt(calm + 500))
        self.due_at = self.served + round(gap * jitter)
        pause = 1.0 if alert else min(LONGEST_PAUSE, 2 + calm / 20)
        self._not_before = self._clock.now() + max(1.0, pause * jitter)

    def verdict(self, layer: str, surprise: Surprise | None, right: bool) -> list[Surprise]:
        """Record the brain's word on an answer. Returns the surprises, if they show a change of mind."""
        # Audits that follow a surprise are no fair sample.
        if not self.surprises or layer == "exact":
            self.agreed[layer].record(right)
        self._recent.append(surprise)
        # On new ground a model is simply wrong. Only where it was taught can the teacher have changed.
        surprises = list(filter(None, self._recent))
        changed = sum(each.known_ground for each in surprises) >= SURPRISES_FOR_CHANGE
        if changed:
            self._recent.clear()
            self._calm_since = self.served
        if surprise:
            self.restart()
        return surprises if changed else []

    def retract(self, layer: str, lesson: str) -> None:
        """Asked once more, the brain took back what it said in this lesson."""
        evidence = self.agreed[layer]
        evidence.wrong, evidence.streak = max(0.0, evidence.wrong - 1), 0
        evidence.record(True)
        self._recent = deque(
            (each for each in self._recent if not (each and each.lesson == lesson)), ALERT_FOR
        )
        self.restart()

    def to_data(self) -> dict[str, Any]:
        records = {
            name: evidence.to_data() for name, evidence in {**self.agreed, "outcomes": self.outcomes}.items()
        }
        return records | {"served": self.served, "judged": self.judged, "calm_since": self._calm_since}

    def load(self, data: Mapping[str, Any]) -> None:
        self.agreed = {layer: Evidence.from_data(data.get(layer, {})) for layer in LAYERS}
        self.outcomes = Evidence.from_data(data.get("outcomes", {}))
        self.inherited += data.get("served", 0) - self.served
        self.served, self.judged, self._calm_since = (
            int(data.get(key, 0)) for key in ("served", "judged", "calm_since")
        )
        self.restart()
