"""A Postgres database that several spaces share. Our tables are in the schema `plexa`."""

from __future__ import annotations

import re
import selectors
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader
from pydantic_core import to_json

from scp_body.storage import schema
from scp_body.storage.backend import RefusedRowError, StorageError, UnusableStorageError
from scp_body.storage.location import redact, scrub
from scp_body.storage.sql import SqlBackend
from scp_body.storage.tables import Row, Table

_TYPES = {"integer": "BIGINT", "json": "JSON"}
_MIGRATION_LOCK = int.from_bytes(b"PLXA", "big")

# A cut link is noticed within seconds. A URL may set these otherwise.
_DEFAULTS = {
    "application_name": "plexa",
    "connect_timeout": 2,
    "tcp_user_timeout": 3000,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "keepalives_count": 2,
}

# libpq gives no error code for a failed connection.
_TURNED_AWAY = re.compile(
    r"authentication failed|no password supplied|does not exist|pg_hba\.conf|invalid \w+ value"
)


class PostgresBackend(SqlBackend):
    _faults = (psycopg.Error, UnicodeError)
    _mark = "%s"
    _differs = "IS DISTINCT FROM"
    _begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ"

    def __init__(self, url: str, keep_logs: int) -> None:
        super().__init__(redact(url), keep_logs)
        self._url = url

    def _connect(self) -> psycopg.Connection[Any]:
        settings: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(self._url), "client_encoding": "utf8"}
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        try:
            connection.adapters.register_loader("json", TextLoader)
            connection.execute(
                f"SET search_path = plexa; SET lock_timeout = '{self.lock_wait}s'; SET extra_float_digits = 3"
            )
            if not schema.is_current(self._format(connection), self.location):
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _format(self, connection: psycopg.Connection[Any]) -> int:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'plexa'").fetchall()
        if not tables:
            return 0
        if ("plexa_format",) not in tables:
            raise UnusableStorageError(
                f"{self.location} has a schema `plexa` that is not a Plexa memory. "
                "It was left untouched: choose another database"
            )
        return int(connection.execute("SELECT version FROM plexa_format").fetchall()[0][0])

    def _migrate(self, connection: psycopg.Connection[Any]) -> None:
        # Held outside the transaction, so that this one sees what a quicker process has made.
        connection.execute(f"SELECT pg_advisory_lock({_MIGRATION_LOCK})")
        with connection.transaction():
            found = self._format(connection)
            if not schema.is_current(found, self.location):
                if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'plexa'").fetchall():
                    connection.execute("CREATE SCHEMA plexa")
                if found == 0:
                    connection.execute("CREATE TABLE plexa_format AS SELECT 0 AS version")
                version = schema.migrate(connection.execute, found, _TYPES)
                connection.execute("UPDATE plexa_format SET version = %s", [version])
        connection.execute(f"SELECT pg_advisory_unlock({_MIGRATION_LOCK})")

    def _usable(self, connection: psycopg.Connection[Any]) -> bool:
        """An idle connection has something to read only when the server has ended it."""
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            return not selector.select(0)

    def _explain(self, error: Exception) -> StorageError:
        text = scrub(str(error).strip().partition("\n")[0], self._url)
        kind = StorageError
        if isinstance(
            error, psycopg.DataError | psycopg.IntegrityError | psycopg.errors.ProgramLimitExceeded
        ):
            kind = RefusedRowError
        elif isinstance(error, psycopg.ProgrammingError | UnicodeError) or _TURNED_AWAY.search(str(error)):
            kind = UnusableStorageError
        return kind(f"{self.location}: {text}")

    def _begin_write(self, *, durable: bool, bulk: bool) -> str:
        begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
        if bulk:  # An import whose link is cut must not keep the counters locked against the fleet.
            timeout = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
            return f"{begin}; {timeout}; SELECT 1 FROM counters ORDER BY name FOR UPDATE"
        return begin if durable else f"{begin}; SET LOCAL synchronous_commit = off"

    def _run_script(self, connection: psycopg.Connection[Any], script: str) -> None:
        connection.execute(script.encode())

    def _source(self, table: Table, rows: Sequence[Row]) -> str:
        types = ["bigint", *(kind.sql for kind in table.columns.values())]
        cells = ", ".join(f"(r->>{index})::{sql} AS column{index + 1}" for index, sql in enumerate(types))
        text = self._quote(to_json(rows, inf_nan_mode="strings").decode())
        return f"SELECT {cells} FROM jsonb_array_elements({text}::jsonb) AS r"

    def _quote(self, text: str) -> str:
        return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"

    def _among(self, column: str, cells: Sequence[Any]) -> tuple[str, Any]:
        return f'"{column}" = ANY(%s)', list(cells)
