"""From an answer, through the gate and any approval, to a tool. No tool is called anywhere else."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

from scp_body.decision import Answer, ToolCall, Why, as_call
from scp_body.loop.approvals import Approvals
from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.loop.outcomes import Outcomes, Standing
from scp_body.messages import Refusal, Verdict
from scp_body.situation import Situation, snapshot
from scp_body.tools import Tool

if TYPE_CHECKING:
    import asyncio

    from scp_body.loop.async_tools import AsyncTools

Done = Callable[[Any, "Refusal | None"], object]
_HOLD = Why("holding")
_AFTER_A_RUN = ("rate", "tool_failed")
"""Refusals that follow a run of the tool, which a report may still be about."""
_CANCELLED = Refusal("cancelled", "the tool's future was cancelled")


class Act(NamedTuple):
    """An answer on its way to a tool.

    `done` gets the tool's value or the refusal. `stale` tells, after a wait for approval, why an
    answer for a situation has gone out of date. A `repeat` carries out a decision that was counted
    before. `news` are the parts of the situation that have changed since, which the gate must see.
    """

    situation: Situation
    answer: Answer
    latency: float = 0.0
    done: Done | None = None
    stale: Callable[[Situation], str] | None = None
    repeat: bool = False
    judged: bool = True
    news: Situation | None = None


class Actor:
    """Runs what the gate admits, and keeps the decision that stands."""

    def __init__(self, context: Context, knowledge: Knowledge, tools: Mapping[str, Tool]) -> None:
        self.standing: Standing | None = None
        self.outcomes = Outcomes(context, knowledge)
        self.approvals = Approvals(
            context, lambda name: name in self.tools and self.tools[name].needs_approval
        )
        self.async_tools: AsyncTools | None = None
        self._context = context
        self._knowledge = knowledge
        self.tools = tools

    @property
    def running(self) -> bool:
        """Whether an async tool is under way."""
        return self.standing is not None and self.standing.cancel is not None

    def act(self, act: Act, *, approved: ToolCall | None = None) -> Refusal | None:
        """Take an answer through the gate. Returns the refusal, unless it runs or awaits approval."""
        context, answer = self._context, act.answer
        now = {**act.situation, **act.news} if act.news else act.situation
        call = context.gate.admit(context.view(now), answer.decision)
        if isinstance(call, Refusal):
            return self.refuse(act, call)
        if call != as_call(answer.decision):
            act = act._replace(answer=answer.replaced_by(call), judged=False)
        if call != approved and self.approvals.needed(call, answer):
            if approved:
                return self.refuse(act, Refusal("denied", f"{call} was not approved"))
            act = act._replace(situation=snapshot(act.situation))  # Its lists may be changed in place.
            self.approvals.request(
                call, act.situation, answer, lambda verdict: self._on_verdict(act, call, verdict)
            )
            return None
        return self._run(act, call)

    def refuse(self, act: Act, refusal: Refusal) -> Refusal:
        context = self._context
        if act.answer.why.lessons and refusal.code not in _AFTER_A_RUN:
            self.outcomes.note_refused(act.situation, act.answer)
        if act.done or not act.repeat:
            context.announce(context.next_id(), act.situation, act.answer, act.latency, refusal)
        if act.done:
            act.done(None, refusal)
        return refusal

    def hold(self) -> None:
        """End the standing decision with no outcome, and run the safe tool if it is not in force."""
        safe, standing = self._context.gate.safe_call, self.standing
        if standing is not None and standing.call == safe:
            return
        self._displace("human")
        self.standing = None
        if safe is not None:
            self._run(Act({}, Answer(safe, 0.0, "guess", _HOLD), repeat=True), safe)

    def halt(self, refusal: Refusal) -> None:
        """Void what awaits approval, and run the safe tool even if it ran last."""
        self._hold_anew()
        self.approvals.void(refusal)

    def conclude(self) -> None:
        """The standing decision's time is up."""
        if self.standing is not None:
            self.outcomes.conclude(self.standing)

    def end_if_forbidden(self, view: Situation) -> bool:
        """Hold if the state has come to forbid the call in force. Returns whether it has."""
        gate, standing = self._context.gate, self.standing
        if not gate.restricts or standing is None or standing.call == gate.safe_call:
            return False
        if refusal := gate.forbids({**standing.situation, **view}, standing.call, begun=True):
            self.outcomes.conclude(standing, cut_short=True)
            self.hold()
            self.refuse(Act(dict(view), standing.answer), refusal)
        return refusal is not None

    def _on_verdict(self, act: Act, call: ToolCall, verdict: Verdict | Refusal) -> None:
        if isinstance(verdict, Refusal):
            self.refuse(act, verdict)
            return
        try:
            moved, now = act.stale and act.stale(act.situation), self._now(act)
        except Exception as error:
            self.refuse(act, Refusal("sensors", f"approved, but the situation cannot be told: {error!r}"))
            return
        if moved:
            self.refuse(act, Refusal("stale", f"approved, but {moved}"))
        elif verdict.word == "edit" and verdict.call is not None:
            edit = Answer(verdict.call, 1.0, "human", Why(f"edited from {call}", "human"))
            self.act(act._replace(answer=edit, situation=now, news=None, repeat=False), approved=verdict.call)
        else:
            self.act(act._replace(situation=now, news=None, repeat=False), approved=call)

    def _now(self, act: Act) -> Situation:
        """After a wait the gate must see the state as it is, not as it was."""
        hooks = self._context.hooks
        now = {**hooks.state, **(hooks.situation() or {})}
        return {name: now.get(name, value) for name, value in act.situation.items()}

    def _displace(self, source: str) -> None:
        """Make room for a new decision. One that a person or a stop overrides has no outcome."""
        standing = self.standing
        if standing is None:
            return
        if source != "human":
            self.outcomes.conclude(standing, cut_short=source == "reflex")
        elif not standing.ended:
            standing.open = False
        if standing.cancel:
            standing.cancel()
            standing.cancel = None

    def _run(self, act: Act, call: ToolCall) -> Refusal | None:
        context, source = self._context, act.answer.source
        if act.repeat and not act.done and self.standing and self.running and self.standing.call == call:
            return None
        self._displace(source)
        shadow = context.settings.shadow
        judged = act.judged and not shadow and source not in ("guess", "reflex", "human")
        was_bad = judged and self.outcomes.evaluate() is False
        is_safe = call == context.gate.safe_call
        if context.gate.stopped and not is_safe:
            # The stop came after the gate's word: from another thread, a guardrail or a hook.
            self.hold()
            return self.refuse(act, Refusal("stopped", context.gate.stopped))
        standing = self.standing = Standing(
            context.next_id(), self._knowledge.task.id, act.situation, act.answer, judged, was_bad=was_bad
        )
        if judged or not act.repeat:
            self.outcomes.note(standing)
        context.gate.ran(call)
        try:
            value = None if shadow else self.tools[call.tool].run(**call.arguments)
        except Exception as error:
            return self._failed(act, standing, error)
        if context.gate.stopped and not is_safe and self.standing is not standing:
            # The tool itself latched the stop, and may have undone the safe tool since.
            self._hold_anew()
        if not act.repeat:
            context.announce(standing.id, act.situation, act.answer, act.latency)
        if isinstance(value, Future):
            value.add_done_callback(
                lambda future: context.mailbox.post(self._handed_back, act, standing, future)
            )
        elif value is not None and inspect.isawaitable(value):
            standing.cancel = self._async().start(
                value, lambda task: context.mailbox.post(self._ended, act, standing, task)
            )
        elif act.done:
            act.done(value, None)
        return None

    def _handed_back(self, act: Act, standing: Standing, future: Future[Any]) -> None:
        """A tool that returns a Future has handed its call on. A Refusal as the result is no outcome."""
        if not future.cancelled() and (error := future.exception()):
            self._failed(act, standing, error)
        elif isinstance(refusal := _CANCELLED if future.cancelled() else future.result(), Refusal):
            standing.open = False
            self._withdraw(standing)
            self.refuse(act, refusal)
        elif act.done:
            act.done(future.result(), None)

    def _async(self) -> AsyncTools:
        if self.async_tools is None:
            from scp_body.loop.async_tools import AsyncTools

            self.async_tools = AsyncTools(self._context.clock)
        return self.async_tools

    def _ended(self, act: Act, standing: Standing, task: asyncio.Future[Any]) -> None:
        standing.cancel = None
        context, current = self._context, self.standing
        if not task.cancelled() and (error := task.exception()):
            self._failed(act, standing, error)
        elif act.done and task.cancelled():
            act.done(None, Refusal("cancelled", context.gate.stopped or "a newer decision took its place"))
        elif act.done:
            act.done(task.result(), None)
        # A cancelled tool runs on until its next await, and may have undone the safe tool.
        holding = current is not None and current is not standing and current.call == context.gate.safe_call
        if holding and standing.call != context.gate.safe_call and not self._async().closed:
            self._hold_anew()

    def _hold_anew(self) -> None:
        self._displace("human")
        self.standing = None
        self.hold()

    def _failed(self, act: Act, standing: Standing, error: BaseException) -> Refusal:
        refusal = Refusal("tool_failed", f"{standing.call} raised {type(error).__name__}: {error}")
        self._context.warn(refusal.reason, error)
        self.outcomes.record(standing, False)
        self._withdraw(standing)
        return self.refuse(act, refusal)

    def _withdraw(self, standing: Standing) -> None:
        if standing is self.standing:
            self.standing = None
            if standing.call != self._context.gate.safe_call:
                self.hold()
