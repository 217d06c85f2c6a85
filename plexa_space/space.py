"""Space: many bodies under one brain. The same class runs in one process and in the space node."""

from __future__ import annotations

import random
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from plexa_space.forgetting import forget
from plexa_space.hub import Hub, Listener
from plexa_space.local_bodies import LocalBodies
from plexa_space.rules.vetting import check_threshold, learned_variables
from plexa_space.stats import space_stats
from plexa_space.stops import Stops
from plexa_space.vertical_memory import VerticalMemory
from scp_body.approval import Approver
from scp_body.body import SCPBody
from scp_body.brains import Brain, BrainSettings, make_brain
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.decision import Decision, ToolCall, as_call, decision_from_data
from scp_body.errors import InputError
from scp_body.guardrails import Guardrail
from scp_body.memory.evidence import check_budget
from scp_body.messages import ApprovalRequest, FromBody, Manifest, Result, ToBodyLink
from scp_body.rules import parse_rule
from scp_body.running import close_on_signals
from scp_body.storage import Storage
from scp_body.storage.query import whole

if TYPE_CHECKING:
    from plexa_space.control.local import ControlServer

B = TypeVar("B", bound=SCPBody)


class Space:
    """Owns the brain and the rules. It is driven by the bodies' messages, and safe from any thread.

    At most `max_calls` questions are with the brain at once, and `max_queue` wait for their turn.
    `error_budget` is that of the rules, and of each body that is added without one of its own.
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
        max_calls, max_queue = whole("max_calls", max_calls, 1), whole("max_queue", max_queue, 1)
        self.name = name
        self.clock = clock
        self._control: ControlServer | None = None
        self._closing = threading.RLock()
        with ExitStack() as owned:
            if isinstance(memory, VerticalMemory):
                self.rules = memory
                owned.callback(memory.flush)
            else:
                rules = VerticalMemory(memory, error_budget=error_budget, clock=clock, rng=rng)
                self.rules = owned.enter_context(rules)
            self.storage = self.rules.storage
            self._hub = Hub(self.rules, clock, max_calls=max_calls, max_queue=max_queue)
            self._hub.counsel.goal, self._hub.approvals.approver = _checked_goal(goal), approver
            self._stops = Stops(self._hub, name)
            self._local = LocalBodies(self._hub, check_budget(error_budget))
            self._brains: list[Brain] = []
            owned.callback(self._close_brains)  # What comes later is closed sooner.
            owned.callback(self._hub.close)
            owned.callback(self._local.close)
            if brain is not None:
                self.set_brain(brain, brain_settings)
            self._owned = owned.pop_all()

    @property
    def bodies(self) -> dict[str, SCPBody]:
        """The bodies in this process."""
        return self._local.by_name

    @property
    def goal(self) -> str:
        return self._hub.counsel.goal

    @property
    def brain(self) -> Brain | None:
        return self._hub.counsel.consultant.brain

    def add_body(self, body: B) -> B:
        """Take in a body of this process, also while running. A closed one's name can be used again."""
        self._check_open()
        self._local.add(body)
        return body

    def remove_body(self, name: str) -> None:
        """Let a body go. One that this space was ticking is brought to rest first."""
        self._local.remove(name)
        with self._hub.mailbox:
            self._hub.remove(name)

    def attach(self, name: str, send: ToBodyLink) -> None:
        """For carriers: `send` reaches the body of this name. It joins when its Manifest is received."""
        self._hub.attach(name, send)

    def receive(self, message: FromBody) -> None:
        """For carriers: take a message from a body. This never waits."""
        self._hub.mailbox.post(self._hub.receive, message)

    def listen(self, listener: Listener) -> None:
        """Have `listener` see bodies' messages, trail entries and changes of rules. It must be quick."""
        self._hub.listeners.append(listener)

    def unlisten(self, listener: Listener) -> None:
        self._hub.listeners = [each for each in self._hub.listeners if each != listener]

    def note(self, kind: str, text: str, body: str = "", **detail: Any) -> None:
        """Add a line to the audit trail."""
        self._hub.mailbox.post(lambda: self._hub.note(kind, text, body, **detail))

    def serve_control(self) -> Path:
        """Let `plexa status`, the dashboard and MCP reach this space. Returns its private socket."""
        from plexa_space.control import serve_control

        self._check_open()
        self._control = self._control or self._owned.enter_context(serve_control(self))
        return self._control.path

    def set_brain(
        self, brain: str | Brain | Callable[..., Any], settings: BrainSettings | None = None
    ) -> None:
        """Name the teacher. Lessons carry over from one LLM to another, but not to or from a scripted one."""
        made = make_brain(brain, settings=settings, storage=self.storage, clock=self.clock)
        with self._hub.mailbox:
            self._brains.append(made)
            self._hub.counsel.consultant.brain = made
            self._hub.brief(self._hub.roster)

    def set_goal(self, goal: str) -> None:
        """Change the goal, and wake the brain. What was learned for the old one rests."""
        hub, bodies = self._hub, self._local.all()
        with hub.mailbox:
            if _checked_goal(goal) == self.goal:
                return
            hub.counsel.goal = goal
            hub.note("goal", f"the goal is now: {goal}")
            hub.brief(hub.roster)
            # Where the bodies have yet to tick, `start` wakes it.
            if not bodies or not self._local.idle.is_set() or any(body.ticking for body in bodies):
                hub.counsel.wake_for_goal()

    def add_guardrail(self, guardrail: Guardrail) -> None:
        """Put a guardrail in the gate of every body in this process, now and later."""
        self._local.add_guardrail(guardrail)

    def require_approval(
        self, tools: Iterable[str] = (), *, below: float = 0.0, approver: Approver | None = None
    ) -> None:
        """Have these tools, and answers of a confidence `below` this, wait for `approver` or `approve`."""
        with self._hub.mailbox:
            self._hub.approvals.require((tools,) if isinstance(tools, str) else tuple(tools), below, approver)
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
        with self._hub.mailbox:
            self._hub.approvals.answer(request, word, call, reason)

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
        with self._hub.mailbox:
            roster = self._hub.roster
            member = next((each for each in roster if each.manifest.kind == kind), None)
            if member is None and (named := roster.present(kind)):
                raise InputError(f"{kind} is one body; a rule is for its kind, {named.manifest.kind!r}")
            seen = member.variables(self.clock.now()) if member else {}
        if member:
            learned = learned_variables(self.storage, member.task.id) if seen else {}
            self.rules.check(member.manifest, rule, learned | seen)
        check_threshold(parse_rule(rule, None))
        identity = self.rules.store(kind, rule, origin="human")
        self.note("correction", f"a person taught rule {identity} for {kind}")
        return identity

    def forget(self, ids: str | Iterable[str], reason: str = "a person removed it") -> list[str]:
        """Remove lessons or rules from the storage and from every body. It reads the storage.

        Returns the ids of the lessons' twins, which say the same and so go with them.
        """
        ids = [ids] if isinstance(ids, str) else list(ids)
        twins = forget(ids, self.rules, reason, self.clock.wall())
        for identity in ids + twins:
            self.note("correction", f"forgot {identity}: {reason}")
        return twins

    def manifests(self) -> list[Manifest]:
        """Of the bodies that are present."""
        with self._hub.mailbox:
            return [member.manifest for member in self._hub.roster]

    def stats(self) -> dict[str, Any]:
        """Totals, the brain's and the rules' own, and each body's under `bodies`."""
        statuses = self._local.statuses()
        with self._hub.mailbox:
            return space_stats(self.name, self._hub, statuses)

    def start(self) -> None:
        """Begin ticking the bodies of this process, each on its own thread, and return."""
        self._check_open()
        # A body with a situation asks by itself. The others have only the goal to go by.
        if self._local.start() and any(
            body.manifest.tools and not (body.state and body.settings.decision_hz)
            for body in self._local.all()
        ):
            with self._hub.mailbox:
                self._hub.counsel.wake_for_goal()

    def run(self, seconds: float | None = None) -> None:
        """Tick the bodies until `stop`, or until `seconds` have passed."""
        self.start()
        try:
            self._local.idle.wait(seconds)
        finally:
            self.stop()

    def stop(self) -> None:
        """End the ticking, with every body at rest. This is no emergency stop: `run` can follow."""
        self._local.stop()

    def close(self) -> None:
        """Stop, close the bodies of this process, and return when all is saved.

        A body whose tick hangs is left open, with its gate shut and an error in the log.
        """
        with self._closing:
            self._owned.close()

    def install_shutdown_handlers(self) -> None:
        """Make Ctrl-C and SIGTERM bring every body to rest, save, and exit without a traceback."""
        close_on_signals(self._local.shut_gates, self.close)

    def __enter__(self) -> Space:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._hub.closed:
            raise InputError(f"the space {self.name} is closed; make a new one")

    def _close_brains(self) -> None:
        """One that was replaced may have had a call under way, so it stayed open."""
        for brain in self._brains:
            brain.close()


def _checked_goal(goal: str) -> str:
    if not isinstance(goal, str):
        raise InputError(f"a goal is text, not {goal!r:.60}")
    return goal
