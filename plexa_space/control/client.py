"""What every way of reaching a system has in common."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

C = TypeVar("C", bound="Client")
PATIENCE = 10.0
"""Seconds that a running system has for an answer, beyond any `wait` that the call asks for."""
MAX_PAGE = 1000
LONG_VERBS = ("adopt", "export", "forget", "import")
LONG_PATIENCE = 600.0


class UnreachableError(OSError):
    """No system was found, or it did not answer."""


class GoneError(UnreachableError):
    """The system had ended before the call, so nothing was sent."""


def from_json(text: str | bytes) -> dict[str, Any]:
    """A reply as strict JSON data: NaN and infinity become None."""
    data: dict[str, Any] = json.loads(text, parse_constant=lambda _: None)
    return data


class Client(ABC):
    """Safe from any thread.

    `where` says what it talks to, and `name` finds that again. `running` is false for a stored memory.
    """

    where: str
    name = ""
    running = True

    def call(self, verb: str, /, **arguments: Any) -> dict[str, Any]:
        """Carry out a verb. An argument that is None is left out. Raises InputError or OSError."""
        given = {name: value for name, value in arguments.items() if value is not None}
        wait = given.get("wait", 0)
        patience = LONG_PATIENCE if verb in LONG_VERBS else PATIENCE
        return self.send(
            verb, given, patience + (wait if isinstance(wait, (int, float)) and 0 < wait < 1e6 else 0)
        )

    @abstractmethod
    def send(self, verb: str, arguments: Mapping[str, Any], timeout: float) -> dict[str, Any]: ...

    def close(self) -> None:  # noqa: B027
        """Let go of whatever was opened."""

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
