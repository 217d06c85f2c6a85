"""A body's events on their way out. A flood is thinned here, before it costs anyone else."""

from __future__ import annotations

from dataclasses import replace

from scp_body.loop.context import Context
from scp_body.messages import Event, Priority

RATE = 100.0
"""Events a second, at each priority, that go out as they are."""
BURST = 200.0
THIN_FOR = 0.1
MAX_KINDS = 16


class Events:
    """Past the rate, the newest event of each type goes out with a count of those it stands for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._credit = dict.fromkeys(Priority, (BURST, context.clock.now()))
        self._thinned: dict[tuple[Priority, str, str], tuple[Event, int]] = {}

    def send(self, event: Event) -> bool:
        """Send an event, or keep it back. Returns whether it went out as it is."""
        context, now = self._context, self._context.clock.now()
        context.tally.counts["events"] += 1
        credit, then = self._credit[event.priority]
        credit = min(BURST, credit + (now - then) * RATE)
        self._credit[event.priority] = (credit - 1 if credit >= 1 else credit, now)
        if credit >= 1:
            context.send(event)
            return True
        if not self._thinned:
            context.clock.after(THIN_FOR, lambda: context.mailbox.post(self._flush))
        key = (event.priority, event.type, event.to)
        _, count = self._thinned.get(key, (event, 0))
        self._thinned[key] = (event, count + 1)
        if len(self._thinned) > MAX_KINDS:
            del self._thinned[min(self._thinned, key=lambda key: key[0])]
            context.tally.counts["events_dropped"] += 1
        context.tally.counts["events_dropped"] += count > 0
        return False

    def _flush(self) -> None:
        thinned, self._thinned = self._thinned, {}
        for event, count in thinned.values():
            self._context.send(replace(event, count=count))
