"""Sending many old lessons without holding up, or outrunning, whoever receives them."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from scp_body.clock import Clock, Timer
from scp_body.mailbox import Mailbox
from scp_body.messages import Share
from scp_body.records import Lesson, StoredEvidence
from scp_body.storage import Storage

CHUNK = 50
"""Lessons in one message: about a millisecond of work for the receiver."""
PAGE = 20 * CHUNK
"""Lessons that are read from the storage at once."""
PAUSE = 0.005
"""Seconds between one batch of lessons and the next, where nothing says when the first is done."""
AFTER_RECEIPT = 0.0005
"""Seconds between a receipt and the next chunk. A tick that is due in the same process gets its turn."""
RETRY_EVERY = 1.0
"""Seconds after which a failed read, or a chunk with no receipt, is tried again."""
MOST_TRIES = 10


def receipt_for(share: Share) -> Share:
    """An empty share of a backlog says that a chunk has arrived."""
    return Share(share.body, share.task, backlog=True)


def is_receipt(share: Share) -> bool:
    return share.backlog and not share.lessons


class Backlog:
    """The stored lessons that one receiver lacks. Its methods are called within `mailbox`'s turn.

    Only one chunk is under way at a time, so none is dropped from a full queue, and a stop that
    goes the same way never waits behind more than one.
    """

    def __init__(
        self,
        body: str,
        task: str,
        send: Callable[[Share], object],
        storage: Storage,
        clock: Clock,
        mailbox: Mailbox,
    ) -> None:
        self.task = task
        self._body = body
        self._send = send
        self._storage = storage
        self._clock = clock
        self._mailbox = mailbox
        self._ids: deque[str] = deque()
        self._read: list[Lesson] = []
        self._evidence: StoredEvidence | None = None
        self._timer: Timer | None = None
        self._tries = 0
        self._busy = self._ended = False

    def add(self, ids: Iterable[str], evidence: StoredEvidence | None = None) -> None:
        """Send these too, and the evidence for them with the last."""
        if self._ended:
            return
        self._ids.extend(ids)
        self._evidence = evidence or self._evidence
        if not self._busy:
            self._go_on()

    def take_receipt(self) -> None:
        if self._tries:
            self._tries = 0
            del self._read[:CHUNK]
            self._later(AFTER_RECEIPT)

    def end(self) -> None:
        self._ended = True
        self._ids.clear()
        self._read.clear()

    def _go_on(self) -> None:
        self._busy = bool(self._read or self._ids) and not self._ended
        if not self._busy:
            return
        if not self._read:
            page = list(itertools.islice(self._ids, PAGE))
            self._clock.spawn(
                lambda: self._storage.load(Lesson, ids=page),
                lambda read: self._mailbox.post(self._take_page, len(page), read),
            )
        elif self._tries == MOST_TRIES:  # The receiver is lost. It says what it holds when it is back.
            self.end()
        else:
            self._tries += 1
            self._later(RETRY_EVERY)
            evidence = None if self._ids or len(self._read) > CHUNK else self._evidence
            self._send(Share(self._body, self.task, tuple(self._read[:CHUNK]), (), evidence, backlog=True))

    def _take_page(self, size: int, read: Future[list[Lesson]]) -> None:
        if self._ended:
            return
        if read.exception():
            self._later(RETRY_EVERY)
            return
        self._read = read.result()
        for _ in range(size):
            self._ids.popleft()
        self._go_on()

    def _later(self, seconds: float) -> None:
        def fire() -> None:
            if self._timer is timer:
                self._go_on()

        if self._timer:
            self._timer.cancel()
        timer = self._timer = self._clock.after(seconds, lambda: self._mailbox.post(fire))
