"""The scripted teacher: the table in system-prompt.md, applied to the situation and nothing else."""

from __future__ import annotations

from typing import Any

from scp_body.brains.base import Question, Thought
from scp_body.rules import When
from scp_body.situation import Situation

QUIET, SIREN, BOXED_IN = (
    {"pedestrian": False, "siren": f"== {each}"} for each in ("quiet", "can_yield", "boxed_in")
)
PACES = {"slow_down": "< 0.7", "keep_speed": ">= 0.7 and < 1.5", "speed_up": ">= 1.5"}
TABLE: list[tuple[dict[str, Any], str]] = [
    ({"pedestrian": True, "headway": "< 1.5"}, "slow_down"),
    ({"pedestrian": True, "headway": ">= 1.5"}, "keep_speed"),
    (SIREN | {"right": "!= blocked"}, "move_right"),
    (SIREN | {"right": "== blocked"}, "move_left"),
    (QUIET | {"headway": ">= 2.5"}, "speed_up"),
    (QUIET | {"headway": "< 2.5", "left": "== better"}, "move_left"),
    (QUIET | {"headway": "< 2.5", "left": "!= better", "right": "== better"}, "move_right"),
    *(
        (stuck | {"headway": band}, pace)
        for stuck in (BOXED_IN, QUIET | {"left": "!= better", "right": "!= better"})
        for pace, band in PACES.items()
    ),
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
