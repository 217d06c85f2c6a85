"""The HTTP transport and the WebSocket transport, on one port. A message is `{"type": ..., ...}`.

POST /emit   hands over a message          GET /health   says that the server is up
GET  /poll   drains the waiting messages   GET /         a WebSocket, with messages both ways
"""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from aiohttp import WSMsgType, web

from scp_body.background import Background
from scp_body.errors import InputError
from scp_body.json_text import MAX_BYTES, parse_message, too_long
from scp_body.messages import Priority
from scp_body.transports.listening import LOOPBACK, TOKEN_VARIABLE, ListenRules
from scp_body.transports.poll_queue import MAX_MESSAGES, PollQueue, Waiting
from scp_body.transports.wire import Message, dump

log = logging.getLogger("scp_body")
T = TypeVar("T", bound="Transport")
Answer = Callable[[Message], object]
"""Sends a message to the client that is being served, and to no other."""
PING_EVERY = 2.0
ANY = "*"


class Transport:
    """A server for clients that dial in. Port 0 takes a free one; `token` defaults to $PLEXA_TOKEN.

    `hosts` and `origins` are as in ListenRules. Handlers run on the server's thread.
    """

    def __init__(
        self,
        port: int = 0,
        host: str = LOOPBACK,
        *,
        token: str | None = None,
        hosts: Sequence[str] = (),
        origins: Sequence[str] = (),
    ) -> None:
        if type(port) is not int or not 0 <= port <= 65535:
            raise InputError(f"port is {port!r}; it must be a whole number from 0 to 65535")
        token = os.environ.get(TOKEN_VARIABLE, "") if token is None else token
        self.rules = ListenRules(host, token, hosts, origins)
        self.port = port
        self.heard = float("-inf")
        """The steady time of the last request."""
        self._handlers: dict[str, Callable[[Message], object]] = {}
        self._queue = PollQueue()
        self._sockets: dict[web.WebSocketResponse, asyncio.Queue[Waiting | None]] = {}
        self._background: Background | None = None

    @property
    def url(self) -> str:
        host = self.rules.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def sockets(self) -> int:
        """How many WebSocket clients are connected."""
        return len(self._sockets)

    def on(self, type: str, handler: Callable[[Message], object]) -> None:
        """Have `handler` get each message of this type or, with "*", those that have no other."""
        self._handlers[type] = handler

    def emit(
        self, type: str, data: Message | None = None, *, valid: Callable[[], bool] | None = None
    ) -> None:
        """Send to every WebSocket, and queue for /poll. It goes out only while `valid` says so."""
        message = {**(data or {}), "type": type}
        priority = Priority.__members__.get(str(message.get("priority")), Priority.NORMAL)
        if self._background:
            self._background.soon(self._publish, Waiting(dump(message), priority, valid))

    def start(self: T) -> T:
        """Listen, and return. Raises OSError if the port is taken."""
        if self._background is None:
            self._background = background = Background("plexa-server")
            try:
                background.run(self._listen()).result()
            except BaseException:
                self._background = None
                background.close()
                raise
        return self

    def stop(self) -> None:
        background, self._background = self._background, None
        if background:
            background.run(self._runner.cleanup()).result()
            background.close()

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._socket),
            web.get("/health", self._health),
            web.get("/poll", self._poll, allow_head=False),
            web.post("/emit", self._emit),
        ]

    async def _take(self, message: Message, answer: Answer) -> None:
        if handler := self._handlers.get(message["type"]) or self._handlers.get(ANY):
            handler(message)

    def _publish(self, waiting: Waiting) -> None:
        self._queue.put(waiting)
        for outgoing in self._sockets.values():
            _offer(outgoing, waiting)

    async def _listen(self) -> None:
        app = web.Application(client_max_size=MAX_BYTES + 1, middlewares=[self._guard])
        app.add_routes(self._routes())
        app.on_shutdown.append(self._hang_up)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5, auto_decompress=False)
        await self._runner.setup()
        host = LOOPBACK if self.rules.host.lower() == "localhost" else self.rules.host
        await web.TCPSite(self._runner, host, self.port).start()
        self.port = self._runner.addresses[0][1]

    async def _hang_up(self, _: web.Application) -> None:
        for outgoing in self._sockets.values():
            outgoing.put_nowait(None)

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        preflight = request.method == "OPTIONS"
        token = self.rules.token if preflight else request.query.get("token", "")
        if refusal := self.rules.refusal(request.headers, token):
            return failure(*refusal)
        self.heard = time.monotonic()
        response: web.StreamResponse
        try:
            if (request.content_length or 0) > MAX_BYTES:
                return failure(413, too_long())
            response = web.Response(status=204) if preflight else await handler(request)
        except InputError as error:
            response = failure(400, str(error))
        except ConnectionError:
            response = failure(400, "the client has hung up")
        except web.HTTPException as error:
            reason = (
                too_long() if error.status == 413 else f"{error.reason}: {request.method} {request.path:.80}"
            )
            response = failure(error.status, reason)
        if "origin" in request.headers and not response.prepared:
            response.headers["Access-Control-Allow-Origin"] = request.headers["origin"]
            response.headers["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
        return response

    async def _health(self, _: web.Request) -> web.Response:
        return reply({"ok": True, "status": "ok", "port": self.port})

    async def _poll(self, _: web.Request) -> web.Response:
        return drained("messages", self._queue)

    async def _emit(self, request: web.Request) -> web.Response:
        await self._take(_typed(await request.read()), lambda answer: self._queue.put(Waiting(dump(answer))))
        return reply({"ok": True})

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(
            timeout=0.5, heartbeat=PING_EVERY, max_msg_size=MAX_BYTES + 1, compress=False
        )
        await socket.prepare(request)
        outgoing = self._sockets[socket] = asyncio.Queue()
        writer = asyncio.create_task(_write(socket, outgoing))

        def answer(message: Message) -> None:
            _offer(outgoing, Waiting(dump(message)))

        try:
            async for frame in socket:
                if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    try:
                        await self._take(_typed(frame.data), answer)
                    except InputError as error:
                        answer({"type": "bad_message", "error": str(error)})
                    except Exception:
                        log.exception("a message's handler failed")
        finally:
            del self._sockets[socket]
            writer.cancel()
        return socket


def reply(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=dump(value), status=status, content_type="application/json")


def failure(status: int, reason: str) -> web.Response:
    return reply({"ok": False, "error": reason}, status)


def drained(key: str, queue: PollQueue) -> web.Response:
    """What waits, and how many messages were dropped since the last time, if any."""
    dropped, queue.dropped = b',"dropped":%d' % queue.dropped if queue.dropped else b"", 0
    body = b'{"%b":%b%b}' % (key.encode(), queue.take(), dropped)
    return web.Response(body=body, content_type="application/json", headers={"Cache-Control": "no-store"})


def _typed(data: bytes | str) -> Message:
    message = parse_message(data)
    if not (isinstance(message, Mapping) and isinstance(message.get("type"), str) and message["type"]):
        raise InputError(f'a message is a JSON object with a "type", not {message!r:.60}')
    return message


def _offer(outgoing: asyncio.Queue[Waiting | None], waiting: Waiting) -> None:
    """A client that has fallen too far behind gets no more; its writer hangs up on it."""
    if outgoing.qsize() <= MAX_MESSAGES:
        outgoing.put_nowait(waiting)


async def _write(socket: web.WebSocketResponse, outgoing: asyncio.Queue[Waiting | None]) -> None:
    with suppress(ConnectionError):
        while outgoing.qsize() <= MAX_MESSAGES and (waiting := await outgoing.get()):
            if waiting.valid is None or waiting.valid():
                await socket.send_str(waiting.text.decode())
        await socket.close()
