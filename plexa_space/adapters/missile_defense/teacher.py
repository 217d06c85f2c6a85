"""The scripted teacher: the table in system-prompt.md, applied to the situation and nothing else."""

from __future__ import annotations

from typing import Any

from scp_body.brains.base import Question, Thought
from scp_body.rules import When
from scp_body.situation import Situation

STRANGER = {"transponder": False}
OURS = STRANGER | {"lands": "== here"}
TABLE: list[tuple[dict[str, Any], str]] = [
    ({"transponder": True}, "ignore"),
    (STRANGER | {"lands": "== nowhere"}, "ignore"),
    (STRANGER | {"lands": "== left"}, "pass_left"),
    (STRANGER | {"lands": "== right"}, "pass_right"),
    (OURS | {"friend_in_blast": True}, "hold_fire"),
    (OURS | {"friend_in_blast": False, "heat": "< 0.4"}, "ignore"),
    (OURS | {"friend_in_blast": False, "heat": ">= 0.4"}, "fire"),
]
NEAR = 0.05
"""This near to the bound on the heat, the decision on either side of it will do."""


def _row(situation: Situation) -> tuple[dict[str, Any], str]:
    return next(row for row in TABLE if When(row[0])(situation))


def teach(situation: Situation, question: Question) -> Thought:
    when, decision = _row(situation)
    nearby = ({**situation, "heat": situation["heat"] + shift} for shift in (-NEAR, NEAR))
    also_ok = {_row(each)[1] for each in nearby} - {decision}
    rule = {"when": when, "then": decision} if question.check_rule else None
    return Thought(decision, tuple(sorted(also_ok)), rule=rule, reason=str(When(when)))
