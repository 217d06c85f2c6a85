"""The ways to reach a remote body. Each fills the inbox and carries calls, and decides nothing."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

import aiohttp

from scp_body.errors import InputError
from scp_body.json_text import parse_message
from scp_body.records import new_id
from scp_body.transports import wire
from scp_body.transports.client import MAX_REPLY_BYTES, Client
from scp_body.transports.inbox import Inbox
from scp_body.transports.transport import ANY, Transport
from scp_body.transports.wire import Message, Report

Valid = Callable[[], bool]
CHECK_EVERY = 1.0
"""Seconds between looks at /health and /discover, which tell of a restart too quick to be seen."""


class Connection(Protocol):
    async def follow(self) -> None:
        """Fill the inbox for as long as the connection lasts, and then raise."""

    async def call(self, call: Message, valid: Valid) -> Any:
        """Send a call once. Returns the tool's value, or the Refusal of the other side."""


class RestConnection:
    """/discover, /health, /state, /events and /tool.

    A body that honours WAIT_HEADER spends the pause between polls in /events, and answers with an event.
    """

    def __init__(self, client: Client, inbox: Inbox) -> None:
        self._client = client
        self._inbox = inbox
        self._pushes = False
        self._discovered: Any = None
        self._called = asyncio.Event()
        self._drained: list[tuple[Report, float]] = []

    async def follow(self) -> None:
        inbox, check_at = self._inbox, 0.0
        while True:
            began = time.monotonic()
            self._called.clear()
            if began >= check_at:
                check_at = began + CHECK_EVERY
                await self._check()
            if inbox.wants_events():
                await self._drain()
            if self._drained:  # They may be from a body that has just come back with other tools.
                await self._discover()
            # After the events, so that no event is judged on a state older than itself.
            if (state := await self._client.get("state")) is not None:
                inbox.put(Report(wire.read_state(state)))
            drained, self._drained = self._drained, []
            for report, received in drained:
                inbox.put(report, received)
            inbox.alive()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._called.wait(), began + _period(inbox) - time.monotonic())

    async def call(self, call: Message, valid: Valid) -> Any:
        status, reply = await self._client.post("tool", wire.as_message(call) if self._pushes else call)
        self._called.set()
        return wire.read_failure(reply, status) or reply

    async def _check(self) -> None:
        health = await self._client.get("health")
        if isinstance(health, Mapping) and health.get("ok") is False:
            raise InputError(f"GET /health says {health!r:.120}")
        await self._discover()

    async def _discover(self) -> None:
        reply = await self._client.get("discover") or {}
        if reply != self._discovered:
            self._inbox.discover(reply)
            self._discovered = reply

    async def _drain(self) -> None:
        inbox = self._inbox
        reply = await self._client.get("events", drains=True, wait=_period(inbox))
        self._pushes = reply is None
        if self._pushes:
            if not inbox.settings.listen:
                inbox.warn("has no /events; if it posts its events, give their port as `remote: listen:`")
            return
        now = time.monotonic()
        self._drained += [(inbox.read(wire.read_event, each), now) for each in _batch(reply, "events", inbox)]


