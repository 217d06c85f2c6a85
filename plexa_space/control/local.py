"""The control interface on a private Unix socket: one JSON request and one reply for each connection.

A running space keeps `PID-N.sock`, and a card `PID-N.json` that says who it is, in
`$ROS_HOME/plexa/run/`. Only the user can enter that folder.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from plexa_space.control.client import PATIENCE, Client, GoneError, UnreachableError, from_json
from scp_body.errors import InputError

if TYPE_CHECKING:
    from plexa_space.control.verbs import Control
    from plexa_space.space import Space

log = logging.getLogger("plexa_space")
MAX_REQUEST = 256 * 1024
MAX_ADDRESS = 100
"""Bytes in a socket's path, within every system's limit."""


class Card(NamedTuple):
    """A running space. `node` and `domain` are empty without ROS."""

    name: str
    pid: int
    storage: str
    node: str
    domain: str
    path: str

    def __str__(self) -> str:
        return f"{self.name} ({f'{self.node}, ' if self.node else ''}process {self.pid})"


def ros_domain() -> str:
    return os.environ.get("ROS_DOMAIN_ID") or "0"


def _folder() -> Path:
    from scp_body.storage.location import home

    return home().absolute() / "run"


@contextlib.contextmanager
def _address(path: Path) -> Iterator[str]:
    """A path too long for a socket is reached through its open folder."""
    if len(bytes(path)) <= MAX_ADDRESS:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _dial(path: Path, timeout: float) -> socket.socket:
    link = socket.socket(socket.AF_UNIX)
    try:
        link.settimeout(timeout)
        with _address(path) as address:
            link.connect(address)
    except OSError:
        link.close()
        raise
    return link


def running_here() -> list[Card]:
    """The spaces that listen on this machine. What a killed one left behind is cleared away."""
    cards = []
    for file in sorted(_folder().glob("*.json")):
        path = file.with_suffix(".sock")
        try:
            with contextlib.suppress(BlockingIOError):  # It lives, but has not been taking calls.
                _dial(path, PATIENCE).close()
            cards.append(Card(**json.loads(file.read_bytes()), path=str(path)))
        except (ConnectionRefusedError, FileNotFoundError):
            file.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
    return cards


class SocketClient(Client):
    def __init__(self, card: Card) -> None:
        self.card = card
        self.where, self.name = str(card), card.node or card.name

    def send(self, verb: str, arguments: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        request = json.dumps({"verb": verb, "arguments": arguments}, default=str).encode()
        if len(request) > MAX_REQUEST:
            raise InputError(f"{verb}: the request is larger than the limit of {MAX_REQUEST // 1024} KiB")
        try:
            with _dial(Path(self.card.path), timeout) as link, link.makefile("rb") as stream:
                link.sendall(request + b"\n")
                reply = from_json(stream.readline())
        except (FileNotFoundError, ConnectionRefusedError):
            raise GoneError(f"{self.where} has ended") from None
        except TimeoutError:
            raise UnreachableError(f"{self.where} did not answer within {timeout:g} s") from None
        except (OSError, ValueError):
            raise UnreachableError(f"{self.where} broke off before it answered") from None
        if "error" in reply:
            raise (InputError if reply["bad_input"] else UnreachableError)(reply["error"])
        result: dict[str, Any] = reply["result"]
        return result


class ControlServer:
    """Serves each call on a thread of its own, so that a stop never waits behind a slow one."""

    def __init__(self, control: Control, space: Space, node: str = "", *, owns: bool = False) -> None:
        self._control = control
        self._owns = owns
        self._closed = False
        folder = _folder()
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        self.path = folder / f"{os.getpid()}-{os.urandom(2).hex()}.sock"
        self._listener = socket.socket(socket.AF_UNIX)
        with _address(self.path) as address:
            self._listener.bind(address)
        self._listener.listen()
        self._pid = os.getpid()
        card = {
            "name": space.name,
            "pid": self._pid,
            "storage": space.storage.location,
            "node": node,
            "domain": node and ros_domain(),
        }
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps(card))
        draft.rename(self.path.with_suffix(".json"))
        threading.Thread(target=self._accept, name="plexa-control", daemon=True).start()
        atexit.register(self.close)

    def close(self) -> None:
        if self._closed or os.getpid() != self._pid:
            return
        self._closed = True
        atexit.unregister(self.close)
        self.path.with_suffix(".json").unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            _dial(self.path, 1.0).close()  # Wakes the thread that accepts.
        self.path.unlink(missing_ok=True)
        if self._owns:
            self._control.close()

    def __enter__(self) -> ControlServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                try:
                    link, _ = self._listener.accept()
                except OSError:  # Out of file descriptors, for now.
                    time.sleep(0.1)
                    continue
                threading.Thread(target=self._serve, args=(link,), name="plexa-control", daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with contextlib.suppress(OSError), link, link.makefile("rb") as stream:
            link.settimeout(PATIENCE)
            if (line := stream.readline(MAX_REQUEST + 1)) and not self._closed:
                link.sendall(self._answer(line).encode() + b"\n")

    def _answer(self, line: bytes) -> str:
        from scp_body.loading import parse_data

        try:
            request = parse_data(line.decode(), "request", is_json=True)
            return f'{{"result": {self._control.answer(request["verb"], request["arguments"])}}}'
        except (InputError, OSError) as error:
            return json.dumps({"error": str(error), "bad_input": isinstance(error, InputError)})
        except Exception as error:
            log.exception("a control call failed")
            return json.dumps({"error": f"the space failed on this call: {error!r}", "bad_input": False})


def serve_control(space: Space) -> ControlServer:
    """Let the `plexa` commands, the dashboard and MCP find a space of this process, until `close`."""
    from plexa_space.control.live import Live
    from plexa_space.control.verbs import Control

    return ControlServer(Control(space.storage, Live(space)), space, owns=True)


def offer(control: Control, space: Space, node: str = "") -> contextlib.AbstractContextManager[object]:
    """For a run, which is to go on even where no socket can be made, as with a read-only $ROS_HOME."""
    try:
        return ControlServer(control, space, node)
    except OSError as error:
        log.warning("commands such as `plexa status` get no socket to find this system by: %s", error)
        return contextlib.nullcontext()
