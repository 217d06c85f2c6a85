"""The recent past of a running space, kept in memory and bounded."""

from __future__ import annotations

import heapq
import itertools
import threading
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from plexa_space.control.rule_changes import RuleChanges
from scp_body.clock import Clock
from scp_body.messages import ApprovalRequest, Decided, Event
from scp_body.newest import Newest
from scp_body.records import Removal, StoredRule

KEPT = 200
"""Of each body's decisions from each source, and events of each priority: the rare outlast the common."""
KEPT_SHOWN = 5000
"""Decisions that were listed stay this much longer, so that a person has time to ask why."""

Noted = tuple[int, float, Any]
"""A place in the order of arrival, the time of arrival, and the thing."""


class LatestByKey:
    """The last few things under each key. Adding takes no lock, since it happens on ticks."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._by_key: dict[Hashable, deque[Noted]] = {}
        self._order = itertools.count(1)
        self._last = 0

    def add(self, key: Hashable, time: float, thing: object) -> None:
        queue = self._by_key.get(key) or self._by_key.setdefault(key, deque(maxlen=self._size))
        place = next(self._order)
        queue.append((place, time, thing))
        self._last = place

    def newest(self, wanted: Callable[[Any], bool], after: int, limit: int) -> tuple[list[Noted], int]:
        """The last `limit` after a cursor, oldest first, and the next cursor."""
        last = self._last
        after = after if after <= last else 0  # A cursor from before a restart.
        queues = [queue.copy() for key, queue in self._by_key.copy().items() if wanted(key)]
        merged = itertools.dropwhile(
            lambda noted: noted[0] > last, heapq.merge(*map(reversed, queues), reverse=True)
        )
        found = list(itertools.islice(itertools.takewhile(lambda noted: noted[0] > after, merged), limit))
        return found[::-1], last

    def find(self, identity: str) -> Any:
        things = (thing for queue in self._by_key.copy().values() for _, _, thing in queue.copy())
        return next((thing for thing in things if thing.id == identity), None)


class Journal:
    """`hear` is the space's listener, and only keeps references. The readers do the work."""

    def __init__(self, clock: Clock, rules: Callable[[], list[StoredRule]]) -> None:
        self.rule_changes = RuleChanges(clock, rules)
        self.decisions = LatestByKey(KEPT)
        self.events = LatestByKey(KEPT)
        self.requests = LatestByKey(KEPT)
        self._clock = clock
        self._shown = Newest[str, Decided](KEPT_SHOWN)
        self._showing = threading.Lock()

    def hear(self, item: object) -> None:
        if isinstance(item, Decided):
            self.decisions.add((item.body, item.answer.source, item.refusal is not None), item.time, item)
        elif isinstance(item, Event):
            self.events.add((item.body, item.priority), self._clock.wall(), item)
        elif isinstance(item, ApprovalRequest):
            self.requests.add(item.body, self._clock.wall(), item)
        elif isinstance(item, (StoredRule, Removal)):
            self.rule_changes.hear(item)

    def hold(self, decisions: list[Decided]) -> None:
        with self._showing:
            for decided in decisions:
                self._shown[decided.id] = decided
                self._shown.move_to_end(decided.id)

    def decision(self, identity: str) -> Decided | None:
        return self._shown.get(identity) or self.decisions.find(identity)
