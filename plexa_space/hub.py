"""A space's parts, put together: where each message from a body goes."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from plexa_space.approvals import ApprovalDesk
from plexa_space.commands import Commands
from plexa_space.counsel import Counsel
from plexa_space.fleet import Fleet
from plexa_space.members import Member, Roster
from plexa_space.post_office import PostOffice
from plexa_space.vertical_memory import VerticalMemory
from scp_body.clock import Clock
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
from scp_body.task import note_task, task_of
from scp_body.trail import refusal_entry

log = logging.getLogger("plexa_space")
Listener = Callable[[Any], object]


class Hub:
    """Everything here runs within the space's turn, and nothing here waits."""

    def __init__(self, rules: VerticalMemory, clock: Clock, **limits: int) -> None:
        self.rules = rules
        self.clock = clock
        self.mailbox = PostOffice()
        self.roster = Roster(clock)
        self.commands = Commands(self.roster, clock, self.mailbox)
        self.approvals = ApprovalDesk(self.roster, clock, self.mailbox)
        self.fleet = Fleet(self.roster, rules.storage, clock, self.mailbox)
        self.counsel = Counsel(self.roster, rules, self.commands, self.record, clock, self.mailbox, **limits)
        self.links: dict[str, tuple[ToBodyLink, Any]] = {}
        self.listeners: list[Listener] = []
        self.scripted = False
        self.stopped = ""
        self.closed = False
        self.lateral_events = 0
        self._handlers: dict[type, Callable[[Member, Any], object]] = {
            Escalation: lambda _, escalation: self.counsel.escalate(escalation),
            Status: self._status,
            Event: self._event,
            Decided: self._decided,
            Outcome: self._outcome,
            Share: self.fleet.receive,
            Holdings: self.fleet.catch_up,
            Result: lambda _, result: self.commands.receive(result),
            ApprovalRequest: lambda _, request: self.approvals.receive(request),
        }
        rules.on_change = lambda change: self.mailbox.post(self._rule_changed, change)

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
        for member in members:
            task = task_of(member.manifest, self.counsel.goal, self.scripted)
            if task.id != member.task.id:
                member.task = task
                self._begin_task(member)
                self.approvals.drop(member.name)
            if self.stopped:
                member.tell(Stop(member.name, True, self.stopped))
            facts = (self.rules.human_rules(member.manifest.kind), self.approvals.tools, self.approvals.below)
            member.tell(Briefing(member.name, member.session, self.counsel.goal, self.scripted, *facts))

    def absorb(self, records: list[Record]) -> None:
        """Take in what another process wrote to the storage."""
        changes = [record for record in records if isinstance(record, (StoredRule, Removal))]
        self.rules.absorb(changes)
        self.fleet.spread(records)
        kinds = {rule.kind for rule in changes if isinstance(rule, StoredRule) and rule.origin == "human"}
        self.brief(member for member in self.roster if member.manifest.kind in kinds)

    def leave(self, member: Member) -> None:
        member.left = True
        self.approvals.drop(member.name)
        self.commands.abandon(Refusal("no_body", f"{member.name} has left"), member.name)

    def _join(self, manifest: Manifest) -> None:
        if manifest.body not in self.links:
            return
        send, peek = self.links[manifest.body]
        member = self.roster.get(manifest.body)
        if member is None or member.left or member.manifest.session != manifest.session:
            if member:
                self.leave(member)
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
            each for each in self.rules.failures(member.task.id) if each.body == member.name
        )

    def _status(self, member: Member, status: Status) -> None:
        if status.session != member.manifest.session:
            return
        if status.stopped and not (member.status and member.status.stopped):
            self.approvals.drop(member.name)
        member.status = status
        if status.leaving:
            self.leave(member)
        elif status.space_session != member.session or status.stats.get("task") != member.task.id:
            self.brief([member])
        elif self.stopped and not status.stopped:
            member.tell(Stop(member.name, True, self.stopped))

    def _event(self, member: Member, event: Event) -> None:
        """Events for peers go straight to them, and wake no brain unless they are CRITICAL."""
        member.recent.add(event, self.clock.now())
        if event.to:
            peers = [peer for peer in [self.roster.present(event.to)] if peer]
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
            self.rules.observe_outcome(member.manifest, outcome)

    def _rule_changed(self, change: StoredRule | Removal) -> None:
        if isinstance(change, Removal):
            self.fleet.spread([change])
        elif change.origin == "human":
            self.brief(member for member in self.roster if member.manifest.kind == change.kind)
        self.announce(change)
