"""Whether an answer may still be run: the same task, young enough, and a situation still close."""

from __future__ import annotations

import itertools
import statistics
from collections import deque
from numbers import Real
from typing import Any

from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.situation import Feature, Situation, flatten, snapshot

NOISE_STEPS = 4.0
"""A feature of no declared range may move by this many of its usual steps between decisions."""
SIZE_SHARE = 0.01
"""And one with no known range at all, by this share of its own size."""


class Freshness:
    """Compares situations by each feature's range: the declared one, or else the learned one."""

    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        self._context = context
        self._knowledge = knowledge
        self._recent: deque[Situation] = deque(maxlen=16)
        self.note = self._recent.append

    def objection(self, task: str, since: float, then: Situation | None, now: Situation | None) -> str:
        """Why an answer to what was seen at `since` is a lesson only and no command, or ""."""
        age, max_age = self._context.clock.now() - since, self._context.settings.max_age
        if task and task != self._knowledge.task.id:
            return "the goal or the task has changed"
        if not 0 <= age <= max_age:
            return f"it is {age:.1f} s old, and max_age is {max_age:g} s"
        return "" if then is None else self.moved(then, now)

    def moved(self, then: Situation, now: Situation | None) -> str:
        """Which feature has moved too far, or ""."""
        name = self._first_moved(then, now, self._context.settings.max_drift)
        return name and f"{name} has moved too far"

    def _first_moved(self, then: Situation, now: Situation | None, max_drift: float) -> str:
        before, after = _items(then), _items(now or {})
        declared, history = {feature.name: feature for feature in self._context.manifest.features}, None
        for key in before | after:
            name, old, new = key[0], before.get(key), after.get(key)
            feature = declared.get(name, Feature(name))
            if feature.weight == 0:
                continue
            if not (_is_number(old) and _is_number(new)):
                if key not in before or key not in after or old != new or _is_number(old) != _is_number(new):
                    return name
            elif old != new:
                gap = abs(before[key] - after[key])
                span = (
                    feature.range[1] - feature.range[0]
                    if feature.range
                    else self._knowledge.memory.shelf.span(name)
                )
                allowed = max_drift * span if span else SIZE_SHARE * abs(before[key])
                if gap <= max(allowed, feature.resolution or 0.0):
                    continue
                history = history or [_items(situation) for situation in self._recent]
                if feature.range or not gap <= NOISE_STEPS * _usual_step(history, key):
                    return name
        return ""


def _items(situation: Situation) -> dict[tuple[str, int], Any]:
    """Each single value, by its feature's name and its place in a list."""
    items: dict[tuple[str, int], Any] = {}
    for name, value in flatten(snapshot(situation)).items():
        if isinstance(value, list):
            items.update(((name, index), item) for index, item in enumerate(value))
        else:
            items[name, -1] = value
    return items


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _usual_step(history: list[dict[tuple[str, int], Any]], key: tuple[str, int]) -> float:
    values = [items[key] for items in history if _is_number(items.get(key))]
    steps = [abs(later - earlier) for earlier, later in itertools.pairwise(values)]
    return statistics.median_low(steps) if len(steps) >= 4 else 0.0
