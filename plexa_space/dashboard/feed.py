"""What every open page shows, fetched once for all of them, and not at all while there is none."""

from __future__ import annotations

import asyncio
import json
import math
import time
from typing import Any, NamedTuple

from plexa_space.control import Client
from scp_body.errors import InputError

Data = dict[str, Any]
FRESH_FOR = 0.4
POINTS = 90
"""Samples in a chart. They always span the whole run, and thin out as it goes on."""


class Snapshot(NamedTuple):
    """If the system did not answer, `problem` says why, and `status` is the last that it gave."""

    status: Data
    waiting: list[Data]
    samples: list[Data]
    problem: str = ""


class Feed:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.last = Snapshot({}, [], [])
        self._fetched = -math.inf
        self._lock = asyncio.Lock()

    async def call(self, verb: str, /, **arguments: Any) -> Data:
        return await asyncio.to_thread(self._call, verb, **arguments)

    async def snapshot(self) -> Snapshot:
        async with self._lock:
            if time.monotonic() - self._fetched > FRESH_FOR:
                try:
                    self.last = await asyncio.to_thread(self._fetch)
                except (InputError, OSError) as error:
                    self.last = self.last._replace(waiting=[], problem=str(error))
                self._fetched = time.monotonic()
        return self.last

    def _call(self, verb: str, /, **arguments: Any) -> Data:
        """Half a surrogate pair in some text would stop a page's updates, so it becomes a `?`."""
        text = json.dumps(self.client.call(verb, **arguments), ensure_ascii=False)
        result: Data = json.loads(text.encode(errors="replace"))
        return result

    def _fetch(self) -> Snapshot:
        call, samples = self._call, self.last.samples
        status = call("status")
        if not status["running"]:
            return Snapshot(status, [], [])
        if self.last.problem or (samples and not _same_run(self.last.status, status, self._fetched)):
            samples = []
        if new := call("history", after=samples[-1]["time"] if samples else 0, points=POINTS)["samples"]:
            samples = thinned(samples + new)
        waiting = call("waiting")["waiting"] if status["waiting_for_approval"] else []
        return Snapshot(status, waiting, samples)


def _same_run(before: Data, now: Data, fetched: float) -> bool:
    """A space that was started again has run for less than the time since."""
    return bool(now["seconds"] >= max(before["seconds"], time.monotonic() - fetched - 1))


def thinned(samples: list[Data]) -> list[Data]:
    """Drop the samples that leave the smallest gaps. Counts are totals, so nothing is lost."""
    while len(samples) > POINTS:
        del samples[min(range(1, len(samples) - 1), key=lambda i: _gap(samples, i))]
    return samples


def _gap(samples: list[Data], index: int) -> float:
    return float(samples[index + 1]["time"] - samples[index - 1]["time"])
