"""Messages that wait for a client to fetch them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from scp_body.json_text import MAX_BYTES
from scp_body.messages import Priority

MAX_MESSAGES = 4096
MAX_QUEUED_BYTES = 16 * MAX_BYTES
WAIT_HEADER, LONGEST_WAIT = "Plexa-Wait", 1.0
"""Names the seconds for which GET /events may wait for an event, if there is none."""
OLD = 2.0
"""Seconds of waiting after which a message says `queued_for`, so that nobody acts on old news."""


class Waiting(NamedTuple):
    """`text` is a JSON object. `valid` tells, as it is fetched, whether it may still go out."""

    text: bytes
    priority: Priority = Priority.NORMAL
    valid: Callable[[], bool] | None = None


class PollQueue:
    """Bounded: where nobody fetches, the oldest of the least urgent goes first, and is counted."""

    def __init__(self) -> None:
        self.dropped = 0
        self._lanes: list[deque[tuple[int, float, Waiting]]] = [deque() for _ in Priority]
        self._order = 0
        self._bytes = 0

    def __len__(self) -> int:
        return sum(map(len, self._lanes))

    def put(self, waiting: Waiting) -> None:
        self._order += 1
        self._bytes += len(waiting.text)
        self._lanes[waiting.priority].append((self._order, time.monotonic(), waiting))
        while len(self) > MAX_MESSAGES or self._bytes > MAX_QUEUED_BYTES:
            self._bytes -= len(next(filter(None, self._lanes)).popleft()[2].text)
            self.dropped += 1

    def take(self) -> bytes:
        """The oldest messages, about MAX_BYTES at most, as a JSON array."""
        texts, room, now = [], MAX_BYTES, time.monotonic()
        while room > 0 and any(self._lanes):
            _, since, waiting = min(filter(None, self._lanes), key=lambda lane: lane[0][0]).popleft()
            self._bytes -= len(waiting.text)
            if waiting.valid is None or waiting.valid():
                room -= len(waiting.text)
                age = now - since
                texts.append(
                    waiting.text if age < OLD else b'%b,"queued_for":%.1f}' % (waiting.text[:-1], age)
                )
        return b"[%b]" % b",".join(texts)
