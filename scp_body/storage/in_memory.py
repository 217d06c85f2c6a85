"""Rows in this process only."""

from __future__ import annotations

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from scp_body.storage.backend import PAGE, Change, Query
from scp_body.storage.tables import REMOVABLE, REMOVALS, TABLES, Row, Table, weight


class InMemoryBackend:
    """Gives the same answers as a database, without a thread or a disk."""

    location = "memory"

    def __init__(self, keep_logs: int) -> None:
        self._keep_logs = keep_logs
        self._rows: dict[Table, OrderedDict[str, tuple[int, Row]]] = {t: OrderedDict() for t in TABLES}
        self._counters = dict.fromkeys(TABLES, 0)
        self._lock = threading.RLock()

    def write(self, changes: Iterable[Change], *, bulk: bool = False) -> None:
        complete = list(changes)
        with self._lock:
            for table, rows, deleted, from_the_past in complete:
                for key in deleted:
                    self._rows[table].pop(key, None)
                for row in rows:
                    if not (from_the_past and self._has_later(table, row)):
                        self.store(table, row)

    def _has_later(self, table: Table, row: Row) -> bool:
        known = self._rows[table].get(row[0])
        return bool(known and table.time and known[1][table.index[table.time]] > row[table.index[table.time]])

    def store(self, table: Table, row: Row) -> None:
        """Store one row at once."""
        rows, key = self._rows[table], row[0]
        with self._lock:
            if table is REMOVALS:
                for other in REMOVABLE:
                    self._rows[other].pop(key, None)
            elif table in REMOVABLE and key in self._rows[REMOVALS]:
                return
            position = self._counters[table] = self._counters[table] + (weight(row) if table.is_log else 1)
            rows[key] = (rows[key][0] if key in rows else position, row)
            while table.is_log and rows and next(iter(rows.values()))[0] <= position - self._keep_logs:
                rows.popitem(last=False)

    def _matching(self, query: Query) -> list[tuple[int, Row]]:
        table = query.table
        with self._lock:
            rows = self._rows[table]
            if "id" in query.among:
                found = sorted(rows[key] for key in set(query.among["id"]) if key in rows)
            else:
                found = list(rows.values())
        for name, cells in query.among.items():
            index, wanted = table.index[name], set(cells)
            found = [entry for entry in found if entry[1][index] in wanted]
        for name, text in query.containing.items():
            found = [entry for entry in found if text in entry[1][table.index[name]]]
        if query.since is not None and table.time:
            found = [entry for entry in found if entry[1][table.index[table.time]] >= query.since]
        return found

    def select(self, query: Query, columns: Iterable[str]) -> Iterator[Sequence[Row]]:
        table = query.table
        rows = [row for _, row in self._matching(query)]
        if table.time:
            time = table.index[table.time]
            rows.sort(key=lambda row: row[time])
        if query.newest_first:
            rows.reverse()
        rows = rows[query.offset :][: query.limit]
        indexes = [table.index[name] for name in columns]
        if len(indexes) < len(table.columns):
            rows = [tuple(row[index] for index in indexes) for row in rows]
        return _pages(rows)

    def count_by(self, query: Query, column: str | None) -> dict[Any, int]:
        found = self._matching(query)
        if column is None:
            return {None: len(found)}
        return Counter(row[query.table.index[column]] for _, row in found)

    def arrivals(self, query: Query, after: int | None) -> list[tuple[int, Row]]:
        found = self._matching(query)
        if after is None:
            return found[::-1][: query.limit][::-1]
        return [entry for entry in found if entry[0] > after][: query.limit]

    def position(self) -> int:
        return sum(value for table, value in self._counters.items() if not table.is_log)

    def written_by_others(self, table: Table, after: int, until: int) -> list[tuple[int, Row]]:
        return []  # Nobody else can reach this memory.

    def everything(self) -> Iterator[tuple[Table, Sequence[Row]]]:
        with self._lock:
            tables = {table: [row for _, row in rows.values()] for table, rows in self._rows.items()}
        return ((table, page) for table, rows in tables.items() for page in _pages(rows))

    def close(self) -> None:
        for rows in self._rows.values():
            rows.clear()


def _pages(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    return (rows[start : start + PAGE] for start in range(0, len(rows), PAGE))
