"""Time, timers and off-tick work, behind one interface, so that lockstep runs repeat exactly."""

from __future__ import annotations

import heapq
import itertools
import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)
IDLE_LIFE = 5.0
"""Seconds for which a thread waits for more work. Starting one holds up its caller, which may be a tick."""


class Timer:
    """A call that is due later, unless it is cancelled first."""

    __slots__ = ("action",)

    def __init__(self, action: Callable[[], object]) -> None:
        self.action: Callable[[], object] | None = action

    def cancel(self) -> None:
        self.action = None

    def fire(self) -> None:
        if action := self.action:
            action()


class Clock(Protocol):
    """Where a body or a space gets its time. All values are in seconds."""

    lockstep: bool
    """Whether time waits for work: then nothing may depend on threads or on real time."""

    def now(self) -> float:
        """Steady time, for ages and timeouts."""

    def wall(self) -> float:
        """Time since the epoch, for records."""

    def after(self, seconds: float, action: Callable[[], object]) -> Timer:
        """Call `action` later. It must be quick."""

    def spawn(
        self, work: Callable[[], T], done: Callable[[Future[T]], object], *, thinks: bool = False
    ) -> None:
        """Run `work` away from the caller, then `done`. `thinks` marks a brain's work."""


def _settle(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    return future


def pass_on(future: Future[T], done: Future[T]) -> None:
    """Settle `future` as `done` was."""
    if error := done.exception():
        future.set_exception(error)
    else:
        future.set_result(done.result())


class RealClock:
    """The machine's time. Work runs on daemon threads, so a hung call never blocks an exit."""

    lockstep = False
    now = staticmethod(time.monotonic)
    wall = staticmethod(time.time)

    def __init__(self) -> None:
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._serving = False
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def after(self, seconds: float, action: Callable[[], object]) -> Timer:
        timer = Timer(action)
        with self._changed:
            heapq.heappush(self._timers, (self.now() + seconds, next(self._order), timer))
            if not self._serving:
                self._serving = True
                threading.Thread(target=self._serve, name="plexa-timers", daemon=True).start()
            elif self._timers[0][2] is timer:
                self._changed.notify()
        return timer

    def spawn(
        self, work: Callable[[], T], done: Callable[[Future[T]], object], *, thinks: bool = False
    ) -> None:
        self._work.put(lambda: done(_settle(work)))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._do_work, name="plexa-work", daemon=True).start()

    def _do_work(self) -> None:
        while True:
            try:
                job = self._work.get(timeout=IDLE_LIFE)
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return
            else:
                job()
                del job
                self._idle.release()

    def _serve(self) -> None:
        while True:
            with self._changed:
                while not self._timers or self._timers[0][0] > self.now():
                    self._changed.wait(self._timers[0][0] - self.now() if self._timers else None)
                timer = heapq.heappop(self._timers)[2]
            try:
                timer.fire()
            except Exception:
                log.exception("a timer failed")


REAL_CLOCK = RealClock()
os.register_at_fork(after_in_child=lambda: vars(REAL_CLOCK).update(vars(RealClock())))  # It has no threads.


class SteppedClock:
    """Time that moves only on `advance`. Work runs at once, on the caller's thread.

    A brain's work is delivered `brain_delay` seconds later or, where that is None, as much later
    as it really took.
    """

    lockstep = True

    def __init__(self, brain_delay: float | None = 0.0) -> None:
        self.brain_delay = brain_delay
        self._now = 0.0
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()

    def now(self) -> float:
        return self._now

    wall = now

    def after(self, seconds: float, action: Callable[[], object]) -> Timer:
        timer = Timer(action)
        heapq.heappush(self._timers, (self._now + seconds, next(self._order), timer))
        return timer

    def spawn(
        self, work: Callable[[], T], done: Callable[[Future[T]], object], *, thinks: bool = False
    ) -> None:
        started = time.monotonic()
        future = _settle(work)
        delay = time.monotonic() - started if self.brain_delay is None else self.brain_delay
        self.after(delay if thinks else 0.0, lambda: done(future))

    def advance(self, seconds: float) -> None:
        """Move time on, firing the timers that fall due in their order."""
        end = self._now + seconds
        while self._timers and self._timers[0][0] <= end + 1e-9:
            due, _, timer = heapq.heappop(self._timers)
            self._now = max(self._now, due)
            timer.fire()
        self._now = max(self._now, end)
