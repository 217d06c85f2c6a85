"""One body's parts, put together: the tick, and the messages that come in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from scp_body.limits import Limit
from scp_body.loop.actor import Actor
from scp_body.loop.adviser import Adviser
from scp_body.loop.asker import Asker
from scp_body.loop.context import Context
from scp_body.loop.dispatcher import Dispatcher
from scp_body.loop.events import Events
from scp_body.loop.exchange import Exchange
from scp_body.loop.knowledge import Knowledge
from scp_body.loop.latch import Latch
from scp_body.loop.pilot import Pilot
from scp_body.messages import (
    Briefing,
    Command,
    Event,
    Manifest,
    Priority,
    Refusal,
    Reply,
    Result,
    Share,
    Status,
    Stop,
    ToBody,
    ToSpaceLink,
    Verdict,
)
from scp_body.task import task_of
from scp_body.tools import Tool

UNBRIEFED = "waiting to hear whether its space is stopped"
STATUS_EVERY = 0.2
MAX_BACKLOG = 256
"""Events that may wait for the next tick to be decided on."""


class Engine:
    """Everything here runs within the body's turn."""

    def __init__(self, context: Context, knowledge: Knowledge, tools: Mapping[str, Tool]) -> None:
        self.context = context
        self.knowledge = knowledge
        self.asker = Asker(context, knowledge)
        self.actor = Actor(context, knowledge, tools)
        self.pilot = Pilot(context, knowledge, self.asker, self.actor)
        self.dispatcher = Dispatcher(context, knowledge, self.asker, self.actor, self.pilot)
        self.adviser = Adviser(context, knowledge, self.asker, self.actor.outcomes)
        self.exchange = Exchange(context, knowledge)
        self.events = Events(context)
        self.latch = Latch(context, self.halt)
        self.space_session = ""
        self._status_due = self._briefing_due = float("-inf")
        self._briefing_patience = 0.0

    def join(self, send: ToSpaceLink, patience: float) -> None:
        """Join a space, which may be stopped. `patience` is how long to hold for its word, in seconds."""
        context = self.context
        context.link, context.in_space = send, True
        self._briefing_patience = patience if context.manifest.acts else 0.0
        self._await_briefing()
        context.send(context.manifest)

    def tick(self) -> None:
        context = self.context
        if context.closed:
            return
        if self._briefing_patience and not context.ticking:
            self._await_briefing()
        context.begin_tick(now := context.clock.now())
        if context.unbriefed and (self.space_session or now >= self._briefing_due or not context.in_space):
            context.unbriefed = False
        if not self.knowledge.memory.running:
            self.knowledge.memory.running = True
        try:
            context.hooks.sense()
            self._set_fault(context.hooks.fault() or (UNBRIEFED if context.unbriefed else ""))
            if context.gate.stopped or context.gate.fault:
                self.actor.hold()
            elif context.manifest.tools:
                self.pilot.step(context.clock.now())
            context.run_waiting()
        except Exception as error:
            self.fail(error)
        if self.actor.async_tools:
            self.actor.async_tools.step()
        self.beat()

    def beat(self) -> None:
        """Tell the space and the listeners how things stand, if it is time."""
        context = self.context
        if (context.in_space or context.listeners) and context.clock.now() >= self._status_due:
            self._status_due = context.clock.now() + STATUS_EVERY
            context.send(self.status())

    def fail(self, error: Exception) -> None:
        """The user's code raised on the tick. The body holds until a tick goes through."""
        self.context.tally.counts["tick_errors"] += 1
        reason = f"the tick raised {type(error).__name__}: {error}"
        self.context.warn(reason, error)
        if (
            self.actor.standing is None
            or self.actor.standing.call != self.context.gate.safe_call
            or self.actor.approvals
        ):
            self.halt(Refusal("sensors", reason))
        self.context.gate.fault = reason
        self.context.run_waiting()

    def halt(self, refusal: Refusal) -> None:
        self.dispatcher.stopped_at = self.context.clock.now()
        self._status_due = float("-inf")
        self.pilot.reset()
        self.actor.halt(refusal)

    def emit(self, event: Event) -> None:
        context = self.context
        if context.manifest.tools and not context.settings.decision_hz and not event.to:
            self.events.send(replace(event, decided=True))
            if context.backlog < MAX_BACKLOG or event.priority == Priority.CRITICAL:
                context.mailbox.post(context.on_tick, self._or_hold, self.dispatcher.for_event, event)
            else:
                context.tally.counts["events_dropped"] += 1
            return
        if self.events.send(event) and not event.to and context.settings.decision_hz:
            self.pilot.urgency = max(self.pilot.urgency, event.priority)

    def receive(self, message: ToBody) -> None:
        context = self.context
        if isinstance(message, Command):
            context.on_tick(self._command, message)
        elif context.closed:
            return
        elif isinstance(message, Reply):
            self.asker.receive(message)
        elif isinstance(message, Share):
            self.exchange.take(message)
        elif isinstance(message, Event):
            context.on_tick(self._or_hold, context.hooks.on_event, message)
        elif isinstance(message, Verdict):
            self.actor.approvals.post(message)
        elif isinstance(message, Briefing):
            self._brief(message)
        elif isinstance(message, Stop):
            self.latch.receive(message)

    def set_task(self, goal: str, scripted: bool) -> bool:
        """Work under this goal and kind of teacher. Returns whether that is another task."""
        task = task_of(self.context.manifest, goal, scripted)
        if task.id == self.knowledge.task.id:
            return False
        self.knowledge.set_task(task)
        self.halt(Refusal("stale", "the goal or the task has changed"))
        return True

    def redeclare(self, manifest: Manifest, tools: Mapping[str, Tool], limits: Iterable[Limit]) -> None:
        context, task = self.context, self.knowledge.task
        context.gate.declare(manifest, limits)
        context.manifest, self.actor.tools, self.space_session = manifest, tools, ""
        self.knowledge.memory.manifest = manifest
        self.set_task(task.goal, task.scripted)
        context.send(manifest)

    def close(self) -> None:
        context, ending = self.context, Refusal("shutdown", "the body was closed")
        latched = context.gate.stopped
        context.gate.stopped = latched or ending.reason
        self.halt(ending)
        context.closed, context.unbriefed = True, False
        context.run_waiting()
        self.asker.abandon(ending)
        context.send(replace(self.status(), stopped=bool(latched)))
        context.link, context.in_space = None, False

    def status(self) -> Status:
        context = self.context
        return Status(
            body=context.manifest.body,
            session=context.manifest.session,
            space_session=self.space_session,
            state=dict(context.hooks.state),
            stats=self.stats(),
            stopped=bool(context.gate.stopped),
            leaving=context.closed,
            stamp=context.clock.now(),
        )

    def stats(self) -> dict[str, Any]:
        context, health = self.context, self.context.storage.health()
        return {
            **context.tally.summary(),
            "task": self.knowledge.task.id,
            "pending": len(self.asker),
            "stopped": context.gate.stopped,
            "fault": context.gate.fault,
            "shadow": context.settings.shadow,
            "bypass_cache": context.settings.bypass_cache,
            "brain_problem": self.asker.problem,
            "storage_problem": "" if health.ok else health.sentence,
            "memory": self.knowledge.memory.stats(),
        }

    def _await_briefing(self) -> None:
        """A body that was away or frozen may have missed a stop. The space sends that before a briefing."""
        self.space_session, self.context.unbriefed = "", self._briefing_patience > 0
        self._briefing_due = self.context.clock.now() + self._briefing_patience

    def _set_fault(self, fault: str) -> None:
        gate = self.context.gate
        began = fault and not gate.fault
        gate.fault = fault
        if began:
            self.halt(Refusal("sensors", fault))

    def _or_hold(self, handle: Callable[[Event], object], event: Event) -> None:
        """Handle an event with the user's code. If that raises, the body holds."""
        try:
            handle(event)
        except Exception as error:
            reason = f"the event {event.type} raised {type(error).__name__}: {error}"
            self.context.tally.counts["tick_errors"] += 1
            self.context.warn(reason, error)
            self.actor.hold()

    def _command(self, command: Command) -> None:
        self.dispatcher.for_command(
            command,
            lambda value, refusal: self.context.send(Result(command.id, command.body, value, refusal)),
        )

    def _brief(self, briefing: Briefing) -> None:
        approvals = self.actor.approvals
        approvals.space_tools, approvals.space_below = briefing.needs_approval, briefing.approve_below
        for rule in self.knowledge.add_rules(briefing.rules):
            self.context.storage.put(rule)
        new_space, self.space_session = briefing.session != self.space_session, briefing.session
        if self.set_task(briefing.goal, briefing.scripted) or new_space:
            self.exchange.declare_holdings()
        if new_space:
            self.pilot.pace.ask_freely()
            self.asker.resend()
            for request in approvals.waiting if approvals.approver is None else ():
                self.context.send(request)
