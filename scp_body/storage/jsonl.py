"""Rows as JSON Lines: a header with the format, then one record a line."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from scp_body.errors import InputError, unknown
from scp_body.json_text import parse_json
from scp_body.loading import placed, read_lines
from scp_body.records import new_id
from scp_body.storage import schema, values
from scp_body.storage.backend import Change
from scp_body.storage.columns import MAX_VALUE_SIZE
from scp_body.storage.query import whole
from scp_body.storage.tables import REMOVALS, TABLES, Row, Table

_BY_NAME = {table.name: table for table in TABLES}
MAX_LINE = 8 * MAX_VALUE_SIZE
MAX_DEPTH = 128


def write(path: Path, changes: Iterable[Change], mode: int = 0o666) -> int:
    """Write a whole file, or leave what was there. Returns the number of records."""
    if path.exists() and not path.is_file():  # A pipe or a terminal cannot be replaced.
        with path.open("w", encoding="utf-8") as stream:
            return _write_lines(stream, changes)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{new_id()}.part")
    try:
        draft.touch(path.stat().st_mode & 0o777 if path.exists() else mode, exist_ok=False)
        with draft.open("w", encoding="utf-8") as stream:
            count = _write_lines(stream, changes)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return count


def _write_lines(stream: TextIO, changes: Iterable[Change]) -> int:
    stream.write(f'{{"plexa_format":{len(schema.MIGRATIONS)}}}\n')
    count = 0
    for table, rows, deleted, _ in changes:
        for key in deleted:
            stream.write(values.dump({"table": table.name, "deleted": key}) + "\n")
        for record in table.decode(rows):
            fields = (f'"{name}":{_text(table, name, getattr(record, name))}' for name in table.columns)
            stream.write(f'{{"table":"{table.name}",{",".join(fields)}}}\n')
            count += 1
    return count


def _text(table: Table, name: str, value: Any) -> str:
    return str(table.cell(name, value)) if table.columns[name].sql == "json" else values.dump(value)


def read(path: Path) -> Iterator[tuple[Table, str, Row | None]]:
    """Each record's table, id and row (None for a deletion). An error names the line."""
    number = 0
    for number, line in enumerate(read_lines(path, MAX_LINE), 1):
        text = line.lstrip("\ufeff").rstrip()  # Each of several files that were joined may have a BOM.
        try:
            if text and (entry := _entry(parse_json(text, values.unwrap, MAX_DEPTH))):
                yield entry
        except (ValueError, OverflowError) as error:
            raise placed(InputError(error), f"{path}, line {number}") from None
    if not number:
        raise InputError(f"{path} is empty; even the export of an empty memory has one line")


def _entry(data: Any) -> tuple[Table, str, Row | None] | None:
    if not isinstance(data, dict):
        raise ValueError(f"{data!r:.60} is not a record; each line must hold one JSON object")
    if data.keys() == {"plexa_format"}:
        schema.is_current(whole("plexa_format", data["plexa_format"], least=1), "the file")
        return None
    name = data.pop("table", None)
    if not isinstance(name, str) or name not in _BY_NAME:
        raise ValueError(unknown('"table"', name, _BY_NAME))
    table = _BY_NAME[name]
    if data.keys() == {"deleted"} and table is not REMOVALS:
        return table, table.cell("id", data["deleted"]), None
    if extra := data.keys() - table.columns.keys():
        raise ValueError(unknown(f"field of {name}", min(extra), table.columns))
    try:
        record = table.record(**data)
    except TypeError:
        missing = [
            field.name
            for field in dataclasses.fields(table.record)
            if field.name not in data and field.default is field.default_factory is dataclasses.MISSING
        ]
        raise ValueError(f"a record of {name} needs {', '.join(missing)}") from None
    row = table.encode(record)
    return table, row[0], row
