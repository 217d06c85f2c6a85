"""The scripted teacher: the steps in system-prompt.md, applied to the situation and nothing else."""

from __future__ import annotations

import itertools

from scp_body.brains.base import Thought
from scp_body.decision import ToolCall
from scp_body.situation import Situation

NEAR = 1.1
SLACK = 0.15
"""Metres or radians. What would be right this close by is acceptable too."""


def _choose(left: float, right: float, bearing: float) -> ToolCall:
    if min(left, right) < NEAR:
        heading, pace = "left" if left > right else "right", "slow"
    else:
        heading = "ahead" if abs(bearing) < 0.3 else "left" if bearing > 0 else "right"
        pace = "slow" if abs(bearing) > 1.2 else "fast"
    return ToolCall("walk", {"heading": heading, "pace": pace})


def teach(situation: Situation) -> Thought:
    values = (situation["room"]["left"], situation["room"]["right"], situation["bearing"])
    decision = _choose(*values)
    nearby = itertools.product(*((value - SLACK, value + SLACK) for value in values))
    return Thought(
        decision,
        tuple(each for each in dict.fromkeys(itertools.starmap(_choose, nearby)) if each != decision),
    )
