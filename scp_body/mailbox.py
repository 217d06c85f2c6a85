"""One thing at a time, without threads waiting on each other."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

log = logging.getLogger(__name__)


class Mailbox(AbstractContextManager[None]):
    """A lock with a queue of jobs. `with mailbox:` takes a turn; `post` never waits for one.

    A posted job runs at once if no turn is under way, and else when that turn ends. So a body and
    a space can call each other from any thread, with no deadlock and no call inside another.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._jobs: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        self._lock.release()
        if self._jobs:
            self._serve()

    def post(self, job: Callable[..., object], *arguments: Any) -> None:
        self._jobs.append((job, arguments))
        self._serve()

    def drain(self) -> None:
        """Within a turn, run the jobs that are waiting."""
        while self._jobs:
            self._run_next()

    def is_free_within(self, seconds: float) -> bool:
        """Whether the caller could take a turn within this time. It cannot while another's turn hangs."""
        if not self._lock.acquire(timeout=seconds):
            return False
        self._lock.release()
        self._serve()
        return True

    @property
    def in_turn(self) -> bool:
        """Whether the calling thread is within a turn, where it must not wait for a job."""
        if not self._lock.acquire(blocking=False):
            return False
        depth = self._depth
        self._lock.release()
        if self._jobs:
            self._serve()
        return depth > 0

    def _serve(self) -> None:
        while self._jobs and self._serve_one():
            pass

    def _serve_one(self) -> bool:
        """False if a turn is under way, whose end will serve the rest."""
        if not self._lock.acquire(blocking=False):
            return False
        self._depth += 1
        try:
            if self._depth == 1 and self._jobs:
                self._run_next()
            return self._depth == 1
        finally:
            self._depth -= 1
            self._lock.release()

    def _run_next(self) -> None:
        job, arguments = self._jobs.popleft()
        try:
            job(*arguments)
        except Exception:
            log.exception("a message could not be handled")
