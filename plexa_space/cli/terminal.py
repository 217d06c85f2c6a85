"""What the commands that look into a system share. Whatever they print goes through `say` or `table`."""

from __future__ import annotations

import ast
import contextlib
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scp_body.errors import InputError

if TYPE_CHECKING:
    from plexa_space.control import Client

Data = dict[str, Any]
SpaceOption = Annotated[
    str,
    typer.Option(
        "--space",
        metavar="NAME",
        help="Where several systems run: a scenario's name, a node's name or a process id.",
    ),
]
MemoryOption = Annotated[
    str,
    typer.Option(
        "--memory", metavar="PLACE", help="A stored memory: a file, a postgresql:// address or a scenario."
    ),
]
BodyOption = Annotated[str, typer.Option("--body", metavar="NAME", help="Only this body.")]
MAX_CALL = 10_000
_WORDS = {"true": True, "false": False, "null": None}


@contextlib.contextmanager
def connected(space: str, memory: str = "", *, create: bool = False) -> Iterator[Client]:
    from plexa_space.control import connect

    try:
        with connect(space, memory, create=create) as client:
            yield client
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:  # It may quote a body or a brain.
        raise (InputError if isinstance(error, InputError) else OSError)(as_text(error)) from None


def as_text(value: object) -> str:
    """One line that a terminal only shows: escapes, line ends and direction marks are spelled out."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(*lines: str) -> None:
    for line in lines:
        print(as_text(line), flush=True)


def report(result: Data, as_json: bool, show: Callable[[Data], object], *, failed: bool = False) -> None:
    """Print a command's result, for a program or for a person. `failed` gives the exit status 1."""
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        show(result)
    if failed:
        raise typer.Exit(1)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that line up. Nothing is cut, so that an id can always be copied."""
    cells = [list(heads), *([as_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def clock_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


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


def parse_call(text: str) -> tuple[str, Data]:
    """A call as the commands print it: `stop`, or `turn(side='left', speed=0.2)`. Nothing is evaluated."""
    name, bracket, rest = text.strip().partition("(")
    try:
        if len(text) > MAX_CALL or not name or (not bracket and re.search("[={)]", name)):
            raise ValueError
        call: Any = ast.parse(f"call({rest if bracket else ')'}", mode="eval").body
        if call.args or call.func.id != "call":
            raise ValueError
        arguments = {each.arg: _literal(each.value) for each in call.keywords}
        if None in arguments or len(arguments) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        raise InputError(f"{text!r:.80} is not a call; write TOOL or 'TOOL(NAME=VALUE, ...)'") from None
    return name.strip(), arguments


def _literal(node: ast.expr) -> Any:
    return _WORDS.get(node.id, node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)


def typed_rule(conditions: list[str], then: str, otherwise: str) -> Data:
    """The rule that is typed as conditions, such as `gap < 0.3`, and calls."""
    when: dict[str, str] = {}
    for condition in conditions:
        # "speed > 1 and < 3" is one variable's condition; "speed > 1 and gap < 3" is two.
        for part in re.split(
            r"\s+and\s+(?=\w[^\s<>=!]*\s*[<>=!])(?=(?:[^'\"]|'[^']*'|\"[^\"]*\")*$)", condition
        ):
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
