"""Writes that wait for the database, within a bound."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Iterable, Iterator

from scp_body.storage.backend import PAGE, Change
from scp_body.storage.tables import FLAGS, REMOVALS, TABLES, Row, Table, size

_OVERHEAD = 500
"""Bytes that Python needs for a waiting row, beside its text."""

_LOG_SHARE = 8
"""Logs may take one part in this many of the bound."""

MOST_AT_ONCE = 10 * PAGE
"""Rows in one transaction, outside the logs. Ids are random, so each commit rewrites much of their index."""

Entry = tuple[Row | None, int]
"""A row, or None for a deletion, and its bytes."""


class Lane:
    """The waiting writes of one table, oldest first. A later one replaces one of the same id."""

    def __init__(self, table: Table, rescued: bool) -> None:
        self.table = table
        self.rescued = rescued
        self.waiting: OrderedDict[str, Entry] = OrderedDict()
        self.sending: dict[str, Entry] = {}
        self._taken = 0
        self._sending_from = 0

    def __len__(self) -> int:
        return len(self.waiting) + len(self.sending)

    def mark(self) -> int:
        """The end of the lane as it is now."""
        return self._taken + len(self.waiting)

    def has_passed(self, mark: int) -> bool:
        """Whether all that came before `mark` has left."""
        return (self._sending_from if self.sending else self._taken) >= mark

    def pop(self) -> tuple[str, Entry]:
        self._taken += 1
        return self.waiting.popitem(last=False)

    def take(self) -> None:
        """Move the oldest writes to `sending`. They stay there until they are written."""
        if not self.sending:
            self._sending_from = self._taken
            most = PAGE if self.table.is_log else MOST_AT_ONCE
            self.sending = dict(self.pop() for _ in range(min(most, len(self.waiting))))

    def pages(self, entries: dict[str, Entry]) -> Iterator[Change]:
        rest = iter(entries.items())
        while page := {key: row for key, (row, _) in itertools.islice(rest, PAGE)}:
            yield Change.of(self.table, page, self.rescued)


class Backlog:
    """All lanes. When they are full, the oldest logs go first; only then are new lessons refused.

    Removals and flags are always taken: losing one could move a robot. The caller does the locking.
    """

    def __init__(self, limit: int) -> None:
        self._lanes = {(table, old): Lane(table, old) for table in TABLES for old in (True, False)}
        self.lanes = list(self._lanes.values())
        self.kept = [lane for lane in self.lanes if not lane.table.is_log]
        self.logs = [lane for lane in self.lanes if lane.table.is_log]
        self._expendable = sorted(self.logs, key=lambda lane: -TABLES.index(lane.table))
        self.dropped = 0
        self._limit = limit
        self._bytes = {True: 0, False: 0}

    def __len__(self) -> int:
        return sum(map(len, self.lanes))

    def add(self, table: Table, key: str, row: Row | None, rescued: bool = False) -> Lane | None:
        """Queue a row, or a deletion. Returns its lane, or None if there is no room."""
        lane = self._lanes[table, rescued]
        cost = _OVERHEAD + (size(row) if row else 0)
        growth = cost - lane.waiting[key][1] if key in lane.waiting else cost
        full = not table.is_log and growth > 0 and self._bytes[False] + growth > self._limit
        if full and not (rescued or table in (FLAGS, REMOVALS)):
            self.dropped += 1
            return None
        lane.waiting[key] = (row, cost)
        self._bytes[table.is_log] += growth
        room = min(self._limit // _LOG_SHARE, self._limit - self._bytes[False])
        if self._bytes[True] > room:
            for victim in self._expendable:
                while victim.waiting and self._bytes[True] > room:
                    self._bytes[True] -= victim.pop()[1][1]
                    self.dropped += 1
        return lane

    def written(self, lane: Lane) -> None:
        """What was taken from `lane` is in the database."""
        self._bytes[lane.table.is_log] -= sum([cost for _, cost in lane.sending.values()])
        lane.sending = {}

    def changes(self, tables: Iterable[Table] = TABLES) -> list[Change]:
        """All that waits for these tables, in the order in which it would be written."""
        lanes = (self._lanes[table, old] for table in tables for old in (True, False))
        return [page for lane in lanes for part in (lane.sending, lane.waiting) for page in lane.pages(part)]
