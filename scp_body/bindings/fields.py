"""Paths into messages, such as `pose.position.x` or `data[2]`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import Any

from scp_body.errors import InputError

Steps = tuple[str | int, ...]
MAX_INDEX = 9999
MAX_STEPS = 16
_PATH = re.compile(rf"[A-Za-z]\w*(\.[A-Za-z]\w*|\[\d{{1,4}}\]){{0,{MAX_STEPS - 1}}}", re.ASCII)


def steps_of(path: str) -> Steps:
    if not _PATH.fullmatch(path):
        raise InputError(
            f"{path!r:.60} is not a field; write it like linear.x or data[2], "
            f"in up to {MAX_STEPS} steps, with no index past {MAX_INDEX}"
        )
    return tuple(int(step) if step.isdigit() else step for step in re.findall(r"\w+", path))


def getter(path: str) -> Callable[[Any], Any]:
    """The function that reads `path` from a message."""
    steps = steps_of(path)
    return partial(read_at, steps=steps) if "[" in path else attrgetter(path)


def read_at(message: Any, steps: Iterable[str | int]) -> Any:
    for step in steps:
        message = message[step] if isinstance(step, int) else getattr(message, step)
    return message


def put(fields: Any, steps: Steps, value: Any) -> Any:
    """Nested `fields` with `value` at `steps`. What is on the way is copied; lists are padded with zeros."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        fields = fields or {}
        return {**fields, step: put(fields.get(step), rest, value)}
    items = list(fields or ())
    items += [{} if rest else 0.0] * (step + 1 - len(items))
    items[step] = put(items[step], rest, value)
    return items
