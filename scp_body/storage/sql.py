"""The SQL that SQLite and Postgres share."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from scp_body.records import new_id
from scp_body.storage.backend import PAGE, Change, Query, StorageError
from scp_body.storage.tables import REMOVABLE, REMOVALS, TABLES, Row, Table, weight

_IDLE_CONNECTIONS = 3


def _names(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in columns)


class SqlBackend(ABC):
    """A database behind a few connections, so that a long read never delays a write.

    A connection is whatever `_connect` returns: it has `execute(sql, parameters)` and `close()`.
    """

    lock_wait = 1.0
    """Seconds for which a lock is awaited before that counts as a fault."""

    _faults: type[Exception] | tuple[type[Exception], ...]
    _mark: str
    _differs: str
    _begin_snapshot: str

    def __init__(self, location: str, keep_logs: int) -> None:
        self.location = location
        self._keep_logs = keep_logs
        self._writer = new_id()
        self._idle: list[Any] = []
        self._closed = False

    @abstractmethod
    def _connect(self) -> Any:
        """A new connection to a database whose schema is current."""

    @abstractmethod
    def _explain(self, error: Exception) -> StorageError:
        """One of `_faults` in our words."""

    @abstractmethod
    def _begin_write(self, *, durable: bool, bulk: bool) -> str:
        """The statements that start a transaction. A durable one outlives a power cut."""

    @abstractmethod
    def _run_script(self, connection: Any, script: str) -> None:
        """Run several statements in one call."""

    @abstractmethod
    def _source(self, table: Table, rows: Sequence[Row]) -> str:
        """A subquery that yields `column1`, `column2`, ... from rows that each start with a number."""

    @abstractmethod
    def _among(self, column: str, cells: Sequence[Any]) -> tuple[str, Any]:
        """A condition that a column holds one of any number of cells, and its one parameter."""

    @abstractmethod
    def _quote(self, text: str) -> str:
        """A string literal. No cell holds a NUL."""

    def _make_durable(self) -> None:  # noqa: B027
        """After a durable transaction, for a database whose commit has not seen to that."""

    def _usable(self, connection: Any) -> bool:
        return True

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        """Lend a connection. After any failure it is closed, which also rolls it back."""
        connection = None
        try:
            with suppress(IndexError):
                while not self._usable(connection := self._idle.pop()):
                    connection.close()
                    connection = None
            connection = connection or self._connect()
            yield connection
            if not self._closed and len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(connection)
                connection = None
        except self._faults as error:
            raise self._explain(error) from None
        finally:
            if connection is not None:
                connection.close()

    def write(self, changes: Iterable[Change], *, bulk: bool = False) -> None:
        """Unless `bulk`, the whole transaction is one call, and so has literals for parameters.

        After each call a thread must win the interpreter back, which takes 5 ms beside a busy one.
        Statement by statement, a lesson would need over 100 ms, with the lock held against others.
        """
        with self._connection() as connection:
            if bulk:
                self._run_script(connection, self._begin_write(durable=True, bulk=True))
                for change in changes:
                    for statement in self._statements(change):
                        connection.execute(statement)
                connection.execute("COMMIT")
            else:
                changes = list(changes)
                durable = not all(change.table.is_log for change in changes)
                begin = self._begin_write(durable=durable, bulk=False)
                statements = itertools.chain.from_iterable(map(self._statements, changes))
                self._run_script(connection, ";".join([begin, *statements, "COMMIT"]))
                if durable:
                    self._make_durable()

    def _statements(self, change: Change) -> Iterator[str]:
        table, rows = change.table, change.rows
        ends = list(itertools.accumulate(map(weight, rows))) if table.is_log else range(1, len(rows) + 1)
        total = ends[-1] if rows else 0
        yield f"UPDATE counters SET value = value + {total} WHERE name = '{table.counter}'"
        if change.deleted:
            yield self._delete(table, change.deleted)
        if not rows:
            return
        counter = f"(SELECT value FROM counters WHERE name = '{table.counter}')"
        source = self._source(table, [(total - end, *row) for end, row in zip(ends, rows, strict=True)])
        yield self._upsert(change, source, f"{counter} - column1")
        if table is REMOVALS:
            yield from (self._delete(other, [row[0] for row in rows]) for other in REMOVABLE)
        if table.is_log:
            yield f"DELETE FROM {table.name} WHERE seq <= {counter} - {self._keep_logs}"

    def _delete(self, table: Table, ids: Sequence[str]) -> str:
        return f"DELETE FROM {table.name} WHERE id IN ({','.join(map(self._quote, ids))})"

    def _upsert(self, change: Change, source: str, position: str) -> str:
        """Storing what is already there changes nothing, so nobody hears of it twice."""
        table = change.table
        cells = {name: f"column{index + 2}" for name, index in table.index.items()}
        if table.watched:
            cells |= {"changed": position, "writer": f"'{self._writer}'"}
        removed = "EXISTS (SELECT 1 FROM removals WHERE removals.id = column2)"
        old, new = (
            ", ".join(
                f'CAST({side}."{name}" AS TEXT)' if kind.sql == "json" else f'{side}."{name}"'
                for name, kind in table.columns.items()
            )
            for side in (table.name, "excluded")
        )
        wanted = f"({old}) {self._differs} ({new})"
        if change.from_the_past and table.time:
            wanted += f' AND excluded."{table.time}" >= {table.name}."{table.time}"'
        updates = ", ".join(f'"{name}" = excluded."{name}"' for name in cells if name != "id")
        return (
            f"INSERT INTO {table.name} (seq, {_names(cells)}) SELECT {position}, {', '.join(cells.values())}"
            f" FROM ({source}) AS incoming WHERE NOT {removed if table in REMOVABLE else 'false'}"
            f" ON CONFLICT (id) DO UPDATE SET {updates} WHERE {wanted}"
        )

    def _matching(self, query: Query) -> tuple[str, list[Any]]:
        conditions: list[tuple[str, Any]] = [
            (f'"{name}" = {self._mark}', cells[0]) if len(cells) == 1 else self._among(name, cells)
            for name, cells in query.among.items()
        ]
        if query.since is not None:
            conditions.append((f'"{query.table.time}" >= {self._mark}', query.since))
        for name, text in query.containing.items():
            conditions.append((f'CAST("{name}" AS TEXT) LIKE {self._mark}', f"%{text}%"))
        where = " AND ".join(condition for condition, _ in conditions) or "true"
        return f"FROM {query.table.name} WHERE {where}", [parameter for _, parameter in conditions]

    def _fetch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self._connection() as connection:
            return list(connection.execute(sql, parameters).fetchall())

    def select(self, query: Query, columns: Iterable[str]) -> Iterator[Sequence[Row]]:
        matching, parameters = self._matching(query)
        keys = [
            f'"{key}" {"DESC" if query.newest_first else "ASC"}' for key in (query.table.time, "seq") if key
        ]
        limit = 2**62 if query.limit is None else query.limit
        order = f"ORDER BY {', '.join(keys)} LIMIT {limit} OFFSET {query.offset}"
        sql = f"SELECT {_names(columns)} {matching} {order}"
        with self._connection() as connection:
            cursor = connection.execute(sql, parameters)
            while page := cursor.fetchmany(PAGE):
                yield page

    def count_by(self, query: Query, column: str | None) -> dict[Any, int]:
        matching, parameters = self._matching(query)
        key, grouping = (f'"{column}"', "GROUP BY 1") if column else ("NULL", "")
        return {
            row[0]: row[1] for row in self._fetch(f"SELECT {key}, count(*) {matching} {grouping}", parameters)
        }

    def arrivals(self, query: Query, after: int | None) -> list[tuple[int, Row]]:
        matching, parameters = self._matching(query)
        order = "ORDER BY seq DESC" if after is None else f"AND seq > {after} ORDER BY seq"
        sql = f"SELECT seq, {_names(query.table.columns)} {matching} {order} LIMIT {query.limit}"
        return sorted((row[0], row[1:]) for row in self._fetch(sql, parameters))

    def position(self) -> int:
        return int(self._fetch("SELECT value FROM counters WHERE name = 'memory'")[0][0])

    def written_by_others(self, table: Table, after: int, until: int) -> list[tuple[int, Row]]:
        mark = self._mark
        rows = self._fetch(
            f"SELECT changed, {_names(table.columns)} FROM {table.name} WHERE changed > {mark}"
            f" AND changed <= {mark} AND writer <> {mark} ORDER BY changed LIMIT {PAGE}",
            [after, until, self._writer],
        )
        return [(row[0], row[1:]) for row in rows]

    def everything(self) -> Iterator[tuple[Table, Sequence[Row]]]:
        with self._connection() as connection:
            connection.execute(self._begin_snapshot)
            for table in TABLES:
                sql = (
                    f"SELECT seq, {_names(table.columns)} FROM {table.name}"
                    f" WHERE seq > {self._mark} ORDER BY seq LIMIT {PAGE}"
                )
                after = -(2**62)
                while page := connection.execute(sql, [after]).fetchall():
                    after = page[-1][0]
                    yield table, [row[1:] for row in page]
            connection.execute("COMMIT")

    def close(self) -> None:
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
