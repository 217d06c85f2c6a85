"""Values, calls and rules as people read and type them, on the command line and in the dashboard."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from scp_body.errors import InputError
from scp_body.written_call import parse_call

Data = dict[str, Any]
MAX_TYPED = 4096
# "speed > 1 and < 3" is one variable's condition; "speed > 1 and gap < 3" is two. Quoted text is not split.
_AND_NEXT_VARIABLE = re.compile(r"""\s+and\s+(?=\w[^\s<>=!]*\s*[<>=!])(?=(?:[^'"]|'[^']*'|"[^"]*")*$)""")


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def spelled(value: Any, longest: int = 0) -> str:
    """A situation as `name=value` words, cut to `longest` characters if that is given."""
    if isinstance(value, Mapping):
        text = " ".join(f"{name}={_value(item)}" for name, item in value.items())
    else:
        text = _value(value)
    return text[: longest - 3] + "..." if 0 < longest < len(text) else text


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{spelled(value)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:.0f}"
    return json.dumps(value, ensure_ascii=False)


def typed_rule(conditions: list[str], then: str, otherwise: str) -> Data:
    """The rule that is typed as conditions, such as `gap < 0.3`, and calls."""
    when: dict[str, str] = {}
    for condition in conditions:
        if len(condition) > MAX_TYPED:
            raise InputError(f"a typed condition is longer than the limit of {MAX_TYPED:,} characters")
        for part in _AND_NEXT_VARIABLE.split(condition):
            match = re.fullmatch(r"\s*([^<>=!]*[^<>=!\s])\s*([<>=!].*)", part)
            if not match:
                raise InputError(
                    f"--when {condition!r:.60} must be a variable and its condition, such as 'gap < 0.3'"
                )
            when[match[1]] = f"{when[match[1]]} and {match[2]}" if match[1] in when else match[2]

    def decision(text: str) -> Any:
        tool, arguments = parse_call(text)
        return {"tool": tool, "arguments": arguments} if arguments else tool

    return {"when": when, "then": decision(then)} | ({"otherwise": decision(otherwise)} if otherwise else {})


def signature(tool: Data) -> str:
    """A tool of a manifest in one line, such as `turn(side=left|right, speed=0..1)`."""

    def kind(schema: dict[str, Any]) -> str:
        if "enum" in schema:
            return "|".join(map(str, schema["enum"]))
        if "minimum" in schema or "maximum" in schema:
            return f"{schema.get('minimum', '')}..{schema.get('maximum', '')}"
        return str(schema.get("type", "any"))

    parameters = tool["parameters"].get("properties", {})
    return f"{tool['name']}({', '.join(f'{name}={kind(schema)}' for name, schema in parameters.items())})"
