"""Data as a prompt shows it, and how many tokens that takes."""

from __future__ import annotations

import json
import math
import string
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

_LETTERS = (string.ascii_letters + " ").encode()
_DIGITS = string.digits.encode()
_DEPTH = 16


class Detail(NamedTuple):
    """How much is shown: lists up to `items` long, else `sectors` minima; text up to `characters`."""

    items: int
    sectors: int
    characters: float


FULL = Detail(48, 24, math.inf)
BRIEF = Detail(12, 8, math.inf)
TERSE = Detail(4, 0, 200)

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def tokens(text: str) -> int:
    """An estimate that errs high. Small models spend a token on each digit."""
    raw = text.encode(errors="replace")
    marks = raw.translate(None, _LETTERS)
    others = len(marks.translate(None, _DIGITS))
    return math.ceil((len(raw) - len(marks)) / 4 + (len(marks) - others) + others * 0.75)


def to_json(data: Any) -> str:
    """JSON on one line, so that no text inside it can pass for a line of the prompt."""
    return _encode(data)


def condense(value: Any, detail: Detail, depth: int = 0) -> Any:
    """JSON-ready data with long lists summarised. Text is kept whole or left out, never altered."""
    if isinstance(value, float):
        return _rounded(value)
    if isinstance(value, str):
        return value if len(value) <= detail.characters else {"text_left_out": len(value)}
    if value is None or isinstance(value, int):
        return value
    if depth > _DEPTH:
        return {"too_deep": True}
    if isinstance(value, Mapping):
        return {str(name): condense(item, detail, depth + 1) for name, item in value.items()}
    if hasattr(value, "tolist"):
        return condense(value.tolist(), detail, depth + 1)
    if not isinstance(value, (list, tuple)):
        return condense(str(value), detail)
    if len(value) <= detail.items:
        return [condense(item, detail, depth + 1) for item in value]
    if all(
        kind is type(None) or (issubclass(kind, Real) and kind is not bool) for kind in set(map(type, value))
    ):
        return summarise(value, detail.sectors)
    shown = [condense(item, detail, depth + 1) for item in value[: detail.items]]
    return {"count": len(value), "first": shown}


def summarise(numbers: Sequence[float | None], sectors: int) -> dict[str, Any]:
    """A long list by its extremes and the least of each sector, so a scan keeps its nearest obstacle.

    Many lidars report no echo as 0. Where 0 is the least value, the least above it is given too.
    """
    import numpy as np

    values = np.array(numbers, dtype=float)
    summary: dict[str, Any] = {"count": len(values)}
    if missing := int(np.count_nonzero(np.isnan(values))):
        summary["missing"] = missing
    if missing == len(values):
        return summary
    least = int((values == np.fmin.reduce(values)).argmax())
    summary |= {"min": _rounded(values[least]), "min_index": least, "max": _rounded(np.fmax.reduce(values))}
    if values[least] == 0 and (values > 0).any():
        summary["zeros"] = int((values == 0).sum())
        values[values == 0] = np.nan
        least = int(np.nanargmin(values))
        summary |= {"min_above_zero": _rounded(values[least]), "min_above_zero_index": least}
    if sectors:
        size = math.ceil(len(values) / sectors)
        minima = np.fmin.reduceat(values, np.arange(0, len(values), size)).tolist()
        summary |= {"sector_size": size, "sector_min": [float(f"{value:.4g}") for value in minima]}
    return summary


def _rounded(value: float) -> float:
    """To a millionth, which keeps a latitude or a time stamp, or to four figures if that is finer."""
    return round(float(value), 6) if abs(value) >= 0.001 else float(f"{value:.4g}")
