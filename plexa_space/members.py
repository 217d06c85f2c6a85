"""The bodies in a space: who is there, how to reach them, and what they last said."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from scp_body.brains.base import BodyView
from scp_body.clock import Clock
from scp_body.consult.recent import Recent
from scp_body.messages import Manifest, Status, ToBody, ToBodyLink
from scp_body.records import Task, new_id

log = logging.getLogger("plexa_space")
LOST_AFTER = 2.0
"""Seconds without a word, after which a body in another process counts as lost."""
Peek = Callable[[], tuple[dict[str, Any], float]]
"""Gives the state and steady time of a body in this process, without waiting for its turn."""


@dataclass(eq=False)
class Member:
    """One body. `session` names this stay in the space: when it changes, the body says all it holds."""

    manifest: Manifest
    task: Task
    send: ToBodyLink
    heard: float
    peek: Peek | None = None
    session: str = field(default_factory=new_id)
    status: Status | None = None
    left: bool = False
    recent: Recent = field(default_factory=Recent)

    @property
    def name(self) -> str:
        return self.manifest.body

    @property
    def error_budget(self) -> float:
        """Its own, as of its last status."""
        return float(self.status.stats.get("memory", {}).get("error_budget", 1.0)) if self.status else 1.0

    def tell(self, message: ToBody) -> None:
        try:
            self.send(message)
        except Exception:
            log.exception("could not send a %s to %s", type(message).__name__, self.name)

    def is_present(self, now: float) -> bool:
        return not self.left and (self.peek is not None or now - self.heard < LOST_AFTER)

    def last_seen(self) -> tuple[dict[str, Any], float | None]:
        """Its state, and its own steady time at that state."""
        if self.peek:
            return self.peek()
        return (dict(self.status.state), self.status.stamp) if self.status else ({}, None)

    def variables(self, now: float) -> dict[str, Any]:
        """Its state, and what its recent events add to a situation. Empty if it has declared nothing yet."""
        view, found = self.view(now), dict[str, Any]()
        if not (view.state or self.manifest.features):
            return found
        for event in view.events:
            found |= {**event.payload, "event": event.type}
        return found | dict(view.state)

    def view(self, now: float) -> BodyView:
        return self.recent.view(self.manifest, self.last_seen()[0], now)


class Roster:
    """Members by name. One that is lost or has left stays listed, so that its counts stay too."""

    def __init__(self, clock: Clock) -> None:
        self.by_name: dict[str, Member] = {}
        self.get = self.by_name.get
        self._clock = clock

    def __iter__(self) -> Iterator[Member]:
        """The members that are present."""
        now = self._clock.now()
        return iter([member for member in self.by_name.values() if member.is_present(now)])

    def present(self, name: str) -> Member | None:
        member = self.get(name)
        return member if member and member.is_present(self._clock.now()) else None
