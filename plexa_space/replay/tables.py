"""Reading recorded decisions from CSV and JSON Lines."""

from __future__ import annotations

import csv
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from plexa_space.replay.cells import read_columns, tidy
from plexa_space.replay.feed import Row
from scp_body.decision import Decision, ToolCall, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.memory.reading import MAX_VALUES
from scp_body.situation import snapshot

MAX_LINE = 1024 * 1024
HEADER_WITHIN = 50
"""Lines. Titles and notes may stand above the header."""
SEPARATORS = ",;\t|"
MOST_LEVELS = 32
"""A decision column with more different numbers than this, some fractional, is a quantity."""


def read_table(path: Path, decision: str, ignore: Sequence[str] = ()) -> list[Row]:
    """The rows that have a decision, in their order. Column names match in any letter case."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = _lines(file)
            head = list(itertools.islice(lines, HEADER_WITHIN))
            is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or "".join(
                head
            ).lstrip().startswith("{")
            rows = (
                _json_rows(itertools.chain(head, lines), decision, ignore)
                if is_json
                else _csv_rows(head, lines, decision, ignore)
            )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    if not rows:
        raise InputError(f"{path}: no row has a decision")
    return rows


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"line {number} is longer than the limit of {MAX_LINE:,} characters")
        yield "\n" if line.startswith("```") else line


def _pick(names: Sequence[str], decision: str, ignore: Sequence[str]) -> tuple[str, set[str]]:
    """The decision's column and all that are no features, as the file spells them."""
    spelled = {tidy(name): name for name in names} | {name: name for name in names}
    picked = []
    for wanted in (decision, *ignore):
        if (name := spelled.get(wanted, spelled.get(tidy(wanted)))) is None:
            raise InputError(unknown("column", wanted, filter(None, names)))
        picked.append(name)
    if set(names) <= {"", *picked}:
        raise InputError(f"no column is left to describe the situation, beside {picked[0]!r}")
    return picked[0], set(picked)


def _find_header(head: Sequence[str], decision: str) -> tuple[int, str]:
    """The header's line and separator: the widest line that names the decision's column."""

    def fitness(candidate: tuple[int, str]) -> tuple[bool, int]:
        cells = [
            tidy(cell)
            for cell in next(
                csv.reader([head[candidate[0]]], delimiter=candidate[1], skipinitialspace=True), []
            )
        ]
        named = [cell for cell in cells if any(letter.isalpha() for letter in cell)]
        return tidy(decision) in cells and len(cells) > 1, len(named) or bool(cells)

    if not head:
        raise InputError("the file is empty")
    return max(itertools.product(range(len(head)), SEPARATORS), key=fitness)


def _csv_rows(head: list[str], rest: Iterator[str], decision: str, ignore: Sequence[str]) -> list[Row]:
    start, separator = _find_header(head, decision)
    reader = csv.reader(itertools.chain(head[start:], rest), delimiter=separator, skipinitialspace=True)
    header = next(reader, [])
    names = [name.strip() for name in header]
    for name, uses in Counter(filter(None, names)).items():
        if uses > 1:
            raise InputError(f"line {start + 1}: {uses} columns are named {name!r}")
    target, left_out = _pick(names, decision, ignore)
    at, width = names.index(target), max(index for index, name in enumerate(names) if name) + 1
    lines, table = [], []
    for cells in reader:
        if cells == header or not "".join(cells).strip() or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"line {start + reader.line_num} has {len(cells)} cells, and the header names {width}"
            )
        if cells[at].strip():
            lines.append(start + reader.line_num)
            table.append(cells)
    features = [name for name in names if name and name not in left_out]
    columns = [[cells[index] for cells in table] for index in map(names.index, [*features, target])]
    *values, labels = read_columns([*features, target], columns, lines, "." if separator == "," else "")
    decisions = _quantities(target, labels) or _spelled_alike(labels, columns[-1])
    situations = (dict(zip(features, row, strict=True)) for row in zip(*values, strict=True))
    return list(map(Row, situations, decisions))


def _quantities(name: str, values: Sequence[Any]) -> list[Decision]:
    """For a quantity, such as a speed, calls whose argument agrees within a tolerance. Else nothing."""
    if not all(type(value) in (int, float) and abs(value) < 1e300 for value in values):
        return []
    if len(set(values)) <= MOST_LEVELS or not any(value % 1 for value in values):
        return []
    return [ToolCall(name, {"value": float(value)}) for value in values]


def _spelled_alike(meanings: Sequence[Any], cells: Sequence[str]) -> list[str]:
    """Decisions that mean the same get the spelling of the first."""
    first: dict[str, str] = {}
    return [
        first.setdefault(repr(meaning), cell.strip()) for meaning, cell in zip(meanings, cells, strict=True)
    ]


def _read_texts(records: list[tuple[int, dict[str, Any]]], name: str, is_decision: bool) -> None:
    """A key that holds nothing but text, as after a conversion from CSV, is read as a CSV column is."""
    holding = [(number, record) for number, record in records if record.get(name) is not None]
    cells = [record[name] for _, record in holding]
    if all(isinstance(cell, str) for cell in cells):
        (values,) = read_columns([name], [cells], [number for number, _ in holding], ".")
        if is_decision and not _quantities(name, values):
            values = _spelled_alike(values, cells)
        for (_, record), value in zip(holding, values, strict=True):
            record[name] = value


def _json_rows(lines: Iterable[str], decision: str, ignore: Sequence[str]) -> list[Row]:
    records = [(number, _json_object(number, line)) for number, line in enumerate(lines, 1) if line.strip()]
    if not records:
        return []
    uses = Counter(name for _, record in records for name in record)
    target, left_out = _pick(list(uses), decision, ignore)
    for name in [name for name, _ in uses.most_common(MAX_VALUES) if name not in left_out] + [target]:
        _read_texts(records, name, name == target)
    decided = [(number, record) for number, record in records if record.get(target) not in (None, "")]
    decisions = _quantities(target, [record[target] for _, record in decided]) or [
        _json_decision(number, record[target]) for number, record in decided
    ]
    situations = (
        {name: value for name, value in each.items() if name not in left_out} for _, each in decided
    )
    return list(map(Row, situations, decisions))


def _json_object(number: int, line: str) -> dict[str, Any]:
    try:
        return snapshot(json.loads(line))
    except (ValueError, RecursionError) as error:
        raise InputError(f"line {number} is not one JSON object ({getattr(error, 'msg', error)})") from None


def _json_decision(number: int, value: Any) -> Decision:
    if isinstance(value, (bool, int, float)):
        return json.dumps(value).removesuffix(".0")
    try:
        return decision_from_data(value)
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None
