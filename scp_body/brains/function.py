"""A brain of the user's own: a function, or a small class."""

from __future__ import annotations

import concurrent.futures
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from scp_body.brains.base import Brain, BrainError, Question, Thought
from scp_body.brains.rate import RateCap
from scp_body.brains.vetting import Exchange, VettedBrain
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.errors import InputError

if TYPE_CHECKING:
    from scp_body.background import Background

_STARTING = threading.Lock()


class FunctionBrain(VettedBrain):
    """Asks `function(situation)` or `function(situation, question)`, which may be async.

    It returns a decision or a Thought. `delay` is real seconds slept before each reply. Only a
    function that takes the question is called when no body is asking.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str = "",
        scripted: bool = False,
        delay: float = 0.0,
        timeout: float = Brain.timeout,
        calls_per_minute: int | None = None,
        clock: Clock = REAL_CLOCK,
    ) -> None:
        super().__init__(
            name or f"python:{getattr(function, '__name__', type(function).__name__)}", priced=scripted
        )
        if not 0 <= delay < float("inf"):
            raise InputError(f"delay is {delay!r}; it must be 0 or more seconds")
        self.function = function
        self.scripted = scripted
        self.delay = delay
        self.timeout = timeout
        self._clock = clock
        self._rate = RateCap(calls_per_minute, clock)
        self._takes_question = takes_question(function, self.name)

    def _converse(self, exchange: Exchange) -> Callable[[], Thought]:
        return lambda: self._reply(exchange)

    def _reply(self, exchange: Exchange) -> Thought:
        question = exchange.question
        if question.asker is None and not self._takes_question:
            return Thought()
        self._rate.admit()
        exchange.requests += 1
        started = self._clock.now()
        try:
            result = self._call(question)
        except BrainError:
            self._tally.add(errors=1)
            raise
        except (Exception, SystemExit) as error:
            self._tally.add(errors=1)
            raise BrainError("brain_failed", f"raised {type(error).__name__}: {error}") from error
        finally:
            self._tally.add(calls=1, billed_calls=1, seconds=self._clock.now() - started)
        if result is None and question.asker is not None:
            self._tally.add(errors=1)
            raise BrainError("bad_reply", "returned None; a decision is a string or a ToolCall")
        thought = result if isinstance(result, Thought) else Thought(result)
        if not isinstance(thought.calls, (tuple, list)):
            raise InputError(f"calls is {thought.calls!r:.60}; give pairs of a body's name and a tool call")
        return thought

    def _call(self, question: Question) -> Any:
        if self.delay:
            time.sleep(self.delay)
        arguments = (question.situation, question) if self._takes_question else (question.situation,)
        result = self.function(*arguments)
        return _wait_for(result, self.timeout) if inspect.isawaitable(result) else result


class ClassBrain(FunctionBrain):
    """Gives a user's subclass of Brain the checks and counts that every other brain has."""

    def __init__(
        self, brain: Brain, *, calls_per_minute: int | None = None, clock: Clock = REAL_CLOCK
    ) -> None:
        super().__init__(
            lambda _, question: brain.ask(question),
            name=brain.name,
            scripted=brain.scripted,
            timeout=brain.timeout,
            calls_per_minute=calls_per_minute,
            clock=clock,
        )
        self.brain = brain

    def check(self, question: Question | None = None) -> list[str]:
        return self.brain.check(question)

    def stats(self) -> dict[str, Any]:
        return super().stats() | self.brain.stats()

    def close(self) -> None:
        self.brain.close()


@cache
def _shared_loop() -> Background:
    """All async brains run on one loop, so that their clients outlive a call."""
    from scp_body.background import Background

    return Background("plexa-async-brains")


def _wait_for(pending: Awaitable[Any], timeout: float) -> Any:
    """The result, or a BrainError and the work cancelled after `timeout` seconds."""

    async def finish() -> Any:
        try:
            return await pending
        except SystemExit as error:  # It would end the loop, and every later call with it.
            raise RuntimeError(f"exit({error})") from error

    with _STARTING:
        future = _shared_loop().run(finish())
    if not concurrent.futures.wait([future], timeout).done:
        future.cancel()
        raise BrainError("timeout", f"no reply within {timeout:g} s")
    return future.result()


def takes_question(function: Callable[..., Any], name: str) -> bool:
    """A second parameter with a default is the function's own affair, unless it is named `question`."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    second = parameters[1] if len(parameters) > 1 else None
    takes = (
        second is not None
        and second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
        and (second.default is second.empty or second.name == "question")
    )
    try:
        signature.bind(*[None] * (1 + takes))
    except TypeError:
        raise InputError(
            f"{name} takes {signature}; a brain takes (situation) or (situation, question)"
        ) from None
    return takes
