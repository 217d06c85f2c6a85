"""Calls that the space sends to bodies unasked, and their results."""

from __future__ import annotations

from concurrent.futures import Future
from typing import Any, NamedTuple

from plexa_space.members import Roster
from scp_body.clock import Clock, Timer
from scp_body.decision import ToolCall
from scp_body.errors import unknown
from scp_body.mailbox import Mailbox
from scp_body.messages import Command, Refusal, Result
from scp_body.records import new_id

RESULT_TIMEOUT = 120.0
"""Seconds. Long enough for an approval, or for a slow tool."""


class Seen(NamedTuple):
    """What the brain was shown of a body. By it, the body can tell whether a call is stale."""

    task: str
    state: dict[str, Any]
    stamp: float | None


class Commands:
    """A command is sent once. Every one ends in a Result."""

    def __init__(self, roster: Roster, clock: Clock, mailbox: Mailbox) -> None:
        self._roster = roster
        self._clock = clock
        self._mailbox = mailbox
        self._open: dict[str, tuple[str, Future[Result], Timer]] = {}

    def send(self, body: str, call: ToolCall, seen: Seen | None = None) -> Future[Result]:
        """A person's call or, with what it had `seen`, the brain's."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        member, identity = self._roster.present(body), new_id()
        if member is None:
            reason = unknown("body", body, [each.name for each in self._roster])
            future.set_result(Result(identity, body, refusal=Refusal("no_body", reason)))
            return future
        silence = Result(
            identity, body, refusal=Refusal("timeout", f"{body} gave no result in {RESULT_TIMEOUT:g} s")
        )
        timer = self._clock.after(RESULT_TIMEOUT, lambda: self._mailbox.post(self.receive, silence))
        self._open[identity] = (body, future, timer)
        if seen is None:
            member.tell(Command(identity, body, call, stamp=member.last_seen()[1]))
        else:
            member.tell(
                Command(identity, body, call, "brain", task=seen.task, stamp=seen.stamp, seen=seen.state)
            )
        return future

    def receive(self, result: Result) -> None:
        if entry := self._open.pop(result.id, None):
            _, future, timer = entry
            timer.cancel()
            future.set_result(result)

    def abandon(self, refusal: Refusal, body: str | None = None) -> None:
        for identity, (name, _, _) in list(self._open.items()):
            if body in (None, name):
                self.receive(Result(identity, name, refusal=refusal))
