"""A call as a person or a model writes it: `stop`, or `turn(side='left', speed=0.2)`. Nothing is run."""

from __future__ import annotations

import ast
import re
from typing import Any

from scp_body.errors import InputError

MAX_CALL = 10_000
_WORDS = {"true": True, "false": False, "null": None}


def parse_call(text: str) -> tuple[str, dict[str, Any]]:
    """The tool and its arguments, in JSON's types. A bare word is text."""
    name, bracket, rest = text.strip().partition("(")
    if len(text) > MAX_CALL:
        raise InputError(f"a call is longer than the limit of {MAX_CALL:,} characters")
    try:
        if not name or (not bracket and re.search("[={)]", name)):
            raise ValueError
        match ast.parse(f"call({rest if bracket else ')'}", mode="eval").body:
            case ast.Call(ast.Name(), [], keywords):
                return name.strip(), _mapping([(each.arg, each.value) for each in keywords])
        raise ValueError
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{text!r:.80} is not a call; write TOOL or 'TOOL(NAME=VALUE, ...)'") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word):
            return _WORDS.get(word, word)
        case ast.Constant(str() | float() | None as value):
            return value
        case ast.Constant(int() as whole) if whole.bit_length() <= 1024:
            return whole
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, ast.Constant(int() | float()) as number):
            return -_value(number) if isinstance(sign, ast.USub) else _value(number)
        case ast.List(items) | ast.Tuple(items):
            return list(map(_value, items))
        case ast.Dict(keys, values):
            return _mapping(list(zip(map(_value, keys), values, strict=True)))
    raise ValueError


def _mapping(pairs: list[tuple[Any, ast.expr]]) -> dict[str, Any]:
    found = {key: _value(node) for key, node in pairs if isinstance(key, str)}
    if len(found) < len(pairs):
        raise ValueError
    return found
