"""The scripted teacher: the two sums in system-prompt.md, applied to the situation and nothing else."""

from __future__ import annotations

from scp_body.decision import ToolCall
from scp_body.situation import Situation


def teach(situation: Situation) -> ToolCall:
    left, right = situation["pillar_left"], situation["pillar_right"]
    heading = min(max(situation["bearing"] + 3 * (right - left), -1.0), 1.0)
    return ToolCall("walk", {"heading": round(heading, 2), "pace": round(1 - left - right, 2)})
