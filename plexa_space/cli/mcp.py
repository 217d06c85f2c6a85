"""`plexa mcp`: the running system as tools for an MCP client."""

from __future__ import annotations

import contextlib
from typing import Annotated

import typer

from plexa_space.cli.options import SpaceOption
from scp_body.errors import MissingExtraError


def mcp(
    space: SpaceOption = "",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer no tool that changes anything.")
    ] = False,
) -> None:
    """Serve the running system to an MCP client, on standard input and output.

    The client can list bodies, read state and events, set the goal, call tools through the gate,
    and stop. It cannot release a stop or approve a call. The system may start later, or restart.

    \b
    Example, in the client's settings:
      {"mcpServers": {"plexa": {"command": "/path/to/.venv/bin/plexa", "args": ["mcp"]}}}
    """
    from plexa_space.control import Reconnecting

    try:
        from plexa_space.control.mcp import build_server
    except ImportError as error:
        raise MissingExtraError("`plexa mcp`", "mcp") from error
    with Reconnecting(space) as client, contextlib.suppress(KeyboardInterrupt):
        build_server(client, read_only=read_only).run("stdio")
