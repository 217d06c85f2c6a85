"""Judging rules by the brain's answers and by outcomes, and deciding where each may serve."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from plexa_space.rules.casebook import MAX_CASES, Case, Casebook, key_of
from plexa_space.rules.footing import Footing
from plexa_space.rules.kept import Kept
from plexa_space.rules.library import Library
from plexa_space.rules.vetting import vet
from scp_body.clock import Clock
from scp_body.decision import MEMORY_SOURCES, Answer, Decision
from scp_body.errors import InputError
from scp_body.messages import Manifest
from scp_body.newest import Newest
from scp_body.records import Lesson, Outcome, Record, Removal
from scp_body.rules import HUMAN, Rule
from scp_body.rules.book import choose
from scp_body.situation import Situation

MAX_WEIGHED = 32
"""Of the rules that answer one situation, only so many of the foremost are tried or judged."""
MAX_FOOTINGS = 256
MAX_DISPUTES = 16
DISPUTE_LASTS = 120.0
"""Seconds. With no second opinion by then, or with too many disputes open, the first one counts."""


class _Dispute(NamedTuple):
    """The rules, by id, that the brain has contradicted once."""

    rules: list[str]
    case: Case
    since: float


class Judge:
    """Safe from any thread. `allowed` are the variables that rules may read, or None for the body's own."""

    def __init__(
        self,
        library: Library,
        budget: float,
        allowed: Collection[str] | None,
        clock: Clock,
        rng: random.Random,
    ) -> None:
        self.budget = budget
        self.counts = dict.fromkeys(("taught", "refused", "audits"), 0)
        self.casebooks: defaultdict[str, Casebook] = defaultdict(Casebook)
        self._library = library
        self._allowed = allowed
        self._clock = clock
        self._rng = rng
        self._footings = Newest[tuple[Rule, str], Footing](MAX_FOOTINGS)
        self._with_outcomes: set[str] = set()
        self._disputes: dict[tuple[str, str], _Dispute] = {}

    def answer(self, manifest: Manifest, task: str, situation: Situation, budget: float) -> Answer | None:
        """The answer of the foremost rule whose record lets it serve here, to a body with this `budget`."""
        library, budget = self._library, min(budget, self.budget)
        with library.changing():
            library.latest_task[manifest.kind] = task
            self._casebook(manifest, task)
            self._lapse_disputes()
            serving = (
                (entry, scored)
                for entry, scored in islice(library.matches(manifest.kind, task, situation), MAX_WEIGHED)
                if self._serves(
                    library.kept[entry.stored.id], manifest, task, situation, scored[0] or "", budget
                )
            )
            return choose(serving, library.tie)

    def audit_due(self, answer: Answer, budget: float = 1.0) -> bool:
        """Whether to have the brain check this answer. A person's rule is not the brain's to judge."""
        with self._library.lock:
            kept = self._library.kept.get(answer.why.rule)
            if kept is None or kept.human:
                return False
            rate = kept.audit_rate(min(budget, self.budget), kept.stored.task in self._with_outcomes)
            due = self._rng.random() < rate
            self.counts["audits"] += due
            return due

    def observe(
        self, manifest: Manifest, task: str, case: Case, *, second_opinion: bool = False, keep: bool = True
    ) -> Decision | None:
        """Weigh an answer of the brain's. Returns a rule's differing answer, to be put to it once more.

        Unless it is to `keep`, it judges the rules that cover it, and vouches for none later.
        """
        with self._library.changing():
            if keep:
                self._casebook(manifest, task).add(case)
            return self._observe(manifest, task, case, second_opinion)

    def teach(self, manifest: Manifest, task: str, spec: object, origin: str) -> str:
        """Keep a rule that came with the answer just observed. Raises InputError to refuse it."""
        library, origin = self._library, "brain" if origin == HUMAN else origin
        with library.changing():
            case = self._casebook(manifest, task).newest
            try:
                rule = vet(manifest, spec, case and case.situation, self._allowed)
                for scope in (task, ""):
                    if known := library.find(manifest.kind, scope, rule, origin):
                        return known.stored.id
                if contradiction := self._footing(rule, task).contradiction(self.budget):
                    raise InputError(contradiction)
                identity = library.teach(manifest.kind, task, rule, origin)
            except InputError:
                self.counts["refused"] += 1
                raise
            self.counts["taught"] += 1
            return identity

    def observe_outcome(self, manifest: Manifest, outcome: Outcome) -> None:
        """Weigh how a decision ended, whatever its source."""
        with self._library.changing():
            self._observe_outcome(manifest, outcome)

    def record_outcome(self, rule_id: str, success: bool) -> None:
        """Count how an answer of this rule's ended. The rule may have gone."""
        with self._library.changing():
            if kept := self._library.kept.get(rule_id):
                self._count_outcome(kept, success, kept.stored.task)
            elif not self._library.has_removed(rule_id):
                raise InputError(
                    f"no rule has the id {rule_id!r:.60}; give an answer, or what store returned"
                )

    def failures(self, task: str) -> tuple[Outcome, ...]:
        """The decisions that have lately failed on a task, in earlier runs too, the oldest first."""
        with self._library.lock:
            return tuple(self.casebooks[task].failures)

    def absorb(self, records: Sequence[Record]) -> None:
        """Take in lessons, failures and removals that are in the storage already."""
        to_come = Counter(record.task for record in records if isinstance(record, Lesson))
        for record in records:
            if isinstance(record, Lesson):
                to_come[record.task] -= 1
                if to_come[record.task] >= MAX_CASES:  # Later ones would push it out.
                    continue
            with self._library.lock:  # Not around them all, since a tick may be waiting for it.
                if isinstance(record, Lesson):
                    case = Case(record.situation, record.decision, record.also_ok, record.id)
                    self.casebooks[record.task].add(case)
                elif isinstance(record, Outcome):
                    self.casebooks[record.task].fail(record)
                elif isinstance(record, Removal) and record.task in self.casebooks:
                    self.casebooks[record.task].drop(record.id)

    def _observe(self, manifest: Manifest, task: str, case: Case, second_opinion: bool) -> Decision | None:
        book, key = self._casebook(manifest, task), (task, key_of(case.situation))
        if dispute := self._disputes.pop(key, None):
            self._settle(task, dispute.rules, case)
        if dispute or second_opinion:
            return None
        contradicted: dict[str, Decision] = {}
        for kept, decision in self._covering(manifest.kind, task, case.situation):
            if book.accepts(case, decision):
                self._settle(task, [kept.stored.id], case)
            elif kept.doubted and not kept.audits.supports(self.budget):
                self._update(kept, task, "its answer failed, and the brain now says otherwise")
            elif not (book.failures and self._footing(kept.rule, task).has_failed(case)):
                contradicted[kept.stored.id] = decision
        if contradicted:
            self._disputes[key] = _Dispute(list(contradicted), case, self._clock.now())
        self._lapse_disputes()
        return next(iter(contradicted.values()), None)

    def _observe_outcome(self, manifest: Manifest, outcome: Outcome) -> None:
        book, own = self._casebook(manifest, outcome.task), self._library.kept.get(outcome.rule)
        self._with_outcomes.add(outcome.task)
        failed = not outcome.success and outcome.source in {*MEMORY_SOURCES, "brain", "rule"}
        if failed:
            book.fail(outcome)
        decided = own and own.rule.decide(outcome.situation)
        # Where a guardrail or a person put another decision in its place, the rule was not tried.
        if own and decided and book.agreement.agree(decided, outcome.decision):
            self._count_outcome(own, outcome.success, outcome.task)
        if not failed:
            return
        # Only the failures of other sources are heard of, so they would wear down any rule in time.
        # They count against those with no record to speak of, or in doubt already.
        for kept, decision in self._covering(manifest.kind, outcome.task, outcome.situation):
            unproven = kept is not own and (kept.young or kept.doubted)
            if unproven and book.agreement.agree(decision, outcome.decision):
                self._count_outcome(kept, False, outcome.task)

    def _count_outcome(self, kept: Kept, success: bool, task: str) -> None:
        kept.ended(success, self.budget)
        self._update(kept, task, kept.fault(self.budget))

    def _update(self, kept: Kept, task: str, fault: str) -> None:
        """A retired rule takes along the lessons that would have the bodies repeat its failures."""
        self._library.update(kept, fault)
        if fault and task in self.casebooks:
            for lesson in self._footing(kept.rule, task).failing_lessons():
                self.casebooks[task].drop(lesson)
                self._library.strike(lesson, task, f"it said the same as rule {kept.stored.id}: {fault}")

    def _serves(
        self,
        kept: Kept,
        manifest: Manifest,
        task: str,
        situation: Situation,
        decision: Decision,
        budget: float,
    ) -> bool:
        if kept.rests(budget):
            return False
        if kept.human or not manifest.acts:
            return True
        footing = self._footing(kept.rule, task)
        if kept.borne_out(budget):
            return not footing.is_contested(situation, safe_only=True)
        return footing.is_near(situation, decision) and not footing.is_contested(situation, safe_only=False)

    def _covering(self, kind: str, task: str, situation: Situation) -> list[tuple[Kept, Decision]]:
        """The taught rules that answer a situation, each with its decision."""
        matches = islice(self._library.matches(kind, task, situation), MAX_WEIGHED)
        found = [(self._library.kept[entry.stored.id], scored[0] or "") for entry, scored in matches]
        return [(kept, decision) for kept, decision in found if not kept.human]

    def _settle(self, task: str, rules: list[str], case: Case) -> None:
        book = self.casebooks[task]
        for kept in filter(None, map(self._library.kept.get, rules)):
            if decision := kept.rule.decide(case.situation):
                kept.audited(book.accepts(case, decision), book.is_safe(case.decision), self.budget)
                self._update(kept, task, kept.fault(self.budget))

    def _lapse_disputes(self) -> None:
        while self._disputes:
            key, dispute = next(iter(self._disputes.items()))
            if len(self._disputes) <= MAX_DISPUTES and self._clock.now() < dispute.since + DISPUTE_LASTS:
                return
            del self._disputes[key]
            self._settle(key[0], dispute.rules, dispute.case)

    def _casebook(self, manifest: Manifest, task: str) -> Casebook:
        book = self.casebooks[task]
        book.declare(manifest)
        return book

    def _footing(self, rule: Rule, task: str) -> Footing:
        book, footing = self.casebooks[task], self._footings.pop((rule, task), None)
        if footing is None or footing.version != book.version:
            footing = Footing(rule, book)
        self._footings[rule, task] = footing
        return footing
