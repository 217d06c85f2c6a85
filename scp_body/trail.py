"""Audit-trail entries that both a body and its space write. They share an id, so one is kept."""

from __future__ import annotations

from scp_body.decision import decision_to_data
from scp_body.messages import Decided
from scp_body.records import TrailEntry


def refusal_entry(decided: Decided) -> TrailEntry:
    """The entry for a decision that the gate refused."""
    answer = decided.answer
    detail = {
        "code": decided.refusal.code if decided.refusal else "",
        "decision": decision_to_data(answer.decision),
        "source": answer.source,
        "situation": dict(decided.situation),
    }
    text = f"refused {answer.decision} from {answer.source}: {decided.refusal}"
    return TrailEntry(decided.id, decided.time, "refusal", decided.body, text, detail)
