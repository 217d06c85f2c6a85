"""What a place that holds rows must be able to do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from scp_body.errors import InputError
from scp_body.storage.tables import Row, Table

PAGE = 250
"""Rows that are handled in one go: few enough that no step holds the interpreter for long."""


class StorageError(OSError):
    """The database cannot be read or written now. The message says where and why."""


class UnusableStorageError(StorageError, InputError):
    """Waiting will not help: the file is not ours, say, or the password is wrong."""


class RefusedRowError(StorageError):
    """The database works, but will not take one of these rows."""


class Change(NamedTuple):
    """Rows to store in one table and ids to delete from it. No id comes twice.

    `from_the_past` marks imported and rescued rows, which do not replace later ones.
    """

    table: Table
    rows: Sequence[Row]
    deleted: Sequence[str] = ()
    from_the_past: bool = False

    @classmethod
    def of(cls, table: Table, rows: Mapping[str, Row | None], from_the_past: bool) -> Change:
        """From rows by id, where None stands for a deletion."""
        stored = [row for row in rows.values() if row is not None]
        return cls(table, stored, [key for key, row in rows.items() if row is None], from_the_past)


class Query(NamedTuple):
    """Which rows to read. `among` gives the cells that a column may hold.

    `containing` gives the digits that a column's stored text must have in it.
    """

    table: Table
    among: Mapping[str, Sequence[Any]]
    since: float | None = None
    limit: int | None = None
    offset: int = 0
    newest_first: bool = False
    containing: Mapping[str, str] = {}


class Backend(Protocol):
    """Every method may be called from any thread, may block, and may raise StorageError."""

    location: str

    def write(self, changes: Iterable[Change], *, bulk: bool = False) -> None:
        """Make all the changes or none. They share one counter, unless `bulk`."""

    def select(self, query: Query, columns: Iterable[str]) -> Iterator[Sequence[Row]]:
        """Pages of rows, by time and then by arrival."""

    def count_by(self, query: Query, column: str | None) -> dict[Any, int]:
        """How many rows hold each cell of `column`; all are under None if there is no column."""

    def arrivals(self, query: Query, after: int | None) -> list[tuple[int, Row]]:
        """Rows with their positions, by arrival: the first after a position, or else the last."""

    def position(self) -> int:
        """A number that grows with every write outside the logs."""

    def written_by_others(self, table: Table, after: int, until: int) -> list[tuple[int, Row]]:
        """A page of the rows that others last wrote between two positions, in that order."""

    def everything(self) -> Iterator[tuple[Table, Sequence[Row]]]:
        """Pages of all rows as they were at one moment, by arrival."""

    def close(self) -> None:
        """Let go of connections."""
