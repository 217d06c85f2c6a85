"""Serving a body to controllers in other processes and languages. Every call passes its gate.

Beside the transports' routes: GET /discover, GET /state, GET /events and POST /tool.
"""

from __future__ import annotations

import asyncio
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from aiohttp import web

from scp_body.body import SCPBody
from scp_body.decision import ToolCall
from scp_body.errors import InputError
from scp_body.json_text import parse_message
from scp_body.messages import Event, FromBody, Refusal, Result
from scp_body.transports import wire
from scp_body.transports.listening import LOOPBACK
from scp_body.transports.poll_queue import LONGEST_WAIT, WAIT_HEADER, PollQueue, Waiting
from scp_body.transports.transport import Answer, Transport, drained, reply

MAX_OPEN_CALLS = 256
_STATUS = {"unknown_tool": 400, "bad_arguments": 400, "rate": 429, "queue_full": 429, "tool_failed": 500}
_REFUSED = 409


def serve(body: SCPBody, port: int = 0, host: str = LOOPBACK, **rules: Any) -> BodyServer:
    """Serve a body on a thread of its own, and return. `rules` are Transport's: token, hosts, origins.

    Tick the body as usual, with `body.run()`: it is the tick that lets a command lapse.
    """
    return BodyServer(body, port, host, **rules).start()


class BodyServer(Transport):
    """One body, over every wire format. Its events go to /events, to /poll and to each WebSocket."""

    def __init__(self, body: SCPBody, port: int = 0, host: str = LOOPBACK, **rules: Any) -> None:
        super().__init__(port, host, **rules)
        self.body = body
        self._events = PollQueue()
        self._fetchers: set[asyncio.Event] = set()
        self._open_calls = 0
        # The body may be busy, and this server must answer meanwhile. One thread keeps calls in order.
        self._door = ThreadPoolExecutor(1, "plexa-served")
        body.listen(self._hear)

    def stop(self) -> None:
        super().stop()
        door, self._door = self._door, ThreadPoolExecutor(1, "plexa-served")
        door.shutdown(wait=False)

    def _routes(self) -> list[web.RouteDef]:
        return [
            *super()._routes(),
            web.get("/discover", self._discover),
            web.get("/state", self._state),
            web.get("/events", self._drain, allow_head=False),
            web.post("/tool", self._tool),
        ]

    def _hear(self, message: FromBody) -> None:
        if isinstance(message, Event) and (background := self._background):
            event = wire.write_event(message)
            background.soon(self._queue_event, Waiting(wire.dump(event), message.priority))
            self.emit(message.type, event | {"body": message.body, "state": self.body.state})

    def _queue_event(self, waiting: Waiting) -> None:
        self._events.put(waiting)
        for fetcher in self._fetchers:
            fetcher.set()

    async def _health(self, _: web.Request) -> web.Response:
        # Not `body.closed` and `body.stopped`, which may be a subclass's own.
        closed, stopped = self.body._context.closed, bool(self.body._context.gate.stopped)
        health = {"ok": not closed, "status": "closed" if closed else "ok", "port": self.port}
        return reply(health | {"stopped": stopped}, 503 if closed else 200)

    async def _discover(self, _: web.Request) -> web.Response:
        return reply(wire.write_discovery(self.body.manifest))

    async def _state(self, request: web.Request) -> web.Response:
        return await self._health(request) if self.body._context.closed else reply({"data": self.body.state})

    async def _drain(self, request: web.Request) -> web.Response:
        if (seconds := _seconds_to_wait(request)) and not self._events:
            self._fetchers.add(arrived := asyncio.Event())
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(arrived.wait(), seconds)
            self._fetchers.discard(arrived)
            if request.transport is None:  # It has hung up meanwhile, so the events stay for its return.
                raise ConnectionError
        return drained("events", self._events)

    async def _tool(self, request: web.Request) -> web.Response:
        result = await self._call(wire.read_call(parse_message(await request.read())))
        if result.refusal:
            return reply(wire.write_result(result), _STATUS.get(result.refusal.code, _REFUSED))
        return reply({"ok": True} if result.value is None else result.value)

    async def _take(self, message: wire.Message, answer: Answer) -> None:
        kind, body = message["type"], self.body
        if kind in self._handlers:
            await super()._take(message, answer)
        elif kind == "discover":
            answer({"type": "discovery", "results": True, **wire.write_discovery(body.manifest)})
        elif kind == "get_state":
            answer({"type": "state", "data": body.state})
        elif kind in ("tool_call", "command"):
            head = {"type": "tool_result", "id": message.get("id")}
            self._call(wire.read_call(message)).add_done_callback(
                lambda done: done.cancelled() or answer(head | wire.write_result(done.result()))
            )
        elif event := wire.read_event(message).event:
            event = replace(event, body=str(message.get("body", "")), to=body.name)
            await asyncio.wrap_future(self._door.submit(body.receive, event))

    def _call(self, call: ToolCall) -> asyncio.Future[Result]:
        """The call is on its way, in its order, when this returns."""
        body, came, safe = self.body, time.monotonic(), call.tool == self.body.manifest.safe_tool
        result: Future[Result] = Future()
        result.set_running_or_notify_cancel()

        def refuse(code: str, reason: str) -> None:
            result.set_result(Result("", body.name, refusal=Refusal(code, reason)))

        def submit() -> None:
            waited, max_age = time.monotonic() - came, body.settings.max_age
            if waited > max_age and not safe:
                refuse("stale", f"it waited {waited:.1f} s for the body, and max_age is {max_age:g} s")
            else:
                body.submit(call).add_done_callback(lambda done: result.set_result(done.result()))

        def count_out(_: object) -> None:
            self._open_calls -= 1

        if self._open_calls >= MAX_OPEN_CALLS and not safe:
            refuse("queue_full", f"{MAX_OPEN_CALLS} calls are under way already")
        else:
            self._door.submit(submit)
        self._open_calls += 1
        awaited = asyncio.wrap_future(result)
        awaited.add_done_callback(count_out)
        return awaited


def _seconds_to_wait(request: web.Request) -> float:
    given = request.headers.get(WAIT_HEADER, "0")
    if not re.fullmatch(r"\d+(\.\d*)?", given, re.ASCII):
        raise InputError(f"{WAIT_HEADER} is {given!r:.40}; give seconds, such as 0.5")
    return min(float(given), LONGEST_WAIT)
