"""Which system a command means."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from plexa_space.control.client import Client, GoneError, UnreachableError
from plexa_space.control.local import SocketClient, ros_domain, running_here
from scp_body.errors import InputError

HOW_TO_NAME = "To look into a stored memory, give --memory with its file, address or scenario"


def connect(space: str = "", memory: str = "", *, create: bool = False) -> Client:
    """A client of the running system, which `space` must name if there are several; or of a `memory`.

    `space` is a scenario's name, a node's name or a process id. `memory` is a file, a Postgres
    address or a scenario. A file that is missing is an error, unless `create` is set.
    """
    if space and memory:
        raise InputError("give --space for a running system or --memory for a stored one, not both")
    return _stored(memory, create) if memory else _running(space)


class Reconnecting(Client):
    """For long-lived clients: finds the system at the first call, and again after its restart.

    It keeps to the name that it first found. No call that may have arrived is sent twice.
    """

    def __init__(self, space: str = "") -> None:
        self.where = self.name = space
        self._client: Client | None = None
        self._lock = threading.Lock()

    def send(self, verb: str, arguments: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        client = self._connected()
        try:
            return client.send(verb, arguments, timeout)
        except GoneError:
            return self._connected(instead_of=client).send(verb, arguments, timeout)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _connected(self, instead_of: Client | None = None) -> Client:
        with self._lock:
            if self._client is None or self._client is instead_of:
                found = _running(self.name)
                self.close()
                self._client, self.where, self.name = found, found.where, self.name or found.name
            return self._client


def _running(name: str) -> Client:
    """This machine's first. Only when it has none is the ROS graph searched, which takes seconds."""
    from scp_body.ros import missing_ros

    cards = running_here()
    in_domain = [card for card in cards if card.domain in ("", ros_domain())]
    named = [card for card in in_domain if not name or name in (card.name, card.node)]
    named = named or [card for card in cards if name == str(card.pid)]
    if len(named) == 1:
        return SocketClient(named[0])
    if named:
        raise InputError(f"several systems are running: {'; '.join(map(str, named))}. Name one with --space")
    if not missing_ros():
        from plexa_space.ros.control_client import find_space

        if client := find_space(name):
            return client
    others = "; ".join(
        f"{card}{'' if card in in_domain else f' in ROS_DOMAIN_ID={card.domain}'}" for card in cards
    )
    raise UnreachableError(
        f"no running system {f'is named {name!r}' if name else 'was found'}. "
        + (
            f"This machine has: {others}. Name one with --space PROCESS. "
            if others
            else "Start one with `plexa run SCENARIO`. "
        )
        + HOW_TO_NAME
    )


def _stored(memory: str, create: bool) -> Client:
    from plexa_space.control.verbs import Control
    from scp_body.storage import open_storage
    from scp_body.storage.location import resolve

    place = resolve(_location(memory))
    if place is None:
        raise InputError(f"{memory} keeps its memory in no file or database")
    if isinstance(place, Path) and not create and not place.exists():
        raise InputError(f"{place}: there is no such memory")
    return Control(open_storage(place))


def _location(memory: str) -> str | Path | None:
    """A scenario stands for its memory."""
    from plexa_space.shipped import scenario_files
    from scp_body.storage import default_location

    path = Path(os.path.expanduser(memory))
    shipped = memory in scenario_files() and not path.is_file()
    if "://" not in memory and (
        shipped or path.suffix.lower() in (".yaml", ".yml") or (path / "scenario.yaml").is_file()
    ):
        from plexa_space.assembly import memory_location
        from plexa_space.scenario import load_scenario

        return memory_location(load_scenario(memory))
    if memory == path.stem and not path.exists() and default_location(memory).exists():
        return default_location(memory)
    return memory
