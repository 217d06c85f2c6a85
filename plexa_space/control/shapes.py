"""Records and messages as the verbs give them. `text` is always the same thing in one line."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from plexa_space.control.client import MAX_PAGE
from scp_body.decision import decision_to_data
from scp_body.errors import InputError
from scp_body.messages import Decided, Event
from scp_body.records import Lesson, StoredRule
from scp_body.rules import parse_rule
from scp_body.storage.values import loosely

Data = dict[str, Any]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Count = Annotated[int, Field(ge=0)]


def to_json(value: Any) -> str:
    return json.dumps(value, default=_simpler, skipkeys=True)


def fields(record: Any) -> Data:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _simpler(value: Any) -> Any:
    return (
        fields(value) if dataclasses.is_dataclass(value) and not isinstance(value, type) else loosely(value)
    )


def lesson_data(lesson: Lesson) -> Data:
    return fields(lesson) | {"text": str(lesson.decision)}


def rule_text(spec: Mapping[str, Any]) -> str:
    try:
        return str(parse_rule(spec))
    except InputError as error:
        return f"unreadable: {error}"


def rule_data(rule: StoredRule) -> Data:
    return fields(rule) | {"text": rule_text(rule.spec)}


def decision_data(decided: Decided) -> Data:
    """Without its situation, which may be large."""
    answer = decided.answer
    return {
        "id": decided.id,
        "time": decided.time,
        "body": decided.body,
        "decision": decision_to_data(answer.decision),
        "text": str(answer.decision),
        "source": answer.source,
        "confidence": answer.confidence,
        "latency": decided.latency,
        "why": str(answer.why),
        "refusal": decided.refusal,
        "shadowed": decided.shadowed,
    }


def event_data(time: float, event: Event) -> Data:
    return fields(event) | {"time": time, "priority": event.priority.name}
