"""What has lately happened to one body, kept for the brain within a fixed size."""

from __future__ import annotations

from collections import deque

from scp_body.brains.base import BodyView
from scp_body.messages import Event, Manifest, Priority
from scp_body.records import Outcome
from scp_body.situation import Situation

MAX_EVENTS = 32
MAX_FAILURES = 8
EVENT_LIFE = 30.0
"""Seconds. A CRITICAL event stays beyond this, until a brain that was shown it has replied."""


class Recent:
    """When it is full, the oldest of the least urgent events goes, and is counted."""

    def __init__(self) -> None:
        self.failures: deque[Outcome] = deque(maxlen=MAX_FAILURES)
        self.dropped = 0
        self._events: list[tuple[float, Event]] = []

    def add(self, event: Event, now: float) -> None:
        self.dropped += event.count - 1
        self._events.append((now, event))
        if len(self._events) > MAX_EVENTS:
            self._events.remove(min(self._events, key=lambda entry: entry[1].priority))
            self.dropped += 1

    def view(self, manifest: Manifest, state: Situation, now: float) -> BodyView:
        self._events = [
            (time, event)
            for time, event in self._events
            if now - time < EVENT_LIFE or event.priority == Priority.CRITICAL
        ]
        events = tuple(event for _, event in self._events)
        return BodyView(manifest, state, events, tuple(self.failures), self.dropped)

    def heard(self, view: BodyView) -> None:
        """A brain has replied with this view before it: its CRITICAL events are dealt with."""
        shown = {id(event) for event in view.events if event.priority == Priority.CRITICAL}
        self._events = [entry for entry in self._events if id(entry[1]) not in shown]
