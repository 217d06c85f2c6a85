"""What was spent in the last 24 hours, and the caps that rest on it. Both outlive a restart."""

from __future__ import annotations

import heapq
import logging
import math
import threading
import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

from scp_body.brains.base import BrainError
from scp_body.brains.prices import ASSUMED, FREE, Price, flat_price
from scp_body.brains.rate import RateCap
from scp_body.brains.request import Usage
from scp_body.brains.tally import format_cost
from scp_body.clock import Clock
from scp_body.errors import InputError
from scp_body.records import Spend, new_id
from scp_body.storage import Storage, StorageError, default_location, open_storage
from scp_body.storage.in_memory import InMemoryBackend

log = logging.getLogger(__name__)

DAY = 86_400.0
REFRESH = 2.0
"""Seconds between looks at what other brains with the same storage have spent."""
_OVERLAP = 300.0
_ASK_AGAIN = 60.0
_assumed = flat_price(*ASSUMED)


class Ledger:
    """One brain's requests. Each is written down at its worst case before it is sent, and corrected after.

    Where `storage` is missing, in memory or unreadable, a file under `$ROS_HOME/plexa/` keeps the record.
    """

    def __init__(
        self,
        brain: str,
        price: Price | None,
        per_minute: int | None,
        cap: float,
        storage: Storage | None,
        clock: Clock,
    ) -> None:
        self._brain, self._price, self._cap, self._clock = brain, price, cap, clock
        # The table takes longer over a price than all else in a call, and worst cases repeat.
        self._worst_price = lru_cache(64)(price) if price else None
        self._wall = time.time if clock.lockstep else clock.wall  # Simulated days cost real money.
        self._lock = threading.Lock()
        self._dollars: dict[str, float] = {}
        self._by_age: list[tuple[float, str]] = []
        self._own: set[str] = set()
        self._total = 0.0
        self._in_flight = 0
        self._books = [storage] if storage else []
        self._file: Storage | None = None
        if price is not FREE and (storage is None or isinstance(storage.backend, InMemoryBackend)):
            self._open_file()
        self._read_at = -math.inf
        self._refreshed = clock.now()
        earlier = self._read() if price is not FREE or per_minute else []
        ages = {spend.id: self._wall() - spend.time for spend in earlier if spend.brain == brain}
        self._rate = RateCap(per_minute, clock, ages.values())

    def begin(self, worst: Usage) -> Spend:
        """Admit a request that may take this many tokens, or raise BrainError."""
        with self._lock:
            self._refresh()
            if problem := self._over_cap():
                freed = self._by_age[0][0] + DAY - self._wall() if self._by_age else _ASK_AGAIN
                raise BrainError(
                    "capped", problem, retry_after=1.0 if self._in_flight else min(freed, _ASK_AGAIN)
                )
            self._rate.admit()
            rounded_up = worst._replace(input=math.ceil(worst.input / 100) * 100)
            cost = self._worst_price(rounded_up) if self._worst_price else None
            entry = Spend(
                new_id(), self._wall(), self._brain, worst.input, worst.output, cost, 0.0, "pending"
            )
            self._in_flight += 1
            if self._price is not FREE:
                self._write(entry)
                self._own.add(entry.id)
        return entry

    def end(self, entry: Spend, usage: Usage | None, latency: float, error: str = "") -> float | None:
        """Record what the request took and give its cost. Without `usage`, the worst case stands."""
        entry = replace(entry, latency=latency, error=error)
        if usage is not None:
            cost = self._price(usage) if self._price else None
            entry = replace(entry, input_tokens=usage.input, output_tokens=usage.output, cost=cost)
        with self._lock:
            self._in_flight -= 1
            self._write(entry)
        return entry.cost

    def problem(self) -> str:
        """Why the spending cap would refuse a request now, or ""."""
        with self._lock:
            return self._over_cap()

    def stats(self) -> dict[str, Any]:
        """The share of the spending cap that is used, from 0 to 1."""
        with self._lock:
            self._expire()
            return {"cap_used": min(self._total / self._cap, 1.0) if self._cap else 1.0}

    def close(self) -> None:
        """A request still in flight stays on record at its worst case."""
        with self._lock:
            self._books = []
        if self._file:
            try:
                self._file.close()
            except StorageError as error:
                log.error("%s", error)

    def _over_cap(self) -> str:
        self._expire()
        if self._price is FREE or self._total < self._cap:
            return ""
        problem = (
            f"at the spending cap of {format_cost(self._cap)} in 24 hours, so bodies go on with what they "
            "know; brain_settings.spend_per_day raises it"
        )
        if self._price is None:
            problem += (
                f". This model's price is unknown, so a million tokens count as ${ASSUMED[0]:g} in and "
                f"${ASSUMED[1]:g} out; set input_price and output_price (0 for a free server)"
            )
        return problem

    def _write(self, entry: Spend) -> None:
        self._count(entry)
        for book in self._books:
            book.put(entry)

    def _count(self, spend: Spend) -> None:
        dollars = (
            _assumed(Usage(spend.input_tokens, spend.output_tokens)) if spend.cost is None else spend.cost
        )
        if spend.id not in self._dollars:
            if not dollars:
                return
            heapq.heappush(self._by_age, (min(spend.time, self._wall()), spend.id))
        self._total += dollars - self._dollars.get(spend.id, 0.0)
        self._dollars[spend.id] = dollars

    def _expire(self) -> None:
        start = self._wall() - DAY
        while self._by_age and self._by_age[0][0] <= start:
            _, id = heapq.heappop(self._by_age)
            self._total -= self._dollars.pop(id)
            self._own.discard(id)
        self._total = max(self._total, 0.0) if self._by_age else 0.0

    def _refresh(self) -> None:
        """Reading can block, so no request waits for it."""
        if self._price is not FREE and self._clock.now() >= self._refreshed + REFRESH:
            self._refreshed = math.inf
            threading.Thread(target=self._read, name="plexa-spend", daemon=True).start()

    def _read(self) -> list[Spend]:
        now, found, whole = self._wall(), [], True
        for book in self._books:  # The file, if it is opened here, is read in this same pass.
            try:
                found += book.load(Spend, since=max(now - DAY, self._read_at - _OVERLAP))
            except StorageError as error:
                whole = False
                if self._file is None and self._books:
                    log.warning("%s: keeping spend in a local file too, since %s", self._brain, error)
                    self._try_file()
        with self._lock:
            for spend in found:
                if spend.id not in self._own:
                    self._count(spend)
            self._read_at = now if whole else -math.inf
            self._refreshed = self._clock.now()
        return found

    def _open_file(self) -> None:
        self._file = open_storage(default_location("brains.spend"))
        self._books.append(self._file)

    def _try_file(self) -> None:
        try:
            self._open_file()
        except InputError as error:
            log.error("%s: the spending cap will not outlive a restart: %s", self._brain, error)
