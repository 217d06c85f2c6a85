"""Bodies beyond ROS: over HTTP and WebSocket, in either direction."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scp_body.transports.proxy import RemoteBody, connect_remote
    from scp_body.transports.served import BodyServer, serve
    from scp_body.transports.settings import RemoteSettings
    from scp_body.transports.transport import Transport

__all__ = ["BodyServer", "RemoteBody", "RemoteSettings", "Transport", "connect_remote", "serve"]
_MODULES = dict(zip(__all__, ("served", "proxy", "settings", "transport", "proxy", "served"), strict=True))


def __getattr__(name: str) -> Any:
    """Load aiohttp only for those who open a connection."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
