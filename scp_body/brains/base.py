"""What a brain is asked, what it says, and the class that every brain is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scp_body.decision import Decision, ToolCall
from scp_body.messages import Event, Manifest
from scp_body.records import Outcome
from scp_body.situation import Situation


@dataclass(frozen=True, slots=True)
class BodyView:
    """What the brain may know of one body. `dropped` counts the events that did not fit."""

    manifest: Manifest
    state: Situation
    events: tuple[Event, ...] = ()
    failures: tuple[Outcome, ...] = ()
    dropped: int = 0


@dataclass(frozen=True, slots=True)
class Thought:
    """A brain's reply.

    `decision` is for the body that asked, `calls` for others, by name. `used_others` says whether
    the decision rested on another body's state; None leaves that to `Question.peeked`. `prompt`
    and `reply` are the texts exchanged, and `requests` how many requests it took. `rule_refused`
    says why a rule that was offered is not here.
    """

    decision: Decision | None = None
    also_ok: tuple[Decision, ...] = ()
    calls: tuple[tuple[str, ToolCall], ...] = ()
    rule: Mapping[str, Any] | None = None
    used_others: bool | None = None
    reason: str = ""
    origin: str = ""
    prompt: str = ""
    reply: str = ""
    requests: int = 1
    rule_refused: str = ""


@dataclass(slots=True)
class Question:
    """What a brain is asked. With no `asker`, the goal is new and any body may be called.

    `disputed` is an answer that this brain just contradicted: would it accept that too?
    `check_rule` is given where a rule may be taught, and raises InputError on an invalid one.
    `correction` is why this brain's last reply to this question was sent back, if it was.
    """

    goal: str
    asker: BodyView | None
    situation: Situation
    _others: Sequence[BodyView] = ()
    disputed: Decision | None = None
    check_rule: Callable[[Mapping[str, Any]], object] | None = None
    peeked: bool = field(default=False, init=False)
    correction: str = field(default="", init=False)

    @property
    def others(self) -> Sequence[BodyView]:
        """The other bodies. Looking at them marks the answer as resting on them."""
        self.peeked = bool(self._others)
        return self._others

    @property
    def others_unmarked(self) -> Sequence[BodyView]:
        """The other bodies, for code that does not decide or that sets `Thought.used_others` itself."""
        return self._others


class BrainError(RuntimeError):
    """A question got no usable reply.

    `code` is one of: timeout, unreachable, rejected, bad_reply, capped, brain_failed.
    `requests` is how many requests were made all the same. `retry_after` is for how many seconds
    asking again is pointless; 0 says nothing.
    """

    def __init__(self, code: str, reason: str, requests: int = 0, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.code = code
        self.requests = requests
        self.retry_after = retry_after


class Brain(ABC):
    """A teacher. `ask` blocks, off the tick, and may be called from several threads at once."""

    name: str = "custom"
    scripted: bool = False
    timeout: float = 30.0
    """The deadline for one question, in seconds."""

    @abstractmethod
    def ask(self, question: Question) -> Thought:
        """Return a reply that is valid for the bodies' tools, or raise BrainError."""

    def check(self, question: Question | None = None) -> list[str]:
        """What would keep this brain from answering, each with its fix."""
        return []

    def stats(self) -> dict[str, Any]:
        """Calls, errors, latency, tokens and cost."""
        return {"name": self.name, "scripted": self.scripted}

    def close(self) -> None:  # noqa: B027
        """Let go of connections."""
