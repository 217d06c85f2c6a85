"""A rule in memory, with its record, and what that record allows."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from scp_body.memory.evidence import FEWEST_AUDITS, Evidence
from scp_body.records import StoredRule
from scp_body.rules import HUMAN, Rule

YOUNG = 10
"""With fewer verdicts than this, one failure is enough to have the brain asked again."""
ENOUGH_WRONG = 15
"""With this many disagreements, their share is known well enough to retire a rule that is over budget."""
JUDGED_BY_OUTCOMES = 0.25
"""What is left of the audit rate where outcomes judge a rule's answers anyway."""


def digest_of(kind: str, task: str, rule: Rule, origin: str) -> str:
    """Equal for the same rule in the same place, however it was spelled."""
    return hashlib.sha256(ascii((kind, task, origin == HUMAN, rule.meaning)).encode()).hexdigest()[:32]


class Kept:
    """A rule and its three records.

    `outcomes` is how its answers ended, `audits` whether the brain agreed, and `safe` the same where
    the brain chose the safe tool. It is `doubted` from a failure until the brain has spoken again,
    and `suspect` from audits that may be over budget until they are clearly within it.
    """

    __slots__ = ("audits", "digest", "doubted", "outcomes", "rule", "safe", "stored", "suspect", "verdicts")

    def __init__(self, stored: StoredRule, rule: Rule, digest: str = "") -> None:
        # A rule that was adopted from another task must earn trust again.
        record: Mapping[str, Any] = stored.record if stored.record.get("task") == stored.task else {}
        self.stored = stored
        self.rule = rule
        self.digest = digest or digest_of(stored.kind, stored.task, rule, stored.origin)
        self.outcomes = Evidence.from_data(record.get("outcomes", {}))
        self.audits = Evidence.from_data(record.get("audits", {}))
        self.safe = Evidence.from_data(record.get("safe", {}))
        self.doubted = bool(record.get("doubted"))
        self.suspect = bool(record.get("suspect"))
        self.verdicts = int(record.get("verdicts", 0))
        if stored.record and not record:
            self.restate()

    @property
    def human(self) -> bool:
        return self.stored.origin == HUMAN

    @property
    def overall(self) -> Evidence:
        one, other = self.outcomes, self.audits
        return Evidence(one.right + other.right, one.wrong + other.wrong, max(one.streak, other.streak))

    @property
    def young(self) -> bool:
        return self.overall.count < YOUNG

    def restate(self) -> None:
        """Bring `stored` level with the records."""
        record = {
            "task": self.stored.task,
            "verdicts": self.verdicts,
            "outcomes": self.outcomes.to_data(),
            "audits": self.audits.to_data(),
            "safe": self.safe.to_data(),
            "doubted": self.doubted,
            "suspect": self.suspect,
        }
        confidence = 1.0 if self.human else self.overall.confidence
        self.stored = replace(self.stored, confidence=confidence, record=record)

    def ended(self, success: bool, budget: float) -> None:
        """Count the outcome of one of its answers."""
        self.verdicts += 1
        self.outcomes.record(success)
        if not success and not self.human and (self.young or self.outcomes.refutes(budget)):
            self.doubted = True

    def audited(self, agreed: bool, safe: bool, budget: float) -> None:
        """Count the brain's word. `safe` is whether the brain chose the safe tool."""
        self.verdicts += 1
        self.audits.record(agreed)
        self.doubted = self.doubted and not agreed
        self.suspect = self._may_be_over(budget)
        if safe:
            self.safe.record(agreed)

    def rests(self, budget: float) -> bool:
        """Whether the brain should be asked in its place. Those answers can clear it, or retire it."""
        return not self.human and (self.doubted or self._may_be_over(budget) or self.safe.refutes(budget))

    def borne_out(self, budget: float) -> bool:
        """Whether audits show it to be within budget, and it is not known to miss the safe tool."""
        return self.audits.supports(budget) and (self.safe.error or 0.0) <= budget

    def fault(self, budget: float) -> str:
        """Why it should be retired, or "". A person's rule never is."""
        if self.human:
            return ""
        if self.outcomes.fails_out(budget):
            return "its answers kept failing"
        if self.safe.fails_out(budget):
            return "it kept missing the safe tool"
        audits = self.audits
        if audits.fails_out(budget) or audits.wrong > max(ENOUGH_WRONG, budget * audits.count):
            return "the brain kept disagreeing"
        return ""

    def audit_rate(self, budget: float, outcomes_come: bool) -> float:
        """The share of its answers to audit. `outcomes_come` is whether its task's bodies report them."""
        rate = self.overall.audit_rate(budget)
        judged = (outcomes_come or self.outcomes.count) and not self.overall.streak
        return max(FEWEST_AUDITS, rate * JUDGED_BY_OUTCOMES) if judged else rate

    def _may_be_over(self, budget: float) -> bool:
        """It takes more to clear a rule than to rest it, or any lucky run would put a bad one back."""
        return self.audits.wrong > 1.5 and self.audits.bound(1.5 if self.suspect else 0.5) > budget
