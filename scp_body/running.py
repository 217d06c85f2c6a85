"""Ticking a body in plain Python, and ending it well."""

from __future__ import annotations

import atexit
import math
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scp_body.base import BaseBody

PATIENCE = 2.0
"""Seconds to wait for a tick to end. One that hangs must not keep the others from stopping."""


def keep_pace(body: BaseBody, go_on: Callable[[], bool], seconds: float | None = None) -> None:
    """Tick at the body's rate, then bring it to rest. After an overrun, missed ticks are skipped."""
    due = time.monotonic()
    end = math.inf if seconds is None else due + seconds
    try:
        while due < end and not body.closed:
            body.guarded_tick()
            now = time.monotonic()
            due = max(due + 1 / body.settings.tick_hz, now)
            if not go_on():
                break
            time.sleep(max(0.0, min(due, end) - now))
    finally:
        body.halt()


class Ticker:
    """Ticks one body on a thread of its own, so that no other body waits for it."""

    def __init__(self, body: BaseBody) -> None:
        self.started = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(
            target=keep_pace, args=(body, self._go_on), name=body.name, daemon=True
        )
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
            if ticker._thread is not threading.current_thread():
                ticker._thread.join(max(0.0, deadline - time.monotonic()))

    def _go_on(self) -> bool:
        if not self.started.is_set():
            self.started.set()
        return not self._stopping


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
