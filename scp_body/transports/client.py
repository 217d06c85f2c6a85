"""Requests to one remote body: bounded in size and time, and to no other address."""

from __future__ import annotations

import asyncio
import os
from typing import Any

import aiohttp
from yarl import URL

from scp_body.errors import InputError
from scp_body.json_text import MAX_BYTES, parse_message, too_long
from scp_body.transports.poll_queue import WAIT_HEADER
from scp_body.transports.settings import RemoteSettings
from scp_body.transports.wire import dump

MAX_REPLY_BYTES = 8 * MAX_BYTES
FAILURES = (aiohttp.ClientError, OSError, asyncio.TimeoutError, InputError)


class Client:
    """Each request has a connection of its own: a kept one may be closed just as a POST goes out on it."""

    def __init__(self, url: URL, token: str, settings: RemoteSettings) -> None:
        self.url = url
        self._hasty = aiohttp.ClientTimeout(settings.timeout)
        self._patient = aiohttp.ClientTimeout(max(settings.timeout, settings.tool_timeout))
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True),
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=self._hasty,
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def get(self, path: str, *, drains: bool = False, wait: float = 0.0) -> Any:
        """The JSON at a path, or None where there is no such path.

        Hanging up on a request that `drains` loses events, so it outwaits a body busy with a tool.
        The body may take `wait` seconds over it, if it has nothing yet.
        """
        timeout = self._patient if drains else self._hasty
        headers = {WAIT_HEADER: f"{wait:.3f}"} if wait else None
        request = self.session.get(self.url / path, headers=headers, allow_redirects=False, timeout=timeout)
        async with request as response:
            status, data = response.status, await _read(response)
        if status in (404, 501):
            return None
        if status >= 300:
            raise InputError(f"GET /{path} gave HTTP {status}: {data[:200].decode(errors='replace')}")
        try:
            return parse_message(data, MAX_REPLY_BYTES) if data else {}
        except InputError as error:
            raise InputError(f"GET /{path}: {error}") from None

    async def post(self, path: str, message: Any) -> tuple[int, Any]:
        """The status, and the reply as JSON or else as text."""
        async with self.session.post(
            self.url / path,
            data=dump(message),
            headers={"Content-Type": "application/json"},
            allow_redirects=False,
            timeout=self._patient,
        ) as response:
            data = await _read(response)
        try:
            return response.status, parse_message(data, MAX_REPLY_BYTES)
        except InputError:
            return response.status, data.decode(errors="replace") or None


def describe(error: BaseException) -> str:
    """What went wrong, in words that stay the same from one try to the next."""
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionError):
        return f"cannot be reached ({os.strerror(error.errno or 0).lower()})"
    if isinstance(error, InputError):
        return f"cannot be used: {error}"
    if isinstance(error, asyncio.TimeoutError):
        return "is silent: a request timed out"
    return f"does not answer ({str(error) or type(error).__name__})"


async def _read(response: aiohttp.ClientResponse) -> bytes:
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > MAX_REPLY_BYTES:
            raise InputError(f"{response.url.path}: {too_long(MAX_REPLY_BYTES)}")
    return bytes(data)
