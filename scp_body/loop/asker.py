"""Escalations on their way, and what their replies teach."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scp_body.clock import Timer
from scp_body.decision import Answer, Decision
from scp_body.errors import InputError
from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.messages import Escalation, Priority, Refusal, Reply
from scp_body.records import Lesson
from scp_body.situation import Situation, snapshot

RESEND_EVERY = 2.0
"""Seconds. A link can drop a message and a space can restart; the space answers each id once."""
GIVE_UP_AFTER = 600.0
MAX_AUDITS = 8
MAX_PENDING = 1024


@dataclass(slots=True)
class Pending:
    """An escalation, when it was sent, and who wants its reply."""

    escalation: Escalation
    since: float
    on_reply: Callable[[Pending, Reply], object] | None
    timer: Timer | None = None


class Asker:
    """Every question ends in one reply. Each answer is learned, however late it is."""

    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        self.problem = ""
        """Why the last question got no answer, or ""."""
        self._context = context
        self._knowledge = knowledge
        self._pending: dict[str, Pending] = {}

    def __len__(self) -> int:
        return len(self._pending)

    def ask(
        self, situation: Situation, on_reply: Callable[[Pending, Reply], object] | None, **flags: Any
    ) -> Pending:
        """Escalate. The reply never comes before this returns. `flags` are those of Escalation."""
        context = self._context
        flags["bypass_cache"] = flags.get("bypass_cache") or context.settings.bypass_cache
        body, task = context.manifest.body, self._knowledge.task.id
        escalation = Escalation(context.next_id(), body, task, snapshot(situation), **flags)
        pending = self._pending[escalation.id] = Pending(escalation, context.clock.now(), on_reply)
        if context.link is None:
            self._refuse(pending, Refusal("no_brain", "this body has neither a space nor a brain of its own"))
        elif len(self._pending) > MAX_PENDING:
            self._refuse(pending, Refusal("queue_full", f"{MAX_PENDING} questions are waiting already"))
        else:
            context.tally.counts["escalations"] += 1
            self._send(pending)
        return pending

    def audit(self, situation: Situation, disputed: Decision | None = None) -> None:
        """Have the brain check a situation that was answered without it."""
        audits = sum(pending.escalation.audit for pending in self._pending.values())
        if self._context.link is not None and audits < MAX_AUDITS:
            self._context.tally.counts["audits"] += 1
            self.ask(situation, None, priority=Priority.LOW, audit=True, disputed=disputed, awaited=True)

    def audit_meanwhile(self, situation: Situation, answer: Answer) -> Answer:
        """Audit an answer that is acted on all the same."""
        self.audit(situation)
        return answer

    def receive(self, reply: Reply) -> None:
        context = self._context
        pending = self._pending.pop(reply.id, None)
        if pending or not reply.id:
            context.tally.counts["brain_calls"] += reply.brain_calls
        if pending is None:
            return
        if pending.timer:
            pending.timer.cancel()
        if reply.answer:
            self.problem = ""
            self._learn(pending.escalation, reply, reply.answer)
        elif pending.escalation.audit and reply.refusal and reply.refusal.code == "queue_full":
            pass  # Audits are the first to give way, and the body had an answer.
        elif reply.refusal and reply.refusal.code not in ("replaced", "stale", "shutdown") and context.link:
            self.problem = str(reply.refusal)
            context.warn(f"no answer, so it goes on with what it knows ({reply.refusal})")
        if pending.on_reply:
            pending.on_reply(pending, reply)

    def resend(self) -> None:
        """A space has come back: ask it what its forerunner never answered."""
        for pending in list(self._pending.values()):
            self._send(pending)

    def abandon(self, refusal: Refusal) -> None:
        for pending in list(self._pending.values()):
            self.receive(Reply(pending.escalation.id, pending.escalation.body, refusal=refusal))

    def _learn(self, asked: Escalation, reply: Reply, answer: Answer) -> None:
        context, knowledge, disputed = self._context, self._knowledge, reply.disputed
        lesson = Lesson(
            id=reply.lesson,
            task=asked.task,
            situation=asked.situation,
            decision=answer.decision,
            origin=answer.why.origin,
            created=context.clock.wall(),
            also_ok=reply.also_ok,
            audit=asked.audit,
            body=asked.body,
        )
        try:
            if (lesson.id or asked.audit) and not context.settings.bypass_cache and knowledge.allows(lesson):
                if lesson.id:
                    disputed = knowledge.learn(lesson, second_opinion=asked.disputed is not None) or disputed
                elif asked.task == knowledge.task.id:
                    knowledge.memory.check(lesson)
        except InputError as error:
            context.warn(f"an answer was not learned: {error}")
        if asked.task == self._knowledge.task.id and asked.disputed is None and (disputed or reply.audit):
            self.audit(asked.situation, disputed)

    def _send(self, pending: Pending) -> None:
        context = self._context
        if pending.escalation.id not in self._pending:
            return
        if context.clock.now() - pending.since > GIVE_UP_AFTER:
            self._refuse(pending, Refusal("timeout", f"no reply from the space in {GIVE_UP_AFTER:g} s"))
            return
        if pending.timer:
            pending.timer.cancel()
        pending.timer = context.clock.after(RESEND_EVERY, lambda: context.mailbox.post(self._send, pending))
        context.send(pending.escalation)

    def _refuse(self, pending: Pending, refusal: Refusal) -> None:
        escalation = pending.escalation
        self._context.mailbox.post(self.receive, Reply(escalation.id, escalation.body, refusal=refusal))
