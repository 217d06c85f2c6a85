"""A body's counters."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any

from scp_body.decision import LOCAL_SOURCES

COUNTS = (
    "brain_calls", "audits", "escalations", "late_answers", "refused", "successes", "failed_outcomes",
    "events", "events_dropped", "ticks", "late_ticks", "tick_errors",
)  # fmt: skip


class Tally:
    """Decisions by source, other counts by name, and the tick rate."""

    def __init__(self) -> None:
        self.sources: defaultdict[str, int] = defaultdict(int)
        self.counts = dict.fromkeys(COUNTS, 0)
        self._ticks: deque[float] = deque(maxlen=121)

    def tick(self, now: float, period: float) -> None:
        """Count a tick. It is late when it comes half a period or more after its time."""
        self.counts["ticks"] += 1
        if self._ticks and now - self._ticks[-1] > 1.5 * period:
            self.counts["late_ticks"] += 1
        self._ticks.append(now)

    def summary(self) -> dict[str, Any]:
        """Decisions are local answers, guesses, and the brain's and people's calls that were run."""
        decisions = sum(self.sources.values())
        local = sum(count for source, count in self.sources.items() if source in LOCAL_SOURCES)
        span = self._ticks[-1] - self._ticks[0] if self._ticks else 0.0
        return {
            "decisions": decisions,
            "local": local,
            "guesses": self.sources.get("guess", 0),
            "local_share": local / decisions if decisions else 0.0,
            "sources": dict(self.sources),
            "tick_hz": (len(self._ticks) - 1) / span if span else 0.0,
            **self.counts,
        }
