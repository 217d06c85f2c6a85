"""Calls outside the body's own pace: for its events, for commands, and for `invoke_tool`."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from scp_body.decision import MEMORY_SOURCES, Answer, ToolCall, Why, as_call
from scp_body.gate import FORBIDDEN
from scp_body.loop.actor import Act, Actor, Done
from scp_body.loop.asker import Asker, Pending
from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.loop.pilot import Pilot
from scp_body.messages import Command, Event, Refusal, Reply
from scp_body.newest import Newest
from scp_body.situation import Situation, check_situation, same

Current = Callable[[], "Situation | None"]
REMEMBERED_COMMANDS = 256


class Dispatcher:
    """What runs from here stands for `stands_for`; then the body goes back to its own decisions."""

    def __init__(
        self, context: Context, knowledge: Knowledge, asker: Asker, actor: Actor, pilot: Pilot
    ) -> None:
        self.stopped_at = float("-inf")
        """Nothing that was asked for before this steady time may run."""
        self._context = context
        self._knowledge = knowledge
        self._asker = asker
        self._actor = actor
        self._pilot = pilot
        self._commands: Newest[str, None] = Newest(REMEMBERED_COMMANDS)
        self._numbers = itertools.count(1)
        self._newest_run = 0

    def for_event(self, event: Event) -> None:
        """Decide on one of the body's own events, and act, unless a later call has the actuators."""
        context, number = self._context, next(self._numbers)

        def current() -> Situation | None:
            return context.hooks.situation_for(event)

        def act(pending: Pending, answer: Answer) -> None:
            asked, now = pending.escalation, current()
            overtaken = context.manifest.acts and self._newest_run > number
            if now is None or overtaken or self._objection(asked.task, pending.since, asked.situation, now):
                context.tally.counts["late_answers"] += 1
            elif not self._carry_out(Act(now, answer, context.clock.now() - pending.since), current):
                self._newest_run = number

        def on_reply(pending: Pending, reply: Reply) -> None:
            if reply.answer is not None:
                context.on_tick(act, pending, reply.answer)

        if context.gate.stopped or (situation := current()) is None:
            return
        self._pilot.freshness.note(situation)
        answer = self._knowledge.fixed(context.view(situation))
        if answer := answer or self._knowledge.recall(situation, self._asker.audit_meanwhile):
            refusal = self._carry_out(Act(situation, answer), current)
            if refusal is None:
                self._newest_run = number
            if refusal is None or refusal.code not in FORBIDDEN or answer.source not in MEMORY_SOURCES:
                return
        self._asker.ask(situation, on_reply, priority=event.priority, awaited=True)

    def for_command(self, command: Command, done: Done) -> None:
        """Run a call that the body did not ask for: once, and only while it is fresh."""
        if command.id in self._commands:
            return
        if command.id:
            self._commands[command.id] = None
        hooks = self._context.hooks
        answer = Answer(command.call, 1.0, command.source, Why("a command", command.source))
        try:
            act = Act(
                check_situation(hooks.situation() or dict(hooks.state)), answer, done=done, judged=False
            )
        except Exception as error:
            act = Act(dict(hooks.state), answer, done=done, judged=False)
            if command.call != self._context.gate.safe_call:
                self._actor.refuse(act, Refusal("sensors", f"the situation cannot be told: {error!r}"))
                return
        since = self._context.clock.now() if command.stamp is None else command.stamp
        seen = command.seen or None
        now = seen and {name: value for name, value in hooks.state.items() if name in seen}
        resting = self._context.resting and command.source == "brain"
        if command.call != self._context.gate.safe_call and (
            why := "the body ticks no more" if resting else self._objection(command.task, since, seen, now)
        ):
            self._actor.refuse(act, Refusal("stale", why))
        elif not self._carry_out(act, hooks.situation if seen else None):
            self._newest_run = next(self._numbers)

    def for_invocation(self, call: ToolCall, asked: float, done: Done) -> None:
        """Run a call from the user's own code. If it is the answer last given, it is that decision."""
        context, actor = self._context, self._actor
        given = actor.outcomes.claim(call)
        if given is None:
            self.for_command(Command("", context.manifest.body, call, stamp=asked), done)
            return
        then = given.given_in or {}
        news = {
            name: value
            for name, value in context.hooks.state.items()
            if name in given.situation and not (name in then and same(value, then[name]))
        }
        act = Act(given.situation, given.answer, done=done, repeat=True, judged=given.open, news=news)
        if not (self._carry_out(act, None) or context.ticking or actor.running):
            actor.conclude()

    def _carry_out(self, act: Act, current: Current | None) -> Refusal | None:
        """Take an answer through the gate. `current` gives what its situation has become."""
        actor, pilot, before = self._actor, self._pilot, self._actor.standing
        is_safe = as_call(act.answer.decision) == self._context.gate.safe_call
        if not is_safe and act.answer.source != "reflex" and (why := pilot.reflexes.objection()):
            return actor.refuse(act, Refusal("reflex", why))

        def stale(then: Situation) -> str:
            why = pilot.reflexes.objection() or (pilot.freshness.moved(then, current()) if current else "")
            if not why:
                self._let_stand()
            return why

        refusal = actor.act(act._replace(stale=stale))
        if refusal is None and actor.standing is not before:
            self._let_stand()
        return refusal

    def _objection(self, task: str, since: float, then: Situation | None, now: Situation | None) -> str:
        if since < self.stopped_at and not self._context.gate.stopped:
            return "it was asked for before a stop"
        return self._pilot.freshness.objection(task, since, then, now)

    def _let_stand(self) -> None:
        self._pilot.step_aside()
        self._pilot.pace.due_in(self._context.settings.stands_for)
