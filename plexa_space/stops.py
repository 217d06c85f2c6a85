"""The space's emergency stop, which reaches bodies that join later and outlives a restart."""

from __future__ import annotations

import math
from concurrent.futures import Future

from plexa_space.hub import Hub
from scp_body.errors import InputError, unknown
from scp_body.messages import Stop
from scp_body.records import Flag
from scp_body.storage import StorageError

RETRY_EVERY = 0.5


def space_flag(space: str) -> str:
    """The id under which the stop of the space of this name is stored."""
    return f"stop/space:{space}"


class Stops:
    """Bodies latch a stop themselves. So where the stored one cannot be read, it is applied once it can."""

    def __init__(self, hub: Hub, space: str) -> None:
        self._hub = hub
        self._flag = space_flag(space)
        self._overruled = False
        try:
            hub.stopped = self._read()
        except StorageError:
            self._read_later()

    def latch(self, reason: str, body: str | None) -> None:
        """Stop one body or all. With no `reason`, release."""
        hub = self._hub
        with hub.mailbox:
            if body is None:
                hub.stopped, self._overruled = reason, True
                hub.rules.storage.put(Flag(self._flag, hub.clock.wall(), reason))
            elif body not in hub.roster.by_name:
                raise InputError(unknown("body", body, hub.roster.by_name))
            elif hub.stopped and not reason:
                raise InputError(f"the whole space is stopped ({hub.stopped}); release the space instead")
            for member in hub.roster.by_name.values():
                if body in (None, member.name) and not member.left:
                    stamp = member.last_seen()[1]
                    member.tell(
                        Stop(member.name, bool(reason), reason, -math.inf if stamp is None else stamp)
                    )
                    hub.approvals.drop(member.name)
            whom = body or "every body"
            hub.note("stop", f"stopped {whom}: {reason}" if reason else f"released {whom}")

    def _read(self) -> str:
        flag = self._hub.rules.storage.get(Flag, self._flag)
        return str(flag.value) if flag else ""

    def _read_later(self) -> None:
        hub = self._hub
        hub.clock.after(
            RETRY_EVERY,
            lambda: hub.clock.spawn(self._read, lambda read: hub.mailbox.post(self._settle, read)),
        )

    def _settle(self, read: Future[str]) -> None:
        if self._overruled or self._hub.closed:
            return
        if read.exception():
            self._read_later()
        elif read.result():
            self.latch(read.result(), None)
