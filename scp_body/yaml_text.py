"""YAML 1.2 as plain data, within limits, with errors that say how to mend the line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from scp_body.errors import InputError
from scp_body.json_text import MAX_DEPTH, TOO_DEEP

MAX_VALUES = 100_000
MAX_CHARACTERS = 4 << 20
"""Both count what an alias stands for at each use, since aliases can multiply a small file."""
MAX_DIGITS = 1000

_TAG = "tag:yaml.org,2002:"
_PLAIN = ("str", "int", "float", "bool", "null", "seq", "map", "merge")
_STAYS_TEXT = ("timestamp", "value")

_HINTS = {
    r"\t": "use spaces in place of tabs",
    r"^```": "leave out the ``` lines",
    r"[:-]\s+[>!%@`*]": "put a value that starts with a sign such as > or ! in quotes",
    r'"[^"]*\\': "put text with a backslash in 'single quotes'",
    r"^[^{]*: [^{]*:(\s|$)": "put text with a colon in quotes",
}


class _ShallowComposer(Composer):
    """Stops at the first value too deep: scanning deep YAML takes quadratic time."""

    _level = 0
    warn_double_anchors = property(lambda self: False, lambda self, _: None)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self._level > MAX_DEPTH:
            raise _at(parent, TOO_DEEP)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        return node


def parse_yaml(text: str) -> Any:
    """`on`, `no`, `1:30` and dates are text, `010` is ten and `1e-3` a number. A repeated key is an error."""
    yaml = _reader()
    try:
        if (root := yaml.compose(text)) is None:
            return None
        _check(root, text)
        return yaml.constructor.construct_document(root)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"line {line}: {chr(error.character)!r} is no printable UTF-8") from None
    except MarkedYAMLError as error:
        raise InputError(_explained(error, text)) from None
    except (ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        raise InputError(f"a value cannot be read: {error!s:.100}") from None


def line_of(text: str, path: Sequence[str | int]) -> int | None:
    """The line of the value at `path`, or of the nearest one around it."""
    try:
        node, line = _reader().compose(text.expandtabs()), None
    except (MarkedYAMLError, ReaderError):
        return None
    for step, following in zip(path, [*path[1:], None], strict=False):
        if isinstance(node, MappingNode):
            pairs = {key.value: (key, value) for key, value in node.value}
            # An index may count the keys of a mapping that stands for a list, or mean a lone item.
            if isinstance(step, int) and following not in pairs and following and step < len(pairs):
                step = list(pairs)[step]
            if step in pairs:
                key, node = pairs[step]
                line = key.start_mark.line + 1
        elif not isinstance(node, ScalarNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line + 1
    return line


def _reader() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _ShallowComposer
    return yaml


def _check(root: Node, text: str) -> None:
    """Walk the values as a reader would meet them, before any is built."""
    stack, values, characters = [(root, 0)], 0, 0
    while stack:
        node, depth = stack.pop()
        kind = str(node.tag).removeprefix(_TAG)
        if kind in _STAYS_TEXT:
            node.tag = _TAG + "str"
        elif kind not in _PLAIN:
            raise _at(node, f"the tag {kind:.60} is not read")
        if isinstance(node, ScalarNode):
            characters += len(node.value)
            if kind == "int" and len(node.value) > MAX_DIGITS:
                raise _at(node, f"a number is longer than the limit of {MAX_DIGITS:,} digits")
            if node.style == '"':  # JSON writes an emoji as two escapes.
                node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            if node.style == ">" and not node.value:
                raise _at(node, "no text follows >")
        elif depth >= MAX_DEPTH:
            raise _at(node, TOO_DEEP)
        else:
            values += len(node.value)
            inside = _keys_and_values(node, text) if isinstance(node, MappingNode) else node.value
            stack += [(each, depth + 1) for each in inside]
        if values > MAX_VALUES or characters > MAX_CHARACTERS:
            raise _at(root, f"more than the limit of {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters")


def _keys_and_values(mapping: MappingNode, text: str) -> list[Node]:
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise _at(key, "a key must be a name; put text that starts with { or [ in quotes")
        if value.value == "" and value.start_mark.index == value.end_mark.index:
            between = text[key.end_mark.index : value.end_mark.index]
            if mapping.flow_style and ":" not in between:
                raise _at(
                    key,
                    f"{key.value!r:.40} has no value; inside {{ }}, write 0.5 and not 0,5, "
                    "leave a space after each colon, and put text with a comma in quotes",
                )
    return [each for pair in mapping.value for each in pair]


def _at(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _explained(error: MarkedYAMLError, text: str) -> str:
    number = (error.problem_mark or error.context_mark).line
    # The values of a repeated key are left out: one may hold a password.
    problem = str(error.problem or error.context).partition(" with value ")[0][:200]
    if "duplicate key" in problem:
        return f"line {number + 1}: {problem}"
    if problem.startswith("but "):
        problem = f"{error.context}, {problem}"
    elif error.context_mark and error.context_mark.line < number:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    line = "".join(text.split("\n")[number : number + 1])[:200]
    hints = [hint for pattern, hint in _HINTS.items() if re.search(pattern, line)]
    if "\u00a0" in text:  # It trips the parser only on a later line.
        hints.append("the text has no-break spaces: use plain ones")
    return "; ".join([f"line {number + 1}: {problem}", *hints[:1]])
