"""Tells of the lessons, rules, removals and evidence that others write."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any

from scp_body.clock import Clock
from scp_body.storage.backend import PAGE, Backend, StorageError
from scp_body.storage.tables import TABLES

log = logging.getLogger(__name__)

POLL_PERIOD = 0.2


class Watcher:
    """Reads one counter every POLL_PERIOD seconds, and the rows behind it when it has moved.

    Its place is a position in the database, so an outage of any length loses nothing.
    """

    def __init__(
        self,
        backend: Backend,
        clock: Clock,
        callback: Callable[[list[Any]], object],
        after: int,
        report: Callable[[StorageError], None],
    ) -> None:
        self._backend = backend
        self._clock = clock
        self._callback = callback
        self._report = report
        self._after = {table: after for table in TABLES if table.watched}
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="plexa-watch", daemon=True)
        if clock.lockstep:
            clock.after(0.0, self._on_timer)
        else:
            self._thread.start()

    def stop(self) -> None:
        """Deliver no further batch."""
        self._stopped.set()

    def join(self, seconds: float) -> None:
        """Wait for a batch that is being delivered."""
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
        try:
            until = self._backend.position()
            if until < max(self._after.values()):  # The database was replaced, or restored from a backup.
                self._after = dict.fromkeys(self._after, 0)
            for table in self._after:
                while self._after[table] < until and not self._stopped.is_set():
                    page = self._backend.written_by_others(table, self._after[table], until)
                    self._after[table] = page[-1][0] if len(page) == PAGE else until
                    self._deliver(table.decode([row for _, row in page]))
        except StorageError as error:
            if not self._stopped.is_set():
                self._report(error)

    def _deliver(self, records: list[Any]) -> None:
        try:
            if records and not self._stopped.is_set():
                self._callback(records)
        except Exception:
            log.exception("a watcher of %s failed", self._backend.location)
