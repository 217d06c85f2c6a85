"""Guardrails: the user's own code, with the last word on a decision."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping

from scp_body.decision import Decision, ToolCall, as_call, copy_of, decision_from_data
from scp_body.messages import Refusal
from scp_body.situation import Situation

Guardrail = Callable[[Situation, Decision], "Decision | bool | None"]
"""Returns None to let a decision pass, False to refuse it, or another decision to take its place."""

TIME_LIMIT = 0.5
"""Seconds. A guardrail that took longer judged a situation that has passed."""


def consult(guardrails: Iterable[Guardrail], situation: Situation, decision: Decision) -> Decision | Refusal:
    """The decision that all guardrails accept, or why there is none.

    A replacement is put to all of them again, and must pass as it is.
    """
    for replaced in (False, True):
        word = _first_objection(guardrails, situation, decision)
        if word is None:
            return decision
        if isinstance(word, Refusal):
            return word
        if not replaced:
            decision = as_call(word) if isinstance(decision, ToolCall) else word
    return Refusal("guardrail", f"the guardrails do not agree on {decision}")


def _first_objection(
    guardrails: Iterable[Guardrail], situation: Situation, decision: Decision
) -> Decision | Refusal | None:
    for guardrail in guardrails:
        name = getattr(guardrail, "__name__", "a guardrail")
        started = time.monotonic()
        try:
            shown = copy_of(decision)
            word: object = guardrail(situation, shown)
            if word is None and shown != decision:
                word = shown  # It changed the arguments in place.
            elif isinstance(word, Mapping):
                word = decision_from_data(word)
        except Exception as error:
            return Refusal("guardrail", f"{name} raised {type(error).__name__}: {error}")
        if time.monotonic() - started > TIME_LIMIT:
            return Refusal("guardrail", f"{name} took more than {TIME_LIMIT} s")
        if word is False:
            return Refusal("guardrail", f"{name} forbids {decision}")
        if isinstance(word, (str, ToolCall)) and word:
            if as_call(word) != as_call(decision):
                return word
        elif word is not None:
            return Refusal("guardrail", f"{name} returned {word!r:.60}, not None, False or a decision")
    return None
