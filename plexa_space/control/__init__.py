"""One interface for looking into a system and correcting it: verbs that take and give plain data.

The command line, the dashboard and MCP are its clients. `connect` finds a running system, or opens
a stored memory.
"""

from plexa_space.control.client import Client, UnreachableError
from plexa_space.control.finding import Reconnecting, connect
from plexa_space.control.local import serve_control

__all__ = ["Client", "Reconnecting", "UnreachableError", "connect", "serve_control"]
