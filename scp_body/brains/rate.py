"""The cap on calls a minute."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable

from scp_body.brains.base import BrainError
from scp_body.clock import Clock

MINUTE = 60.0


class RateCap:
    """Lets `limit` calls through in any minute, or all for None. `ages` are of earlier calls, in seconds."""

    def __init__(self, limit: int | None, clock: Clock, ages: Iterable[float] = ()) -> None:
        self.limit = limit
        self._clock = clock
        self._times = deque(sorted(clock.now() - max(age, 0.0) for age in ages if age < MINUTE))
        self._lock = threading.Lock()

    def admit(self) -> None:
        """Count one call, or raise BrainError."""
        if self.limit is None:
            return
        with self._lock:
            now = self._clock.now()
            while self._times and self._times[0] <= now - MINUTE:
                self._times.popleft()
            if len(self._times) >= self.limit:
                raise BrainError(
                    "capped",
                    f"at the cap of {self.limit} calls a minute, so bodies go on with what they know; "
                    "brain_settings.calls_per_minute raises it",
                    retry_after=self._times[-self.limit] + MINUTE - now,
                )
            self._times.append(now)
