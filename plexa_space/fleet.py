"""What one body learns, the others of its task get too; and what one forgets, all forget."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from plexa_space.members import Member, Roster
from scp_body.clock import Clock
from scp_body.mailbox import Mailbox
from scp_body.messages import Holdings, Share
from scp_body.records import Lesson, Record, Removal, StoredEvidence
from scp_body.sharing import send_backlog
from scp_body.storage import Storage
from scp_body.task import note_task

log = logging.getLogger("plexa_space")
RETRY_EVERY = 1.0
NEWS = 50
"""More lessons than this at once from the storage are a backlog, such as an import."""


@dataclass(frozen=True, slots=True)
class _Difference:
    lessons: list[Lesson]
    removals: tuple[Removal, ...]
    wanted: tuple[str, ...]
    evidence: StoredEvidence | None


class Fleet:
    """The storage is the fleet's memory; the space keeps no lessons of its own."""

    def __init__(self, roster: Roster, storage: Storage, clock: Clock, mailbox: Mailbox) -> None:
        self._roster = roster
        self._storage = storage
        self._clock = clock
        self._mailbox = mailbox

    def receive(self, sender: Member, share: Share) -> None:
        records: list[Record | None] = [*share.lessons, *share.removals, share.evidence]
        for record in filter(None, records):
            self._storage.put(record)
        for member in self._roster:
            if member is not sender and member.task.id == share.task and (share.lessons or share.removals):
                member.tell(
                    Share(member.name, share.task, share.lessons, share.removals, backlog=share.backlog)
                )

    def spread(self, records: Iterable[Record]) -> None:
        """Pass on lessons and removals that came from elsewhere than a member."""
        lessons: dict[str, list[Lesson]] = defaultdict(list)
        removals = []
        for record in records:
            if isinstance(record, Lesson):
                lessons[record.task].append(record)
            elif isinstance(record, Removal):
                removals.append(record)
        for member in self._roster:
            task = member.task.id
            if theirs := tuple(removal for removal in removals if removal.task in (task, "")):
                member.tell(Share(member.name, task, removals=theirs))
            if len(lessons[task]) > NEWS:
                send_backlog(member.name, task, lessons[task], member.tell, self._clock)
            elif lessons[task]:
                member.tell(Share(member.name, task, tuple(lessons[task])))

    def catch_up(self, member: Member, holdings: Holdings) -> None:
        """Bring a body that has just joined, or changed its task, level with the fleet."""
        note_task(holdings.task, self._storage, self._clock.wall())

        def done(difference: Future[_Difference]) -> None:
            if (
                member.left
                or member.task.id != holdings.task.id
                or self._roster.get(member.name) is not member
            ):
                return
            if difference.exception():
                self._clock.after(RETRY_EVERY, lambda: self._mailbox.post(self.catch_up, member, holdings))
                return
            found, task = difference.result(), holdings.task.id
            if found.removals or found.wanted:
                member.tell(Share(member.name, task, removals=found.removals, wanted=found.wanted))
            send_backlog(member.name, task, found.lessons, member.tell, self._clock, found.evidence)

        self._clock.spawn(lambda: self._compare(holdings), lambda future: self._mailbox.post(done, future))

    def _compare(self, holdings: Holdings) -> _Difference:
        storage, task, held = self._storage, holdings.task.id, set(holdings.lessons)
        stored = storage.ids(Lesson, task=task)
        missing = [identity for identity in stored if identity not in held]
        removals = tuple(
            removal
            for removal in storage.load(Removal, task=[task, ""])
            if removal.id in held or not removal.task
        )
        known = {*stored, *(removal.id for removal in removals)}
        evidence = (
            storage.load(StoredEvidence, task=task, newest_first=True, limit=1)
            if len(missing) > len(held)
            else []
        )
        return _Difference(
            storage.load(Lesson, ids=missing) if missing else [],
            removals,
            tuple(identity for identity in holdings.lessons if identity not in known),
            evidence[0] if evidence else None,
        )
