"""Answers for a caller with a loop of their own, who runs them or not. No tool is called here."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError

from scp_body.decision import Answer, Decision, ToolCall, Why
from scp_body.loop.asker import Asker, Pending
from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.loop.outcomes import Outcomes, Standing
from scp_body.memory.local import OnAudit
from scp_body.messages import Priority, Refusal, Reply
from scp_body.situation import Situation


class Adviser:
    """Each answer that it gives has passed limits and guardrails, is counted, and is open to a report."""

    def __init__(self, context: Context, knowledge: Knowledge, asker: Asker, outcomes: Outcomes) -> None:
        self._context = context
        self._knowledge = knowledge
        self._asker = asker
        self._outcomes = outcomes

    def known(self, situation: Situation, on_audit: OnAudit) -> Answer | None:
        """The answer of a reflex, a person's rule or a lesson, if there is one that may be given."""
        context, knowledge = self._context, self._knowledge
        started = context.clock.now()
        answer = knowledge.fixed(context.view(situation)) or knowledge.recall(situation, on_audit)
        if answer is None:
            return None
        given = self.give(situation, answer, context.clock.now() - started)
        return None if isinstance(given, Refusal) else given

    def withhold(self, situation: Situation, answer: Answer) -> None:
        """Audit an answer by not giving it, so that the caller asks their own teacher."""
        self._context.tally.counts["audits"] += 1
        self._knowledge.memory.withhold(situation, answer)

    def learn(
        self, situation: Situation, decision: Decision, also_ok: Sequence[Decision], origin: str
    ) -> bool:
        """Keep what the caller's teacher said, as the answer given here. False if the gate forbids it."""
        context, knowledge = self._context, self._knowledge
        if isinstance(decision, ToolCall) or decision in context.gate.toolbox.specs:
            context.gate.toolbox.check(decision)
        lesson = knowledge.memory.new_lesson(situation, decision, also_ok, origin)
        context.tally.counts["brain_calls"] += origin != "human"
        if context.settings.bypass_cache or not knowledge.allows(lesson):
            return False
        knowledge.learn(lesson)
        why = Why("", origin, (lesson.id,))
        self.give(
            lesson.situation, Answer(lesson.decision, 1.0, "human" if origin == "human" else "brain", why)
        )
        return True

    def ask(
        self,
        situation: Situation,
        priority: Priority,
        future: Future[Answer | Refusal],
        *,
        no_rule: bool = False,
    ) -> None:
        """Escalate, and settle `future` with what comes of it, unless the caller has given up."""

        def on_reply(pending: Pending, reply: Reply) -> None:
            given: Answer | Refusal = reply.refusal or Refusal("stale", "the goal or the task has changed")
            if future.done():
                self._context.tally.counts["late_answers"] += reply.answer is not None
                return
            if reply.answer is not None and pending.escalation.task == self._knowledge.task.id:
                given = self.give(situation, reply.answer, self._context.clock.now() - pending.since)
                if isinstance(given, Refusal) and reply.answer.source == "rule" and not no_rule:
                    self.ask(situation, priority, future, no_rule=True)
                    return
            with contextlib.suppress(InvalidStateError):
                future.set_result(given)

        self._asker.ask(situation, on_reply, priority=priority, awaited=True, audit=no_rule)

    def give(self, situation: Situation, answer: Answer, latency: float = 0.0) -> Answer | Refusal:
        """Hand an answer to the caller, as limits and guardrails leave it."""
        context, judged = self._context, answer.source not in ("reflex", "guess")
        identity = context.next_id()
        if context.gate.restricts:
            word = context.gate.vet(context.view(situation), answer.decision)
            if isinstance(word, Refusal):
                context.announce(identity, situation, answer, latency, word)
                return word
            if word != answer.decision:
                answer, judged = answer.replaced_by(word), False
        situation, state = dict(situation), dict(context.hooks.state)
        self._outcomes.note(Standing(identity, self._knowledge.task.id, situation, answer, judged, state))
        context.announce(identity, situation, answer, latency)
        return answer.for_caller()
