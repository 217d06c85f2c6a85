"""What a body knows without asking: reflexes, people's rules and lessons, under its current task."""

from __future__ import annotations

import dataclasses
import gc
import math
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future

from scp_body.decision import Answer, Decision, Why, as_call, decision_from_data
from scp_body.errors import InputError
from scp_body.loop.context import Context
from scp_body.memory import LocalMemory
from scp_body.messages import Holdings, Refusal, Share
from scp_body.records import Lesson, Record, Removal, StoredEvidence, StoredRule, Task
from scp_body.rules import RuleBook
from scp_body.sharing import CHUNK, PAUSE, RETRY_EVERY, Backlog, is_receipt, receipt_for
from scp_body.situation import Situation
from scp_body.storage import StorageError
from scp_body.task import note_task

_REFLEX = Why("a reflex of the body")
_EVIDENCE_EVERY = 2.0
_FREEZE_EVERY = 2000
"""Old lessons. A full garbage collection holds up the tick a millisecond for each thousand it sees."""


class Knowledge:
    """Answers locally, learns what the gate allows, and keeps the space told."""

    def __init__(self, context: Context, task: Task, memory: LocalMemory) -> None:
        self.task = task
        self.memory = memory
        self._context = context
        self._rules: dict[str, StoredRule] = {}
        self._book = RuleBook()
        self._evidence_sent = float("-inf")
        self._old_lessons = 0
        self._backlog: Backlog | None = None
        self._removed: dict[str, Removal] = {}
        self._unread: deque[Lesson | StoredEvidence] = deque()
        memory.on_removal = lambda removal: self._share(removals=(removal,))
        note_task(task, context.storage, context.clock.wall())
        self._missed_before = -math.inf
        """When it started, if the storage could not be read then."""
        try:
            self.add_rules(context.storage.load(StoredRule, kind=task.kind, origin="human"))
        except StorageError:
            self._missed_before = context.clock.wall()

    def fixed(self, view: Situation, *, rules: bool = True) -> Answer | None:
        """The answer of a reflex or, after it, of a person's rule."""
        decision = self._context.hooks.reflex(view)
        if decision is not None:
            return Answer(decision_from_data(decision), 1.0, "reflex", _REFLEX)
        return self._book.evaluate(view) if rules and self._rules else None

    def recall(self, situation: Situation) -> Answer | None:
        return None if self._context.settings.bypass_cache else self.memory.lookup(situation)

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
            self._context.storage.put(lesson)
            return None
        disputed = self.memory.learn(lesson, second_opinion=second_opinion)
        self._share(lessons=(lesson,))
        return disputed

    def set_task(self, task: Task) -> None:
        self.task = task
        note_task(task, self._context.storage, self._context.clock.wall())
        self.memory.set_task(task.id)

    def declare_holdings(self) -> None:
        """Tell the space which lessons are here, with those that are still on their way from the storage."""
        context, task = self._context, self.task
        if self._backlog:
            self._backlog.end()
        name, clock = context.manifest.body, context.clock
        backlog = Backlog(name, task.id, context.send, context.storage, clock, context.mailbox)
        self._backlog = backlog

        def read() -> tuple[list[str], dict[str, Removal]]:
            removals = context.storage.load(Removal, task=task.id)
            return context.storage.ids(Lesson, task=task.id), {each.id: each for each in removals}

        def attempt(first: bool) -> None:
            clock.spawn(read, lambda stored: context.mailbox.post(declare, stored, first))

        def declare(stored: Future[tuple[list[str], dict[str, Removal]]], first: bool) -> None:
            if context.closed or self._backlog is not backlog or self.task is not task:
                return
            held = self.memory.lesson_ids()
            if stored.exception():
                clock.after(RETRY_EVERY, lambda: attempt(False))
                if not first:
                    return
            else:
                ids, self._removed = stored.result()
                if self.memory.loading or self._unread or not first:
                    held = list(dict.fromkeys(held + ids))
            context.send(Holdings(name, task, tuple(held)))

        attempt(True)

    def take(self, share: Share) -> None:
        """Take in what the fleet knows, and send what it lacks: lessons, and removals made while apart."""
        self.forget(share.removals)
        if share.task != self.task.id:
            return
        if self._backlog and is_receipt(share):
            self._backlog.take_receipt()
        if self._backlog and share.wanted:
            self._backlog.add(share.wanted)
        for lesson in share.lessons:
            if lesson.id not in self._removed:
                self._take_lesson(lesson, share.backlog)
        if removed := tuple(self._removed[each.id] for each in share.lessons if each.id in self._removed):
            self._share(removals=removed)
        if share.evidence:
            self.memory.adopt_evidence(share.evidence)
        if share.backlog and share.lessons:
            self._context.send(receipt_for(share))

    def follow_storage(self) -> None:
        """Take in what other processes write to the storage, such as a person's corrections."""
        context = self._context
        context.storage.watch(
            lambda records: context.mailbox.post(self._absorb, records),
            from_start=math.isfinite(self._missed_before),
        )

    def _absorb(self, records: list[Record]) -> None:
        """A few lessons are news. Many are old, and are taken a chunk at a time, between ticks."""
        self.forget(record for record in records if isinstance(record, Removal))
        self.add_rules(record for record in records if isinstance(record, StoredRule))
        ours = [
            record
            for record in records
            if (isinstance(record, Lesson) and record.task == self.task.id)
            or (isinstance(record, StoredEvidence) and record.time <= self._missed_before)
        ]
        if self._unread:
            self._unread.extend(ours)
        elif ours:
            self._unread.extend(ours)
            self._read_on(old=len(ours) > CHUNK)

    def _read_on(self, old: bool = True) -> None:
        context = self._context
        for _ in range(0 if context.closed else min(CHUNK, len(self._unread))):
            record = self._unread.popleft()
            if isinstance(record, StoredEvidence):
                self.memory.adopt_evidence(record)
            elif record.task == self.task.id:
                self._take_lesson(record, old or record.created <= self._missed_before)
        if self._unread and not context.closed:
            context.clock.after(PAUSE, lambda: context.mailbox.post(self._read_on))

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
        if [self._rules.pop(removal.id) for removal in removals if removal.id in self._rules]:
            self._book = RuleBook(self._rules.values())

    def _take_lesson(self, lesson: Lesson, backlog: bool) -> None:
        self._old_lessons += backlog
        if backlog and not self._old_lessons % _FREEZE_EVERY and self._context.ticking:
            gc.collect(1)
            gc.freeze()
        try:
            if self.allows(lesson) and not self._context.settings.bypass_cache:
                self.memory.learn(lesson, backlog=backlog)
        except InputError as error:
            self._context.warn(f"lesson {lesson.id} from the fleet was not learned: {error}")

    def _share(self, lessons: tuple[Lesson, ...] = (), removals: tuple[Removal, ...] = ()) -> None:
        context = self._context
        if context.link is None:
            return
        share = Share(context.manifest.body, self.task.id, lessons, removals)
        if context.clock.now() - self._evidence_sent >= _EVIDENCE_EVERY:
            self._evidence_sent = context.clock.now()
            share = dataclasses.replace(share, evidence=self.memory.evidence())
        context.send(share)
