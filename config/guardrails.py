"""The guardrail that missile_defense.yaml names. It has the last word on a shot, whoever decided on it."""

from __future__ import annotations

from scp_body import ToolCall
from scp_body.situation import Situation


def protect_friends(situation: Situation, decision: ToolCall) -> bool | None:
    """False refuses the decision, and None lets it pass."""
    if decision.tool == "fire" and (situation["transponder"] or situation["friend_in_blast"]):
        return False
    return None
