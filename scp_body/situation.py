"""Situations, and the features that they are made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scp_body.errors import InputError

Situation = Mapping[str, Any]
"""Names to numbers, booleans, strings, lists of numbers or further mappings."""
MAX_DEPTH = 16
_PLAIN = frozenset({float, int, str, bool, type(None)})


@dataclass(frozen=True, slots=True)
class Feature:
    """What is declared about one feature. A nested one is named with dots: `pose.x`.

    `range` and `resolution` are in the feature's own unit; on a list they hold for each item.
    Values closer than `resolution` are the same situation to the PatternStore.
    """

    name: str
    range: tuple[float, float] | None = None
    resolution: float | None = None
    weight: float = 1.0
    unit: str = ""
    description: str = ""


def flatten(situation: Situation, prefix: str = "") -> dict[str, Any]:
    """Lift nested mappings to dotted names. Lists stay whole."""
    flat: dict[str, Any] = {}
    for name, value in situation.items():
        if isinstance(value, Mapping) and value:
            flat.update(flatten(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def check_situation(situation: Situation) -> Situation:
    if type(situation) is not dict and not isinstance(situation, Mapping):
        raise InputError(f"a situation is a mapping from names to values, not {situation!r:.60}")
    return situation


def same(one: Any, other: Any) -> bool:
    """Whether two situations, or values in them, are equal. True is not 1, and an array is its list."""
    if type(one) in _PLAIN and type(other) in _PLAIN:
        return one == other and (type(one) is bool) == (type(other) is bool)
    if type(one) is type(other) is dict or (isinstance(one, Mapping) and isinstance(other, Mapping)):
        for name, value in one.items():
            if name not in other or not same(value, other[name]):
                return False
        return len(one) == len(other)
    if hasattr(one, "tolist") or hasattr(other, "tolist"):
        return same(_plain(one, 0), _plain(other, 0))
    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other)


def snapshot(situation: Situation, depth: int = 0) -> dict[str, Any]:
    """A copy in plain types, which its owner cannot change afterwards. NumPy values become Python's."""
    return {
        name: value if type(value) in _PLAIN else _plain(value, depth + 1)
        for name, value in check_situation(situation).items()
    }


def _plain(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"a situation is nested deeper than the limit of {MAX_DEPTH}")
    if isinstance(value, Mapping):
        return snapshot(value, depth)
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _PLAIN else _plain(item, depth + 1) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
