"""What is stored. Each record has an `id`; storing the same id again replaces it.

Times are seconds since the epoch. `task` is the id of a `Task`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scp_body.decision import Decision
from scp_body.situation import Situation


def new_id() -> str:
    """An id that is unique across machines. Nothing may be ordered or decided by it."""
    return os.urandom(8).hex()


@dataclass(frozen=True, slots=True)
class Task:
    """What lessons and taught rules belong to. The id is a digest of the other fields."""

    id: str
    kind: str
    goal: str
    prompt: str
    tools: Mapping[str, Any]
    features: Mapping[str, Any]
    simulated: bool
    scripted: bool


@dataclass(frozen=True, slots=True)
class Lesson:
    """One thing that a teacher said. `origin` is the brain's name, or "human".

    `also_ok` are other decisions that the teacher would accept. `audit` marks a situation that
    had been answered locally. `body` is the one that asked.
    """

    id: str
    task: str
    situation: Situation
    decision: Decision
    origin: str
    created: float
    also_ok: tuple[Decision, ...] = ()
    audit: bool = False
    body: str = ""


@dataclass(frozen=True, slots=True)
class StoredRule:
    """A rule for one kind of body. A person's has the origin "human" and no task."""

    id: str
    kind: str
    task: str
    spec: Mapping[str, Any]
    origin: str
    created: float
    confidence: float
    record: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Removal:
    """A lesson or rule with this id is gone. Storing this deletes it, and keeps it out."""

    id: str
    task: str
    reason: str
    time: float


@dataclass(frozen=True, slots=True)
class StoredEvidence:
    """One body's evidence for its error budget on one task. The id is `TASK/BODY`."""

    id: str
    task: str
    body: str
    time: float
    data: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a decision ended. The id is the decision's."""

    id: str
    task: str
    body: str
    time: float
    situation: Situation
    decision: Decision
    source: str
    success: bool
    rule: str = ""


@dataclass(frozen=True, slots=True)
class Spend:
    """One request to a provider. `cost` is in US dollars, or None where the price is unknown."""

    id: str
    time: float
    brain: str
    input_tokens: int
    output_tokens: int
    cost: float | None
    latency: float
    error: str = ""


@dataclass(frozen=True, slots=True)
class TrailEntry:
    """One line of the audit trail: a brain call, refusal, approval, correction or stop."""

    id: str
    time: float
    kind: str
    body: str
    text: str
    detail: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Flag:
    """A named value that outlives a restart, such as a latched stop."""

    id: str
    time: float
    value: Any


Record = Task | Lesson | StoredRule | Removal | StoredEvidence | Outcome | Spend | TrailEntry | Flag
