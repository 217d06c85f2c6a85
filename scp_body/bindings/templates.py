"""Message templates: plain data in which `$name` stands for an argument or a sensor's value."""

from __future__ import annotations

import ast
import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from scp_body.errors import InputError, unknown

Fill = Callable[[Mapping[str, Any]], Any]
MAX_LENGTH = 200
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "cos": math.cos,
    "max": max,
    "min": min,
    "radians": math.radians,
    "sin": math.sin,
}
_MARK = "_of_"


class NoValueError(InputError):
    """A template gives no value: a sensor has none, or the arithmetic fails."""


class Known(NamedTuple):
    """What is known of a name: its values where they are few, and its parts, or None if it may have any."""

    choices: tuple[Any, ...] = ()
    parts: tuple[str, ...] | None = None


class Template:
    """`"$speed"`, arithmetic such as `"-0.5 * $goal.bearing"`, or a table: `{$side: {left: 1, right: -1}}`.

    `$$` is a dollar sign. Nothing is run as code, and what is filled in is never read as a template.
    """

    def __init__(self, data: Any, names: Mapping[str, Known]) -> None:
        self._names = names
        self.fill = self._compile(data)

    def _compile(self, data: Any) -> Fill:
        if isinstance(data, Mapping):
            if any(str(key).startswith("$") for key in data):
                return self._table(data)
            fields = {key: self._compile(value) for key, value in data.items()}
            return lambda values: {key: fill(values) for key, fill in fields.items()}
        if isinstance(data, (list, tuple)):
            items = [self._compile(item) for item in data]
            return lambda values: [fill(values) for fill in items]
        if isinstance(data, str):
            if "$" in data.replace("$$", ""):
                return self._expression(data)
            data = data.replace("$$", "$")
        elif data is None or (isinstance(data, float) and not math.isfinite(data)):
            raise InputError(f"a template holds {data}; give a value, or leave the field out")
        return lambda values: data

    def _table(self, data: Mapping[str, Any]) -> Fill:
        (key, rows), *others = data.items()
        if others or not isinstance(rows, Mapping) or not rows:
            raise InputError("a table stands alone, as in {$side: {left: 1, right: -1}}")
        choose = self._expression(key)
        fills = {_row_name(row): self._compile(value) for row, value in rows.items()}

        def row_for(choice: Any) -> Fill:
            if (fill := fills.get(_row_name(choice))) is None:
                raise NoValueError(f"the table of {key} has no row for {choice!r:.60}")
            return fill

        for choice in self._names.get(key[1:], Known()).choices:
            row_for(choice)
        return lambda values: row_for(choose(values))(values)

    def _expression(self, text: str) -> Fill:
        try:
            if len(text) > MAX_LENGTH or "#" in text or "\0" in text:
                raise SyntaxError
            work_out = self._node(ast.parse(re.sub(r"\$(?=\w)", _MARK, text).strip(), mode="eval").body)
        except (SyntaxError, UnicodeError, MemoryError):
            raise InputError(
                f"{text!r:.60} is not understood; in up to {MAX_LENGTH} characters, use $name, $name.part, "
                f"$name[0], numbers, + - * / and {', '.join(_FUNCTIONS)}. A dollar sign is $$"
            ) from None

        def fill(values: Mapping[str, Any]) -> Any:
            try:
                return work_out(values)
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                raise NoValueError(f"{text} cannot be worked out: {error}") from None

        return fill

    def _node(self, node: ast.expr) -> Fill:
        match node:
            case ast.Constant(value=int() | float() as number) if number < math.inf:
                return lambda values: number
            case ast.Name(id=name) if name.startswith(_MARK):
                return self._name(name.removeprefix(_MARK))
            case (
                ast.Attribute(value=whole, attr=key)
                | ast.Subscript(value=whole, slice=ast.Constant(value=key))
            ):
                fill = self._node(whole)
                parts = (
                    self._names[whole.id.removeprefix(_MARK)].parts if isinstance(whole, ast.Name) else None
                )
                if parts is not None and key not in parts and (parts or not isinstance(key, int)):
                    raise InputError(unknown("part", key, parts))
                return lambda values: fill(values)[key]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return self._apply(_OPERATORS[type(sign)], [left, right])
            case ast.UnaryOp(ast.USub(), operand):
                return self._apply(operator.neg, [operand])
            case ast.Call(ast.Name(id=name), arguments, []) if (
                name in _FUNCTIONS and arguments and (len(arguments) > 1) == (name in ("min", "max"))
            ):
                return self._apply(_FUNCTIONS[name], arguments)
        raise SyntaxError

    def _name(self, name: str) -> Fill:
        if name not in self._names:
            raise InputError(unknown("argument or sensor", f"${name}", (f"${each}" for each in self._names)))

        def fill(values: Mapping[str, Any]) -> Any:
            if (value := values.get(name)) is None:
                raise LookupError(f"${name} has no value")
            return value

        return fill

    def _apply(self, function: Callable[..., Any], operands: list[ast.expr]) -> Fill:
        fills = [self._node(operand) for operand in operands]

        def fill(values: Mapping[str, Any]) -> float:
            result = float(function(*(float(each(values)) for each in fills)))
            if not math.isfinite(result):
                raise ArithmeticError(f"it gives {result}")
            return result

        return fill


def _row_name(value: Any) -> str:
    """JSON's keys are all text, so the rows "1" and "true" are those of 1 and true."""
    return value if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")


def outlines(data: Any) -> list[Any]:
    """The template with `...` for each expression, once for each row of its tables. For checking fields."""
    if isinstance(data, Mapping) and any(str(key).startswith("$") for key in data):
        return [each for rows in data.values() for row in rows.values() for each in outlines(row)]
    if not isinstance(data, (Mapping, list, tuple)):
        return [... if isinstance(data, str) and "$" in data.replace("$$", "") else data]
    parts = [outlines(part) for part in (data.values() if isinstance(data, Mapping) else data)]
    rows = [[part[i % len(part)] for part in parts] for i in range(max(map(len, parts), default=1))]
    return [dict(zip(data, row, strict=True)) if isinstance(data, Mapping) else row for row in rows]
