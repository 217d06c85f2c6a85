"""The one interface to everything that is stored."""

from __future__ import annotations

import atexit
import logging
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from scp_body.clock import REAL_CLOCK, Clock
from scp_body.errors import InputError, MissingExtraError
from scp_body.records import Lesson, Record
from scp_body.situation import flatten
from scp_body.storage.backend import Backend, Change, Query, StorageError, UnusableStorageError
from scp_body.storage.in_memory import InMemoryBackend
from scp_body.storage.location import resolve
from scp_body.storage.query import build_query, plain_column, whole
from scp_body.storage.rescue_files import RescueFiles
from scp_body.storage.tables import REMOVABLE, REMOVALS, table_of
from scp_body.storage.watcher import Watcher
from scp_body.storage.writer import Health, Writer

R = TypeVar("R", bound=Record)
T = TypeVar("T")
log = logging.getLogger(__name__)

_FRACTION = re.compile(r"-?\d+\.0*([1-9]\d*)")
KEEP_LOGS = 100_000
KEEP_LOGS_IN_MEMORY = 10_000
BACKLOG_BYTES = 256_000_000
PATIENCE = 5.0


def open_storage(
    location: str | os.PathLike[str] | None,
    *,
    clock: Clock = REAL_CLOCK,
    keep_logs: int | None = None,
    backlog_bytes: int = BACKLOG_BYTES,
    patience: float = PATIENCE,
) -> Storage:
    """Open a SQLite file, a `postgresql://` database or, for None, a memory in this process.

    This succeeds while the database is locked, full or unreachable; `health` then says so. It
    raises an InputError where waiting would not help.

    Each log keeps its newest `keep_logs` records. At most `backlog_bytes` wait for the database.
    `flush` and `close` give up when it has failed for `patience` seconds.
    """
    place = resolve(location)
    if keep_logs is None:
        keep_logs = KEEP_LOGS if place else KEEP_LOGS_IN_MEMORY
    keep_logs = whole("keep_logs", keep_logs, least=1)
    backlog_bytes = whole("backlog_bytes", backlog_bytes, least=1)
    if place is None:
        return Storage(InMemoryBackend(keep_logs), None, clock, patience, 0)
    backend = _database(place, keep_logs)
    position, fault = 0, None
    try:
        position = backend.position()
    except UnusableStorageError:
        raise
    except StorageError as error:
        fault = error
    rescue = RescueFiles(backend.location, place.parent if isinstance(place, Path) else None)
    writer = Writer(backend, clock, backlog_bytes, rescue)
    if fault:
        writer.report(fault)
    writer.start()
    return Storage(backend, writer, clock, patience, position)


def _database(place: str | Path, keep_logs: int) -> Backend:
    if isinstance(place, Path):
        from scp_body.storage.sqlite import SqliteBackend

        return SqliteBackend(place, keep_logs)
    try:
        from scp_body.storage.postgres import PostgresBackend
    except ImportError as error:
        raise MissingExtraError("A memory in Postgres", "postgres") from error
    return PostgresBackend(place, keep_logs)


