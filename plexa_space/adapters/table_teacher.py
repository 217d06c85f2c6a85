"""A scripted teacher that looks its answers up in a table, and teaches each row as a rule."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from scp_body.brains.base import Question, Thought
from scp_body.rules import When
from scp_body.situation import Situation

Row = tuple[dict[str, Any], str]
"""Conditions as in a rule's `when`, and the decision where all of them hold."""


class TableTeacher:
    """The first row that holds decides, and one always must.

    `near` is, by feature, how close to a bound the decision on either side of it will do.
    """

    def __init__(self, rows: Iterable[Row], near: Mapping[str, float]) -> None:
        self._rows = [(When(when), when, decision) for when, decision in rows]
        self._near = near

    def __call__(self, situation: Situation, question: Question) -> Thought:
        test, when, decision = self._row(situation)
        also_ok = {
            self._row({**situation, name: situation[name] + shift})[2]
            for name, margin in self._near.items()
            for shift in (-margin, margin)
        }
        rule = {"when": when, "then": decision} if question.check_rule else None
        return Thought(decision, tuple(sorted(also_ok - {decision})), rule=rule, reason=str(test))

    def _row(self, situation: Situation) -> tuple[When, dict[str, Any], str]:
        return next(row for row in self._rows if row[0](situation))
