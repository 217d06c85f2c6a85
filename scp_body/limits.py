"""Limits on a tool, beyond its contract: narrower ranges, a rate, and states that forbid it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Limit:
    """A limit on one tool or, with `tool="*"`, on all but the safe one.

    `ranges` gives the lowest and highest value by argument. `max_rate` is in calls a second.
    `forbid_when` is `{variable: condition}`; it forbids the tool where all hold, or cannot be told.
    That also ends a call in force, unless `only_at_start` makes it a condition for beginning.
    """

    tool: str = "*"
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    max_rate: float | None = None
    forbid_when: Mapping[str, str | float | bool] = field(default_factory=dict)
    only_at_start: bool = False