class Storage:
    """Made by `open_storage`. Any thread may call any method.

    `put`, `delete` and `health` never wait. Reads do, see this object's earlier writes, and raise
    StorageError while the database cannot be read. They take the same filters: `since` (seconds,
    inclusive), `ids`, and `field=value` or `field=[values]`.
    """

    def __init__(
        self, backend: Backend, writer: Writer | None, clock: Clock, patience: float, position: int
    ) -> None:
        self.backend = backend
        self.location = backend.location
        self._writer = writer
        self._patience = patience
        self._opened_at = position
        self._watcher = Watcher(backend, clock, writer.report) if writer else None
        self._refused = 0
        self._last_refusal = ""
        self._closed = False
        if writer:
            atexit.register(self._close_at_exit, os.getpid())

    @property
    def closed(self) -> bool:
        return self._closed

    def __repr__(self) -> str:
        return f"Storage({self.location!r})"

    def __enter__(self) -> Storage:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def put(self, record: Record) -> None:
        """Store a copy of `record`, in place of any with its id. A bad one is logged and dropped."""
        table = table_of(type(record))
        try:
            row = table.encode(record)
        except Exception as error:  # A user's value can raise anything, and this runs on the tick.
            self._refuse(str(error))
            return
        if isinstance(self.backend, InMemoryBackend) and not self._closed:
            self.backend.store(table, row)
        elif not (self._writer and self._writer.add(table, row[0], row)):
            self._refuse(f"a {type(record).__name__} came after the close")

    def delete(self, record_type: type[Record], id: str) -> None:
        """Delete a record. Unlike after a Removal, it can be stored again, and nobody is told."""
        table = table_of(record_type)
        if table is REMOVALS:
            raise InputError(f"the removal of {id!r} is for good; teach it again under a new id")
        key = table.cell("id", id)
        if not self._writer:
            self.backend.write([Change(table, (), [key])])
        elif not self._writer.add(table, key, None):
            self._refuse("a deletion came after the close")

    def _refuse(self, reason: str) -> None:
        self._refused += 1
        self._last_refusal = reason
        if self._refused.bit_count() == 1:  # The 1st, 2nd, 4th, ...: one may come on every tick.
            log.error("%s: a record was dropped (%d so far): %s", self.location, self._refused, reason)

    def load(self, record_type: type[R], **filters: Any) -> list[R]:
        """Records by time, then by arrival. Also takes `limit`, `offset` and `newest_first`."""
        query = build_query(record_type, **filters)
        table = query.table
        return self._read(
            query,
            lambda source: [r for page in source.select(query, table.columns) for r in table.decode(page)],
        )

    def get(self, record_type: type[R], id: str) -> R | None:
        """The record with this id, if there is one."""
        return next(iter(self.load(record_type, ids=[id])), None)

    def ids(self, record_type: type[Record], **filters: Any) -> list[str]:
        """The ids of what `load` would give."""
        return self._ids(build_query(record_type, **filters))

    def ids_like(self, lesson: Lesson) -> list[str]:
        """The ids of all lessons of its task that may have its situation, and often of few others."""
        # A fraction has one spelling, whereas 1.0 may be stored as 1.
        spelled = (_FRACTION.fullmatch(repr(each)) for each in flatten(lesson.situation).values())
        digits = max((fraction[1] for fraction in spelled if fraction), key=len, default="")
        query = build_query(Lesson, task=lesson.task)._replace(containing={"situation": digits})
        return self._ids(query)

    def _ids(self, query: Query) -> list[str]:
        return self._read(
            query, lambda source: [row[0] for page in source.select(query, ["id"]) for row in page]
        )

    def count(self, record_type: type[Record], **filters: Any) -> int:
        """How many records pass the filters."""
        query = build_query(record_type, **filters)
        return self._read(query, lambda source: source.count_by(query, None))[None]

    def count_by(self, record_type: type[Record], field: str, /, **filters: Any) -> dict[Any, int]:
        """How many records have each value of `field`, the commonest first."""
        query = build_query(record_type, **filters)
        kind = plain_column(query.table, field)
        counts = self._read(query, lambda source: source.count_by(query, field))
        named = zip(kind.decode(list(counts)), counts.values(), strict=True)
        return dict(sorted(named, key=lambda item: (-item[1], str(item[0]))))

    def tail(
        self, record_type: type[R], after: int | None = None, *, limit: int = 500, **filters: Any
    ) -> tuple[list[R], int]:
        """Follow a log: the records that arrived after a cursor, or else the last, and the next cursor.

        Unlike `since`, this misses and repeats none, whatever their times are.
        """
        query = build_query(record_type, limit=whole("limit", limit, least=1), **filters)
        cursor = None if after is None else whole("after", after)
        self._check_open()
        if self._writer:
            self._writer.drain([query.table])
        found = self.backend.arrivals(query, cursor)
        return query.table.decode([row for _, row in found]), found[-1][0] if found else cursor or 0

    def _read(self, query: Query, read: Callable[[Backend], T]) -> T:
        self._check_open()
        if not self._writer:
            return read(self.backend)
        tables = [REMOVALS, query.table] if query.table in REMOVABLE else [query.table]
        try:
            if self._writer.drain(tables):
                return read(self.backend)
            return read(self._as_if_written(query, self._writer.pending(tables)))
        except StorageError as error:
            self._writer.report(error)
            raise

    def _as_if_written(self, query: Query, pending: list[Change]) -> Backend:
        """While the database can be read but not written: its rows, with the backlog laid over."""
        table = query.table
        queries = [query._replace(limit=None, offset=0, newest_first=False)]
        if table in REMOVABLE:
            queries.append(Query(REMOVALS, {"id": [row[0] for change in pending for row in change.rows]}))
        view = InMemoryBackend(sys.maxsize)
        for part in queries:
            view.write(Change(part.table, page) for page in self.backend.select(part, part.table.columns))
        view.write(pending)
        return view

    def watch(
        self, callback: Callable[[list[Any]], object], *, from_start: bool = False
    ) -> Callable[[], None]:
        """Hear of the lessons, rules, removals and evidence that others write. Returns a way to stop.

        `callback` gets batches on one shared thread. They begin at the moment of opening, so none
        falls between a `load` and this call. With `from_start`, or if the database was away at
        the opening, they begin with all that it holds.
        """
        self._check_open()
        if not self._watcher:
            return lambda: None
        return self._watcher.add(callback, 0 if from_start else self._opened_at)

    def health(self) -> Health:
        """Whether the database works now, in a sentence for diagnostics."""
        health = self._writer.health() if self._writer else Health(True, "in memory only", 0, 0)
        dropped = health.dropped + self._refused
        cause = f" (the last bad one: {self._last_refusal})" if self._refused else ""
        ending = f"; {dropped} records were dropped{cause}" if dropped else ""
        return health._replace(sentence=health.sentence + ending, dropped=dropped)

    def flush(self) -> None:
        """Wait until all earlier writes are in the database. If that raises, they are still kept."""
        if self._writer and not self._closed and not self._writer.drain(patience=self._patience):
            raise StorageError(self.health().sentence)

    def close(self) -> None:
        """Write everything and let go. If the database will not take it, save it and raise."""
        if self._closed:
            return
        rescued = self._writer.stop(self._patience) if self._writer else ""
        self._closed = True
        atexit.unregister(self._close_at_exit)
        if self._watcher:
            self._watcher.stop()
        self.backend.close()
        if rescued:
            raise StorageError(rescued)

    def _close_at_exit(self, owner: int) -> None:
        try:
            if os.getpid() == owner:  # A forked child has no writer, and would wait for ever.
                self.close()
        except StorageError as error:
            log.error("%s", error)

    def _check_open(self) -> None:
        if self._closed:
            raise StorageError(f"{self.location} has been closed")
