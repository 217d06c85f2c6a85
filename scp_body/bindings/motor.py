"""Between tools and the carrier: who may move an actuator, and when. What a decision set ends with it."""

from __future__ import annotations

import inspect
import math
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from scp_body.bindings.actuators import Actuators
from scp_body.bindings.bound_tools import Binding, Effects
from scp_body.bindings.carrier import Carrier, DriverCommand, Request
from scp_body.bindings.sensors import Sensors
from scp_body.errors import InputError
from scp_body.loop.context import Context
from scp_body.tools import Tool

START_GRACE = 0.05
"""Seconds that an async tool gets to set its first values, so that commands do not dip between decisions."""


@dataclass(slots=True, eq=False)
class Turn:
    """One run of a tool, until the next. `requests` are its open ones, each with its deadline."""

    safe: bool
    busy_until: float = -math.inf
    starting_until: float = -math.inf
    requests: list[tuple[Future[Any], float, Request]] = field(default_factory=list)


_acting: ContextVar[Turn | None] = ContextVar("acting", default=None)
"""The turn on whose behalf this code runs. Each async tool has its own."""


class Motor:
    """`moving` says whether anything was commanded since the safe tool ran.

    With `control`, a tool's values wait for it to add its own: else each decision would send a rest first.
    """

    context: Context

    def __init__(self, actuators: Actuators, sensors: Sensors, control: Callable[[], object] | None) -> None:
        self.actuators = actuators
        self.carrier = Carrier()
        self.moving = False
        self.turn = Turn(safe=True)
        self._sensors = sensors
        self._control = control
        self._in_tick = False

    def governed(self, tool: Tool) -> Tool:
        """The tool, such that it begins a turn, and what it sets is sent as it returns."""

        def run(**arguments: Any) -> Any:
            ended, turn = self.turn, Turn(tool.safe)
            self.turn = turn
            self.actuators.relax()
            for reply, _, _ in ended.requests:
                reply.cancel()
            if not tool.safe:
                self._set_moving(True)
            token = _acting.set(turn)
            try:
                value = tool.run(**arguments)
            finally:
                _acting.reset(token)
                if tool.safe:
                    self._come_to_rest()
            if value is not None and inspect.isawaitable(value):
                if not tool.safe:
                    turn.starting_until = self.context.clock.now() + START_GRACE
                return _on_behalf_of(turn, value)
            if not (tool.safe or self._control):
                self._flush()
            return value

        return replace(tool, run=run)

    def declared(self, binding: Binding) -> Tool:
        """The tool that carries out a declaration."""
        tool = binding.tool

        def run(**arguments: Any) -> Any:
            effects = self._effects(binding, arguments)
            self.set(effects.values)
            for command in effects.commands:
                self.actuators.publish(command)
            now = self.context.clock.now()
            self.turn.busy_until = now + effects.lasts
            if effects.request is None:
                return None
            reply: Future[Any] = Future()
            self.turn.requests.append((reply, now + effects.timeout, effects.request))
            self.carrier.request(effects.request, reply)
            if not tool.safe:
                return _awaited(reply)
            reply.add_done_callback(self._warn_if_failed)
            return None

        return Tool(binding.spec, run, tool.safe, tool.needs_approval)

    def set(self, values: Mapping[str, Any]) -> None:
        """All of the values, or none. A tool that was cancelled and runs on sets nothing."""
        acting = _acting.get()
        if acting is None:
            raise InputError(
                "only a tool or `control` may set an actuator, so that all motion passes the gate; "
                "from elsewhere, return a decision from `reflex` or call `invoke_tool`"
            )
        drives = [(self.actuators.drive(name), value) for name, value in values.items()]
        targets = [(drive, drive.bounded(value)) for drive, value in drives]
        with self.context.mailbox:
            if acting is self.turn:
                for drive, target in targets:
                    drive.target = target

    def tick(self, decide: Callable[[], object]) -> None:
        """Decide; then low-level control if it is allowed, and the messages that are due."""
        context = self.context
        self._in_tick = True
        try:
            decide()
        finally:
            self._in_tick = False
        if context.closed:
            return
        for reply, deadline, request in self.turn.requests:
            if not reply.done() and context.clock.now() > deadline:
                reply.set_exception(TimeoutError(f"the {request.kind} {request.name} took too long"))
        if context.settings.shadow:
            self.moving = False
        else:
            if self._control and not (context.gate.stopped or context.gate.fault):
                self._set_moving(True)
                token = _acting.set(self.turn)
                try:
                    self._control()
                finally:
                    _acting.reset(token)
            self._flush()
        self.carrier.alive(self.moving)

    def commands_for(self, binding: Binding | None, arguments: Mapping[str, Any]) -> list[DriverCommand]:
        """The message on each topic once a declared tool has run; with none, once all is at rest."""
        if binding is None:
            return list(self.actuators.at_rest({}).values())
        effects = self._effects(binding, arguments)
        commands = self.actuators.at_rest(effects.values) | {each.topic: each for each in effects.commands}
        return list(commands.values())

    def _effects(self, binding: Binding, arguments: Mapping[str, Any]) -> Effects:
        """A stop may be due to a stale sensor, so the safe tool takes the last value that each had."""
        sensors = self._sensors.last_seen() if binding.tool.safe else self._sensors.values
        return binding.effects(arguments, {**self.context.hooks.state, **sensors})

    def _come_to_rest(self) -> None:
        self.actuators.snap()
        context = self.context
        stopping = context.gate.stopped or context.gate.fault
        if stopping or not (self._control and self._in_tick):
            self._flush()
            self._set_moving(False)

    def _flush(self) -> None:
        now = self.context.clock.now()
        if now >= self.turn.starting_until:
            self.actuators.flush(now, self.carrier.send)

    def _set_moving(self, moving: bool) -> None:
        if moving != self.moving:
            self.moving = moving
            self.carrier.alive(moving)

    def _warn_if_failed(self, reply: Future[Any]) -> None:
        if not reply.cancelled() and reply.exception():
            self.context.warn(f"the safe tool's request failed: {reply.exception()}")


async def _on_behalf_of(turn: Turn, work: Awaitable[Any]) -> Any:
    import asyncio

    _acting.set(turn)
    asyncio.get_running_loop().call_soon(setattr, turn, "starting_until", -math.inf)
    return await work


async def _awaited(reply: Future[Any]) -> Any:
    import asyncio

    # Shielded, so that the request is cancelled on the tick's thread, by the next turn.
    return await asyncio.shield(asyncio.wrap_future(reply))
