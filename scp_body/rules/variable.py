"""A variable's name, and how its value is found in a situation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from scp_body.errors import InputError
from scp_body.situation import Situation

MAX_NAME = 200
_ITEM = re.compile(r"(.+)\[(-?[0-9]{1,9})\]")


class Variable:
    """`speed`, `pose.x` inside a nested mapping, or `scan[3]` inside a list.

    `feature` is the name without the list index.
    """

    __slots__ = ("_index", "_path", "feature", "name")

    def __init__(self, name: object) -> None:
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME or not name.isprintable():
            raise InputError(
                f"{name!r:.60} is not a variable; give a name of at most {MAX_NAME} characters, "
                "such as speed, pose.x or scan[3]"
            )
        self.name = name.strip()
        item = _ITEM.fullmatch(self.name)
        self.feature: str = item[1] if item else self.name
        self._index = int(item[2]) if item else None
        self._path = self.feature.split(".")

    @property
    def keys(self) -> set[str]:
        """The top-level keys of a situation under which the value may be."""
        return {self.name, *(".".join(self._path[: end + 1]) for end in range(len(self._path)))}

    def read(self, situation: Situation) -> float | str | bool | None:
        """The value as a plain number, string or boolean; None if it is missing, NaN or anything else."""
        value = situation.get(self.name)
        if value is None:
            value = _descend(situation, self._path)
            if self._index is not None:
                value = _item(value, self._index)
        return plain(value)


def plain(value: Any) -> float | str | bool | None:
    """A built-in scalar for `value`, which may be NumPy's or an enum's; None for NaN or a non-scalar."""
    kind = type(value)
    if kind is float:
        return value if value == value else None
    if value is None or kind is int or kind is str or kind is bool:
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return plain(float(value))
    if getattr(value, "shape", None) == () and type(item := value.item()) in (bool, int, float, str):
        return plain(item)
    return None


def _descend(value: Any, path: list[str]) -> Any:
    """Follow a dotted path. A key may hold dots itself, so the shortest key that exists is taken."""
    key = ""
    for step in path:
        if type(value) is not dict and not isinstance(value, Mapping):
            return None
        key += step
        if key in value:
            value, key = value[key], ""
        else:
            key += "."
    return None if key else value


def _item(values: Any, index: int) -> Any:
    if isinstance(values, (str, bytes, Mapping)):
        return None
    try:
        return values[index]
    except (IndexError, TypeError):
        return None
