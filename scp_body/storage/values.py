"""Free-form values as strict JSON text, and back.

What JSON has no word for is wrapped: `{"$plexa": "float", "value": "nan"}`. So every stored
value can be read by the JSON functions of SQLite and Postgres, and by `jq`.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic_core import from_json, to_json

from scp_body.decision import ToolCall, decision_from_data

TAG = "$plexa"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")

Fallback = Callable[[Any], Any]


def clean(text: str) -> str:
    """Text that every database takes: a NUL or half a surrogate pair becomes U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def exactly(value: Any) -> Any:
    """Plain data for a NumPy value or a mapping. Anything else is refused."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"{value!r:.60} is no number, boolean, string, list, mapping or tool call")


def loosely(value: Any) -> Any:
    """As `exactly`, but anything else is described: a log must be able to tell of a bad value."""
    try:
        return exactly(value)
    except ValueError:
        return repr(value)


def dump(value: Any, fallback: Fallback = exactly) -> str:
    """A value as JSON text."""
    try:
        text = to_json(value, fallback=fallback).decode()
        if not ("NaN" in text or "Infinity" in text or '{"tool":' in text or TAG in text):
            return text
    except ValueError:
        pass  # The careful way either mends the value or names what is wrong with it.
    return to_json(_wrap(value, fallback), fallback=fallback).decode()


def parse(text: str) -> Any:
    """The value that `dump` made this text from."""
    return json.loads(text, object_hook=unwrap)


def parse_all(texts: Sequence[str]) -> list[Any]:
    """`parse` for many texts, several times faster."""
    joined = f"[{','.join(texts)}]"
    values: list[Any] = parse(joined) if TAG in joined else from_json(joined)
    return values


def _wrap(value: Any, fallback: Fallback) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else {TAG: "float", "value": str(float(value))}
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list | tuple | set | frozenset):
        return [_wrap(item, fallback) for item in value]
    if isinstance(value, Mapping):
        items = {_SURROGATE.sub("\ufffd", str(key)): _wrap(item, fallback) for key, item in value.items()}
        return {TAG: "mapping", "value": list(items.items())} if TAG in items else items
    if isinstance(value, ToolCall):
        return {TAG: "call", "value": _wrap({"tool": value.tool, "arguments": value.arguments}, fallback)}
    try:
        plain = from_json(to_json(value, fallback=fallback))
    except ValueError:
        plain = fallback(value)
    return _wrap(plain, fallback)


_UNWRAP: dict[str, Callable[[Any], Any]] = {"float": float, "mapping": dict, "call": decision_from_data}


def unwrap(mapping: dict[str, Any]) -> Any:
    """The value that a JSON object stands for."""
    if TAG not in mapping:
        return mapping
    try:
        return _UNWRAP[mapping[TAG]](mapping["value"])
    except (KeyError, TypeError):
        raise ValueError(f"{mapping!r:.60} is no wrapped {', '.join(_UNWRAP)}") from None
