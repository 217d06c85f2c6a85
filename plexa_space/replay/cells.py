"""From a spreadsheet's cells to values, however its numbers were spelled."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from scp_body.errors import InputError

_WORDS: dict[str, Any] = {"true": True, "false": False, "yes": True, "no": False, "nan": math.nan}
_WORDS |= dict.fromkeys(("", "na", "n/a", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "null"), None)
_WORDS |= {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_DECORATION = re.compile(r"[$€£¥]|(?<=\d)[ '\u2019](?=\d{3}(?!\d))|(?<![\d.,]) | (?![\d.,])")
"""Currency signs, thousands separators and padding; not the spaces in a list such as `1 2` or `(1, 2)`."""
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?",
        re.A,
    )
    for mark, group in (".,", ",.")
}


def tidy(cell: str) -> str:
    """A cell as it is compared: without regard to letter case, width, spacing or a full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).split()).casefold().removesuffix(".")


def read_columns(
    names: Sequence[str], columns: Sequence[Sequence[str]], lines: Sequence[int], usual_mark: str
) -> list[list[Any]]:
    """Numbers, booleans, None for blanks, and text. The file itself shows its decimal mark.

    Where it does not, `usual_mark` is taken; without that, a number such as 1,234 is an error.
    """
    readings = [{cell: _readings(tidy(cell)) for cell in dict.fromkeys(column)} for column in columns]
    shown = [
        {mark for found in column.values() if len(found) == 1 for mark in found if mark}
        for column in readings
    ]
    in_file = set().union(*shown) or set(usual_mark)
    result = []
    for name, column, found, marks in zip(names, columns, readings, shown, strict=True):
        values, mark = {}, marks or in_file
        for cell, ways in found.items():
            if len(ways) == 1:
                (values[cell],) = ways.values()
            elif len(mark) == 1:
                values[cell] = ways[next(iter(mark))]
            elif not mark and "," not in cell:
                values[cell] = ways["."]
            else:
                raise InputError(
                    f"line {lines[column.index(cell)]}, column {name}: {cell!r:.40} could be "
                    f"{ways['.']:g} or {ways[',']:g}; "
                    "save the numbers with a decimal point and no thousands separator"
                )
        result.append([values[cell] for cell in column])
    return result


def _readings(cell: str) -> dict[str, Any]:
    """What a cell means by each decimal mark that fits it, or under "" where the mark is no matter."""
    if cell in _WORDS:
        return {"": _WORDS[cell]}
    text, factor = _DECORATION.sub("", cell).replace("\u2212", "-"), 1.0
    if text.startswith("(") and text.endswith(")"):
        text, factor = text[1:-1], -1.0
    elif text.endswith("-"):
        text, factor = text[:-1], -1.0
    if text.endswith("%"):
        text, factor = text[:-1], factor / 100
    ways = {
        mark: factor * float(text.replace(group, "").replace(mark, "."))
        for mark, group in (".,", ",.")
        if _FORMS[mark].fullmatch(text)
    }
    if len(ways) == 2 and ways["."] == ways[","]:
        return {"": ways["."]}
    return ways or {"": cell}
