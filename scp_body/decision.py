"""A decision, and the answer that carries it with its reason."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from scp_body.errors import InputError
from scp_body.situation import snapshot

Source = Literal["reflex", "exact", "similar", "adaptive", "rule", "brain", "human", "guess"]
MEMORY_SOURCES = frozenset({"exact", "similar", "adaptive"})
LOCAL_SOURCES = MEMORY_SOURCES | {"reflex", "rule"}


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool's name and its arguments."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((self.tool, frozenset(self.arguments)))

    def __str__(self) -> str:
        shown = (
            f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.arguments.items()
        )
        return f"{self.tool}({', '.join(shown)})"


Decision = str | ToolCall
"""A label, the name of a tool that takes no arguments, or a tool call."""


def as_call(decision: Decision) -> ToolCall:
    """The tool call that a decision stands for."""
    return ToolCall(decision) if isinstance(decision, str) else decision


def copy_of(decision: Decision) -> Decision:
    """A decision that stays as it is, whatever its owner does with the arguments afterwards."""
    return decision if isinstance(decision, str) else ToolCall(decision.tool, snapshot(decision.arguments))


def decision_to_data(decision: Decision) -> str | dict[str, Any]:
    """A decision as JSON-ready data."""
    if isinstance(decision, str):
        return decision
    return {"tool": decision.tool, "arguments": dict(decision.arguments)}


def decision_from_data(data: object) -> Decision:
    """Read a decision: a string, a ToolCall, or `{"tool": ..., "arguments": {...}}`."""
    if isinstance(data, ToolCall) or (isinstance(data, str) and data):
        return data
    if isinstance(data, Mapping) and data.keys() <= {"tool", "arguments"}:
        tool, arguments = data.get("tool"), data.get("arguments", {})
        if isinstance(tool, str) and tool and isinstance(arguments, Mapping):
            return ToolCall(tool, dict(arguments))
    raise InputError(
        f"{data!r:.80} is not a decision; give a string, a ToolCall, "
        'or {"tool": NAME, "arguments": {...}}'
    )


class Why(NamedTuple):
    """What stands behind an answer.

    `origin` is who taught it (a brain's name, or "human"). `distance` is from the nearest
    lesson, as a share of the features' ranges. `parts` are a rule's indicators and their scores.
    """

    note: str = ""
    origin: str = ""
    lessons: tuple[str, ...] = ()
    distance: float | None = None
    rule: str = ""
    score: float | None = None
    parts: tuple[tuple[str, float], ...] = ()

    def __str__(self) -> str:
        facts = (
            self.note,
            self.rule and f"rule {self.rule}",
            self.score is not None and f"score {self.score:.3g}",
            self.lessons and f"lesson {', '.join(self.lessons)}",
            self.origin and f"taught by {self.origin}",
            self.distance is not None and f"distance {self.distance:.3g}",
        )
        return "; ".join(fact for fact in facts if isinstance(fact, str) and fact)


class Answer(NamedTuple):
    """A decision, how sure its source is (0 to 1), that source, and why."""

    decision: Decision
    confidence: float
    source: Source
    why: Why

    @property
    def score(self) -> float | None:
        """The score of the rule that answered, if one did."""
        return self.why.score

    def for_caller(self) -> Answer:
        """This answer, with arguments that its receiver may change without changing a lesson."""
        return self if type(self[0]) is str else Answer(copy_of(self[0]), *self[1:])

    def replaced_by(self, decision: Decision) -> Answer:
        """This answer, after a guardrail has put another decision in its place."""
        why = self.why._replace(note=f"a guardrail put this in place of {self.decision}")
        return self._replace(decision=decision, why=why)
