"""Many quick, repeating jobs on one thread, where waking a thread for each would cost more than the job."""

from __future__ import annotations

import heapq
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

Turn = Callable[[], "float | None"]
"""Does its work once, and gives the steady time of its next turn, or None to leave."""
PAUSE = 0.002
"""Seconds between looks for turns that are due."""
STUCK = 0.006
"""Seconds without progress, after which a thread that stands by takes over."""


class Rota:
    """A turn that blocks keeps the thread that it is on, and the others go on with a new one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[tuple[float, int, Turn, Future[None]]] = []
        self._order = itertools.count()
        self._local = threading.local()
        self._members = self._progress = 0
        self._leader: threading.Thread | None = None
        self._standing_by = False

    def serve(self, turn: Turn, due: float) -> None:
        """Give `turn` its turns, from the steady time `due`. Returns when it leaves, or raises."""
        left: Future[None] = Future()
        with self._lock:
            self._members += 1
            heapq.heappush(self._waiting, (due, next(self._order), turn, left))
            first, self._standing_by = not self._standing_by, True
        if first:
            self._add_thread()
        try:
            left.result()
        finally:
            with self._lock:
                self._members -= 1

    def is_serving(self, turn: Turn) -> bool:
        """Whether the caller is within this turn."""
        return getattr(self._local, "turn", None) == turn

    def _add_thread(self) -> None:
        threading.Thread(target=self._stand_by, name="plexa-ticks", daemon=True).start()

    def _stand_by(self) -> None:
        while True:
            seen = self._progress
            time.sleep(STUCK)
            with self._lock:
                if not self._members:
                    self._standing_by = False
                    return
            if seen == self._progress:
                break
        self._add_thread()
        self._leader = threading.current_thread()
        while self._leader is threading.current_thread() and self._members:
            self._take_next()

    def _take_next(self) -> None:
        with self._lock:
            self._progress += 1
            due = self._waiting and self._waiting[0][0] <= time.monotonic() and heapq.heappop(self._waiting)
        if not due:
            time.sleep(PAUSE)
            return
        _, _, turn, left = due
        self._local.turn = turn
        try:
            again = turn()
        except BaseException as error:
            left.set_exception(error)
            return
        if again is None:
            left.set_result(None)
            return
        with self._lock:
            heapq.heappush(self._waiting, (again, next(self._order), turn, left))
