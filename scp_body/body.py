"""SCPBody: the class that users derive their bodies from."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from concurrent.futures import TimeoutError as FutureTimeout
from typing import Any

from scp_body.base import BaseBody
from scp_body.decision import Answer, Decision, ToolCall, Why, as_call, decision_from_data
from scp_body.declarations import yielding
from scp_body.errors import InputError, unknown
from scp_body.guardrails import Guardrail
from scp_body.memory.evidence import check_success
from scp_body.memory.local import LocalMemory
from scp_body.memory.views import AdaptiveMemory, PatternStore
from scp_body.messages import Event, Priority, Refusal, Result
from scp_body.situation import Situation


class RefusedError(InputError):
    """The gate refused a call, or its tool failed. `refusal` has the code and the reason."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(str(refusal))
        self.refusal = refusal


class NoAnswerError(RuntimeError):
    """`decide` got no answer. `refusal` has the code and the reason."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(str(refusal))
        self.refusal = refusal


class SCPBody(BaseBody):
    """A body: tools that a brain may call, a gate before them, and a memory of what it was taught.

    Declare tools with `@tool`, and override the methods of `Hooks` that you need. Then `run` it,
    put it in a Space, or call `decide` from a loop of your own.
    """

    @property
    def local_memory(self) -> LocalMemory:
        return self._engine.knowledge.memory

    @property
    def pattern_store(self) -> PatternStore:
        return self._pattern_store

    @property
    def adaptive_memory(self) -> AdaptiveMemory:
        return self._adaptive_memory

    @yielding
    def standing(self) -> ToolCall | None:
        """The call that is in force."""
        standing = self._engine.actor.standing
        return standing.call if standing else None

    def set_state(self, patch: Situation | None = None, /, **values: Any) -> None:
        """Update the state, which is what the body decides on and what the brain sees."""
        self.state = {**self.state, **(patch or {}), **values}

    def set_goal(self, goal: str) -> None:
        """Change the goal of a body that is in no space. The old goal's lessons rest."""
        with self._context.mailbox:
            self._engine.set_task(goal, self._engine.knowledge.task.scripted)

    def add_guardrail(self, guardrail: Guardrail) -> None:
        """Give `guardrail(situation, decision)` the last word on every decision, from any source."""
        self._context.gate.guardrails.append(guardrail)

    def emit(
        self,
        type: str,
        payload: Mapping[str, Any] | None = None,
        priority: Priority | str = Priority.NORMAL,
        *,
        to: str = "",
    ) -> None:
        """Report an event. HIGH and CRITICAL ones call for a decision at once; `to` names a peer."""
        if not isinstance(payload, Mapping | None):
            raise InputError(f"the payload of {type} is {payload!r:.60}; give a mapping, then the priority")
        if not isinstance(priority, Priority):
            if str(priority).upper() not in Priority.__members__:
                raise InputError(unknown("priority", priority, Priority.__members__))
            priority = Priority[str(priority).upper()]
        with self._context.mailbox:
            self._engine.emit(Event(self.name, type, dict(payload or {}), priority, to))

    def decide_locally(self, situation: Situation) -> Answer | None:
        """Answer from reflex, people's rules or lessons. On None, ask the brain and `learn_from_brain`."""
        adviser = self._engine.adviser
        with self._context.mailbox:
            return adviser.known(situation, adviser.withhold)

    def learn_from_brain(
        self,
        situation: Situation,
        decision: Decision,
        *,
        also_ok: Sequence[Decision] = (),
        origin: str = "brain",
    ) -> bool:
        """Keep what a teacher said. Returns False, and keeps nothing, where the gate forbids it."""
        with self._context.mailbox:
            return self._engine.adviser.learn(situation, decision_from_data(decision), also_ok, origin)

    def report(self, situation: Situation, success: bool) -> None:
        """Say how the last decision for this situation turned out."""
        with self._context.mailbox:
            self._engine.actor.outcomes.report(situation, check_success(success))

    def decide(
        self,
        situation: Situation | None = None,
        timeout: float = 30.0,
        *,
        fallback: Decision | None = None,
        priority: Priority = Priority.NORMAL,
    ) -> Answer:
        """Answer locally, or else wait up to `timeout` seconds for the space or the brain. Runs no tool.

        Without an answer, it returns `fallback` as a guess, or raises NoAnswerError. An answer that
        comes too late is still learned.
        """
        situation = self.situation() or {} if situation is None else situation
        answer = self._begin(situation, priority)
        if isinstance(answer, Answer):
            return answer
        if not answer.done() and self._context.mailbox.in_turn:
            raise InputError(
                "decide() would hold up the tick; a ticking body decides by itself, on `situation()`"
            )
        with contextlib.suppress(FutureTimeout):
            answer.result(timeout)
        return self._end(answer, situation, timeout, fallback)

    async def decide_async(
        self,
        situation: Situation | None = None,
        timeout: float = 30.0,
        *,
        fallback: Decision | None = None,
        priority: Priority = Priority.NORMAL,
    ) -> Answer:
        """`decide` for asyncio: the event loop goes on while the brain thinks."""
        situation = self.situation() or {} if situation is None else situation
        answer = self._begin(situation, priority)
        if isinstance(answer, Answer):
            return answer
        if not answer.done():
            import asyncio

            await asyncio.wait([asyncio.wrap_future(answer)], timeout=timeout)
        return self._end(answer, situation, timeout, fallback)

    def invoke_tool(self, call: Decision, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> Any:
        """Take a call through the gate, and return its tool's value. Raises RefusedError.

        It waits for an approval or an async tool, except on the tick or in a tool, where it returns None.
        Running the answer that was last given counts as that decision, and is judged as it.
        """
        call = as_call(decision_from_data(call))
        result = self.submit(ToolCall(call.tool, {**call.arguments, **(arguments or {}), **named}))
        tools = self._engine.actor.async_tools
        if not result.done() and (
            self._context.mailbox.in_turn or self.clock.lockstep or (tools and tools.here)
        ):
            return None
        if refusal := result.result().refusal:
            raise RefusedError(refusal)
        return result.result().value

    def submit(self, call: ToolCall) -> Future[Result]:
        """`invoke_tool` without the wait."""
        result: Future[Result] = Future()
        context = self._context

        def done(value: Any, refusal: Refusal | None) -> None:
            _settle(result, Result("", self.name, value, refusal))

        with context.mailbox:
            context.on_tick(self._engine.dispatcher.for_invocation, call, context.clock.now(), done)
        return result

    def _begin(self, situation: Situation, priority: Priority) -> Answer | Future[Answer | Refusal]:
        engine = self._engine
        with self._context.mailbox:
            if answer := engine.adviser.known(situation, engine.asker.audit_meanwhile):
                return answer
            future: Future[Answer | Refusal] = Future()
            engine.adviser.ask(situation, priority, future)
        return future

    def _end(
        self,
        future: Future[Answer | Refusal],
        situation: Situation,
        timeout: float,
        fallback: Decision | None,
    ) -> Answer:
        _settle(future, Refusal("timeout", f"no answer within {timeout:g} s"))
        given = future.result()
        if isinstance(given, Refusal) and fallback is not None:
            with self._context.mailbox:
                given = self._engine.adviser.give(situation, Answer(fallback, 0.0, "guess", Why(str(given))))
        if isinstance(given, Refusal):
            raise NoAnswerError(given)
        return given


def _settle(future: Future[Any], value: object) -> None:
    with contextlib.suppress(InvalidStateError):
        future.set_result(value)
