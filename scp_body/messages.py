"""What bodies and a space say to each other. Every carrier moves these, unchanged in meaning.

`body` always names the body that a message is from or for. Durations are in seconds. No message
asks two machines to agree on the time.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

from scp_body.decision import Answer, Decision, Source, ToolCall
from scp_body.records import Lesson, Outcome, Removal, StoredEvidence, StoredRule, Task
from scp_body.situation import Feature, Situation


class Priority(IntEnum):
    """How urgent an event or escalation is. More urgent is greater."""

    LOW = 0
    NORMAL = 1
    HIGH = 2
    CRITICAL = 3


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why something was not done: a `code` for programs, a `reason` for people.

    From the gate: unknown_tool, bad_arguments, limit, guardrail, rate, denied, stopped, sensors,
    stale, reflex. From a tool: tool_failed, cancelled. From a space: replaced, queue_full, no_brain,
    no_body, timeout, shutdown, and the codes of `BrainError`.
    """

    code: str
    reason: str

    def __str__(self) -> str:
        return f"{self.code}: {self.reason}"


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool's contract. `parameters` is a JSON Schema of an object, without references."""

    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})


@dataclass(frozen=True, slots=True)
class Manifest:
    """Body to space: who I am. `session` is new at each start. With no tools, any label goes."""

    body: str
    kind: str
    session: str = ""
    description: str = ""
    prompt: str = ""
    tools: tuple[ToolSpec, ...] = ()
    features: tuple[Feature, ...] = ()
    constraints: tuple[str, ...] = ()
    safe_tool: str = ""
    simulated: bool = False
    hears: tuple[str, ...] = ()
    """The types of other bodies' events that it wants."""

    @property
    def acts(self) -> bool:
        """Whether it has actuators. Every body that has declares a safe tool."""
        return bool(self.safe_tool)


@dataclass(frozen=True, slots=True)
class Briefing:
    """Space to body: the goal, whether the teacher is scripted, and people's rules."""

    body: str
    session: str
    goal: str
    scripted: bool
    rules: tuple[StoredRule, ...] = ()
    needs_approval: tuple[str, ...] = ()
    approve_below: float = 0.0


@dataclass(frozen=True, slots=True)
class Status:
    """Body to space, a few times a second: its state and stats. Also its heartbeat."""

    body: str
    session: str
    space_session: str
    """The session of the last briefing that it heard."""
    state: Situation
    stats: Mapping[str, Any]
    stopped: bool = False
    leaving: bool = False
    stamp: float = 0.0
    """The body's own steady time. Commands echo it, so that the body can tell their age."""


@dataclass(frozen=True, slots=True)
class Event:
    """Something that a body noticed. With `to`, it is for that body alone; it asks no brain."""

    body: str
    type: str
    payload: Mapping[str, Any] = field(default_factory=dict)
    priority: Priority = Priority.NORMAL
    to: str = ""
    count: int = 1
    """How many events this one stands for, where a flood was thinned."""
    decided: bool = False
    """Whether the body makes a decision for this event itself."""


@dataclass(frozen=True, slots=True)
class Escalation:
    """Body to space: what should I do here?

    `audit`: it was answered locally, so only the brain may reply. `disputed`: the local answer
    that the brain just contradicted, put to it once more. `awaited`: a caller waits for this very
    answer, so no newer escalation replaces it. `bypass_cache`: no rule may answer.
    """

    id: str
    body: str
    task: str
    situation: Situation
    priority: Priority = Priority.NORMAL
    audit: bool = False
    disputed: Decision | None = None
    awaited: bool = False
    bypass_cache: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """Space to body: the end of the escalation with this id, as an answer or a refusal.

    `lesson` is the id to learn it under, or empty where it must not be replayed. `brain_calls`
    is what it cost this body: none for a rule, or for a call that another body paid for. `audit`
    asks the body to have the brain check this rule's answer, and `disputed` to put that decision
    to the brain once more. After a refusal, asking again within `retry_after` is in vain.
    """

    id: str
    body: str
    answer: Answer | None = None
    refusal: Refusal | None = None
    also_ok: tuple[Decision, ...] = ()
    lesson: str = ""
    brain_calls: int = 0
    audit: bool = False
    disputed: Decision | None = None
    retry_after: float = 0.0


@dataclass(frozen=True, slots=True)
class Command:
    """To a body: a call that it did not ask for. `stamp` and `seen` are from the status it rests on."""

    id: str
    body: str
    call: ToolCall
    source: Source = "human"
    task: str = ""
    stamp: float | None = None
    seen: Situation | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """Body to caller: what came of the command with this id."""

    id: str
    body: str
    value: Any = None
    refusal: Refusal | None = None

    @property
    def ok(self) -> bool:
        return self.refusal is None


@dataclass(frozen=True, slots=True)
class Decided:
    """Body to anyone: a decision, and the gate's word on it. `latency` runs from need to answer."""

    id: str
    body: str
    time: float
    situation: Situation
    answer: Answer
    latency: float
    refusal: Refusal | None = None
    shadowed: bool = False


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    """Body to space: this call waits for a person, for at most `timeout`."""

    id: str
    body: str
    call: ToolCall
    situation: Situation
    source: Source
    confidence: float
    timeout: float


@dataclass(frozen=True, slots=True)
class Verdict:
    """Space to body: the word on the request with this id. An edit carries the new call."""

    id: str
    body: str
    word: Literal["approve", "deny", "edit"]
    call: ToolCall | None = None
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Stop:
    """To a body: latch the emergency stop, or release it. A release has the `stamp` of the last status."""

    body: str
    engaged: bool
    reason: str = ""
    stamp: float | None = None


@dataclass(frozen=True, slots=True)
class Holdings:
    """Body to space: the task that it is on, and the ids of its lessons for it."""

    body: str
    task: Task
    lessons: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Share:
    """Either way: lessons and removals for the other side, and the ids that this side lacks."""

    body: str
    task: str
    lessons: tuple[Lesson, ...] = ()
    removals: tuple[Removal, ...] = ()
    evidence: StoredEvidence | None = None
    wanted: tuple[str, ...] = ()
    backlog: bool = False
    """Whether these are old lessons, which test no model, rather than news. With none, it is a receipt."""


FromBody = (
    Manifest | Status | Event | Escalation | Result | Decided | Outcome | ApprovalRequest | Holdings | Share
)
ToBody = Briefing | Reply | Command | Verdict | Stop | Share | Event
ToSpaceLink = Callable[[FromBody], object]
ToBodyLink = Callable[[ToBody], object]
