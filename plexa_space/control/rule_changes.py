"""How a running space's rules have come, gone, and gained or lost confidence."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from plexa_space.control.shapes import Data, rule_text
from scp_body.clock import Clock
from scp_body.records import Removal, StoredRule

KEPT = 2000
LEAST = 0.005
"""The smallest change of confidence that is noted."""
RULES_A_SECOND = 1000
"""With more rules than this, they are looked over less often than once a second."""


class RuleChanges:
    """A space announces new rules and removals. Confidence moves with each outcome, so it is sampled."""

    def __init__(self, clock: Clock, rules: Callable[[], list[StoredRule]]) -> None:
        self._clock = clock
        self._rules = rules
        self._confidence = {rule.id: rule.confidence for rule in rules()}
        self._heard: deque[tuple[float, StoredRule | Removal]] = deque(maxlen=KEPT)
        self._changes: deque[tuple[float, StoredRule | Removal, float | None]] = deque(maxlen=KEPT)
        self._next_look = 0.0
        self._lock = threading.Lock()

    def hear(self, change: StoredRule | Removal) -> None:
        self._heard.append((self._clock.wall(), change))

    def look(self) -> None:
        with self._lock:
            while self._heard:
                time, change = self._heard.popleft()
                if isinstance(change, Removal):
                    if change.id in self._confidence:  # Else it is a lesson's.
                        self._changes.append((time, change, self._confidence.pop(change.id)))
                elif change.id not in self._confidence:
                    self._note(time, change)
            if self._clock.now() >= self._next_look:
                rules, time = self._rules(), self._clock.wall()
                self._next_look = self._clock.now() + len(rules) // RULES_A_SECOND
                for rule in rules:
                    if abs(rule.confidence - self._confidence.get(rule.id, -1.0)) >= LEAST:
                        self._note(time, rule)

    def latest(self, identity: str, limit: int) -> list[Data]:
        """Oldest first. A new rule has no `before`, and a removed one no `confidence`."""
        self.look()
        with self._lock:
            changes = [each for each in self._changes if identity in ("", each[1].id)]
        return [
            {"time": time, "id": change.id, "before": before}
            | (
                {"confidence": None, "text": f"removed: {change.reason}"}
                if isinstance(change, Removal)
                else {"confidence": change.confidence, "text": rule_text(change.spec)}
            )
            for time, change, before in changes[-limit:]
        ]

    def _note(self, time: float, rule: StoredRule) -> None:
        self._changes.append((time, rule, self._confidence.get(rule.id)))
        self._confidence[rule.id] = rule.confidence
