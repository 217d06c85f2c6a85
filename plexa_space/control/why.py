"""From an id to what stands behind it: lessons or a rule, and the brain call that taught them."""

from __future__ import annotations

from plexa_space.control.journal import Journal
from plexa_space.control.shapes import Data, decision_data, fields, lesson_data, rule_data
from scp_body.errors import InputError
from scp_body.messages import Decided
from scp_body.records import Lesson, Outcome, Removal, StoredRule, TrailEntry
from scp_body.storage import Storage

NEAR_CALLS = 64
"""Brain calls that are searched on each side of the time when something was taught."""
SHOWN_LESSONS = 20


def explain(identity: str, storage: Storage, journal: Journal | None) -> Data:
    """The same keys for every kind of id; those that do not apply are None or empty."""
    found: Data = {"id": identity, "what": "", "parts": []}
    found |= dict.fromkeys(("situation", "decision", "entry", "score", "distance"))
    lesson_ids, rule_id, call = [identity], identity, None
    outcome = storage.get(Outcome, identity)
    if decided := journal and journal.decision(identity):
        why = decided.answer.why
        lesson_ids, rule_id = list(why.lessons[:SHOWN_LESSONS]), why.rule
        found |= {"what": "decision", "decision": decision_data(decided), "situation": decided.situation}
        found |= {"parts": [{"label": label, "score": score} for label, score in why.parts]}
        found |= {"score": why.score, "distance": why.distance}
        if decided.answer.source == "brain" and not lesson_ids:
            call = _answering_call(storage, decided)
    elif entry := storage.get(TrailEntry, identity):
        lesson_ids, rule_id = [entry.detail.get("lesson", "")], ""
        found |= {"what": "entry", "entry": fields(entry), "situation": entry.detail.get("situation")}
        call = entry if entry.kind == "brain_call" else None
    elif outcome:
        lesson_ids, rule_id = [], outcome.rule
        found |= {"what": "outcome", "situation": outcome.situation}

    lessons = sorted(storage.load(Lesson, ids=lesson_ids), key=lambda lesson: lesson_ids.index(lesson.id))
    rule = storage.get(StoredRule, rule_id)
    removed = storage.load(Removal, ids=[*lesson_ids, rule_id])
    found["what"] = found["what"] or (
        "lesson" if lessons else "rule" if rule else "removal" if removed else ""
    )
    if not found["what"]:
        raise InputError(
            f"no decision, lesson, rule or trail entry has the id {identity!r:.80}. "
            "Decisions are kept for a short while, and only by the running system"
        )
    if found["what"] == "lesson":
        found["situation"] = lessons[0].situation
    if not call and rule:
        call = _rules_call(storage, rule)
    elif not call and lessons:
        call = _lessons_call(storage, lessons[0].id, lessons[0].created)
    elif not call and decided and lesson_ids:
        call = _lessons_call(storage, lesson_ids[0], decided.time)
    return found | {
        "outcome": outcome and fields(outcome) | {"text": str(outcome.decision)},
        "lessons": list(map(lesson_data, lessons)),
        "rule": rule and rule_data(rule),
        "removed": removed,
        "call": call
        and {"id": call.id, "time": call.time, "body": call.body, "text": call.text, **call.detail},
    }


def _answering_call(storage: Storage, decided: Decided) -> TrailEntry | None:
    """For an answer of the brain's that left no lesson to find its call by."""
    earlier = (call for call in _calls_near(storage, decided.time, decided.body) if call.time <= decided.time)
    return next((call for call in earlier if call.detail.get("reason") == decided.answer.why.note), None)


def _rules_call(storage: Storage, rule: StoredRule) -> TrailEntry | None:
    """A rule is stored in the same turn as the call that brought it."""
    calls = (call for call in _calls_near(storage, rule.created) if call.detail.get("brain") == rule.origin)
    return next((call for call in calls if 0 <= rule.created - call.time < 1), None)


def _lessons_call(storage: Storage, lesson: str, time: float) -> TrailEntry | None:
    original = lesson.partition("@")[0]  # An adopted lesson's id begins with that of its original.
    return next((call for call in _calls_near(storage, time) if call.detail.get("lesson") == original), None)


def _calls_near(storage: Storage, time: float, body: str = "") -> list[TrailEntry]:
    """The nearest in time first."""
    filters: Data = {"kind": "brain_call", **({"body": body} if body else {})}
    calls = storage.load(TrailEntry, since=time - 0.5, limit=NEAR_CALLS, **filters)
    calls += storage.load(TrailEntry, since=time - 5, limit=NEAR_CALLS, **filters)
    return sorted(calls, key=lambda call: abs(call.time - time))
