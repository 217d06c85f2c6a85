"""Situations, and the features that they are made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Situation = Mapping[str, Any]
"""Names to numbers, booleans, strings, lists of numbers or further mappings."""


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
