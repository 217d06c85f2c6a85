"""The space's mailbox, which many ticking bodies post to at once."""

from __future__ import annotations

import threading
import time

from scp_body.clock import REAL_CLOCK
from scp_body.mailbox import Mailbox
from scp_body.running import is_ticker

TURN = 0.0005
"""Seconds for which a ticker works through the queue, before it leaves the rest to another thread."""


class PostOffice(Mailbox):
    """Whoever posts to an idle mailbox serves it until it is empty. A tick must not be kept at that."""

    def __init__(self) -> None:
        super().__init__()
        self._relief = threading.Lock()

    def _serve(self) -> None:
        if not is_ticker():
            super()._serve()
            return
        until = time.monotonic() + TURN
        while self._jobs and not self._relief.locked():
            if time.monotonic() < until:
                if not self._serve_one():
                    return
            elif self._relief.acquire(blocking=False):
                REAL_CLOCK.spawn(self._relieve, lambda _: None)

    def _relieve(self) -> None:
        super()._serve()
        self._relief.release()
        super()._serve()
