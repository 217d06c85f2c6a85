"""Sending many old lessons without holding up whoever receives them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from scp_body.clock import Clock
from scp_body.messages import Share
from scp_body.records import Lesson, StoredEvidence

CHUNK = 50
"""Lessons in one message: about a millisecond of work for the receiver."""
PAUSE = 0.01


def send_backlog(
    body: str,
    task: str,
    lessons: Sequence[Lesson],
    send: Callable[[Share], object],
    clock: Clock,
    evidence: StoredEvidence | None = None,
) -> None:
    """Send lessons a chunk at a time, and the evidence for them with the last."""

    def send_from(start: int) -> None:
        last = start + CHUNK >= len(lessons)
        chunk = tuple(lessons[start : start + CHUNK])
        send(Share(body, task, chunk, evidence=evidence if last else None, backlog=True))
        if not last:
            clock.after(PAUSE, lambda: send_from(start + CHUNK))

    if lessons:
        send_from(0)
