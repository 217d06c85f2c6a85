"""A look at a remote body that changes nothing there."""

from __future__ import annotations

import asyncio
import socket
from typing import Any

from yarl import URL

from scp_body.errors import InputError
from scp_body.transports.client import FAILURES, Client, describe
from scp_body.transports.inbox import Inbox
from scp_body.transports.link import checked_url, token_for
from scp_body.transports.settings import RemoteSettings
from scp_body.transports.wire import Discovery


def probe(url: str, name: str, settings: RemoteSettings) -> tuple[str, Discovery | None]:
    """How the body is reached, and its tools if they can be known yet. Raises InputError."""
    address, token = checked_url(url), token_for(settings)
    place, said = f"{address.host}:{address.port}", None
    if address.scheme == "listen":
        reached = f"it dials in at {place}"
    else:
        reached = f"{place} takes connections"
        try:
            socket.create_connection((address.host, address.port or 0), timeout=3).close()
        except OSError as error:
            raise InputError(f"nothing answers at {place} ({error}); start that body first") from None
    inbox = Inbox(name, str(address), settings)
    try:
        if address.scheme in ("http", "https"):
            said = asyncio.run(_discover(address, token, settings))
        if said is not None or settings.tools:
            inbox.discover(said or {})
    except FAILURES as error:
        raise InputError(f"{address} {describe(error)}") from None
    return reached, inbox.discovery


async def _discover(address: URL, token: str, settings: RemoteSettings) -> Any:
    client = Client(address, token, settings)
    async with client.session:
        return await client.get("discover")