class MessageConnection:
    """What the connections that carry typed messages share. A peer that sends `results` is waited for."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._results = False
        self._spell = wire.as_message
        self._ids = (f"{session}-{number}" for session in [new_id()] for number in itertools.count(1))
        self._open: dict[str, asyncio.Future[Message | None]] = {}
        self._over = False

    async def follow(self) -> None:
        try:
            await self._follow()
        finally:
            self._over = True
            for waiting in self._open.values():
                if not waiting.done():
                    waiting.set_result(None)

    def hear(self, message: Any) -> None:
        inbox = self._inbox
        kind = message.get("type") if isinstance(message, Mapping) else None
        if kind == "discovery" and "tools" in message:
            inbox.discover(message)
            self._results = message.get("results") is True
        elif kind == "register_embodiment":
            self._spell = wire.as_assignment
        elif kind == "tool_result" and "id" in message:
            if (waiting := self._open.pop(str(message.get("id")), None)) and not waiting.done():
                waiting.set_result(message)
        else:
            inbox.put(inbox.read(wire.read_report, message))

    async def call(self, call: Message, valid: Valid) -> Any:
        identity = next(self._ids)
        result = self._open[identity] = asyncio.get_running_loop().create_future()
        try:
            await self._send(self._spell(call) | {"id": identity}, valid)
            reply = {} if not self._results else None if self._over else await result
        finally:
            self._open.pop(identity, None)
        if reply is None:
            raise ConnectionError("the connection was lost")
        return wire.read_failure(reply) or reply.get("result")

    async def _follow(self) -> None:
        raise NotImplementedError

    async def _send(self, message: Message, valid: Valid = lambda: True) -> None:
        raise NotImplementedError


class PollConnection(MessageConnection):
    """A body behind the HTTP transport: /emit and /poll."""

    def __init__(self, client: Client, inbox: Inbox) -> None:
        super().__init__(inbox)
        self._client = client

    async def _follow(self) -> None:
        await self._send({"type": "discover"})
        while True:
            if self._results:
                await self._send({"type": "get_state"})
            reply = await self._client.get("poll", drains=True)
            if reply is None:
                raise InputError("it has neither /discover nor /poll")
            for message in _batch(reply, "messages", self._inbox):
                self.hear(message)
            self._inbox.alive()
            await asyncio.sleep(_period(self._inbox) / (10 if self._open else 1))

    async def _send(self, message: Message, valid: Valid = lambda: True) -> None:
        status, reply = await self._client.post("emit", message)
        if status >= 300:
            raise InputError(f"POST /emit gave HTTP {status}: {reply!s:.200}")


class SocketConnection(MessageConnection):
    """A body behind the WebSocket transport."""

    _socket: aiohttp.ClientWebSocketResponse | None = None

    def __init__(self, client: Client, inbox: Inbox) -> None:
        super().__init__(inbox)
        self._client = client

    async def _follow(self) -> None:
        inbox = self._inbox
        # aiohttp gives up half a period after a ping, so silence is noticed within `timeout`.
        self._socket = await self._client.session.ws_connect(
            self._client.url, heartbeat=inbox.settings.timeout / 1.5, max_msg_size=MAX_REPLY_BYTES
        )
        asking = asyncio.create_task(self._ask())
        try:
            async for frame in self._socket:
                if frame.type == aiohttp.WSMsgType.ERROR:
                    raise ConnectionError(str(frame.data))
                try:
                    message = parse_message(frame.data, MAX_REPLY_BYTES)
                except InputError as error:
                    inbox.drop(str(error))
                else:
                    self.hear(message)
            raise ConnectionError("the connection was closed")
        finally:
            asking.cancel()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._socket.close(), 0.5)

    async def _ask(self) -> None:
        with suppress(ConnectionError):
            await self._send({"type": "discover"})
            while True:
                await asyncio.sleep(_period(self._inbox))
                self._inbox.alive()
                if self._results:
                    await self._send({"type": "get_state"})

    async def _send(self, message: Message, valid: Valid = lambda: True) -> None:
        if self._socket is None:
            raise ConnectionError("there is no connection")
        await self._socket.send_str(wire.dump(message).decode())


class ListenConnection(MessageConnection):
    """A body that dials in, over either transport."""

    def __init__(self, server: Transport, inbox: Inbox, soon: Callable[..., None]) -> None:
        super().__init__(inbox)
        self._server = server
        self._soon = soon
        server.on(ANY, self._hear_on_server)

    async def _follow(self) -> None:
        inbox, server = self._inbox, self._server
        while True:
            if server.sockets or time.monotonic() - server.heard < inbox.settings.timeout / 2:
                inbox.alive()
            await asyncio.sleep(_period(inbox))

    def _hear_on_server(self, message: Message) -> None:
        """A result is for the link's loop. All else is read here, so that its sender hears of a fault."""
        if message["type"] == "tool_result":
            self._soon(self.hear, message)
        else:
            self.hear(message)

    async def _send(self, message: Message, valid: Valid = lambda: True) -> None:
        self._server.emit(message["type"], message, valid=valid)


def _period(inbox: Inbox) -> float:
    """Seconds between polls. A pause must not look like silence."""
    return min(1 / inbox.settings.poll_hz, inbox.settings.timeout / 4)


def _batch(reply: Any, key: str, inbox: Inbox) -> list[Any]:
    batch = (reply.get(key) or []) if isinstance(reply, Mapping) else None
    if not isinstance(batch, list):
        raise InputError(f'expected {{"{key}": [...]}}, and got {reply!r:.60}')
    if type(reply.get("dropped")) is int:
        inbox.count_dropped(reply["dropped"])
    return batch
