"""What passes between a muscle and whatever carries its messages: ROS, a lockstep world or a test."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, Literal, NamedTuple

from scp_body.errors import InputError


class Port(NamedTuple):
    """A topic as the embodiment spells it, its type as `package/msg/Name`, and its quality of service."""

    topic: str
    type: str
    qos: str


class DriverCommand(NamedTuple):
    """One message for a driver. `fields` are nested plain data; what is left out is zero."""

    topic: str
    type: str
    fields: Mapping[str, Any]


class Request(NamedTuple):
    """A service's request, or an action's goal."""

    kind: Literal["service", "action"]
    name: str
    type: str
    fields: Mapping[str, Any]


class Carrier:
    """Takes a muscle's output to the robot. This one leads nowhere. No method may wait."""

    def send(self, command: DriverCommand) -> None:
        """Publish a command. Its fields may be used again, so they must not be changed."""

    def request(self, request: Request, reply: Future[Any]) -> None:
        """Start a request, and settle `reply`. If another settles it first, the request is cancelled."""
        raise InputError(f"the {request.kind} {request.name} cannot be reached without ROS")

    def alive(self, moving: bool) -> None:
        """Called on each tick, and as `moving` changes: whether the robot would have to be stopped."""
