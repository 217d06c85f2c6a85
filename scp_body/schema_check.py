"""Holding a value to a tool's JSON Schema. This runs on the tick, where a general validator is too slow."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, cast

from scp_body.errors import InputError, unknown
from scp_body.situation import MAX_DEPTH, same

Schema = Mapping[str, Any]
UNCHECKED = frozenset({
    "$ref", "$dynamicRef", "not", "if", "contains", "patternProperties", "dependencies", "dependentRequired",
    "dependentSchemas", "unevaluatedItems", "unevaluatedProperties",
})  # fmt: skip
"""Keywords that restrict a value, and that `check_value` does not know."""
_RANGE = frozenset({"type", "description", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"})
_TYPES: dict[str, Callable[[Any], bool]] = {
    "number": lambda value: type(value) is float or (isinstance(value, Real) and not isinstance(value, bool)),
    "integer": lambda value: isinstance(value, Integral) and not isinstance(value, bool),
    "string": lambda value: isinstance(value, str),
    "boolean": lambda value: isinstance(value, bool),
    "array": lambda value: isinstance(value, (list, tuple)),
    "object": lambda value: isinstance(value, Mapping),
    "null": lambda value: value is None,
}
_BOUNDS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "minimum": ("at least", lambda value, bound: value >= bound),
    "maximum": ("at most", lambda value, bound: value <= bound),
    "exclusiveMinimum": ("above", lambda value, bound: value > bound),
    "exclusiveMaximum": ("below", lambda value, bound: value < bound),
    "multipleOf": ("a multiple of", lambda value, step: abs(math.remainder(value, step)) < 1e-9),
    "minLength": ("of a length of at least", lambda value, bound: len(value) >= bound),
    "maxLength": ("of a length of at most", lambda value, bound: len(value) <= bound),
    "minItems": ("of a length of at least", lambda value, bound: len(value) >= bound),
    "maxItems": ("of a length of at most", lambda value, bound: len(value) <= bound),
    "minProperties": ("of a length of at least", lambda value, bound: len(value) >= bound),
    "maxProperties": ("of a length of at most", lambda value, bound: len(value) <= bound),
    "uniqueItems": ("without repeats:", lambda value, unique: not unique or _all_differ(value)),
    "pattern": ("of the form", lambda value, pattern: re.search(pattern, value) is not None),
    "const": ("exactly", lambda value, only: same(value, only)),
    "enum": ("one of", lambda value, choices: any(same(value, choice) for choice in choices)),
    "type": ("of type", lambda value, name: _TYPES[name](value)),
}


def check_schema(schema: Any, path: str, depth: int = 0) -> None:
    """Raise InputError for a schema with a restriction that `check_value` would pass over."""
    if not isinstance(schema, Mapping) or depth > 2 * MAX_DEPTH:
        raise InputError(f"{path:.60}: a schema is a mapping, nested at most {MAX_DEPTH} deep")
    for keyword in sorted(UNCHECKED & schema.keys()):
        raise InputError(f"{path}: the gate cannot check {keyword!r}; spell out the values that are allowed")
    for name, part in schema.get("properties", {}).items():
        check_schema(part, f"{path}.{name}", depth + 1)
    parts = [
        part for keyword in ("anyOf", "oneOf", "allOf", "prefixItems") for part in schema.get(keyword, ())
    ]
    parts += [schema.get(keyword, True) for keyword in ("items", "additionalProperties", "propertyNames")]
    for part in parts:
        if not isinstance(part, bool):
            check_schema(part, path, depth + 1)


def check_value(schema: Schema | bool, value: Any, path: str, depth: int = 0) -> None:
    """Raise InputError unless `value` keeps the schema. A bound refuses a value that it cannot measure."""
    if depth > MAX_DEPTH:
        raise InputError(f"{path:.60} is nested deeper than the limit of {MAX_DEPTH}")
    if schema is False:
        raise InputError(f"{path} is not allowed")
    schema = {} if schema is True else schema
    if type(types := schema.get("type")) is list:
        nulls = [{"type": "null", "enum": schema.get("enum", [None])}] if "null" in types else []
        _check_any(
            [*({**schema, "type": each} for each in types if each != "null"), *nulls], value, path, depth
        )
        return
    for keyword, bound in schema.items():
        if keyword in _BOUNDS:
            wording, holds = _BOUNDS[keyword]
            try:
                kept = bool(holds(value, bound))
            except (TypeError, KeyError, OverflowError, ValueError):
                kept = False
            if not kept:
                raise InputError(f"{path} is {value!r:.60}; it must be {wording} {bound!r}")
        elif keyword in ("anyOf", "oneOf"):
            _check_any(bound, value, path, depth)
        elif keyword == "allOf":
            for part in bound:
                check_value(part, value, path, depth)
    if isinstance(value, str):
        return
    if isinstance(value, (float, Real)):
        if not abs(cast(float, value)) <= sys.float_info.max:
            raise InputError(f"{path} is {value!r:.60}; it must be a finite number")
    elif isinstance(value, Mapping):
        _check_fields(schema, value, path, depth + 1)
    elif isinstance(value, (list, tuple)):
        leading, rest = schema.get("prefixItems", ()), schema.get("items", {})
        for index in range(len(value)) if leading else _telling(value, rest):
            wanted = leading[index] if index < len(leading) else rest
            check_value(wanted, value[index], f"{path}[{index}]", depth + 1)


def _telling(items: Sequence[Any], schema: Schema | bool) -> Iterable[int]:
    """The places of the items to check. Among finite floats that need only be in range, two will do."""
    in_range = isinstance(schema, Mapping) and schema.keys() <= _RANGE
    if in_range and set(map(type, items)) == {float} and math.isfinite(sum(items)):
        return items.index(min(items)), items.index(max(items))
    return range(len(items))


def _check_any(choices: Iterable[Schema], value: Any, path: str, depth: int) -> None:
    reasons = []
    for choice in choices:
        try:
            return check_value(choice, value, path, depth)
        except InputError as error:
            reasons.append(str(error))
    raise InputError(", or else ".join(reasons))


def _check_fields(schema: Schema, fields: Mapping[str, Any], path: str, depth: int) -> None:
    declared, rest = schema.get("properties"), schema.get("additionalProperties", True)
    for name in schema.get("required", ()):
        if name not in fields:
            raise InputError(f"{path} needs the argument {name!r}")
    for name, value in fields.items():
        if "propertyNames" in schema:
            check_value(schema["propertyNames"], name, f"a name in {path}", depth)
        if declared is None:
            check_value(rest, value, f"{path}.{name}", depth)
        elif name in declared:
            check_value(declared[name], value, f"{path}.{name}", depth)
        else:
            raise InputError(f"{path}: {unknown('argument', name, declared)}")


def _all_differ(items: Iterable[Any]) -> bool:
    keys = [(type(item) is bool, item if isinstance(item, Hashable) else repr(item)) for item in items]
    return len(set(keys)) == len(keys)
