"""Reading recorded decisions from CSV and JSON Lines."""

from __future__ import annotations

import csv
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from plexa_space.replay.cells import read_columns, tidy
from plexa_space.replay.feed import Row
from scp_body.decision import Decision, ToolCall, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.json_text import parse_json
from scp_body.loading import placed, read_lines
from scp_body.situation import snapshot

MAX_LINE = 1024 * 1024
MAX_COLUMNS = 4096
HEADER_WITHIN = 50
"""Lines. Titles and notes may stand above the header."""
SEPARATORS = ",;\t|"
MOST_LEVELS = 32
"""A decision column with more different numbers than this, some fractional, is a quantity."""


def read_table(path: Path, decision: str, ignore: Sequence[str] = ()) -> list[Row]:
    """The rows that have a decision, in their order. Column names match in any letter case."""
    lines = ("\n" if line.startswith("```") else line for line in read_lines(path, MAX_LINE))
    head = list(itertools.islice(lines, HEADER_WITHIN))
    start = "".join(head).lstrip()
    try:
        if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or start.startswith("{"):
            rows = _json_rows(itertools.chain(head, lines), decision, ignore)
        else:
            rows = _csv_rows(head, lines, decision, ignore)
    except InputError as error:
        raise error if str(error).startswith(f"{path}, line") else placed(error, path) from None
    if not rows:
        raise InputError(f"{path}: {'no row has a decision' if start else 'the file is empty'}")
    return rows


def _pick(names: Sequence[str], decision: str, ignore: Sequence[str]) -> tuple[str, set[str]]:
    """The decision's column and all that are no features, as the file spells them."""
    spelled = {tidy(name): name for name in names} | {name: name for name in names}
    picked = []
    for wanted in (decision, *ignore):
        if not (name := spelled.get(wanted, spelled.get(tidy(wanted)))):
            raise InputError(unknown("column", wanted, filter(None, names)))
        picked.append(name)
    if set(names) <= {"", *picked}:
        raise InputError(f"no column is left to describe the situation, beside {picked[0]!r}")
    return picked[0], set(picked)


def _find_header(head: Sequence[str], decision: str) -> tuple[int, str]:
    """The header's line and separator: the widest line that names the decision's column."""
    wanted = tidy(decision)

    def fitness(candidate: tuple[int, str]) -> tuple[bool, int]:
        index, separator = candidate
        if head[index].count(separator) >= MAX_COLUMNS and head[index].count('"') < 2:
            raise InputError(f"line {index + 1}: more than the limit of {MAX_COLUMNS:,} columns")
        try:
            cells = next(csv.reader([head[index]], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            return False, 0  # With the wrong separator, a long line is one cell that is too long.
        names = [cell for cell in cells[:MAX_COLUMNS] if re.search(r"[^\W\d]", cell)]
        return len(cells) > 1 and wanted in map(tidy, cells[:MAX_COLUMNS]), len(names) or bool(cells)

    return max(itertools.product(range(len(head)), SEPARATORS), key=fitness)


def _records(lines: Iterable[str], separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. Strictly, since a stray quote would swallow the rows after it."""
    padding = re.compile(rf'(?<=") +(?=[{separator}\n]|$)')
    reader = csv.reader(
        (padding.sub("", line) if '" ' in line else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    number = first
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"line {number}: more than the limit of {MAX_COLUMNS:,} columns")
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(f'line {number}: {error}; a cell that starts with " must end with one') from None


def _csv_rows(head: list[str], rest: Iterator[str], decision: str, ignore: Sequence[str]) -> list[Row]:
    if not "".join(head).strip():
        return []
    start, separator = _find_header(head, decision)
    records = _records(itertools.chain(head[start:], rest), separator, start + 1)
    _, header = next(records)
    names = [name.strip() for name in header]
    for name, uses in Counter(filter(None, names)).items():
        if uses > 1:
            raise InputError(f"line {start + 1}: {uses} columns are named {name!r:.60}")
    target, left_out = _pick(names, decision, ignore)
    places = {name: index for index, name in enumerate(names) if name}
    width = max(places.values()) + 1
    lines, table = [], []
    for number, cells in records:
        if cells == header or not "".join(cells).strip() or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(f"line {number} has {len(cells)} cells, and the header names {width}")
        if cells[places[target]].strip():
            lines.append(number)
            table.append(cells)
    features = [name for name in places if name not in left_out]
    columns = [[cells[index] for cells in table] for index in map(places.__getitem__, [*features, target])]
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


def _read_texts(holding: list[tuple[int, dict[str, Any]]], name: str, is_decision: bool) -> None:
    """A key that holds nothing but text, as after a conversion from CSV, is read as a CSV column is."""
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
    holding: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    for numbered in records:
        for name, value in numbered[1].items():
            holding[name] += [] if value is None else [numbered]
    target, left_out = _pick(list(holding), decision, ignore)
    for name, each in holding.items():
        if name == target or name not in left_out:
            _read_texts(each, name, name == target)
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
        if not line.lstrip().startswith("{"):
            raise InputError("each line must hold one JSON object; `jq -c '.[]'` makes such lines of a list")
        return snapshot(parse_json(line))
    except InputError as error:
        raise placed(error, f"line {number}") from None


def _json_decision(number: int, value: Any) -> Decision:
    if isinstance(value, (bool, int, float)):
        return json.dumps(value).removesuffix(".0")
    try:
        return decision_from_data(value)
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None
