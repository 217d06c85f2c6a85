"""The queue before a brain. Every escalation that enters it ends in one reply."""

from __future__ import annotations

from collections.abc import Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Protocol

from scp_body.brains.base import Brain, BrainError, Question, Thought
from scp_body.clock import Clock, Timer
from scp_body.decision import Answer, Why, decision_to_data
from scp_body.mailbox import Mailbox
from scp_body.messages import Escalation, Refusal, Reply
from scp_body.newest import Newest
from scp_body.records import TrailEntry, new_id
from scp_body.situation import flatten

REMEMBERED_REPLIES = 1024
MAX_HUNG = 16
"""Calls past their deadline that may still hold a thread. With more, the brain is not asked."""
DEADLINE_SLACK = 0.25
_SHUTDOWN = Refusal("shutdown", "the brain was shut down")


class Client(Protocol):
    """Whoever a Consultant works for."""

    def question_for(self, escalation: Escalation) -> Question | Reply:
        """The question to ask now that its turn has come, or the reply if none is needed."""

    def heard(self, escalation: Escalation, question: Question, thought: Thought, reply: Reply) -> Reply:
        """The brain has spoken. Returns the reply to give."""

    def deliver(self, escalation: Escalation, reply: Reply) -> None: ...

    def record(self, entry: TrailEntry) -> None: ...


@dataclass(slots=True, eq=False)
class _Ticket:
    """An escalation. Those in one `lane` replace each other; `riders` have the same question."""

    escalation: Escalation
    lane: Hashable
    same: Hashable | None
    riders: list[_Ticket] = field(default_factory=list)
    deadline: Timer | None = None


