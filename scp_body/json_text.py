"""JSON from outside, within limits: strictly for what people write, and quickly for messages."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import from_json

from scp_body.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"


class RepeatedKeyError(InputError):
    """An object gives one key twice."""


def parse_json(
    text: str, build: Callable[[dict[str, Any]], Any] | None = None, depth: int = MAX_DEPTH
) -> Any:
    """A repeated key is an error. `build` makes a value of each object."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Any:
        found = dict(pairs)
        if len(found) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise RepeatedKeyError(f"found duplicate key {key!r:.60}")
        return build(found) if build else found

    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(_explained(error)) from None
    except RecursionError:
        raise InputError(f"nested deeper than the limit of {depth}") from None
    except ValueError as error:
        raise error if isinstance(error, InputError) else InputError(str(error).partition(";")[0]) from None
    if text.count("[") + text.count("{") > depth:
        _check_depth(value, depth)
    return value


def parse_message(data: bytes | str, max_bytes: int = MAX_BYTES) -> Any:
    """Several times faster than `parse_json`. Of a repeated key the last counts, as in JavaScript."""
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    if len(raw) > max_bytes:
        raise InputError(too_long(max_bytes))
    try:
        value = from_json(raw.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InputError(TOO_DEEP if "recursion" in str(error) else f"not JSON: {error}") from None
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH:
        _check_depth(value, MAX_DEPTH)
    return value


def too_long(max_bytes: int = MAX_BYTES) -> str:
    return f"the message is longer than the limit of {max_bytes} bytes"


def jsonable(value: Any) -> Any:
    """For a value that an encoder does not know: NumPy's become numbers, and anything else its text."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _explained(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    closed_early = before.endswith(",") and after.startswith(("]", "}"))
    cause = "a comma follows the last item" if closed_early else error.msg.removesuffix(" at")
    line = f"line {error.lineno}: " if "\n" in error.doc.strip() else ""
    return f"{line}not JSON ({cause}, column {error.colno})"


def _check_depth(value: Any, depth: int) -> None:
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(depth):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for group in children for child in group if isinstance(child, (dict, list))]
    if level:
        raise InputError(f"nested deeper than the limit of {depth}")
