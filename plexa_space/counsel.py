"""How a space answers an escalation: by a rule if one knows, and else by the brain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from plexa_space.commands import Commands, Seen
from plexa_space.members import Member, Roster
from plexa_space.rules.casebook import Case
from plexa_space.vertical_memory import VerticalMemory
from scp_body.brains.base import Question, Thought
from scp_body.clock import Clock
from scp_body.consult.consultant import Consultant
from scp_body.decision import as_call
from scp_body.errors import InputError
from scp_body.mailbox import Mailbox
from scp_body.messages import Escalation, Event, Priority, Refusal, Reply
from scp_body.records import TrailEntry, new_id
from scp_body.situation import snapshot

WAKE = "wake-"
"""Begins the id of a question that the space asks of its own accord, for an event or a new goal."""
FIRST_RETRY, LONGEST_RETRY = 0.5, 30.0
NO_RETRY = ("replaced", "no_decision", "shutdown", "no_brain")
"""Refusals that asking again would not mend."""


class Counsel:
    """The Consultant's client in a space. It gathers what the brain sees, and hands out what it says."""

    def __init__(
        self,
        roster: Roster,
        rules: VerticalMemory,
        commands: Commands,
        record: Callable[[TrailEntry], None],
        clock: Clock,
        mailbox: Mailbox,
        **limits: int,
    ) -> None:
        self.goal = ""
        self.counts = dict.fromkeys(("escalations", "rule_answers", "wakes"), 0)
        self.consultant = Consultant(self, clock, mailbox, **limits)
        self.record = record
        self._roster = roster
        self._rules = rules
        self._commands = commands
        self._clock = clock
        self._mailbox = mailbox
        self._seen: dict[str, dict[str, Seen]] = {}
        self._retry_in = FIRST_RETRY
        self._retries: set[str] = set()

    def escalate(self, escalation: Escalation) -> None:
        if self.consultant.is_repeat(escalation):
            return
        self.counts["escalations"] += 1
        if reply := self._without_brain(escalation):
            self.deliver(escalation, replace(reply, id=escalation.id, body=escalation.body))
        else:
            self.consultant.submit(escalation)

    def notice(self, member: Member, event: Event) -> None:
        """Wake the brain for an event that is CRITICAL, or that a body of another kind could act on."""
        least = Priority.HIGH if member.manifest.tools else Priority.NORMAL
        if event.decided or event.priority < least:
            return
        kind = member.manifest.kind
        if event.priority == Priority.CRITICAL or any(
            other.manifest.tools and other.manifest.kind != kind for other in self._roster
        ):
            situation = {**member.last_seen()[0], **event.payload, "event": event.type}
            self._wake(Escalation("", member.name, member.task.id, situation, event.priority))

    def wake_for_goal(self) -> None:
        if self.goal and any(member.manifest.tools for member in self._roster):
            self._wake(Escalation("", "", "", {}, Priority.HIGH))

    def question_for(self, escalation: Escalation) -> Question | Reply:
        # A rule may have been taught, or the goal changed, while this one was in the queue.
        if not escalation.id.startswith(WAKE) and (reply := self._without_brain(escalation)):
            return reply
        now, asker = self._clock.now(), self._roster.get(escalation.body)
        members = list(self._roster)
        self._seen[escalation.id] = {each.name: Seen(each.task.id, *each.last_seen()) for each in members}
        others = [member.view(now) for member in members if member is not asker]
        question = Question(
            self.goal, asker.view(now) if asker else None, escalation.situation, others, escalation.disputed
        )
        if asker and not escalation.bypass_cache:
            question.check_rule = lambda spec: self._rules.check(asker.manifest, spec, escalation.situation)
        return question

    def heard(self, escalation: Escalation, question: Question, thought: Thought, reply: Reply) -> Reply:
        asker, calls = self._roster.get(escalation.body), list(thought.calls)
        if escalation.id.startswith(WAKE):
            self._retry_in = FIRST_RETRY
            if asker and asker.manifest.tools and thought.decision is not None:
                calls.append((asker.name, as_call(thought.decision)))
        if asker and question.asker:
            asker.recent.heard(question.asker)
        seen = self._seen.get(escalation.id, {})
        for name, call in calls:
            if name in seen:
                self._commands.send(name, call, seen[name])
        if asker is None or escalation.bypass_cache or thought.decision is None:
            return reply
        case = Case(snapshot(escalation.situation), thought.decision, tuple(thought.also_ok), reply.lesson)
        # With no lesson, it rested on another body's state: it judges rules, but nothing may rest on it.
        disputed = self._rules.judge.observe(
            asker.manifest,
            escalation.task,
            case,
            second_opinion=escalation.disputed is not None,
            keep=bool(reply.lesson),
        )
        if thought.rule is not None and reply.lesson and reply.answer:
            self._teach(asker, escalation, thought.rule, reply.answer.why.origin)
        return replace(reply, disputed=disputed)

    def deliver(self, escalation: Escalation, reply: Reply) -> None:
        self._seen.pop(escalation.id, None)
        member = self._roster.get(escalation.body)
        if not escalation.id.startswith(WAKE):
            if member:
                member.tell(reply)
            return
        if member and reply.brain_calls:
            member.tell(Reply("", member.name, brain_calls=reply.brain_calls))
        if reply.refusal and reply.refusal.code not in NO_RETRY:
            self._retry_later(escalation, reply.retry_after)

    def _wake(self, cause: Escalation) -> None:
        """Ask the brain with nobody waiting. With no body named, the cause is the goal."""
        if self.consultant.brain is not None:
            self.counts["wakes"] += 1
            lane = (WAKE, cause.body, cause.priority == Priority.CRITICAL)
            self.consultant.submit(replace(cause, id=WAKE + new_id(), bypass_cache=True), lane)

    def _retry_later(self, cause: Escalation, least: float) -> None:
        """A new goal and a CRITICAL event outlive a failed brain call."""
        if (not cause.body or cause.priority == Priority.CRITICAL) and cause.body not in self._retries:
            self._retries.add(cause.body)
            self._clock.after(max(self._retry_in, least), lambda: self._mailbox.post(self._retry, cause))
            self._retry_in = min(2 * self._retry_in, LONGEST_RETRY)

    def _retry(self, cause: Escalation) -> None:
        self._retries.discard(cause.body)
        member = self._roster.present(cause.body)
        if not cause.body:
            self._wake(cause)
        elif member and any(
            event.priority == Priority.CRITICAL for event in member.view(self._clock.now()).events
        ):
            self._wake(replace(cause, situation={**cause.situation, **member.last_seen()[0]}))

    def _without_brain(self, escalation: Escalation) -> Reply | None:
        member = self._roster.get(escalation.body)
        if member is None or escalation.task != member.task.id:
            return Reply("", "", refusal=Refusal("stale", "the goal or the task has changed"))
        if escalation.audit or escalation.bypass_cache:
            return None
        answer = self._rules.answer(
            member.manifest, escalation.task, escalation.situation, member.error_budget
        )
        if answer is None:
            return None
        self.counts["rule_answers"] += 1
        return Reply("", "", answer, audit=self._rules.judge.audit_due(answer, member.error_budget))

    def _teach(self, asker: Member, escalation: Escalation, spec: object, origin: str) -> None:
        try:
            self._rules.judge.teach(asker.manifest, escalation.task, spec, origin)
        except InputError as error:
            text = f"refused the brain's rule: {error}"
            self.record(TrailEntry(new_id(), self._clock.wall(), "refusal", asker.name, text, {"rule": spec}))
