"""A SQLite file in write-ahead mode, which several processes may use at once."""

from __future__ import annotations

import errno
import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from sqlite_utils import Database

from scp_body.clock import REAL_CLOCK
from scp_body.storage import schema
from scp_body.storage.backend import RefusedRowError, StorageError, UnusableStorageError
from scp_body.storage.sql import SqlBackend
from scp_body.storage.tables import Row, Table

log = logging.getLogger(__name__)
APPLICATION_ID = int.from_bytes(b"PLXA", "big")
_TYPES = {"integer": "INTEGER", "json": "TEXT"}


def _exact(number: float | None) -> str:
    """A float as a whole number and powers of two: SQLite can misread a decimal's last digit."""
    if number is None:
        return "NULL"
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    fraction, exponent = math.frexp(number)
    steps, rest = divmod(abs(exponent - 53), 62)
    sign = "*" if exponent > 53 else "/"
    return f"{int(fraction * 2**53)}*1.0{sign}{2**rest}" + f"{sign}{2**62}" * steps


_SPELLING: dict[str, Callable[[Any], str]] = {
    "float8": _exact,
    "bigint": str,
    "boolean": ("0", "1").__getitem__,
}


class SqliteBackend(SqlBackend):
    _faults = (sqlite3.Error, OverflowError)
    _mark = "?"
    _differs = "IS NOT"
    _begin_snapshot = "BEGIN"

    def __init__(self, path: Path, keep_logs: int) -> None:
        super().__init__(str(path), keep_logs)
        self._path = path
        self._sync_lock = threading.Lock()
        self._sync_waits = False

    def _make_durable(self) -> None:
        """Sync beside the next writes. A disk can be slow at it, and a kill must not find them waiting."""
        if not self._sync_waits:
            self._sync_waits = True
            REAL_CLOCK.spawn(self._sync, lambda _: None)

    def _sync(self) -> None:
        with self._sync_lock:
            self._sync_waits = False
            try:
                # SQLite keeps no lock on this file, so closing it here takes none away.
                with open(f"{self._path.resolve()}-wal", "rb") as journal:
                    os.fsync(journal.fileno())
            except FileNotFoundError:
                pass  # The last connection has closed, and synced as it did.
            except OSError as error:
                log.warning("%s could not be synced to its disk: %s", self.location, error)

    def _connect(self) -> Database:
        self._prepare_path()
        raw = sqlite3.connect(
            self._path,
            timeout=self.lock_wait,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=16,
        )
        try:
            database = Database(raw, execute_plugins=False)
            # SQLite does not wait for the lock that a change of journal mode needs.
            self._while_locked(database, lambda: self._set_up(database))
            return database
        except BaseException:
            raw.close()
            raise

    def _while_locked(self, database: Database, attempt: Callable[[], object]) -> None:
        deadline = time.monotonic() + self.lock_wait
        while True:
            try:
                attempt()
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                database.conn.rollback()
                time.sleep(0.001)

    def _prepare_path(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite takes a file of one byte for an empty one, and would overwrite it.
            if self._path.exists() and (not self._path.is_file() or self._path.stat().st_size == 1):
                raise self._not_ours()
        except StorageError:
            raise
        except OSError as error:
            kind = StorageError if error.errno in (errno.ENOSPC, errno.EDQUOT) else UnusableStorageError
            raise kind(f"{self.location} cannot be created: {error}") from None

    def _set_up(self, database: Database) -> None:
        current = schema.is_current(self._format(database), self.location)
        database.enable_wal()
        database.execute("PRAGMA journal_size_limit = 8000000")
        if not current:
            database.execute("BEGIN IMMEDIATE")
            found = self._format(database)  # Another process may have been quicker.
            if not schema.is_current(found, self.location):
                database.execute(f"PRAGMA user_version = {schema.migrate(database.execute, found, _TYPES)}")
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute("COMMIT")

    def _format(self, database: Database) -> int:
        owner, version, objects = database.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchall()[0]
        if owner != APPLICATION_ID and (owner or version or objects):
            raise self._not_ours()
        return int(version)

    def _not_ours(self) -> UnusableStorageError:
        return UnusableStorageError(
            f"{self.location} is not a Plexa memory file. It was left untouched: choose another path"
        )

    def _explain(self, error: Exception) -> StorageError:
        text = str(error)  # Error codes arrive only with Python 3.11.
        if "not a database" in text:
            return self._not_ours()
        if "malformed" in text:
            return UnusableStorageError(
                f"{self.location} is damaged ({text}); `sqlite3 FILE .recover` can save what is left"
            )
        if "unable to open" in text or "readonly" in text:
            return UnusableStorageError(f"{self.location}: {text}; check its permissions and its folder's")
        refused = isinstance(error, sqlite3.IntegrityError | sqlite3.DataError)
        hint = " (is the disk full?)" if "I/O" in text else ""
        return (RefusedRowError if refused else StorageError)(f"{self.location}: {text}{hint}")

    def _begin_write(self, *, durable: bool, bulk: bool) -> str:
        # Short waits, repeated: in a long one SQLite sleeps up to 100 ms at a time, and others get ahead.
        return (
            f"PRAGMA synchronous = {'FULL' if bulk else 'NORMAL'}; PRAGMA busy_timeout = 3;"
            f" BEGIN IMMEDIATE; PRAGMA busy_timeout = {int(self.lock_wait * 1000)}"
        )

    def _run_script(self, connection: Database, script: str) -> None:
        self._while_locked(connection, lambda: connection.executescript(script))

    def _source(self, table: Table, rows: Sequence[Row]) -> str:
        spellings = [str, *(_SPELLING.get(kind.sql, self._quote) for kind in table.columns.values())]
        columns = map(map, spellings, zip(*rows, strict=True))
        return f"VALUES ({'),('.join(map(','.join, zip(*columns, strict=True)))})"

    def _quote(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def _among(self, column: str, cells: Sequence[Any]) -> tuple[str, Any]:
        return f'"{column}" IN (SELECT value FROM json_each(?))', to_json(cells).decode()
