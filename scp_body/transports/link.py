"""The connection to one remote body: kept up with backoff, and carrying each call at most once."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from yarl import URL

from scp_body.background import Background
from scp_body.decision import ToolCall
from scp_body.errors import InputError
from scp_body.messages import Refusal
from scp_body.transports.client import FAILURES, Client, describe
from scp_body.transports.connections import (
    Connection,
    ListenConnection,
    PollConnection,
    RestConnection,
    SocketConnection,
    Valid,
)
from scp_body.transports.inbox import Inbox
from scp_body.transports.listening import check_token
from scp_body.transports.poll_queue import MAX_MESSAGES
from scp_body.transports.settings import RemoteSettings
from scp_body.transports.transport import Transport
from scp_body.transports.wire import write_call

log = logging.getLogger("scp_body")
SCHEMES = ("http", "https", "ws", "wss", "listen")
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
SAFE_PAUSE = 0.5
"""Seconds before a failure of the safe tool is reported. The body then calls it anew, so this paces it."""
LAST_WORDS = 1.5
"""Seconds that closing waits for calls under way, such as the safe tool."""


@dataclass(frozen=True, slots=True, eq=False)
class _Outgoing:
    call: ToolCall
    safe: bool
    valid: Valid
    result: Future[Any] = field(default_factory=Future)


def checked_url(url: str) -> URL:
    try:
        address = URL(url.strip())
        usable = address.scheme in SCHEMES and address.host and address.port
    except ValueError:
        usable = False
    if usable and (address.user or address.password or address.query_string):
        raise InputError("a body's url holds no password or query; name its token's variable as `token_env`")
    if not usable:
        raise InputError(f"url {url!r:.80} must be SCHEME://HOST:PORT, with a scheme of {', '.join(SCHEMES)}")
    return address


def token_for(settings: RemoteSettings) -> str:
    """Only a token that was named for this body is sent to it."""
    token = os.environ.get(settings.token_env, "").strip() if settings.token_env else ""
    if settings.token_env and not token:
        raise InputError("token_env names an environment variable that is not set")
    return check_token(token)


class Link:
    """Calls go out in order, one at a time. Only the safe tool does not wait for one under way."""

    def __init__(self, url: URL, inbox: Inbox) -> None:
        settings, token = inbox.settings, token_for(inbox.settings)
        self._url = url
        self._inbox = inbox
        self._connection: Connection | None = None
        self._calls: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()
        self._line: deque[_Outgoing] = deque()
        self._closing = False
        with ExitStack() as undo:
            self._background = Background("plexa-remote")
            undo.callback(self._background.close)
            if url.scheme == "listen" or settings.listen:
                place: Any = (url.port, url.host) if url.scheme == "listen" else (settings.listen,)
                server = Transport(*place, token=token or None, origins=settings.origins)
                self._listener = ListenConnection(server, inbox, self._background.soon)
                undo.enter_context(server)
            self._undo = undo.pop_all()
        self._following = self._background.run(self._keep_up(token))  # A loop holds its tasks weakly.

    def send(self, call: ToolCall, *, safe: bool, valid: Valid) -> Future[Any]:
        """Ends in the tool's value, its failure, or a Refusal. It goes out only while `valid` says so."""
        outgoing = _Outgoing(call, safe, valid)
        self._background.soon(self._begin, outgoing)
        return outgoing.result

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._background.run(self._finish()).result()
            self._undo.close()

    async def _keep_up(self, token: str) -> None:
        client, inbox = Client(self._url, token, self._inbox.settings), self._inbox
        pause = FIRST_PAUSE
        async with client.session:
            while True:
                began = time.monotonic()
                try:
                    self._connection = await self._choose(client)
                    await self._connection.follow()
                except Exception as error:
                    inbox.lost(describe(error))
                    log.debug("the connection ended", exc_info=error)
                pause = FIRST_PAUSE if time.monotonic() - began > LONGEST_PAUSE else pause
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    async def _choose(self, client: Client) -> Connection:
        if self._url.scheme == "listen":
            return self._listener
        if self._url.scheme in ("ws", "wss"):
            return SocketConnection(client, self._inbox)
        if await client.get("discover") is None and await client.get("state") is None:
            return PollConnection(client, self._inbox)
        return (
            self._connection
            if isinstance(self._connection, RestConnection)
            else RestConnection(client, self._inbox)
        )

    def _begin(self, outgoing: _Outgoing) -> None:
        if len(self._calls) >= MAX_MESSAGES and not outgoing.safe:
            outgoing.result.set_result(Refusal("queue_full", f"{MAX_MESSAGES} calls are waiting to be sent"))
            return
        task = asyncio.create_task(self._carry(outgoing))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)

    async def _carry(self, outgoing: _Outgoing) -> None:
        result: Any = Refusal("shutdown", "the body was closed")
        try:
            if outgoing.safe and self._is_held_up():
                # It is sent in its turn as well, since the call under way may yet undo it.
                result = (await asyncio.gather(self._send(outgoing), self._in_turn(outgoing)))[1]
            else:
                result = await self._in_turn(outgoing)
            if outgoing.safe and isinstance(result, (Refusal, Exception)) and not self._closing:
                await asyncio.sleep(SAFE_PAUSE)
        finally:
            if isinstance(result, Exception):
                outgoing.result.set_exception(result)
            else:
                outgoing.result.set_result(result)

    def _is_held_up(self) -> bool:
        """Whether an ordinary call is under way, and no other is still to be sent."""
        others = [each for each in self._line if not each.safe]
        return bool(others) and others[0] is self._line[0] and not any(each.valid() for each in others[1:])

    async def _in_turn(self, outgoing: _Outgoing) -> Any:
        self._line.append(outgoing)
        try:
            async with self._turn:
                return await self._send(outgoing)
        finally:
            self._line.remove(outgoing)

    async def _send(self, outgoing: _Outgoing) -> Any:
        """The value, a Refusal, or the exception that tells of the tool's own failure."""
        timeout = self._inbox.settings.tool_timeout
        if not outgoing.valid():
            return Refusal("stale", "a stop came, or max_age passed, before it could be sent")
        if self._connection is None:
            return Refusal("no_body", self._inbox.problem())
        unsure = "it may have run, so it is not sent again"
        try:
            call = write_call(outgoing.call, time.time())
            return await asyncio.wait_for(self._connection.call(call, outgoing.valid), timeout)
        except asyncio.TimeoutError:
            return Refusal("timeout", f"{self._url} gave no result within {timeout:g} s; {unsure}")
        except aiohttp.ClientConnectorError as error:
            return Refusal("no_body", f"{self._url} {describe(error)}")
        except FAILURES as error:
            return Refusal("no_body", f"{self._url} {describe(error)}; {unsure}")
        except Exception as error:
            return error

    async def _finish(self) -> None:
        if self._calls:
            await asyncio.wait(self._calls, timeout=LAST_WORDS)