class Consultant:
    """The most urgent goes first, then the oldest. A lane has one call under way at a time."""

    def __init__(
        self, client: Client, clock: Clock, mailbox: Mailbox, *, max_calls: int = 4, max_queue: int = 256
    ) -> None:
        self.brain: Brain | None = None
        self.counts = dict.fromkeys(("brain_calls", "brain_errors", "shared", "replaced", "dropped"), 0)
        self._client = client
        self._clock = clock
        self._mailbox = mailbox
        self._max_calls = max_calls
        self._max_queue = max_queue
        self._queue: list[_Ticket] = []
        self._calling: dict[Hashable, _Ticket] = {}
        self._open: set[str] = set()
        self._replies: Newest[str, Reply] = Newest(REMEMBERED_REPLIES)
        self._hung = 0
        self._closed = False

    def stats(self) -> dict[str, int]:
        return {**self.counts, "queued": len(self._queue), "thinking": len(self._calling)}

    def is_repeat(self, escalation: Escalation) -> bool:
        """Whether this was sent before. If it has been answered, the reply goes out again."""
        if reply := self._replies.get(escalation.id):
            self._client.deliver(escalation, reply)
        return reply is not None or escalation.id in self._open

    def submit(self, escalation: Escalation, lane: Hashable | None = None) -> None:
        """Queue an escalation. One that is given a `lane` is nobody else's question."""
        same = None if lane or escalation.bypass_cache else _sameness(escalation)
        self._open.add(escalation.id)
        self._enqueue(
            _Ticket(escalation, lane or (escalation.id if escalation.awaited else escalation.body), same)
        )
        self._start_calls()

    def close(self) -> None:
        """Refuse what is open, and all that comes later."""
        self._closed = True
        tickets, self._queue, self._calling = [*self._calling.values(), *self._queue], [], {}
        for ticket in tickets:
            self._refuse(ticket, _SHUTDOWN)

    def _enqueue(self, ticket: _Ticket) -> None:
        for older in [queued for queued in self._queue if queued.lane == ticket.lane]:
            self.counts["replaced"] += 1
            priority = max(older.escalation.priority, ticket.escalation.priority)
            ticket.escalation = replace(ticket.escalation, priority=priority)
            self._queue.remove(older)
            self._end(older, Reply("", "", refusal=Refusal("replaced", "a newer escalation took its place")))
        self._queue.append(ticket)
        if len(self._queue) > self._max_queue:
            least = min(reversed(self._queue), key=lambda queued: queued.escalation.priority)
            self.counts["dropped"] += 1
            self._queue.remove(least)
            self._refuse(
                least, Refusal("queue_full", f"{self._max_queue} escalations are waiting, none less urgent")
            )

    def _start_calls(self) -> None:
        self._board_riders()
        while len(self._calling) < self._max_calls:
            ready = [ticket for ticket in self._queue if ticket.lane not in self._calling]
            if not ready:
                return
            ticket = max(ready, key=lambda queued: queued.escalation.priority)
            self._queue.remove(ticket)
            self._start(ticket)
            self._board_riders()

    def _board_riders(self) -> None:
        under_way = {ticket.same: ticket for ticket in self._calling.values() if ticket.same is not None}
        for rider in [ticket for ticket in self._queue if ticket.same in under_way]:
            self._queue.remove(rider)
            under_way[rider.same].riders.append(rider)

    def _start(self, ticket: _Ticket) -> None:
        brain, question = self.brain, self._client.question_for(ticket.escalation)
        if isinstance(question, Reply):
            self._end(ticket, question)
        elif self._closed:
            self._refuse(ticket, _SHUTDOWN)
        elif brain is None:
            self._refuse(ticket, Refusal("no_brain", "no brain is set"))
        elif self._hung >= MAX_HUNG:
            self._refuse(ticket, Refusal("timeout", f"{brain.name} has left {self._hung} calls hanging"))
        else:
            post, started = self._mailbox.post, self._clock.now()
            self._calling[ticket.lane] = ticket
            ticket.deadline = self._clock.after(
                brain.timeout + DEADLINE_SLACK, lambda: post(self._time_out, ticket, brain, started)
            )
            self._clock.spawn(
                lambda: brain.ask(question),
                lambda future: post(self._finish, ticket, brain, question, started, future),
                thinks=True,
            )

    def _time_out(self, ticket: _Ticket, brain: Brain, started: float) -> None:
        if self._calling.get(ticket.lane) is ticket:
            self._hung += 1
            ticket.deadline = None
            del self._calling[ticket.lane]
            self._fail(
                ticket,
                brain,
                started,
                BrainError("timeout", f"{brain.name} did not answer in {brain.timeout:g} s", 1),
            )
            self._start_calls()

    def _finish(
        self, ticket: _Ticket, brain: Brain, question: Question, started: float, future: Future[Thought]
    ) -> None:
        if ticket.deadline is None:
            self._hung -= 1
            return
        ticket.deadline.cancel()
        if self._calling.get(ticket.lane) is not ticket:
            return
        del self._calling[ticket.lane]
        error = future.exception()
        if error is None:
            self._answer(ticket, brain, question, started, future.result())
        elif isinstance(error, BrainError):
            self._fail(ticket, brain, started, error)
        else:
            self._fail(
                ticket, brain, started, BrainError("brain_failed", f"{brain.name} raised {error!r:.200}", 1)
            )
        self._start_calls()

    def _answer(
        self, ticket: _Ticket, brain: Brain, question: Question, started: float, thought: Thought
    ) -> None:
        escalation, origin = ticket.escalation, thought.origin or brain.name
        self.counts["brain_calls"] += thought.requests
        # Replayed from memory, the answer would lose the other bodies' part in it.
        alone = not thought.calls and not (
            question.peeked if thought.used_others is None else thought.used_others
        )
        lesson = new_id() if alone and thought.decision is not None and not escalation.bypass_cache else ""
        reply = Reply("", "", refusal=Refusal("no_decision", "the brain had nothing for this body"))
        if thought.decision is not None:
            why = Why(thought.reason, origin, (lesson,) if lesson else ())
            reply = Reply(
                "", "", Answer(thought.decision, 1.0, "brain", why), also_ok=thought.also_ok, lesson=lesson
            )
        said = [str(thought.decision or ""), *(f"{body}.{call}" for body, call in thought.calls)]
        if thought.requests:
            self._record(
                ticket, started, f"{origin} said {', '.join(filter(None, said)) or 'nothing'}",
                brain=origin, lesson=lesson, reason=thought.reason, prompt=thought.prompt,
                reply=thought.reply, decision=thought.decision and decision_to_data(thought.decision),
            )  # fmt: skip
        reply = self._client.heard(escalation, question, thought, reply)
        self._end(ticket, replace(reply, brain_calls=thought.requests))
        for rider in ticket.riders:
            if alone:
                self.counts["shared"] += 1
                self._end(rider, replace(reply, disputed=None))
            else:
                self._enqueue(_Ticket(rider.escalation, rider.lane, None))

    def _fail(self, ticket: _Ticket, brain: Brain, started: float, error: BrainError) -> None:
        self.counts["brain_calls"] += error.requests
        self.counts["brain_errors"] += 1
        if error.requests:
            self._record(ticket, started, f"{brain.name} failed: {error}", brain=brain.name, error=error.code)
        self._refuse(ticket, Refusal(error.code, str(error)), error.requests, error.retry_after)

    def _refuse(self, ticket: _Ticket, refusal: Refusal, calls: int = 0, retry_after: float = 0.0) -> None:
        self._end(ticket, Reply("", "", refusal=refusal, brain_calls=calls, retry_after=retry_after))
        for rider in ticket.riders:
            self._refuse(rider, refusal, 0, retry_after)

    def _end(self, ticket: _Ticket, reply: Reply) -> None:
        escalation = ticket.escalation
        reply = self._replies[escalation.id] = replace(reply, id=escalation.id, body=escalation.body)
        self._open.discard(escalation.id)
        self._client.deliver(escalation, reply)

    def _record(self, ticket: _Ticket, started: float, text: str, **detail: object) -> None:
        asked = ticket.escalation
        detail |= {"situation": asked.situation, "audit": asked.audit, "latency": self._clock.now() - started}
        self._client.record(
            TrailEntry(f"ask-{asked.id}", self._clock.wall(), "brain_call", asked.body, text, detail)
        )


def _sameness(escalation: Escalation) -> Hashable:
    """Equal for the same question, whoever asks it."""
    values = flatten(escalation.situation)
    spelled = sorted((name, repr(value)) for name, value in values.items())
    return escalation.task, tuple(spelled), escalation.disputed
