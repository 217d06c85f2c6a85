"""Whether an answer may still be run: the same task, young enough, and a situation still close."""

from __future__ import annotations

import itertools
import math
import statistics
from collections import deque
from numbers import Real
from typing import Any

from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.situation import Feature, Situation, flatten, same, snapshot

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
        declared = {feature.name: feature for feature in self._context.manifest.features}
        spans = history = None
        for name in before | after:
            feature, olds, news = declared.get(name) or Feature(name), before.get(name), after.get(name)
            if feature.weight == 0:
                continue
            if olds is None or news is None or len(olds) != len(news):
                return name
            for index, (old, new) in enumerate(zip(olds, news, strict=True)):
                if not (_is_number(old) and _is_number(new)):
                    if not same(old, new):
                        return name
                elif old != new:
                    if feature.range:
                        span = feature.range[1] - feature.range[0]
                    else:
                        spans = self._knowledge.memory.shelf.spans() if spans is None else spans
                        span = spans.get(name, 0.0)
                    gap, allowed = abs(old - new), max_drift * span if span else SIZE_SHARE * abs(old)
                    if gap <= max(allowed, feature.resolution or 0.0) and gap < math.inf:
                        continue
                    history = history or [_items(situation) for situation in self._recent]
                    if feature.range or not gap <= NOISE_STEPS * _usual_step(history, name, index):
                        return name
        return ""


def _items(situation: Situation) -> dict[str, list[Any]]:
    """By feature, its list of values, or its one value as a list."""
    values = flatten(snapshot(situation))
    return {name: value if isinstance(value, list) else [value] for name, value in values.items()}


def _is_number(value: object) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def _usual_step(history: list[dict[str, list[Any]]], name: str, index: int) -> float:
    lists = (items.get(name, ()) for items in history)
    values = [each[index] for each in lists if index < len(each) and _is_number(each[index])]
    steps = [abs(later - earlier) for earlier, later in itertools.pairwise(values)]
    return statistics.median_low(steps) if len(steps) >= 4 else 0.0
