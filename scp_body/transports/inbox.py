"""What has been heard from a remote body. The connection's thread writes here, and the tick reads."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from scp_body.errors import InputError
from scp_body.messages import Event, Priority
from scp_body.transports.poll_queue import MAX_MESSAGES
from scp_body.transports.settings import RemoteSettings
from scp_body.transports.wire import Discovery, Report, read_discovery

log = logging.getLogger("scp_body")
WARN_EVERY = 5.0


class Arrival(NamedTuple):
    """An event, the steady time at which it happened, and the state at that time."""

    event: Event
    since: float
    state: dict[str, Any]


class Inbox:
    """`wants_events` says whether the body can decide now. If not, events are best left where they are.

    `on_event` is called, on the connection's thread, when one arrives.
    """

    def __init__(self, name: str, url: str, settings: RemoteSettings) -> None:
        self.settings = settings
        self.state: dict[str, Any] = {}
        self.discovery: Discovery | None = None
        self.wants_events: Callable[[], bool] = lambda: False
        self.on_event: Callable[[], object] = lambda: None
        self.critical = 0
        """How many of the waiting events are CRITICAL."""
        self._name = name
        self._url = url
        self._events: deque[Arrival] = deque()
        self._dropped = 0
        self._lock = threading.Lock()
        self._heard: float | None = None
        self._problem = "has not answered yet"
        self._warned = ""
        self._quiet_until = 0.0

    def __len__(self) -> int:
        return len(self._events)

    def problem(self) -> str:
        """Why the remote body counts as dead or slow, or ""."""
        heard, timeout = self._heard, self.settings.timeout
        if heard is not None and time.monotonic() - heard > timeout:
            return f"{self._url} {self._problem or f'has been silent for more than {timeout:g} s'}"
        if not self._problem and self.discovery is None:
            return f"{self._url} has not said what tools it has; list them under `remote: tools:`"
        return self._problem and f"{self._url} {self._problem}"

    def alive(self) -> None:
        if self._problem and self._warned:
            log.info("%s: %s answers", self._name, self._url)
            self._warned = ""
        self._heard, self._problem = time.monotonic(), ""

    def lost(self, problem: str) -> None:
        self._problem = problem
        self.warn(problem)

    def warn(self, text: str) -> None:
        if text != self._warned:
            self._warned = text
            log.warning("%s: %s %s", self._name, self._url, text)

    def discover(self, data: Any) -> None:
        """Take the remote body's word on itself, under the settings. Raises InputError."""
        given = self.settings.model_dump(include={"tools", "safe_tool", "prompt", "features"})
        if isinstance(data, Mapping):
            data = {**data, **{key: value for key, value in given.items() if value}}
        discovery = read_discovery(data)
        if discovery != self.discovery:  # The proxy tells a change by identity.
            self.discovery = discovery

    def read(self, reader: Callable[[Any], Report], data: Any) -> Report:
        """One bad message is counted and told of, and costs none of the others."""
        try:
            return reader(data)
        except InputError as error:
            self.drop(str(error))
            return Report()

    def drop(self, reason: str) -> None:
        self.count_dropped(1)
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + WARN_EVERY
            log.warning("%s: dropped a message from %s: %s", self._name, self._url, reason)

    def put(self, report: Report, received: float | None = None) -> None:
        if report.state is not None:
            self.state = report.state
        if report.event is None:
            return
        arrival = Arrival(report.event, (received or time.monotonic()) - report.age, self.state)
        critical = report.event.priority == Priority.CRITICAL
        with self._lock:
            if len(self._events) >= MAX_MESSAGES * (2 if critical else 1):
                self._dropped += 1
            else:
                self.critical += critical
                self._events.append(arrival)
        self.on_event()

    def take(self) -> Arrival:
        with self._lock:
            arrival = self._events.popleft()
            self.critical -= arrival.event.priority == Priority.CRITICAL
        return arrival

    def count_dropped(self, count: int) -> None:
        with self._lock:
            self._dropped += count

    def take_dropped(self) -> int:
        with self._lock:
            dropped, self._dropped = self._dropped, 0
        return dropped
