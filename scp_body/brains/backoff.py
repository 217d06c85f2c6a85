"""While a provider is down, questions fail at once, and one at a time finds out whether it is back."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from scp_body.brains.base import BrainError
from scp_body.brains.request import RequestError
from scp_body.clock import Clock

FIRST_PAUSE = 1.0
DENIED_PAUSE = 15.0
LONGEST_PAUSE = 60.0
_CODES = {
    "down": "unreachable",
    "garbled": "unreachable",
    "timeout": "timeout",
    "denied": "rejected",
    "invalid": "rejected",
}


class Backoff:
    """The pause doubles with each failure in a row, up to a minute, or is what the server asked for."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._until = float("-inf")
        self._pause = 0.0
        self._cause = ("unreachable", "")
        self._probing = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Let a question go to the provider, or raise BrainError with the failure that it would meet."""
        with self._lock:
            wait = self._until - self._clock.now()
            if wait > 0 or self._probing:
                raise BrainError(*self._cause, retry_after=wait if wait > 0 else FIRST_PAUSE)
            probe = self._probing = self._pause > 0
        try:
            yield
        finally:
            if probe:
                self._probing = False

    def hold(self, error: RequestError) -> None:
        """Keep other questions back for as long as the server asked, if it did."""
        if error.retry_after:
            with self._lock:
                self._cause = (_CODES[error.kind], str(error))
                self._until = max(self._until, self._clock.now() + error.retry_after)

    def failed(self, error: RequestError) -> BrainError:
        """Start a pause, and give the error to raise. Questions that fail together count once."""
        with self._lock:
            now = self._clock.now()
            if now >= self._until or not self._pause:
                least = DENIED_PAUSE if error.kind == "denied" else FIRST_PAUSE
                self._pause = min(max(2 * self._pause, least), LONGEST_PAUSE)
                self._until = max(self._until, now + self._pause)
            self._cause = (_CODES[error.kind], str(error))
            return BrainError(*self._cause, retry_after=self._until - now)

    def succeeded(self) -> None:
        with self._lock:
            self._pause = 0.0
