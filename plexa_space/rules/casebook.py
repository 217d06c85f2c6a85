"""What the brain has lately answered on one task, and which decisions have failed."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from scp_body.decision import Decision
from scp_body.memory.agreement import Agreement
from scp_body.messages import Manifest
from scp_body.newest import Newest
from scp_body.records import Outcome
from scp_body.situation import Situation, flatten

MAX_CASES = 256
MAX_FAILURES = 64
USUAL_INCONSISTENCY = 0.1
"""The share of its answers that a brain is taken to contradict, until its own share is known."""
_PRIOR_ANSWERS = 10


class Case(NamedTuple):
    """One answer of the brain's. `lesson` is its id in the storage, where that is known."""

    situation: Situation
    decision: Decision
    also_ok: tuple[Decision, ...] = ()
    lesson: str = ""

    @property
    def acceptable(self) -> tuple[Decision, ...]:
        return (self.decision, *self.also_ok)


class Casebook:
    """One case a situation, the newest last. `version` changes with the cases and the failures."""

    def __init__(self) -> None:
        self.cases = Newest[str, Case](MAX_CASES)
        self.lessons = Newest[str, Case](MAX_CASES)
        """The cases that bodies have learned, by the lesson's id, even those since replaced."""
        self.failures: deque[Outcome] = deque(maxlen=MAX_FAILURES)
        self.version = 0
        self.agreement = Agreement()
        self.ranges: dict[str, tuple[float, float]] = {}
        self.safe_tool = ""
        self._manifest: Manifest | None = None
        self._answers = self._reversals = 0

    @property
    def inconsistency(self) -> float:
        """The share of the brain's answers that reversed what it had said of the very same situation."""
        return (self._reversals + USUAL_INCONSISTENCY * _PRIOR_ANSWERS) / (self._answers + _PRIOR_ANSWERS)

    @property
    def newest(self) -> Case | None:
        return next(reversed(self.cases.values()), None)

    def declare(self, manifest: Manifest) -> None:
        """Take the tools and the features' ranges from a body on this task."""
        old, self._manifest = self._manifest, manifest
        if old is manifest or (old and _declared(old) == _declared(manifest)):
            return
        self.version += 1
        self.safe_tool = manifest.safe_tool
        self.ranges = {feature.name: feature.range for feature in manifest.features if feature.range}
        self.agreement = Agreement(manifest.tools)
        for case in self.cases.values():
            self.agreement.note(case.decision)

    def add(self, case: Case) -> None:
        if case.lesson in self.lessons:
            return
        key = key_of(case.situation)
        self.version += 1
        self._answers += 1
        self.agreement.note(case.decision)
        if (old := self.cases.pop(key, None)) and not self.accepts(old, case.decision):
            self._reversals += not self.accepts(case, old.decision)
        self.cases[key] = case
        if case.lesson:
            self.lessons[case.lesson] = case

    def fail(self, outcome: Outcome) -> None:
        self.version += 1
        self.failures.append(outcome)

    def drop(self, lesson: str) -> None:
        if (case := self.lessons.pop(lesson, None)) and self.cases.get(key := key_of(case.situation)) is case:
            self.version += 1
            del self.cases[key]

    def accepts(self, case: Case, decision: Decision) -> bool:
        return self.agreement.accepts(case.acceptable, decision)

    def is_safe(self, decision: Decision) -> bool:
        return (decision if isinstance(decision, str) else decision.tool) == self.safe_tool


def key_of(situation: Situation) -> str:
    """Equal for the same situation."""
    return repr(sorted(flatten(situation).items()))


def _declared(manifest: Manifest) -> object:
    return manifest.tools, manifest.features, manifest.safe_tool
