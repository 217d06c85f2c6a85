"""Bodies beyond ROS: over HTTP and WebSocket, in either direction. aiohttp is loaded on first use.

A body elsewhere, as one of ours:
    proxy           the SCPBody that stands for it; start here
    link            keeps the connection up, and sends each call at most once
    connections     one class for each way to reach it, over `client`
    inbox           what has been heard from it, for the proxy to take
    probe           a look at it, for `plexa check`
    ignored_values  what is left out of its situations

One of our bodies, served to others:
    body_server     its routes, on top of the bare server in `transport`
    listening       who may connect, and how much they may say
    poll_queue      messages that wait to be fetched

Both speak the format in `wire`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from scp_body.lazy import on_first_use

if TYPE_CHECKING:
    from scp_body.transports.body_server import BodyServer, serve
    from scp_body.transports.proxy import RemoteBody, connect_remote
    from scp_body.transports.settings import RemoteSettings
    from scp_body.transports.transport import Transport

__all__ = ["BodyServer", "RemoteBody", "RemoteSettings", "Transport", "connect_remote", "serve"]
__getattr__ = on_first_use(
    __name__,
    {
        "BodyServer": "body_server",
        "RemoteBody": "proxy",
        "RemoteSettings": "settings",
        "Transport": "transport",
        "connect_remote": "proxy",
        "serve": "body_server",
    },
)
