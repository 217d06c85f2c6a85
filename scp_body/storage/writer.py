"""Carries the backlog to the database, away from the tick, for as long as it takes."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from scp_body.clock import Clock
from scp_body.storage.backend import PAGE, Backend, Change, RefusedRowError, StorageError
from scp_body.storage.backlog import Backlog, Lane
from scp_body.storage.rescue_files import RescueFiles
from scp_body.storage.tables import TABLES, Row, Table

log = logging.getLogger(__name__)

LOG_DELAY = 0.5
"""Seconds for which logs are gathered. Everything else is written at once."""

STREAM, STREAM_DELAY = 25, 0.02
"""Where this many rows came during one write, more are gathered for so many seconds before the next."""

RETRY_DELAY = 0.25
STALL = 3.0
"""Seconds after which a write that has not returned counts as a fault."""


class Health(NamedTuple):
    """`backlog` records wait to be written. `dropped` ones, since the start, never will be."""

    ok: bool
    sentence: str
    backlog: int
    dropped: int


class Writer:
    """A thread that sleeps until there is work. Under a lockstep clock, timers do its work."""

    def __init__(self, backend: Backend, clock: Clock, limit: int, rescue: RescueFiles) -> None:
        self._backend = backend
        self._clock = clock
        self._rescue = rescue
        self._backlog = Backlog(limit)
        self._lock = threading.RLock()
        self._work = threading.Condition(self._lock)
        self._progress = threading.Condition(self._lock)
        self._fault = ""
        self._logs_due: float | None = None
        self._round: list[tuple[Lane, int]] = []
        self._busy_since: float | None = None
        self._timer_due: float | None = None
        self._hurried = 0
        self._stopped = False
        for table, key, row in rescue.read():
            self._backlog.add(table, key, row, rescued=True)
            self._logs_due = clock.now()
        self._thread = threading.Thread(target=self._run, name="plexa-storage", daemon=True)

    def start(self) -> None:
        if self._clock.lockstep:
            self._wake(0.0)
        else:
            self._thread.start()

    def add(self, table: Table, key: str, row: Row | None) -> bool:
        """Queue a row, or a deletion. Returns False once the writer has stopped."""
        with self._lock:
            if self._stopped:
                return False
            lane = self._backlog.add(table, key, row)
            if lane is None or not table.is_log:
                self._wake(0.0)
            elif len(lane.waiting) == PAGE:
                self._logs_due = self._clock.now()
                self._wake(0.0)
            elif self._logs_due is None:
                self._logs_due = self._clock.now() + LOG_DELAY
                self._wake(LOG_DELAY)
            if self._clock.lockstep and lane and len(lane.waiting) > 2 * PAGE and not self._fault:
                self.drain()  # Time may stand still for any number of puts.
        return True

    def report(self, error: StorageError) -> None:
        """Note a fault. The database is then tried until it answers."""
        with self._lock:
            if not self._fault:
                log.warning("%s. Writes are kept until it is back", error)
                self._wake(RETRY_DELAY)
            self._fault = str(error)

    def health(self) -> Health:
        with self._lock:
            waiting, dropped, trouble = len(self._backlog), self._backlog.dropped, self._trouble()
        sentence = f"{trouble}; {waiting} records wait" if trouble else f"{self._backend.location} is working"
        return Health(not trouble, sentence, waiting, dropped)

    def _trouble(self) -> str:
        stalled = self._busy_since is not None and time.monotonic() - self._busy_since > STALL
        return self._fault or (f"{self._backend.location} does not answer" if stalled else "")

    def pending(self, tables: Iterable[Table]) -> list[Change]:
        with self._lock:
            return self._backlog.changes(tables)

    def drain(self, tables: Iterable[Table] = TABLES, patience: float = 0.0) -> bool:
        """Wait until what is queued now is written, or the database has failed for `patience` seconds."""
        wanted = set(tables)
        with self._lock:
            marks = [(lane, lane.mark()) for lane in self._backlog.lanes if lane.table in wanted and lane]
            deadline = time.monotonic() + patience
            self._hurried += 1
            try:
                while not all(lane.has_passed(mark) for lane, mark in marks):
                    if not self._trouble():
                        deadline = time.monotonic() + patience
                    elif time.monotonic() >= deadline:
                        return False
                    if self._stopped:
                        return False
                    if not self._clock.lockstep:
                        self._work.notify()
                        self._progress.wait(RETRY_DELAY)
                    elif not self._step() and patience:
                        time.sleep(RETRY_DELAY)
                return True
            finally:
                self._hurried -= 1

    def stop(self, patience: float) -> str:
        """Write all, or else save it to a rescue file and return a sentence that says so.

        If that fails too, this raises and goes on working.
        """
        sentence = ""
        with self._lock:
            while self._backlog and self.drain(patience=patience):
                pass
            if self._backlog:
                sentence = f"{self._trouble()}; {len(self._backlog)} records could not be written"
                try:
                    path = self._rescue.save(self._backlog.changes())
                except OSError as error:
                    raise StorageError(
                        f"{sentence}, nor saved elsewhere ({error}). They are still held: close again later"
                    ) from None
                sentence += f". They are safe in {path}, which the next start takes in"
            self._stopped = True
            self._work.notify()
        if self._thread.is_alive() and not self._trouble():
            self._thread.join(STALL)
        return sentence

    def _wake(self, delay: float) -> None:
        if not self._clock.lockstep:
            self._work.notify()
            return
        delay = RETRY_DELAY if self._fault else delay
        if self._timer_due is None or self._clock.now() + delay < self._timer_due:
            self._timer_due = self._clock.now() + delay
            self._clock.after(delay, self._on_timer)

    def _on_timer(self) -> None:
        with self._lock:
            self._timer_due = None
            while not self._stopped and self._delay() == 0 and self._step():
                pass
            if not self._stopped and (delay := self._delay()) is not None:
                self._wake(delay)

    def _delay(self) -> float | None:
        """Seconds until there is work, or None if none is in sight."""
        return 0 if self._fault or self._round or any(self._backlog.kept) else self._logs_wait()

    def _logs_wait(self) -> float | None:
        if self._logs_due is None:
            return None
        return 0 if self._hurried or self._fault else max(0.0, round(self._logs_due - self._clock.now(), 6))

    def _run(self) -> None:
        while True:
            with self._lock:
                while not self._stopped and (delay := self._delay()) != 0:
                    self._work.wait(delay)
                if self._stopped:
                    return
            if not self._step():
                time.sleep(RETRY_DELAY)
            elif STREAM <= sum(map(len, self._backlog.kept)) < PAGE and not self._hurried:
                time.sleep(STREAM_DELAY)

    def _step(self) -> bool:
        """Write the oldest of everything but the logs, then a page of one log if that is due."""
        try:
            self._busy_since = time.monotonic()
            wrote = self._send(self._backlog.kept)
            wrote |= self._send(self._next_log())
            if self._fault and not wrote:
                self._backend.position()
        except Exception as error:
            known = isinstance(error, StorageError)
            self.report(StorageError(error if known else f"{self._backend.location}: {error!r}"))
            return False
        else:
            with self._lock:
                if self._fault:
                    log.warning("%s is back", self._backend.location)
                self._fault = ""
            return True
        finally:
            with self._lock:
                self._busy_since = None
                if self._rescue.taken and not any(lane for lane in self._backlog.lanes if lane.rescued):
                    self._rescue.discard()
                self._progress.notify_all()

    def _next_log(self) -> list[Lane]:
        """When logs fall due, a round begins: all that they hold then is written, page by page."""
        with self._lock:
            self._round = [(lane, mark) for lane, mark in self._round if not lane.has_passed(mark)]
            if not self._round and self._logs_wait() == 0:
                self._round = [(lane, lane.mark()) for lane in self._backlog.logs if lane]
                self._logs_due = None
            return [lane for lane, _ in self._round[:1]]

    def _send(self, lanes: list[Lane]) -> bool:
        with self._lock:
            lanes = [lane for lane in lanes if lane]
            for lane in lanes:
                lane.take()
        if not lanes:
            return False
        changes = [page for lane in lanes for page in lane.pages(lane.sending)]
        try:
            self._backend.write(changes)
        except RefusedRowError:
            self._send_singly(changes)
        with self._lock:
            for lane in lanes:
                self._backlog.written(lane)
        return True

    def _send_singly(self, changes: list[Change]) -> None:
        for change in changes:
            self._backend.write([change._replace(rows=())])
            for row in change.rows:
                try:
                    self._backend.write([change._replace(rows=[row], deleted=())])
                except RefusedRowError as error:
                    log.error("row %.60r of %s was dropped: %s", row[0], change.table.name, error)
                    with self._lock:
                        self._backlog.dropped += 1
