"""The kinds of column: how a field of a record is checked, stored and read back."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from scp_body.decision import decision_from_data, decision_to_data
from scp_body.storage import values

MAX_VALUE_SIZE = 16_000_000
"""The most characters that one field may take."""


class Kind(NamedTuple):
    """`encode` takes one field and raises ValueError for a bad one. `decode` takes many cells."""

    sql: Literal["text", "float8", "bigint", "boolean", "json"]
    encode: Callable[[Any], Any]
    decode: Callable[[Sequence[Any]], Iterable[Any]] = iter


def _not(what: str, value: object) -> ValueError:
    return ValueError(f"{value!r:.60} is not {what}")


def _text(value: Any) -> str:
    if type(value) is str and value.isprintable() and len(value) <= MAX_VALUE_SIZE:
        return value
    if not isinstance(value, str):
        raise _not("a string", value)
    return values.clean(_bounded(str.__str__(value)))


def _number(value: Any) -> float | None:
    """SQLite has no NaN, so it is NULL everywhere."""
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real):
        raise _not("a number", value)
    return None if math.isnan(value) else float(value)


def _time(value: Any) -> float:
    seconds = value if type(value) is float else _number(value)
    if seconds is None or not math.isfinite(seconds):
        raise _not("a time in seconds", value)
    return seconds


def _integer(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or abs(int(value)) >= 2**63:
        raise _not("a 64-bit whole number", value)
    return int(value)


def _boolean(value: Any) -> bool:
    if value not in (True, False):
        raise _not("true or false", value)
    return bool(value)


def _bounded(text: str) -> str:
    if len(text) > MAX_VALUE_SIZE:
        raise ValueError(f"{len(text)} characters are more than the {MAX_VALUE_SIZE} that a field may hold")
    return text


def _mapping(fallback: values.Fallback, value: Any) -> str:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise _not("a mapping", value)
    return _bounded(values.dump(value, fallback))


def _decision(fallback: values.Fallback, value: Any) -> str:
    if type(value) is str and value:
        return values.dump(value)
    call = decision_from_data(value)
    if isinstance(call, str):
        return values.dump(call)
    # Spelled out, since the column says that this is a call, and it needs no wrapper.
    return f'{{"tool":{values.dump(_text(call.tool))},"arguments":{_mapping(fallback, call.arguments)}}}'


def _decisions(value: Any) -> str:
    if not isinstance(value, tuple | list):
        raise _not("a list of decisions", value)
    return values.dump([decision_to_data(decision_from_data(item)) for item in value]) if value else "[]"


def _shared(build: Callable[[Any], Any], cells: Sequence[str]) -> Iterable[Any]:
    """Decode each distinct cell once: most lessons share a few decisions."""
    distinct = list(set(cells))
    built = dict(zip(distinct, map(build, values.parse_all(distinct)), strict=True))
    return map(built.__getitem__, cells)


def kinds(fallback: values.Fallback) -> dict[str, Kind]:
    """The kind for each annotation that records.py uses."""
    mapping = Kind("json", partial(_mapping, fallback), values.parse_all)
    return {
        "str": Kind("text", _text),
        "int": Kind("bigint", _integer),
        "bool": Kind("boolean", _boolean, partial(map, bool)),
        "float": Kind("float8", _number, lambda cells: [math.nan if c is None else c for c in cells]),
        "float | None": Kind("float8", lambda value: None if value is None else _number(value)),
        "Any": Kind("json", lambda value: _bounded(values.dump(value, fallback)), values.parse_all),
        "Situation": mapping,
        "Mapping[str, Any]": mapping,
        "Decision": Kind("json", partial(_decision, fallback), partial(_shared, decision_from_data)),
        "tuple[Decision, ...]": Kind(
            "json", _decisions, partial(_shared, lambda items: tuple(map(decision_from_data, items)))
        ),
    }


TIME = Kind("float8", _time)
