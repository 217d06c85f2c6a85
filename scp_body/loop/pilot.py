"""When a body needs a decision, which layer gives it, and what it does while it waits."""

from __future__ import annotations

from scp_body.decision import Answer, Why, as_call
from scp_body.gate import FORBIDDEN
from scp_body.loop.actor import Act, Actor
from scp_body.loop.asker import Asker, Pending
from scp_body.loop.context import Context
from scp_body.loop.freshness import Freshness
from scp_body.loop.knowledge import Knowledge
from scp_body.loop.pace import Pace
from scp_body.loop.reflexes import Reflexes
from scp_body.messages import Priority, Refusal, Reply
from scp_body.situation import Situation

RULE_GRACE = 0.05
"""Seconds. Where a rule gave the last reply, the next is worth this wait before the body holds."""
LONGEST_PAUSE = 4.0
"""Seconds between questions that get no answer."""
LONGEST_PAID_PAUSE = 60.0
"""And between questions whose answers are forbidden, since each of those is paid for."""
_HOLDING = Why("holding until there is an answer")


class Pilot:
    """Reflex, people's rules, lessons, and only then the space. Never waits for any of them."""

    def __init__(self, context: Context, knowledge: Knowledge, asker: Asker, actor: Actor) -> None:
        self.pace = Pace(context)
        self.reflexes = Reflexes(actor, self.pace)
        self.freshness = Freshness(context, knowledge)
        self.urgency = Priority.NORMAL
        """Above NORMAL, the next tick decides whether or not a decision is due."""
        self._context = context
        self._knowledge = knowledge
        self._asker = asker
        self._actor = actor
        self._question: Pending | None = None
        self._rules_answer = False
        self._rule_was_refused = False
        self._waiting = False
        self._place_open_until: float | None = None
        self._kept: tuple[Answer, float] | None = None

    def step(self, now: float) -> None:
        """One tick's worth of deciding."""
        context, actor, paced = self._context, self._actor, self._context.settings.decision_hz > 0
        situation = context.hooks.situation()
        view = context.view(situation)
        if view and (fixed := self._knowledge.fixed(view, rules=paced)):
            self.step_aside()
            self.reflexes.follow(fixed, situation or dict(view), now)
            return
        if self.reflexes.in_force:
            self.reflexes.release()
        if actor.end_if_forbidden(view):
            self.pace.due_in(0.0)
        context.run_waiting()
        if self._place_open_until is not None and now >= self._place_open_until and situation is not None:
            self._wait(situation)
        urgency, self.urgency = self.urgency, Priority.NORMAL
        if urgency <= Priority.NORMAL and (
            not self.pace.is_due(now) or actor.running or context.hooks.busy()
        ):
            return
        actor.conclude()
        self._waiting, self._place_open_until = False, None
        if situation is None or not paced or actor.approvals:
            actor.hold()
            return
        self.pace.decided(now)
        self.freshness.note(situation)
        self._decide(situation, urgency, now)

    def step_aside(self) -> None:
        """Something else has the actuators: a pending answer will be a lesson only."""
        self._waiting, self._place_open_until, self._kept = False, None, None

    def reset(self) -> None:
        """After a stop, a fault or a change of task, nothing from before may be acted on."""
        self.step_aside()
        self.pace.reset()
        self.reflexes.in_force = ""
        if self._question and self._question.escalation.task != self._knowledge.task.id:
            self._question = None

    def _decide(self, situation: Situation, urgency: Priority, now: float) -> None:
        if answer := self._knowledge.recall(situation, self._asker.audit_meanwhile):
            refusal = self._run(answer, situation, self._context.clock.now() - now)
            if refusal is None or refusal.code not in FORBIDDEN:
                return
        self._waiting = True
        question = self._question
        if (question is None or urgency > question.escalation.priority) and self.pace.may_ask(now):
            self._question = self._asker.ask(
                situation, self._on_reply, priority=urgency, audit=self._rule_was_refused
            )
            self._place_open_until = now + RULE_GRACE
            self._context.mailbox.drain()
            if self._place_open_until is None or (self._question and self._rules_answer):
                return
        self._wait(situation)

    def _run(self, answer: Answer, situation: Situation, latency: float) -> Refusal | None:
        """Act on an answer. Unless it runs, or only came too soon, the body holds."""
        actor, before = self._actor, self._actor.standing

        def stale(then: Situation) -> str:
            objection = self.reflexes.objection() or self.freshness.moved(
                then, self._context.hooks.situation()
            )
            self.pace.due_in(self.pace.period)
            return objection

        refusal = actor.act(Act(situation, answer, latency, self._pause_if_denied, stale))
        if refusal is None and actor.standing is not before:
            self._kept = (answer, self._context.clock.now())
        elif refusal is None or refusal.code != "rate":
            self._kept = None
            actor.hold()
        return refusal

    def _pause_if_denied(self, _: object, refusal: Refusal | None) -> None:
        if refusal is not None and refusal.code == "denied":
            self.pace.due_in(max(self.pace.period, self._context.settings.stands_for))

    def _wait(self, situation: Situation) -> None:
        """Fill a decision's place as `while_waiting` says. Each way falls back on a more careful one."""
        context, actor, way = self._context, self._actor, self._context.settings.while_waiting
        self._place_open_until = None
        guess = self._knowledge.guess(situation) if way == "best_guess" else None
        if (
            guess
            and not actor.approvals.needed(as_call(guess.decision), guess)
            and not actor.act(Act(situation, guess))
        ):
            return
        answer = self._keep(situation) if way != "hold" else None
        if answer is None:
            actor.hold()
            answer = Answer(context.gate.safe_call or "wait", 0.0, "guess", _HOLDING)
        context.announce(context.next_id(), situation, answer)

    def _keep(self, situation: Situation) -> Answer | None:
        """The last decision, if it is young and the gate allows it here. Its tool is not called again."""
        context, standing = self._context, self._actor.standing
        if self._kept is None or standing is None or standing.answer is not self._kept[0]:
            return None
        if context.clock.now() - self._kept[1] >= context.settings.stands_for:
            return None
        if context.gate.vet(context.view(situation), standing.call) != standing.call:
            return None
        why = standing.answer.why._replace(note="keeping the last decision until there is an answer")
        return Answer(standing.call, 0.0, "guess", why)

    def _on_reply(self, pending: Pending, reply: Reply) -> None:
        if pending is not self._question:
            return
        self._question = None
        if reply.answer is not None:
            self._rules_answer = reply.answer.source == "rule"
            self._context.on_tick(self._on_answer, pending, reply.answer)
        elif reply.refusal is None or reply.refusal.code != "replaced":
            self.pace.back_off(LONGEST_PAUSE, reply.retry_after)

    def _on_answer(self, pending: Pending, answer: Answer) -> None:
        context, asked = self._context, pending.escalation
        age, situation = context.clock.now() - pending.since, context.hooks.situation()
        word = context.gate.vet(context.view(asked.situation), answer.decision)
        self._rule_was_refused = isinstance(word, Refusal) and answer.source == "rule"
        if word == answer.decision:
            self.pace.ask_freely()
        elif answer.source != "rule":
            self.pace.back_off(LONGEST_PAID_PAUSE)
        if isinstance(word, Refusal):
            self._actor.refuse(Act(asked.situation, answer, age), word)
        elif (
            situation is None
            or not self._waiting
            or self.freshness.objection(asked.task, pending.since, asked.situation, situation)
        ):
            context.tally.counts["late_answers"] += 1
        elif self._run(answer, situation, age) is None:
            if self._place_open_until is None:
                # A guess filled its place, so it takes the next: every mode decides at one pace.
                self.pace.skip_one()
            self._waiting, self._place_open_until = False, None
