"""`plexa dashboard`: the dashboard, for a system that already runs or for a stored memory."""

from __future__ import annotations

from typing import Annotated

import typer

from plexa_space.cli.options import MemoryOption, SpaceOption, connected


def dashboard(
    space: SpaceOption = "",
    memory: MemoryOption = "",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="If it is taken, a free one is used.")
    ] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token in PLEXA_TOKEN.")] = "127.0.0.1",
) -> None:
    """Serve a page on which to watch the robot, ask why, and correct it. Ctrl-C ends only the page.

    \b
    Examples: plexa dashboard
              plexa dashboard --memory cartpole --port 8080
    """
    from plexa_space.control import Reconnecting
    from plexa_space.dashboard.main import rules_for, show

    rules_for(host)
    with connected(space, memory) as found, Reconnecting(space or found.name) as running:
        show(running if found.running else found, found.name, host, port)
