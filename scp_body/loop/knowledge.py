"""What a body knows without asking: reflexes, people's rules and lessons, under its current task."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from scp_body.decision import Answer, Decision, Why, as_call, decision_from_data
from scp_body.loop.context import Context
from scp_body.memory.local import LocalMemory, OnAudit
from scp_body.messages import Refusal, Share
from scp_body.records import Lesson, Removal, StoredRule, Task
from scp_body.rules import RuleBook
from scp_body.situation import Situation
from scp_body.task import note_task

_REFLEX = Why("a reflex of the body")
_EVIDENCE_EVERY = 2.0
"""Seconds between two shares that carry the evidence along. A change of mind goes with the next."""


class Knowledge:
    """Answers locally, learns what the gate allows, and keeps the space told."""

    def __init__(self, context: Context, task: Task, memory: LocalMemory) -> None:
        self.task = task
        self.memory = memory
        self._context = context
        self._rules: dict[str, StoredRule] = {}
        self._book = RuleBook()
        self._evidence_sent = float("-inf")
        self._changes_sent = 0
        memory.on_removal = lambda removal: self.share(removals=(removal,))
        note_task(task, context.storage, context.clock.wall())

    def fixed(self, view: Situation, *, rules: bool = True) -> Answer | None:
        """The answer of a reflex or, after it, of a person's rule."""
        decision = self._context.hooks.reflex(view)
        if decision is not None:
            return Answer(decision_from_data(decision), 1.0, "reflex", _REFLEX)
        return self._book.evaluate(view) if rules and self._rules else None

    def recall(self, situation: Situation, on_audit: OnAudit) -> Answer | None:
        return None if self._context.settings.bypass_cache else self.memory.lookup(situation, on_audit)

    def guess(self, situation: Situation) -> Answer | None:
        return None if self._context.settings.bypass_cache else self.memory.guess(situation)

    def allows(self, lesson: Lesson) -> bool:
        """Whether the gate lets a lesson stand as it is. A forbidden one is never learned."""
        context = self._context
        if not context.gate.restricts:
            return True
        word = context.gate.vet(context.view(lesson.situation), lesson.decision)
        return not isinstance(word, Refusal) and as_call(word) == as_call(lesson.decision)

    def learn(self, lesson: Lesson, *, second_opinion: bool = False) -> Decision | None:
        """Keep a lesson of this body's own. Returns a local answer to put to the brain once more."""
        if lesson.task != self.task.id:
            self.memory.check_learnable(lesson)
            self._context.storage.put(lesson)
            return None
        disputed = self.memory.learn(lesson, second_opinion=second_opinion)
        self.share(lessons=(lesson,))
        return disputed

    def set_task(self, task: Task) -> None:
        self.task = task
        note_task(task, self._context.storage, self._context.clock.wall())
        self.memory.set_task(task.id)

    def add_rules(self, rules: Iterable[StoredRule]) -> list[StoredRule]:
        """Keep those that are people's rules for this kind of body. Returns the new ones."""
        kind = self._context.manifest.kind
        ours = [rule for rule in rules if rule.origin == "human" and rule.kind == kind]
        new = [rule for rule in ours if rule.id not in self._rules]
        if any(self._rules.get(rule.id) != rule for rule in ours):
            self._rules.update((rule.id, rule) for rule in ours)
            self._book = RuleBook(self._rules.values())
        return new

    def forget(self, removals: Iterable[Removal]) -> None:
        removals = list(removals)
        if not removals:
            return
        self.memory.forget(removals)
        if gone := self._rules.keys() & {removal.id for removal in removals}:
            self._rules = {identity: rule for identity, rule in self._rules.items() if identity not in gone}
            self._book = RuleBook(self._rules.values())

    def share(self, lessons: tuple[Lesson, ...] = (), removals: tuple[Removal, ...] = ()) -> None:
        """Tell the space what was learned or removed here."""
        context = self._context
        if not context.in_space:
            return
        share = Share(context.manifest.body, self.task.id, lessons, removals)
        now, changes = context.clock.now(), self.memory.shelf.changes.count
        if now - self._evidence_sent >= _EVIDENCE_EVERY or changes != self._changes_sent:
            self._evidence_sent, self._changes_sent = now, changes
            share = dataclasses.replace(share, evidence=self.memory.evidence())
        context.send(share)
