"""The executable `plexa_dashboard SPACE PORT`, which a run starts beside its nodes."""

from __future__ import annotations

import contextlib
import errno
import importlib.util
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scp_body.errors import InputError, MissingExtraError
from scp_body.ros.process import BAD_INPUT, PARENT_VARIABLE, own_arguments

if TYPE_CHECKING:
    from plexa_space.control import Client
    from scp_body.transports.listening import ListenRules

USUAL_PORT = 8750
NICENESS = 5
"""Below every node, yet with enough of a busy machine for its stop to get through."""
GRACE = 5.0
"""Seconds that it gets to end by itself. It holds nothing that needs saving."""


def rules_for(host: str) -> ListenRules:
    """Raises InputError if a dashboard cannot be served there."""
    from scp_body.transports.listening import TOKEN_VARIABLE, ListenRules

    if not all(map(importlib.util.find_spec, ("nicegui", "prometheus_client"))):
        raise MissingExtraError("The dashboard", "dashboard")
    return ListenRules(host, os.environ.get(TOKEN_VARIABLE, ""))


def listen(host: str, port: int) -> socket.socket:
    """On that port, or on a free one if it is taken or reserved."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if not port or error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(f"the dashboard cannot listen on {host!r}: {error.strerror}") from None
        return listen(host, 0)


def show(client: Client, node: str, host: str, port: int | None) -> None:
    """Print the address, and serve until a signal. With no `port`, any will do.

    The view of a simulated world is looked for beside the space's `node`.
    """
    rules = rules_for(host)
    with listen(host, port or USUAL_PORT) as listener:
        got = listener.getsockname()[1]
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        instead = f" (port {port} is taken)" if port and got != port else ""
        fresh_row = "\r\x1b[K" * sys.stdout.isatty()  # A run's progress may be on this one.
        print(f"{fresh_row}Dashboard: http://{name}:{got}{instead}", flush=True)
        from plexa_space.dashboard.server import serve

        os.nice(NICENESS)
        serve(client, node, rules, listener)


@contextlib.contextmanager
def beside_this_process(port: int) -> Iterator[None]:
    """A dashboard for the space of this process, unless `port` is 0. Whatever befalls it, that goes on."""
    if not port:
        yield
        return
    pid = str(os.getpid())
    child = subprocess.Popen(
        [sys.executable, "-m", __name__, pid, str(port)],
        env=os.environ | {PARENT_VARIABLE: pid},
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
    )
    try:
        yield
    finally:
        child.terminate()  # When it is killed, Python warns of the semaphores that NiceGUI leaves behind.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE)
        child.kill()
        child.wait()


def main() -> int:
    from plexa_space.control import Reconnecting
    from scp_body.transports.listening import LOOPBACK

    logging.basicConfig(format="dashboard: %(levelname)s: %(message)s")
    try:
        match own_arguments():
            case [space, port] if port.isdecimal() and int(port) < 1 << 16:
                with Reconnecting(space) as client:
                    show(client, space, LOOPBACK, int(port))
            case _:
                raise InputError("usage: plexa_dashboard SPACE PORT; or see `plexa dashboard --help`")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main())
