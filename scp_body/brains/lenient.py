"""JSON as models write it: an object inside a string, a number in quotes, null for "left out"."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from scp_body.errors import InputError

NO_OBJECT = "the reply is not one whole JSON object"
_NUMBER = re.compile(r"\s*[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?\s*", re.ASCII)


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A model may repeat a field, if it gives the same value."""
    found = dict(pairs)
    if any(found[name] is not value and found[name] != value for name, value in pairs):
        raise InputError("the reply gives one field two values")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_without_conflicts, strict=False)


def decode(text: str, start: int) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends."""
    try:
        return _DECODER.raw_decode(text, start)
    except InputError:
        raise
    except ValueError:
        raise InputError(NO_OBJECT) from None


def parsed(value: Any) -> Any:
    """Models often put an object or a list inside a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        inner, end = decode(value.strip(), 0)
        if end == len(value.strip()):
            return inner
    return value


def coerce(value: Any, schema: Mapping[str, Any]) -> Any:
    """Give a value the type that its contract names, where that loses nothing. Nothing is clamped."""
    choices = [schema, *schema.get("anyOf", ())]
    kinds = {choice["type"] for choice in choices if isinstance(choice.get("type"), str)}
    options = [option for choice in choices for option in choice.get("enum", ()) if isinstance(option, str)]
    if isinstance(value, str) and options and value not in options:
        alike = [option for option in options if option.casefold() == value.casefold()]
        value = alike[0] if len(alike) == 1 else value
    if isinstance(value, str) and kinds and "string" not in kinds:
        if kinds & {"number", "integer"} and _NUMBER.fullmatch(value):
            value = int(value) if value.strip().lstrip("+-").isdigit() else float(value)
        elif "boolean" in kinds and value.lower() in ("true", "false"):
            value = value.lower() == "true"
        else:
            value = parsed(value)
    if isinstance(value, float) and "integer" in kinds and value.is_integer():
        return int(value)
    if isinstance(value, list):
        shape = next((choice for choice in choices if choice.get("type") == "array"), {})
        leading, rest = shape.get("prefixItems", ()), shape.get("items") or {}
        return [
            coerce(item, leading[index] if index < len(leading) else rest) for index, item in enumerate(value)
        ]
    if isinstance(value, dict) and (
        shape := next((choice for choice in choices if "properties" in choice), {})
    ):
        fields, required = shape["properties"], shape.get("required", ())
        return {
            name: coerce(item, fields.get(name, {}))
            for name, item in value.items()
            if item is not None or name in required or name not in fields or _takes_null(fields[name])
        }
    return value


def _takes_null(schema: Mapping[str, Any]) -> bool:
    return any(choice.get("type") == "null" for choice in (schema, *schema.get("anyOf", ())))
