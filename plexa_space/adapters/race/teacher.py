"""The scripted teacher: it follows system-prompt.md, and sees the recent failures as an LLM does."""

from __future__ import annotations

from scp_body.brains.base import Question, Thought
from scp_body.decision import as_call
from scp_body.situation import Situation

FIRST_GUESSES = {"curtain": "drive_through", "person": "pass_wide"}


def teach(situation: Situation, question: Question) -> Thought:
    obstacle = situation["obstacle"]
    failures = question.asker.failures if question.asker else ()
    failed = {as_call(each.decision).tool for each in failures if each.situation.get("obstacle") == obstacle}
    decision = FIRST_GUESSES.get(obstacle, "pass_close")
    reason = f"a {obstacle} usually calls for {decision}"
    if decision in failed:
        decision, reason = "pass_wide", f"{decision} has hit a {obstacle}, so give it room"
    rule = {"when": {"obstacle": f"== {obstacle}"}, "then": decision, "explanation": reason}
    return Thought(decision, rule=rule if question.check_rule else None, reason=reason)
