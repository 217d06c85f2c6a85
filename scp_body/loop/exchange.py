"""Lessons, rules and removals that come from elsewhere: from the space, or from a shared storage."""

from __future__ import annotations

import gc
import math
from collections import deque
from concurrent.futures import Future

from scp_body.errors import InputError
from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.messages import Holdings, Share
from scp_body.records import Lesson, Record, Removal, StoredEvidence, StoredRule
from scp_body.sharing import CHUNK, PAUSE, RETRY_EVERY, Backlog, is_receipt, receipt_for
from scp_body.storage import StorageError

_CLEAR_OF_TICK = 0.009
"""Seconds: time for two chunks, and a rest. Linux is slow to wake a thread that is seldom at rest."""
_FREEZE_EVERY = 2000
"""Old lessons. A full garbage collection holds up the tick a millisecond for each thousand it sees."""


class Exchange:
    """Keeps a body's knowledge level with the fleet's, a little at a time, so that no tick is late."""

    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        self._context = context
        self._knowledge = knowledge
        self._old_lessons = 0
        self._backlog: Backlog | None = None
        self._removed: dict[str, Removal] = {}
        self._unread: deque[Lesson | StoredEvidence] = deque()
        self._missed_before = -math.inf
        """When it started, if the storage could not be read then."""
        try:
            knowledge.add_rules(context.storage.load(StoredRule, kind=knowledge.task.kind, origin="human"))
        except StorageError:
            self._missed_before = context.clock.wall()

    def declare_holdings(self) -> None:
        """Tell the space which lessons are here, with those that are still on their way from the storage."""
        context, task = self._context, self._knowledge.task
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
            if context.closed or self._backlog is not backlog or self._knowledge.task is not task:
                return
            held = self._knowledge.memory.lesson_ids()
            if stored.exception():
                clock.after(RETRY_EVERY, lambda: attempt(False))
                if not first:
                    return
            else:
                ids, self._removed = stored.result()
                if self._knowledge.memory.loading or self._unread or not first:
                    held = list(dict.fromkeys(held + ids))
            context.send(Holdings(name, task, tuple(held)))

        attempt(True)

    def take(self, share: Share) -> None:
        """Take in what the fleet knows, and send what it lacks: lessons, and removals made while apart."""
        self._knowledge.forget(share.removals)
        if share.task != self._knowledge.task.id:
            return
        if self._backlog and is_receipt(share):
            self._backlog.take_receipt()
        if self._backlog and share.wanted:
            self._backlog.add(share.wanted)
        if share.backlog and share.lessons:  # First, so that the next chunk is packed meanwhile.
            self._ask_for_more(receipt_for(share))
        for lesson in share.lessons:
            if lesson.id not in self._removed:
                self._take_lesson(lesson, share.backlog)
        if removed := tuple(self._removed[each.id] for each in share.lessons if each.id in self._removed):
            self._knowledge.share(removals=removed)
        if share.evidence:
            self._knowledge.memory.adopt_evidence(share.evidence)

    def _ask_for_more(self, receipt: Share) -> None:
        """Send a receipt now or, if the chunk that it brings would run into the next tick, after that."""
        context = self._context
        until_tick = context.next_tick - context.clock.now()
        if context.ticking and until_tick < _CLEAR_OF_TICK:
            context.clock.after(max(until_tick, 0.0), lambda: context.mailbox.post(context.send, receipt))
        else:
            context.send(receipt)

    def follow_storage(self) -> None:
        """Take in what other processes write to the storage, such as a person's corrections."""
        context = self._context
        context.storage.watch(
            lambda records: context.mailbox.post(self._absorb, records),
            from_start=math.isfinite(self._missed_before),
        )

    def _absorb(self, records: list[Record]) -> None:
        """A few lessons are news. Many are old, and are taken a chunk at a time, between ticks."""
        self._knowledge.forget(record for record in records if isinstance(record, Removal))
        self._knowledge.add_rules(record for record in records if isinstance(record, StoredRule))
        ours = [
            record
            for record in records
            if (isinstance(record, Lesson) and record.task == self._knowledge.task.id)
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
                self._knowledge.memory.adopt_evidence(record)
            elif record.task == self._knowledge.task.id:
                self._take_lesson(record, old or record.created <= self._missed_before)
        if self._unread and not context.closed:
            context.clock.after(PAUSE, lambda: context.mailbox.post(self._read_on))

    def _take_lesson(self, lesson: Lesson, backlog: bool) -> None:
        self._old_lessons += backlog
        if backlog and not self._old_lessons % _FREEZE_EVERY and self._context.ticking:
            gc.collect(1)
            gc.freeze()
        try:
            if self._knowledge.allows(lesson) and not self._context.settings.bypass_cache:
                self._knowledge.memory.learn(lesson, backlog=backlog)
        except InputError as error:
            self._context.warn(f"lesson {lesson.id} from the fleet was not learned: {error}")
