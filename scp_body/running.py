"""Ticking a body in plain Python, and ending it well."""

from __future__ import annotations

import atexit
import math
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, ClassVar

from scp_body.rota import Rota

if TYPE_CHECKING:
    from scp_body.base import BaseBody

PATIENCE = 2.0
"""Seconds to wait for a tick to end. One that hangs must not keep the others from stopping."""
CROWD = 64
"""Beyond this many ticking bodies in a process, those with quick ticks take turns on one thread."""
QUICK = 0.001
"""Seconds. A tick that takes longer may be waiting for something."""
STRIKES = 3
"""Slow ticks after which a body goes back to its own thread. Ten quick ones make up for one."""
SHORTEST_LEAVE, LONGEST_LEAVE = 0.25, 60.0
"""Seconds before it may take turns again. This doubles while it keeps being sent back."""


_thread = threading.local()


def is_ticker() -> bool:
    """Whether the calling thread is one that ticks bodies at their rate."""
    return hasattr(_thread, "ticks")


class _Beat:
    """A body's ticks, and when the next is due. After an overrun, missed ticks are skipped."""

    def __init__(self, body: BaseBody) -> None:
        self.body = body
        self.due = time.monotonic()
        self.took = math.inf

    @property
    def closed(self) -> bool:
        """Not `body.closed`, which may be a subclass's own."""
        return self.body._context.closed

    def tick(self) -> None:
        began = time.monotonic()
        self.body.guarded_tick()
        now = time.monotonic()
        self.due = max(self.due + 1 / self.body.settings.tick_hz, now)
        self.took = now - began

    def rest(self, end: float = math.inf) -> None:
        time.sleep(max(0.0, min(self.due, end) - time.monotonic()))


def keep_pace(body: BaseBody, go_on: Callable[[], bool], seconds: float | None = None) -> None:
    """Tick at the body's rate, then bring it to rest."""
    beat = _Beat(body)
    end = math.inf if seconds is None else beat.due + seconds
    try:
        while beat.due < end and not beat.closed:
            beat.tick()
            if not go_on():
                break
            beat.rest(end)
    finally:
        body.end_ticking()


class Ticker:
    """Ticks one body, so that no other body waits for it: on its own thread, unless there is a crowd."""

    _running: ClassVar[set[Ticker]] = set()
    _rota = Rota()

    def __init__(self, body: BaseBody) -> None:
        self.started = threading.Event()
        self._beat = _Beat(body)
        self._stopping = False
        self._strikes = self._leave = self._back_at = 0.0
        self._thread = threading.Thread(target=self._run, name=body.name, daemon=True)
        self._thread.start()

    @property
    def ended(self) -> bool:
        return not self._thread.is_alive()

    def stop(*tickers: Ticker) -> None:
        """End the ticking of one or several."""
        for ticker in tickers:
            ticker._stopping = True
        deadline = time.monotonic() + PATIENCE
        for ticker in tickers:
            if ticker._thread is not threading.current_thread() and not Ticker._rota.is_serving(ticker._turn):
                ticker._thread.join(max(0.0, deadline - time.monotonic()))

    def _run(self) -> None:
        beat, _thread.ticks = self._beat, True
        self._running.add(self)
        try:
            while not beat.closed:
                beat.tick()
                self.started.set()
                if self._may_share() and beat.took < QUICK and beat.due >= self._back_at:
                    self._share()
                if not self._stopping:
                    beat.rest()
                if self._stopping:
                    break
        finally:
            self._running.discard(self)
            beat.body.end_ticking()

    def _may_share(self) -> bool:
        return len(self._running) > CROWD and not self._stopping and not self._beat.closed

    def _share(self) -> None:
        """Among many threads even a quick tick often seems slow, so a body is judged while it takes turns."""
        beat, joined, self._strikes = self._beat, self._beat.due, 0.0
        self._rota.serve(self._turn, joined)
        again = beat.due - joined < 4 * self._leave
        self._leave = min(LONGEST_LEAVE, 2 * self._leave) if again else SHORTEST_LEAVE
        self._back_at = beat.due + self._leave

    def _turn(self) -> float | None:
        beat, _thread.ticks = self._beat, True
        if not self._may_share():
            return None
        beat.tick()
        self._strikes = max(0.0, self._strikes + (-0.1 if beat.took < QUICK else 1))
        return beat.due if self._strikes < STRIKES else None


def close_on_signals(halt: Callable[[], object], close: Callable[[], object]) -> None:
    """On SIGINT or SIGTERM, `halt` at once and exit without a traceback; `close` runs at any exit.

    Closing waits for the exit because the signal may have come in the middle of a write.
    """

    def on_signal(number: int, _: FrameType | None) -> None:
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        halt()
        if callable(before[number]) and before[number] is not signal.default_int_handler:
            before[number](number, None)  # type: ignore[operator, misc]
        raise SystemExit(128 + number)

    before = {int(each): signal.signal(each, on_signal) for each in (signal.SIGINT, signal.SIGTERM)}
    atexit.register(close)
