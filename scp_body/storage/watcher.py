"""Tells of the lessons, rules, removals and evidence that others write."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any

from scp_body.clock import Clock
from scp_body.storage.backend import PAGE, Backend, StorageError
from scp_body.storage.tables import TABLES, Table

log = logging.getLogger(__name__)

POLL_PERIOD = 0.2
_WATCHED = [table for table in TABLES if table.watched]


class _Listener:
    def __init__(self, callback: Callable[[list[Any]], object], after: int) -> None:
        self.callback = callback
        self.after = dict.fromkeys(_WATCHED, after)


class Watcher:
    """Reads one counter every POLL_PERIOD seconds, and the rows behind it when it has moved.

    A listener's place is a position in the database, so an outage of any length loses nothing.
    All listeners share one thread, and those at the same place share their reads.
    """

    def __init__(self, backend: Backend, clock: Clock, report: Callable[[StorageError], None]) -> None:
        self._backend = backend
        self._clock = clock
        self._report = report
        self._listeners: dict[_Listener, None] = {}
        self._first = threading.Lock()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="plexa-watch", daemon=True)

    def add(self, callback: Callable[[list[Any]], object], after: int) -> Callable[[], None]:
        """Deliver what was written after a position, until the returned function is called."""
        listener = _Listener(callback, after)
        self._listeners[listener] = None
        if self._first.acquire(blocking=False):
            if self._clock.lockstep:
                self._clock.after(0.0, self._on_timer)
            else:
                self._thread.start()
        return lambda: self._listeners.pop(listener, None)

    def stop(self, seconds: float = 1.0) -> None:
        """Deliver no further batch, and wait a while for one that is under way."""
        self._stopped.set()
        self._listeners.clear()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(seconds)

    def _run(self) -> None:
        self._poll()
        while not self._stopped.wait(POLL_PERIOD):
            self._poll()

    def _on_timer(self) -> None:
        if not self._stopped.is_set():
            self._poll()
            self._clock.after(POLL_PERIOD, self._on_timer)

    def _poll(self) -> None:
        if not (listeners := list(self._listeners)):
            return
        try:
            until = self._backend.position()
            for table in _WATCHED:
                places: dict[int, list[_Listener]] = {}
                for listener in listeners:
                    if listener.after[table] > until:  # The database was restored from a backup.
                        listener.after[table] = 0
                    places.setdefault(listener.after[table], []).append(listener)
                for after, together in places.items():
                    self._catch_up(table, after, until, together)
        except StorageError as error:
            if not self._stopped.is_set():
                self._report(error)

    def _catch_up(self, table: Table, after: int, until: int, listeners: list[_Listener]) -> None:
        while after < until and not self._stopped.is_set():
            page = self._backend.written_by_others(table, after, until)
            after = page[-1][0] if len(page) == PAGE else until
            records = table.decode([row for _, row in page])
            for listener in listeners:
                listener.after[table] = after
                try:
                    if records and listener in self._listeners:
                        listener.callback(list(records))
                except Exception:
                    log.exception("a watcher of %s failed", self._backend.location)
