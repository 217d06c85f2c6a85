"""A space's figures over time."""

from __future__ import annotations

import logging
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

log = logging.getLogger("plexa_space")
EVERY = 1.0
KEPT = 600
"""Samples of the latest seconds, and as many again spread evenly over the time before."""
FIGURES = ("decisions", "local", "guesses", "brain_calls", "audits", "refused", "failures")


def sample_of(stats: Mapping[str, Any], now: float) -> dict[str, Any]:
    """Counts are totals since the start."""
    bodies = {
        name: {key: body.get(key, 0) for key in (*FIGURES, "tick_hz")}
        | {key: body.get("memory", {}).get(key) for key in ("measured_error", "error_budget", "lessons")}
        for name, body in stats["bodies"].items()
    }
    money = {"cost": stats["brain"].get("cost"), "money_saved": stats["money_saved"]}
    totals = {key: stats.get(key, 0) for key in FIGURES}
    return {"time": now, **totals, **money, "sources": stats["sources"], "bodies": bodies}


class History:
    """Samples on a thread of its own, whether or not anyone looks, so that a late look sees the start.

    `also` is called at each sample.
    """

    def __init__(self, stats: Callable[[], Mapping[str, Any]], also: Callable[[], object]) -> None:
        self._stats = stats
        self._also = also
        self._recent: deque[dict[str, Any]] = deque()
        self._older: list[dict[str, Any]] = []
        self._aged, self._stride = 0, 1
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._sample, name="plexa-history", daemon=True)
        self._thread.start()

    def add(self, sample: dict[str, Any]) -> None:
        with self._lock:
            self._recent.append(sample)
            if len(self._recent) > KEPT:
                oldest = self._recent.popleft()
                if self._aged % self._stride == 0:
                    self._older.append(oldest)
                self._aged += 1
                if len(self._older) > KEPT:
                    self._older, self._stride = self._older[::2], 2 * self._stride

    def since(self, after: float, points: int) -> list[dict[str, Any]]:
        """At most `points` samples, spread evenly over their time."""
        with self._lock:
            samples = [sample for sample in (*self._older, *self._recent) if sample["time"] > after]
        if len(samples) <= points:
            return samples
        times = [sample["time"] for sample in samples]
        step = (times[-1] - times[0]) / max(points - 1, 1)
        picked = {bisect_left(times, times[0] + index * step) for index in range(points - 1)}
        return [samples[index] for index in sorted(picked | {len(samples) - 1})]

    def close(self) -> None:
        self._closed.set()
        self._thread.join(5.0)

    def _sample(self) -> None:
        while not self._closed.wait(EVERY):
            try:
                self.add(sample_of(self._stats(), time.time()))
                self._also()
            except Exception:
                log.exception("could not sample the space's figures")
