"""Timing calls and ticks, and waiting for a condition."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
TICK_HZ = 60
PERIOD = 1 / TICK_HZ


def timed(work: Callable[..., object], *arguments: Any, **named: Any) -> float:
    """Seconds on the wall clock. Freeing the result is no part of the work."""
    began = time.perf_counter()
    _kept = work(*arguments, **named)
    return time.perf_counter() - began


def median_time(repeats: int, work: Callable[..., object], *arguments: Any, **named: Any) -> float:
    return statistics.median(timed(work, *arguments, **named) for _ in range(repeats))


def cpu_each(work: Callable[[T], object], items: Sequence[T], seconds: float, rounds: int = 5) -> float:
    """CPU seconds for one item, for work too short to time singly: the median of rounds, after a first."""
    times = []
    for _ in range(rounds + 1):
        began, count = time.process_time(), 0
        while time.process_time() - began < seconds:
            for item in items:
                work(item)
            count += len(items)
        times.append((time.process_time() - began) / count)
    return statistics.median(times[1:])


def jitter(ticks: Iterable[float]) -> list[float]:
    """How far the time between each two ticks is from their period."""
    return [abs(later - earlier - PERIOD) for earlier, later in itertools.pairwise(ticks)]


def rate(ticks: Sequence[float]) -> float:
    return (len(ticks) - 1) / (ticks[-1] - ticks[0])


def until(
    condition: Callable[[], T],
    what: str,
    seconds: float = 90.0,
    pause: Callable[[], object] = lambda: time.sleep(0.02),
) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        pause()
    return value


def succeeds(success: object, problem: object = "the call failed") -> None:
    """A call that failed must not be timed as one that worked."""
    if not success:
        raise RuntimeError(problem)
