"""The scripted teacher: the table in system-prompt.md, applied to the situation and nothing else."""

from __future__ import annotations

from typing import Any

from scp_body.brains.base import Question, Thought
from scp_body.rules import When
from scp_body.situation import Situation

QUIET, SIREN, BOXED_IN = (
    {"pedestrian": False, "siren": f"== {each}"} for each in ("quiet", "can_yield", "boxed_in")
)
HELD_UP, SIDES = QUIET | {"faster_there": True, "headway": "< 2.5"}, ("left", "right")
PACES = {"slow_down": "< 0.7", "keep_speed": ">= 0.7 and < 1.5", "speed_up": ">= 1.5"}
TABLE: list[tuple[dict[str, Any], str]] = [
    ({"pedestrian": True}, "slow_down"),
    *((SIREN | {"free_side": f"== {side}"}, f"move_{side}") for side in SIDES),
    *((HELD_UP | {"free_side": f"== {side}"}, f"move_{side}") for side in SIDES),
    (QUIET | {"headway": ">= 2.5"}, "speed_up"),
    *((QUIET | {"faster_there": False, "headway": band}, pace) for pace, band in PACES.items()),
    *((BOXED_IN | {"headway": band}, pace) for pace, band in PACES.items()),
]
NEAR = 0.3
"""Seconds. This near to a bound on the headway, the decision on either side of it will do."""


def _row(situation: Situation, shift: float = 0.0) -> tuple[dict[str, Any], str]:
    shifted = {**situation, "headway": situation["headway"] + shift}
    return next(row for row in TABLE if When(row[0])(shifted))


def teach(situation: Situation, question: Question) -> Thought:
    when, decision = _row(situation)
    also_ok = {_row(situation, shift)[1] for shift in (-NEAR, NEAR)} - {decision}
    rule = {"when": when, "then": decision} if question.check_rule else None
    return Thought(decision, tuple(sorted(also_ok)), rule=rule, reason=str(When(when)))
