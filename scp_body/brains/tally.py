"""What a brain has done and cost since it started."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any

_COUNTS = (
    "questions",
    "unanswered",
    "calls",
    "errors",
    "input_tokens",
    "output_tokens",
    "estimated_calls",
    "events_dropped",
)


class Tally:
    """Counts that several threads add to. Without `priced`, the cost is unknown."""

    def __init__(self, priced: bool) -> None:
        self.priced = priced
        self._sums: Counter[str] = Counter()
        self._lock = threading.Lock()

    def add(self, **amounts: float) -> None:
        """Add to any of the counts, or to `seconds`, `dollars` or `billed_calls`."""
        with self._lock:
            self._sums.update(amounts)

    def stats(self) -> dict[str, Any]:
        """The counts, the mean seconds for a call, and the cost in US dollars."""
        with self._lock:
            sums = self._sums.copy()
        return {
            **{name: sums[name] for name in _COUNTS},
            "latency": sums["seconds"] / sums["calls"] if sums["calls"] else 0.0,
            "cost": float(sums["dollars"]) if self.priced else None,
            "cost_per_call": sums["dollars"] / sums["billed_calls"]
            if self.priced and sums["billed_calls"]
            else None,
        }


def money_saved(stats: Mapping[str, Any], local_answers: int) -> float | None:
    """US dollars that these answers would have cost at the brain's mean price, or None if unknown."""
    price = stats.get("cost_per_call")
    return None if price is None else price * local_answers


def format_cost(dollars: float | None) -> str:
    """A cost for people. An unknown one says so, and a tiny one is not rounded to nothing."""
    if dollars is None:
        return "unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"
