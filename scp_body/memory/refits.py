"""When a layout's model is fitted anew, and to which lessons."""

from __future__ import annotations

import copy
import itertools
import logging
import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from scp_body.clock import Clock, pass_on
from scp_body.memory.agreement import Agreement
from scp_body.memory.fitting.job import Change, Fitted, Job
from scp_body.memory.fitting.workers import WORKER, fit_in_lockstep
from scp_body.memory.reading import Layout, Values
from scp_body.memory.scope import FEWEST_LESSONS
from scp_body.memory.table import Entry, Table

log = logging.getLogger("scp_body")
MOST_LESSONS = 600
"""In one fit: the newest half of these, and a spread of the older ones."""
MET = 384
"""Recent situations that a fit is shown, to tell what its answers would cost."""
FIRST_FIT = 4
CONTEST_EVERY = 3
"""Fits. Once a family has won twice in a row, the others are tried only this often."""
RETRY_AFTER = 10.0


@dataclass(slots=True)
class Terms:
    """What all layouts share. `allowed` is the share of answers that the brain may disagree with.

    It is the error budget, plus what answers that are judged by outcomes leave over. A `running`
    body fits early, since it needs guesses.
    """

    table: Table
    agreement: Agreement
    clock: Clock
    safe_tool: str
    allowed: float
    judged: bool = False
    running: bool = False
    changes: int = 0
    """How often the teacher has changed its mind."""
    on_change: Callable[[Change], object] = lambda _: None


class Refits:
    """A fit runs off the tick, one at a time. It is due when the lessons have changed by 7%."""

    def __init__(self, layout: Layout, terms: Terms) -> None:
        self.under_way: Future[Fitted] | None = None
        self.problem = ""
        self.news = 0
        """Lessons that came or went since the last fit began."""
        self.met: deque[Values] = deque(maxlen=MET)
        self._layout = layout
        self._terms = terms
        self._entries: list[Entry] = []
        self._looks = self._wins = 0
        self._doubted = 0
        """About how many of the lessons were in doubt at the last fit."""
        self._winner = ""
        self._not_before = -math.inf

    def add(self, entry: Entry, weight: int) -> None:
        """Count a lesson towards the next fit. A surprising one weighs more."""
        self._entries.append(entry)
        self.news += weight

    def meet(self, values: Values) -> None:
        self._looks += 1
        if len(self.met) < MET or not self._looks % 4:
            self.met.append(values)

    def newest(self, count: int) -> list[Entry]:
        """Those of the last `count` lessons that a model may rest on."""
        return list(filter(self._terms.table.serves, self._entries[-count:]))

    def finished(self) -> Fitted | None:
        """What the fit under way has found, once and when it is done."""
        if self.under_way is None or not self.under_way.done():
            return None
        done, self.under_way = self.under_way, None
        if error := done.exception():
            self.problem = f"The last fit failed: {error!r}"
            self._not_before, self.news = self._terms.clock.now() + RETRY_AFTER, len(self._entries)
            log.warning(self.problem)
            return None
        model, change = done.result()
        self._wins = 0 if change else self._wins + 1 if model.family == self._winner else 1
        self.problem, self._winner = "", model.family
        return model, change

    def due(self, urgent: bool) -> bool:
        terms, known = self._terms, len(self._layout.entries)
        trusted = min(known - self._doubted, 20 * MOST_LESSONS)
        enough_news = self.news >= max(2 if terms.running else 3, trusted // 14)
        enough_lessons = known >= (FIRST_FIT if terms.running else FEWEST_LESSONS)
        free = self.under_way is None and terms.clock.now() >= self._not_before
        return (urgent or enough_news) and enough_lessons and free

    def start(self) -> bool:
        """Begin a fit. Returns False where too few lessons are left for one."""
        terms, entries, self.news = self._terms, self._sample(), 0
        if len(entries) < FIRST_FIT:
            return False
        settled = self._wins >= 2 and (self._wins - 1) % CONTEST_EVERY
        job = partial(
            self._job,
            entries,
            list(self.met),
            copy.deepcopy(terms.agreement),
            self._winner if settled else "",
        )
        under_way = self.under_way = Future()
        if terms.clock.lockstep:
            under_way.set_result(fit_in_lockstep(job(), terms.table.trusts, terms.clock))
        else:
            terms.clock.spawn(lambda: WORKER.fit(job(), terms.table.trusts), partial(pass_on, under_way))
        return True

    def _sample(self) -> list[Entry]:
        if len(self._entries) > 2 * len(self._layout.entries) + MOST_LESSONS:
            self._entries = list(filter(self._terms.table.serves, self._entries))
        entries, half = self._entries, MOST_LESSONS // 2
        older = len(entries) - half
        if older > half:
            entries = [entries[index * older // half] for index in range(half)] + entries[older:]
        serves = list(map(self._terms.table.serves, entries))
        # Each of the older ones stands for those that were passed over.
        worth = [max(1.0, older / half)] * half + [1.0] * half
        trusted = sum(itertools.compress(worth, serves))
        self._doubted = max(0, len(self._layout.entries) - round(trusted))
        return list(itertools.compress(entries, serves))

    def _job(self, entries: list[Entry], met: list[Values], agreement: Agreement, family: str) -> Job:
        return Job(
            ids=[entry.lesson.id for entry in entries],
            rows=[entry.values for entry in entries],
            accepted=[(entry.lesson.decision, *entry.lesson.also_ok) for entry in entries],
            met=met,
            numbers=self._layout.numbers,
            weights=[feature.weight for feature in self._layout.features],
            agreement=agreement,
            safe_tool=self._terms.safe_tool,
            budget=self._terms.allowed,
            family=family,
            changes=self._terms.changes,
        )
