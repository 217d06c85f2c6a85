"""A body in another process or language, as an SCPBody of this one: same memory, same gate."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from scp_body.body import SCPBody
from scp_body.decision import ToolCall
from scp_body.errors import InputError
from scp_body.loading import validate
from scp_body.messages import Event, ToolSpec
from scp_body.situation import Situation
from scp_body.tools import Tool
from scp_body.transports.ignored_values import IgnoredValues
from scp_body.transports.inbox import Inbox
from scp_body.transports.link import Link, checked_url
from scp_body.transports.settings import RemoteSettings
from scp_body.transports.wire import Discovery

log = logging.getLogger("scp_body")
EVENTS_A_TICK = 64
"""Events that are decided on from one tick to the next, so that a flood holds up no other body."""
MAX_ASKED = 64
"""Events that may be with the brain at once. The rest of a burst waits, and may gain from their lessons."""
OWN_STATE_FOR = 0.25
"""Seconds. An event that has waited longer is judged on the newest state, not on the one it came with."""
BRIEFING_WAIT = 5.0
"""Seconds that events are left alone while a space has yet to learn of the body's tools."""


def connect_remote(url: str, name: str = "remote", **options: Any) -> RemoteBody:
    """The body at `url`. This returns at once, whether or not that is up. `options` are RemoteBody's."""
    return RemoteBody(url, name, **options)


class RemoteBody(SCPBody):
    """Makes one decision for each event of the remote body, and sends it there as one call.

    While the remote body is dead or slow, `fault` says so and only its safe tool is sent. The
    network is on another thread, so the tick never waits for it.
    """

    defaults: Mapping[str, Any] = {"decision_hz": 0}

    def __init__(
        self,
        url: str,
        name: str = "remote",
        *,
        remote: RemoteSettings | Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        """`options` are those of SCPBody."""
        address = checked_url(url)
        if "clock" in options and options["clock"].lockstep:
            raise InputError(f"{name} at {url} lives in real time, so it cannot be run in lockstep")
        if not isinstance(remote, RemoteSettings):
            remote = validate(RemoteSettings, remote or {}, "remote")
        self.url = str(address)
        inbox = self._inbox = Inbox(name, self.url, remote)
        if remote.tools:
            inbox.discover({})
        self._given: dict[str, Any] = {
            key: options[key]
            for key in ("description", "prompt", "constraints", "features")
            if key in options
        }
        self._declared: Discovery | None = None
        self._declared_at = float("inf")
        self._unusable = ""
        self._ignored = IgnoredValues(name, (), remote.ignore)
        self._allowance = 0
        self._deciding = threading.Lock()
        super().__init__(name, **{"kind": name, **options})
        inbox.wants_events = lambda: self.ticking and not inbox and self._ready()
        inbox.on_event = self._decide_soon
        try:
            self._link = self._own(Link(address, inbox))
        except BaseException:
            self.close()
            raise

    def sense(self) -> None:
        self.state = self._inbox.state

    def fault(self) -> str:
        return self._inbox.problem() or self._unusable

    def situation(self) -> Situation | None:
        return self._ignored.without(self.state) or None

    def situation_for(self, event: Event) -> Situation | None:
        return self._ignored.without({**self.state, **event.payload}) | {"event": event.type}

    def tick(self) -> None:
        inbox = self._inbox
        if inbox.discovery is not self._declared and inbox.discovery and not self.closed:
            self._declare(inbox.discovery)
        super().tick()
        self._allowance = EVENTS_A_TICK
        if inbox:
            self._decide_on_events()
        if dropped := inbox.take_dropped():
            with self._context.mailbox:
                self._context.tally.counts["events_dropped"] += dropped

    def _ready(self) -> bool:
        briefed = self.mode != "managed" or bool(self._engine.space_session)
        waited = time.monotonic() - self._declared_at
        current = self._declared is self._inbox.discovery and not self._unusable
        return current and waited >= (0 if briefed else BRIEFING_WAIT)

    def _decide_soon(self) -> None:
        """An event does not wait for the next tick. Nor does the connection wait for the body's turn."""
        if self._allowance and self.ticking and self._deciding.acquire(blocking=False):
            self.clock.spawn(self._decide_on_events, lambda _: self._deciding.release())

    def _decide_on_events(self) -> None:
        """Each is decided on at once, while the body has the state that it came with."""
        inbox, context = self._inbox, self._context
        with context.mailbox:
            while inbox and self._allowance and self._may_decide():
                self._allowance -= 1
                event, since, state = inbox.take()
                age = time.monotonic() - since
                if age > self.settings.max_age:
                    inbox.drop(f"an event was older than max_age, {self.settings.max_age:g} s")
                    continue
                self.state = state if age < OWN_STATE_FOR else inbox.state
                self._ignored.note({**self.state, **event.payload})
                self.emit(event.type, event.payload, event.priority)
                context.mailbox.drain()
                context.run_waiting()
            self.state = inbox.state

    def _may_decide(self) -> bool:
        has_room = len(self._engine.asker) < MAX_ASKED or self._inbox.critical > 0
        return has_room and self.ticking and self._ready() and not self._context.gate.fault

    def _declare(self, discovery: Discovery) -> None:
        try:
            tools = [self._tool(spec, discovery) for spec in discovery.tools]
            self.redeclare(tools, **(dict(discovery.attributes) | self._given))
        except InputError as error:
            self._unusable = f"the tools of {self.url} cannot be used: {error}"
            log.warning("%s: %s", self.name, self._unusable)
        else:
            self._unusable = ""
            self._ignored = IgnoredValues(self.name, discovery.tools, self._inbox.settings.ignore)
            if tools and not discovery.safe_tool:
                advice = "a stop will only withhold calls; if it has actuators, set `remote: safe_tool:`"
                log.warning("%s: %s names no safe tool, so %s", self.name, self.url, advice)
        self._declared, self._declared_at = discovery, time.monotonic()

    def _tool(self, spec: ToolSpec, discovery: Discovery) -> Tool:
        safe = spec.name == discovery.safe_tool

        def send(**arguments: Any) -> Future[Any]:
            decided = self.clock.now()

            def valid() -> bool:
                if safe:
                    return True
                halted = self.stopped or decided < self._engine.dispatcher.stopped_at
                return not halted and self.clock.now() - decided <= self.settings.max_age

            return self._link.send(
                ToolCall(discovery.wire_names[spec.name], arguments), safe=safe, valid=valid
            )

        return Tool(spec, send, safe=safe)
