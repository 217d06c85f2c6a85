"""What one body learns, the others of its task get too; and what one forgets, all forget."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from plexa_space.members import Member, Roster
from scp_body.clock import Clock
from scp_body.mailbox import Mailbox
from scp_body.messages import Holdings, Share
from scp_body.records import Lesson, Record, Removal, StoredEvidence
from scp_body.running import CROWD
from scp_body.sharing import CHUNK, PAUSE, RETRY_EVERY, Backlog, is_receipt, receipt_for
from scp_body.storage import Storage

WAVE = 10
"""Bodies of a crowd that get a new lesson at once. All of them learning it together would cost a tick."""


@dataclass(frozen=True, slots=True)
class _Difference:
    missing: list[str]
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
        self._backlogs: dict[str, Backlog] = {}

    def receive(self, sender: Member, share: Share) -> None:
        if is_receipt(share):
            if (backlog := self._backlogs.get(sender.name)) and backlog.task == share.task:
                backlog.take_receipt()
            return
        records: list[Record | None] = [*share.lessons, *share.removals, share.evidence]
        for record in filter(None, records):
            self._storage.put(record)
        if share.backlog:
            sender.tell(receipt_for(share))
        peers = [member for member in self._roster if member is not sender and member.task.id == share.task]
        self._fan_out(peers, share, WAVE if len(peers) > CROWD and not share.removals else len(peers))

    def spread(self, records: Iterable[Record]) -> None:
        """Pass on lessons and removals that came from elsewhere than a member.

        More lessons at once than one message holds are no news, but an import or what an outage held up.
        """
        lessons: dict[str, list[Lesson]] = defaultdict(list)
        removals = []
        for record in records:
            if isinstance(record, Lesson):
                lessons[record.task].append(record)
            elif isinstance(record, Removal):
                removals.append(record)
        for member in self._roster:
            task = member.task.id
            theirs = tuple(removal for removal in removals if removal.task in (task, ""))
            self._pass_on(member, tuple(lessons[task]), theirs, old=len(lessons[task]) > CHUNK)

    def catch_up(self, member: Member, holdings: Holdings) -> None:
        """Bring a body that has just joined, or changed its task, level with the fleet."""
        task = holdings.task.id
        self.drop(member.name)
        backlog = Backlog(member.name, task, member.tell, self._storage, self._clock, self._mailbox)
        self._backlogs[member.name] = backlog

        def compare() -> None:
            self._clock.spawn(lambda: self._compare(holdings), lambda found: self._mailbox.post(done, found))

        def done(difference: Future[_Difference]) -> None:
            if member.task.id != task or self._backlogs.get(member.name) is not backlog:
                return
            if difference.exception():
                self._clock.after(RETRY_EVERY, compare)
                return
            found = difference.result()
            if found.removals or found.wanted:
                member.tell(Share(member.name, task, removals=found.removals, wanted=found.wanted))
            backlog.add(found.missing, found.evidence)

        compare()

    def drop(self, body: str) -> None:
        """Send a body no more of what it lacks."""
        if backlog := self._backlogs.pop(body, None):
            backlog.end()

    def _fan_out(self, peers: list[Member], share: Share, at_once: int) -> None:
        for member in peers[:at_once]:
            if not member.left and member.task.id == share.task:
                self._pass_on(member, share.lessons, share.removals, old=share.backlog)
        if rest := peers[at_once:]:
            self._clock.after(PAUSE, lambda: self._mailbox.post(self._fan_out, rest, share, at_once))

    def _pass_on(
        self, member: Member, lessons: tuple[Lesson, ...], removals: tuple[Removal, ...], *, old: bool
    ) -> None:
        if old:  # A body that has not yet said what it holds will get these when it does.
            if (backlog := self._backlogs.get(member.name)) and backlog.task == member.task.id:
                backlog.add(lesson.id for lesson in lessons)
            lessons = ()
        if lessons or removals:
            member.tell(Share(member.name, member.task.id, lessons, removals))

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
            missing,
            removals,
            tuple(identity for identity in holdings.lessons if identity not in known),
            evidence[0] if evidence else None,
        )
