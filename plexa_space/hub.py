"""A space's parts, put together: where each message from a body goes."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from plexa_space.approvals import ApprovalDesk
from plexa_space.commands import Commands
from plexa_space.counsel import Counsel
from plexa_space.fleet import Fleet
from plexa_space.members import Member, Peek, Roster
from plexa_space.post_office import PostOffice
from plexa_space.vertical_memory import VerticalMemory
from scp_body.clock import Clock
from scp_body.errors import InputError, unknown
from scp_body.messages import (
    ApprovalRequest,
    Briefing,
    Decided,
    Escalation,
    Event,
    FromBody,
    Holdings,
    Manifest,
    Priority,
    Refusal,
    Result,
    Share,
    Status,
    Stop,
    ToBodyLink,
)
from scp_body.records import Outcome, Record, Removal, StoredRule, TrailEntry, new_id
from scp_body.rules import HUMAN
from scp_body.task import note_task, task_of
from scp_body.trail import refusal_entry

log = logging.getLogger("plexa_space")
Listener = Callable[[Any], object]


class Hub:
    """All but `attach` and `close` runs within the space's turn, and nothing there waits."""

    def __init__(self, rules: VerticalMemory, clock: Clock, **limits: int) -> None:
        self.rules = rules
        self.clock = clock
        self.mailbox = PostOffice()
        self.roster = Roster(clock)
        self.commands = Commands(self.roster, clock, self.mailbox)
        self.approvals = ApprovalDesk(self.roster, clock, self.mailbox)
        self.fleet = Fleet(self.roster, rules.storage, clock, self.mailbox)
        self.counsel = Counsel(self.roster, rules, self.commands, self.record, clock, self.mailbox, **limits)
        self._links: dict[str, tuple[ToBodyLink, Peek | None]] = {}
        self.listeners: list[Listener] = []
        self.stopped = ""
        self.closed = False
        self.lateral_events = 0
        self._handlers: dict[type, Callable[[Member, Any], object]] = {
            Escalation: lambda _, escalation: self.counsel.escalate(escalation),
            Status: self._status,
            Event: self._event,
            Decided: self._decided,
            Outcome: self._outcome,
            Share: self._share,
            Holdings: self.fleet.catch_up,
            Result: lambda _, result: self.commands.receive(result),
            ApprovalRequest: lambda _, request: self.approvals.receive(request),
        }
        self._unlisten = rules.listen(lambda records: self.mailbox.post(self._memory_changed, records))

    @property
    def scripted(self) -> bool:
        brain = self.counsel.consultant.brain
        return bool(brain and brain.scripted)

    def attach(self, name: str, send: ToBodyLink, peek: Peek | None = None) -> None:
        self.mailbox.post(self._links.__setitem__, name, (send, peek))

    def remove(self, name: str) -> None:
        if name not in self.roster.by_name:
            raise InputError(unknown("body", name, self.roster.by_name))
        self._leave(self.roster.by_name[name])
        self._links.pop(name, None)

    def close(self) -> None:
        """Refuse all that is open, and hear nothing more."""
        self._unlisten()
        with self.mailbox:
            self.mailbox.drain()
            self.commands.abandon(Refusal("shutdown", "the space was closed"))
            self.counsel.consultant.close()
            for member in self.roster.by_name.values():
                self._leave(member)
            self.closed = True

    def receive(self, message: FromBody) -> None:
        if self.closed:
            return
        if isinstance(message, Manifest):
            self._join(message)
        elif member := self.roster.get(message.body):
            now = self.clock.now()
            if not member.left and not member.is_present(now):
                log.info("%s is back", member.name)
                member.session = new_id()
            member.heard = now
            self._handlers[type(message)](member, message)
        self.announce(message)

    def announce(self, item: object) -> None:
        for listener in self.listeners:
            try:
                listener(item)
            except Exception:
                log.exception("a listener of the space failed")

    def record(self, entry: TrailEntry) -> None:
        self.rules.storage.put(entry)
        self.announce(entry)

    def note(self, kind: str, text: str, body: str = "", **detail: Any) -> None:
        self.record(TrailEntry(new_id(), self.clock.wall(), kind, body, text, detail))

    def brief(self, members: Iterable[Member]) -> None:
        """Tell bodies the goal, the kind of teacher, people's rules and what needs approval."""
        goal, scripted = self.counsel.goal, self.scripted
        for member in members:
            task = task_of(member.manifest, goal, scripted)
            if task.id != member.task.id:
                member.task = task
                self._begin_task(member)
                self.approvals.drop(member.name)
            if self.stopped:
                member.tell(Stop(member.name, True, self.stopped))
            rules, desk = self.rules.human_rules(member.manifest.kind), self.approvals
            member.tell(Briefing(member.name, member.session, goal, scripted, rules, desk.tools, desk.below))

    def _leave(self, member: Member) -> None:
        member.left = True
        self.fleet.drop(member.name)
        self.approvals.drop(member.name)
        self.commands.abandon(Refusal("no_body", f"{member.name} has left"), member.name)

    def _join(self, manifest: Manifest) -> None:
        if manifest.body not in self._links:
            return
        send, peek = self._links[manifest.body]
        member = self.roster.get(manifest.body)
        if member is None or member.left or member.manifest.session != manifest.session:
            if member:
                self._leave(member)
            task = task_of(manifest, self.counsel.goal, self.scripted)
            member = self.roster.by_name[manifest.body] = Member(manifest, task, send, self.clock.now(), peek)
            self._begin_task(member)
        member.send = send
        self.brief([member])

    def _begin_task(self, member: Member) -> None:
        """The brain must see what failed before a restart too, or it would teach the same again."""
        note_task(member.task, self.rules.storage, self.clock.wall())
        member.recent.failures.clear()
        member.recent.failures.extend(
            each for each in self.rules.judge.failures(member.task.id) if each.body == member.name
        )

    def _status(self, member: Member, status: Status) -> None:
        if status.session != member.manifest.session:
            return
        if status.stopped and not (member.status and member.status.stopped):
            self.approvals.drop(member.name)
        member.status = status
        if status.leaving:
            self._leave(member)
        elif status.space_session != member.session or status.stats.get("task") != member.task.id:
            self.brief([member])
        elif self.stopped and not status.stopped:
            member.tell(Stop(member.name, True, self.stopped))

    def _event(self, member: Member, event: Event) -> None:
        """Events for peers go straight to them, and wake no brain unless they are CRITICAL."""
        member.recent.add(event, self.clock.now())
        if event.to:
            peers = [peer] if (peer := self.roster.present(event.to)) else []
        else:
            peers = [peer for peer in self.roster if peer is not member and event.type in peer.manifest.hears]
        self.lateral_events += len(peers)
        for peer in peers:
            peer.tell(replace(event, to=peer.name))
        if not (peers or event.to) or event.priority == Priority.CRITICAL:
            self.counsel.notice(member, event)

    def _decided(self, member: Member, decided: Decided) -> None:
        if decided.refusal is not None:
            self.record(refusal_entry(decided))

    def _outcome(self, member: Member, outcome: Outcome) -> None:
        self.rules.storage.put(outcome)
        if not outcome.success:
            member.recent.failures.append(outcome)
        if not (member.status and member.status.stats.get("bypass_cache")):
            self.rules.judge.observe_outcome(member.manifest, outcome)

    def _share(self, member: Member, share: Share) -> None:
        self.fleet.receive(member, share)
        self.rules.judge.absorb(share.removals)

    def _memory_changed(self, records: Sequence[Record]) -> None:
        """Pass on lessons, rules and removals that came from elsewhere than a member."""
        self.fleet.spread(records)
        changes = [record for record in records if isinstance(record, (StoredRule, Removal))]
        kinds = {rule.kind for rule in changes if isinstance(rule, StoredRule) and rule.origin == HUMAN}
        self.brief(member for member in self.roster if member.manifest.kind in kinds)
        for change in changes:
            self.announce(change)
