"""Which table holds which record, and records as rows."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from scp_body import records
from scp_body.errors import InputError, unknown
from scp_body.storage import columns, values

log = logging.getLogger(__name__)

Row = tuple[Any, ...]
"""A record's fields as a database holds them, in their order. The id comes first."""


class Table:
    """One kind of record. A log is written lazily and trimmed; a watched table is shared live."""

    def __init__(self, name: str, record: type, *, is_log: bool = False, watched: bool = False) -> None:
        self.name = name
        self.record = record
        self.is_log = is_log
        self.watched = watched
        self.counter = name if is_log else "memory"
        kinds = columns.kinds(values.loosely if is_log else values.exactly)
        self.columns = {field.name: kinds[str(field.type)] for field in dataclasses.fields(record)}
        self.time = next((name for name in ("created", "time") if name in self.columns), None)
        if self.time:
            self.columns[self.time] = columns.TIME
        self.index = {name: index for index, name in enumerate(self.columns)}
        self._fields = attrgetter(*self.columns)
        self._encoders = [kind.encode for kind in self.columns.values()]

    def encode(self, record: Any) -> Row:
        """A record as a row that shares nothing with it."""
        fields = self._fields(record)
        try:
            return tuple([encode(field) for encode, field in zip(self._encoders, fields, strict=True)])
        except (ValueError, OverflowError, RecursionError):
            return tuple(map(self.cell, self.columns, fields))  # Again, to name the field.

    def cell(self, name: str, value: Any) -> Any:
        """One field as the database holds it."""
        if name not in self.columns:
            raise InputError(unknown(f"{self.record.__name__} field", name, self.columns))
        try:
            return self.columns[name].encode(value)
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{self.record.__name__}.{name}: {error}") from None

    def decode(self, rows: Sequence[Row]) -> list[Any]:
        """Rows as records. One that was damaged by hand is reported and left out."""
        if not rows:
            return []
        try:
            cells = zip(self.columns.values(), zip(*rows, strict=True), strict=True)
            fields = [list(kind.decode(column)) for kind, column in cells]
            if any(len(column) != len(rows) for column in fields):
                raise ValueError("a cell does not hold one JSON value")
            return list(map(self.record, *fields))
        except (ValueError, TypeError) as error:
            if len(rows) > 1:
                return [record for row in rows for record in self.decode([row])]
            log.warning("row %r of %s is damaged and was left out: %s", rows[0][0], self.name, error)
            return []


def size(row: Row) -> int:
    """The characters of text in a row."""
    return sum([len(cell) for cell in row if type(cell) is str])


def weight(row: Row) -> int:
    """What a row counts for against a log's limit: one for each 1,000 characters begun."""
    return 1 + size(row) // 1000


REMOVALS = Table("removals", records.Removal, watched=True)
RULES = Table("rules", records.StoredRule, watched=True)
LESSONS = Table("lessons", records.Lesson, watched=True)
FLAGS = Table("flags", records.Flag)
REMOVABLE = (RULES, LESSONS)

TABLES = (
    FLAGS,
    REMOVALS,
    Table("tasks", records.Task),
    RULES,
    LESSONS,
    Table("evidence", records.StoredEvidence, watched=True),
    Table("trail", records.TrailEntry, is_log=True),
    Table("spend", records.Spend, is_log=True),
    Table("outcomes", records.Outcome, is_log=True),
)
"""Every table, the most precious first."""

_BY_RECORD = {table.record: table for table in TABLES}


def table_of(record_type: type) -> Table:
    """The table that holds this kind of record."""
    try:
        return _BY_RECORD[record_type]
    except (KeyError, TypeError):
        name = getattr(record_type, "__name__", record_type)
        raise InputError(unknown("kind of record", name, (kind.__name__ for kind in _BY_RECORD))) from None
