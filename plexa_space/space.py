"""Space: many bodies under one brain. The same class runs in one process and in the space node."""

from __future__ import annotations

import random
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, TypeVar

from plexa_space.hub import Hub, Listener
from plexa_space.stats import space_stats
from plexa_space.stops import Stops
from plexa_space.twins import twins_of
from plexa_space.vertical_memory import VerticalMemory
from scp_body.approval import Approver
from scp_body.body import SCPBody
from scp_body.brains import Brain, BrainSettings, make_brain
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.decision import Decision, ToolCall, as_call, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.guardrails import Guardrail
from scp_body.messages import (
    ApprovalRequest,
    Escalation,
    FromBody,
    Manifest,
    Priority,
    Refusal,
    Result,
    ToBodyLink,
    Verdict,
)
from scp_body.records import Lesson, Record, Removal
from scp_body.running import Ticker, close_on_signals
from scp_body.storage import Storage

B = TypeVar("B", bound=SCPBody)


class Space:
    """Owns the brain and the rules. It is driven by the bodies' messages, and safe from any thread.

    At most `max_calls` questions are with the brain at once, and `max_queue` wait for their turn.
    """

    def __init__(
        self,
        name: str = "plexa",
        *,
        goal: str = "",
        brain: str | Brain | Callable[..., Any] | None = None,
        brain_settings: BrainSettings | None = None,
        memory: str | Path | Storage | VerticalMemory | None = None,
        error_budget: float = 0.05,
        approver: Approver | None = None,
        max_calls: int = 4,
        max_queue: int = 256,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
    ) -> None:
        self.name = name
        self.clock = clock
        self._owns_rules = not isinstance(memory, VerticalMemory)
        self.rules = (
            memory
            if isinstance(memory, VerticalMemory)
            else VerticalMemory(memory, error_budget=error_budget, clock=clock, rng=rng)
        )
        self.storage = self.rules.storage
        self.bodies: dict[str, SCPBody] = {}
        """The bodies in this process."""
        hub = self._hub = Hub(self.rules, clock, max_calls=max_calls, max_queue=max_queue)
        hub.counsel.goal, hub.approvals.approver = goal, approver
        self._guardrails: list[Guardrail] = []
        self._tickers: dict[str, Ticker] = {}
        self._control: Any = None
        self._idle = threading.Event()
        self._idle.set()
        self._stops = Stops(hub, name)
        self._unwatch = self.storage.watch(self.absorb, from_start=self._stops.missed_start)
        if brain is not None:
            self.set_brain(brain, brain_settings)

    @property
    def goal(self) -> str:
        return self._hub.counsel.goal

    @property
    def brain(self) -> Brain | None:
        return self._hub.counsel.consultant.brain

    def add_body(self, body: B) -> B:
        """Take in a body of this process, also while running. A closed one's name can be used again."""
        self._check_open()
        if self._hub.roster.present(body.name):
            raise InputError(f"there is a body named {body.name!r} already; give this one another name")
        for guardrail in self._guardrails:
            body.add_guardrail(guardrail)
        self.attach(body.name, body.receive, lambda: (dict(body.state), body.clock.now()))
        body.connect(self.receive)
        with self._hub.mailbox:
            # It must hear of a stop, and of what needs approval, before it can act.
            self._hub.mailbox.drain()
        self.bodies[body.name] = body
        if not self._idle.is_set():
            self._tickers[body.name] = Ticker(body)
        return body

    def remove_body(self, name: str) -> None:
        """Let a body go. One that this space was ticking is brought to rest first."""
        if ticker := self._tickers.pop(name, None):
            ticker.stop()
        if body := self.bodies.pop(name, None):
            body.disconnect()
        with self._hub.mailbox:
            member = self._hub.roster.get(name)
            if member is None:
                raise InputError(unknown("body", name, self._hub.roster.by_name))
            self._hub.leave(member)
            self._hub.links.pop(name, None)

    def attach(
        self, name: str, send: ToBodyLink, peek: Callable[[], tuple[dict[str, Any], float]] | None = None
    ) -> None:
        """For carriers: `send` reaches the body of this name. It joins when its Manifest is received."""
        self._hub.mailbox.post(self._hub.links.__setitem__, name, (send, peek))

    def receive(self, message: FromBody) -> None:
        """For carriers: take a message from a body. This never waits."""
        self._hub.mailbox.post(self._hub.receive, message)

    def listen(self, listener: Listener) -> None:
        """Have `listener` see bodies' messages, trail entries and changes of rules. It must be quick."""
        self._hub.listeners.append(listener)

    def unlisten(self, listener: Listener) -> None:
        self._hub.listeners = [each for each in self._hub.listeners if each != listener]

    def absorb(self, records: list[Record]) -> None:
        """Take in lessons, rules and removals that were put straight into the storage."""
        self._hub.mailbox.post(self._hub.absorb, records)

    def note(self, kind: str, text: str, body: str = "", **detail: Any) -> None:
        """Add a line to the audit trail."""
        self._hub.mailbox.post(lambda: self._hub.note(kind, text, body, **detail))

    def serve_control(self) -> Path:
        """Let `plexa status`, the dashboard and MCP reach this space. Returns its private socket."""
        from plexa_space.control import serve_control

        self._control = self._control or serve_control(self)
        return self._control.path

    def set_brain(
        self, brain: str | Brain | Callable[..., Any], settings: BrainSettings | None = None
    ) -> None:
        """Name the teacher. Lessons carry over from one LLM to another, but not to or from a scripted one."""
        made = make_brain(brain, settings=settings, storage=self.storage, clock=self.clock)
        with self._hub.mailbox:
            self._hub.counsel.consultant.brain, self._hub.scripted = made, made.scripted
            self._hub.brief(self._hub.roster)

    def set_goal(self, goal: str) -> None:
        """Change the goal, and wake the brain. What was learned for the old one rests."""
        if not isinstance(goal, str):
            raise InputError(f"a goal is text, not {goal!r:.60}")
        hub = self._hub
        with hub.mailbox:
            if goal == self.goal:
                return
            hub.counsel.goal = goal
            hub.note("goal", f"the goal is now: {goal}")
            hub.brief(hub.roster)
            unstarted = (
                self.bodies and self._idle.is_set() and not any(body.ticking for body in self.bodies.values())
            )
            if not unstarted:
                self._wake()

    def add_guardrail(self, guardrail: Guardrail) -> None:
        """Put a guardrail in the gate of every body in this process, now and later."""
        self._guardrails.append(guardrail)
        for body in self.bodies.values():
            body.add_guardrail(guardrail)

    def require_approval(
        self, tools: Iterable[str] = (), *, below: float = 0.0, approver: Approver | None = None
    ) -> None:
        """Have these tools, and answers of a confidence `below` this, wait for `approver` or `approve`."""
        desk = self._hub.approvals
        with self._hub.mailbox:
            desk.tools, desk.below = (tools,) if isinstance(tools, str) else tuple(tools), below
            desk.approver = approver or desk.approver
            self._hub.brief(self._hub.roster)

    def waiting(self) -> list[ApprovalRequest]:
        """The calls that wait for approval, oldest first."""
        with self._hub.mailbox:
            return list(self._hub.approvals.waiting.values())

    def approve(
        self,
        request: str,
        word: Literal["approve", "deny", "edit"] = "approve",
        call: ToolCall | None = None,
        reason: str = "",
    ) -> None:
        """Give a person's word on the waiting call with this id. An edit passes the whole gate again."""
        if word not in ("approve", "deny", "edit"):
            raise InputError(unknown("word", word, ("approve", "deny", "edit")))
        if (word == "edit") != (call is not None):
            raise InputError("give a call with `edit`, and with no other word")
        with self._hub.mailbox:
            desk = self._hub.approvals
            desk.pass_on(Verdict(request, desk.find(request).body, word, call, reason))

    def invoke(self, body: str, call: Decision) -> Future[Result]:
        """Send a person's call to a body. It passes that body's gate."""
        with self._hub.mailbox:
            return self._hub.commands.send(body, as_call(decision_from_data(call)))

    def estop(self, reason: str = "", body: str | None = None) -> None:
        """Latch the emergency stop in one body, or in all, including those that join later."""
        self._stops.latch(reason or "emergency stop", body)

    def release(self, body: str | None = None) -> None:
        self._stops.latch("", body)

    def teach(self, kind: str, rule: Mapping[str, Any]) -> str:
        """Store a person's rule, and copy it to the bodies of that kind. Returns its id."""
        for manifest in [manifest for manifest in self.manifests() if manifest.kind == kind][:1]:
            with self._hub.mailbox:
                state = self._hub.roster.by_name[manifest.body].last_seen()[0]
            self.rules.check(manifest, rule, state or None)
        identity = self.rules.store(kind, rule, origin="human")
        self.note("correction", f"a person taught rule {identity} for {kind}")
        return identity

    def forget(self, ids: str | Iterable[str], reason: str = "a person removed it") -> list[str]:
        """Remove lessons or rules from the storage and from every body. It reads the storage.

        Returns the ids of the lessons' twins, which say the same and so go with them.
        """
        ids = [ids] if isinstance(ids, str) else list(ids)
        rest = [identity for identity in ids if not self.rules.forget(identity, reason=reason)]
        lessons = self.storage.load(Lesson, ids=rest) if rest else []
        for identity in set(rest) - {lesson.id for lesson in lessons}:
            raise InputError(f"no lesson or rule has the id {identity!r}")
        twins = list(twins_of(lessons, self.storage))
        removals = [Removal(each.id, each.task, reason, self.clock.wall()) for each in lessons + twins]
        for removal in removals:
            self.storage.put(removal)
        self.absorb([*removals])
        for identity in ids + [twin.id for twin in twins]:
            self.note("correction", f"forgot {identity}: {reason}")
        return [twin.id for twin in twins]

    def manifests(self) -> list[Manifest]:
        """Of the bodies that are present."""
        with self._hub.mailbox:
            return [member.manifest for member in self._hub.roster]

    def stats(self) -> dict[str, Any]:
        """Totals, the brain's and the rules' own, and each body's under `bodies`."""
        # A body that is being ticked may be within a slow tick, which this must not wait for.
        resting = [
            name for name in list(self.bodies) if name not in self._tickers or self._tickers[name].ended
        ]
        statuses = {name: self.bodies[name].status() for name in resting}
        with self._hub.mailbox:
            return space_stats(self.name, self._hub, statuses)

    def start(self) -> None:
        """Begin ticking the bodies of this process, each on its own thread, and return."""
        self._check_open()
        if self._idle.is_set():
            self._idle.clear()
            self._tickers = {name: Ticker(body) for name, body in self.bodies.items()}
            for ticker in self._tickers.values():
                ticker.started.wait(1.0)
            with self._hub.mailbox:
                # A body with a situation asks by itself. The others have only the goal to go by.
                if any(
                    body.manifest.tools and not (body.state and body.settings.decision_hz)
                    for body in self.bodies.values()
                ):
                    self._wake()

    def run(self, seconds: float | None = None) -> None:
        """Tick the bodies until `stop`, or until `seconds` have passed."""
        self.start()
        try:
            self._idle.wait(seconds)
        finally:
            self.stop()

    def stop(self) -> None:
        """End the ticking, with every body at rest. This is no emergency stop: `run` can follow."""
        Ticker.stop(*self._tickers.values())
        self._idle.set()

    def close(self) -> None:
        """Stop, close the bodies of this process, and return when all is saved."""
        if self._control:
            self._control.close()
        self.stop()
        for body in list(self.bodies.values()):
            body.close()
        hub, ending = self._hub, Refusal("shutdown", "the space was closed")
        with hub.mailbox:
            if hub.closed:
                return
            hub.commands.abandon(ending)
            hub.counsel.consultant.close()
            brain, hub.closed = self.brain, True
        self._unwatch()
        if brain:
            brain.close()
        (self.rules.close if self._owns_rules else self.rules.flush)()

    def install_shutdown_handlers(self) -> None:
        """Make Ctrl-C and SIGTERM bring every body to rest, save, and exit without a traceback."""

        def shut_gates() -> None:
            for body in self.bodies.values():
                body.shut_gate()

        close_on_signals(shut_gates, self.close)

    def __enter__(self) -> Space:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._hub.closed:
            raise InputError(f"the space {self.name} is closed; make a new one")

    def _wake(self) -> None:
        if self.goal and any(member.manifest.tools for member in self._hub.roster):
            self._hub.counsel.wake(Escalation("", "", "", {}, Priority.HIGH))
