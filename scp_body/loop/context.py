"""What the parts of one body share."""

from __future__ import annotations

import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from scp_body.clock import Clock
from scp_body.decision import Answer
from scp_body.gate import Gate
from scp_body.hooks import Hooks
from scp_body.loop.tally import Tally
from scp_body.mailbox import Mailbox
from scp_body.messages import Decided, FromBody, Manifest, Refusal, ToSpaceLink
from scp_body.records import TrailEntry
from scp_body.settings import BodySettings
from scp_body.situation import Situation, check_situation
from scp_body.storage import Storage
from scp_body.trail import refusal_entry

log = logging.getLogger("scp_body")
STILL_TICKING = 1.0
"""Seconds without a tick, beyond its period, after which a body counts as not running."""
WARN_AGAIN_AFTER = 60.0
MOST_WARNINGS = 20
"""Within that many seconds. A log that nobody reads fills up, and would then hold up the tick."""


@dataclass(eq=False)
class Context:
    """`link` leads to the space, or to the body's own brain. `listeners` only look on."""

    hooks: Hooks
    manifest: Manifest
    settings: BodySettings
    gate: Gate
    clock: Clock
    storage: Storage
    link: ToSpaceLink | None = None
    in_space: bool = False
    listeners: list[ToSpaceLink] = field(default_factory=list)
    mailbox: Mailbox = field(default_factory=Mailbox)
    tally: Tally = field(default_factory=Tally)
    closed: bool = False
    resting: bool = False
    """Whether its ticking was ended, and has not begun again."""
    unbriefed: bool = False
    """Whether it holds for its space's word. Jobs for the tick then wait too."""

    def __post_init__(self) -> None:
        self._ids = itertools.count(1)
        self._ticker = 0
        self._ticking_until = float("-inf")
        self._for_tick: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._warnings: deque[tuple[float, str]] = deque()
        self._watching_ticks = False

    def next_id(self) -> str:
        return f"{self.manifest.session}-{next(self._ids)}"

    def view(self, situation: Situation | None) -> Situation:
        """What reflexes and the gate see: the whole state, under the situation."""
        state = self.hooks.state
        if not situation:
            return state
        return {**state, **check_situation(situation)} if state or type(situation) is not dict else situation

    def send(self, message: FromBody) -> None:
        """Tell the link and the listeners. A broken one must not break the tick."""
        for deliver in (self.link, *self.listeners):
            try:
                if deliver:
                    deliver(message)
            except Exception as error:
                self.warn(f"could not send a {type(message).__name__}: {error!r}")

    def announce(
        self,
        identity: str,
        situation: Situation,
        answer: Answer,
        latency: float = 0.0,
        refusal: Refusal | None = None,
    ) -> None:
        """Count a decision or its refusal, and tell whoever listens."""
        if refusal is None:
            self.tally.sources[answer.source] += 1
            if not (self.in_space or self.listeners):
                return
        body, time = self.manifest.body, self.clock.wall()
        decided = Decided(identity, body, time, situation, answer, latency, refusal, self.settings.shadow)
        if refusal is not None:
            self.tally.counts["refused"] += 1
            self.storage.put(refusal_entry(decided))
        self.send(decided)

    def trail(self, kind: str, text: str, **detail: Any) -> None:
        self.storage.put(
            TrailEntry(self.next_id(), self.clock.wall(), kind, self.manifest.body, text, detail)
        )

    def warn(self, text: str, error: BaseException | None = None) -> None:
        """Log a problem, but one that lasts only now and then, and never a flood of them."""
        now, recent = self.clock.now(), self._warnings
        while recent and now - recent[0][0] > WARN_AGAIN_AFTER:
            recent.popleft()
        if len(recent) < MOST_WARNINGS and all(text != said for _, said in recent):
            recent.append((now, text))
            log.warning("%s: %s", self.manifest.body, text, exc_info=error)

    def on_tick(self, job: Callable[..., object], *arguments: Any) -> None:
        """Run a job that may call a tool: on the tick's thread, or at once if nothing ticks."""
        self._for_tick.append((job, arguments))
        if self._ticker == threading.get_ident() or not self.ticking:
            self.run_waiting()
        elif not self._watching_ticks:
            self._run_if_ticks_end()

    @property
    def next_tick(self) -> float:
        """The steady time at which it is due."""
        return self._ticking_until - STILL_TICKING

    @property
    def ticking(self) -> bool:
        return not self.closed and self.clock.now() <= self._ticking_until

    @property
    def backlog(self) -> int:
        return len(self._for_tick)

    def begin_tick(self, now: float) -> None:
        period = 1 / self.settings.tick_hz
        self._ticker, self.resting = threading.get_ident(), False
        self._ticking_until = now + period + STILL_TICKING
        self.tally.tick(now, period)

    def end_ticking(self) -> None:
        self._ticking_until, self.resting = float("-inf"), True
        self.unbriefed = False

    def run_waiting(self) -> None:
        while self._for_tick and not self.unbriefed:
            job, arguments = self._for_tick.popleft()
            try:
                job(*arguments)
            except Exception as error:
                self.warn(f"{getattr(job, '__name__', 'a job')} raised {error!r}", error)

    def _run_if_ticks_end(self) -> None:
        """Ticks may end while jobs still wait for one."""
        self._watching_ticks = self.ticking and bool(self._for_tick)
        if self._watching_ticks:
            self.clock.after(STILL_TICKING, lambda: self.mailbox.post(self._run_if_ticks_end))
        elif not self.ticking:
            self.run_waiting()
