"""The teacher's changes of mind, and the lessons that each has outdated."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from scp_body.decision import Decision
from scp_body.memory.agreement import Agreement
from scp_body.records import Lesson


class _Change(NamedTuple):
    labels: Collection[str]
    until: float
    spared: Collection[str]


class Changes:
    """A lesson is checked against them when it is next used: to go through all would hold up the tick.

    A label is a decision without its numbers. A person's lesson is never outdated.
    """

    def __init__(self, agreement: Agreement) -> None:
        self.count = 0
        self.times: dict[str, float] = {}
        """By label, when the teacher last changed its mind about it."""
        self._agreement = agreement
        self._history: list[_Change] = []

    def label(self, decision: Decision) -> str:
        return str(self._agreement.split(decision)[0])

    def add(self, labels: Collection[str], time: float, spared: Collection[str]) -> None:
        """Lessons with these labels, up to this time, count no more, but for those with the `spared` ids."""
        self.times |= {label: max(time, self.times.get(label, time)) for label in labels}
        self._record(_Change(labels, time, spared))

    def adopt(self, times: Mapping[str, float]) -> bool:
        """Take in the `times` of an earlier run, or of a peer. Returns whether any was news."""
        news = {label: time for label, time in times.items() if time > self.times.get(label, -math.inf)}
        self.times |= news
        for label, time in news.items():
            self._record(_Change((label,), math.nextafter(time, -math.inf), ()))
        return bool(news)

    def follow(self, lesson: Lesson) -> bool:
        """Whether a change came after a lesson that arrives only now."""
        return lesson.origin != "human" and lesson.created < self.times.get(
            self.label(lesson.decision), -math.inf
        )

    def outdate(self, lesson: Lesson, checked: int) -> bool:
        """Whether any but the first `checked` changes outdates a lesson."""
        label = self.label(lesson.decision)
        return lesson.origin != "human" and any(
            label in change.labels and lesson.created <= change.until and lesson.id not in change.spared
            for change in self._history[checked:]
        )

    def _record(self, change: _Change) -> None:
        self._history.append(change)
        self.count += 1
