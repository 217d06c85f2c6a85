"""A body's life: how it is built, linked to a space, ticked, stopped and closed."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from scp_body.approval import Approver
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.declarations import (
    Declarations,
    checked_name,
    checked_settings,
    declare,
    default_name,
    yielding,
)
from scp_body.errors import InputError
from scp_body.gate import Gate
from scp_body.guardrails import Guardrail
from scp_body.hooks import Hooks
from scp_body.loop.context import Context
from scp_body.loop.engine import Engine
from scp_body.loop.knowledge import Knowledge
from scp_body.memory.local import LocalMemory
from scp_body.memory.views import AdaptiveMemory, PatternStore, options_of
from scp_body.messages import Manifest, Refusal, Status, Stop, ToBody, ToSpaceLink
from scp_body.running import close_on_signals, keep_pace
from scp_body.settings import BodySettings
from scp_body.storage import Storage, open_storage
from scp_body.task import task_of
from scp_body.tools import Tool

if TYPE_CHECKING:
    from scp_body.brains import Brain, BrainSettings
    from scp_body.consult.standalone import Standalone

B = TypeVar("B", bound="BaseBody")
HUNG_AFTER = 5.0
"""Seconds for which closing waits for a tick to end."""


class BaseBody(Declarations, Hooks):
    """The part of SCPBody that carriers and runners use. Every method is safe from any thread."""

    defaults: Mapping[str, Any] = {}
    """Settings that differ, for this class, from those of BodySettings."""

    def __init__(
        self,
        name: str = "",
        *,
        goal: str = "",
        brain: str | Brain | Callable[..., Any] | None = None,
        brain_settings: BrainSettings | None = None,
        memory: str | Path | Storage | None = None,
        guardrails: Iterable[Guardrail] = (),
        approver: Approver | None = None,
        tools: Iterable[Tool] = (),
        pattern_store: PatternStore | None = None,
        adaptive_memory: AdaptiveMemory | None = None,
        simulated: bool = False,
        scripted: bool = False,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
        **settings: Any,
    ) -> None:
        """`settings` are those of BodySettings, and the attributes of Declarations.

        `brain` makes the body standalone. `memory` is a file or a `postgresql://` address; without
        it, lessons last as long as the body. `scripted` says what teacher its space will have.
        """
        for key in settings.keys() & Declarations.__annotations__.keys():
            setattr(self, key, settings.pop(key))
        self.state = {}
        self.kind = self.kind or self.name or default_name(type(self))
        self.name = checked_name(name or self.name or self.kind)
        manifest, named = declare(self, tools, simulated)
        checked = checked_settings({**self.defaults, **settings}, named)
        gate = Gate(manifest, self.limits, guardrails, clock)
        self._pattern_store = PatternStore() if pattern_store is None else pattern_store
        self._adaptive_memory = AdaptiveMemory() if adaptive_memory is None else adaptive_memory
        self._owned: list[Callable[[], object]] = []
        storage = memory if isinstance(memory, Storage) else self._own(open_storage(memory, clock=clock))
        try:
            teacher = None if brain is None else self._make_brain(brain, brain_settings, storage, clock)
            task = task_of(manifest, goal, teacher.scripted if teacher else scripted)
            local = LocalMemory(
                task=task.id,
                manifest=manifest,
                options=options_of(self._adaptive_memory, self._pattern_store),
                error_budget=checked.error_budget,
                storage=storage,
                clock=clock,
                rng=rng,
            )
        except BaseException:
            self._release_owned()
            raise
        context = self._context = Context(self, manifest, checked, gate, clock, storage)
        self._engine = Engine(context, Knowledge(context, task, self._own(local)), named)
        for view in (self._adaptive_memory, self._pattern_store):
            view.join(local, context.mailbox)
        self._engine.actor.approvals.approver = approver
        self._standalone: Standalone | None = None
        if teacher is not None:
            from scp_body.consult import standalone

            context.link = self._standalone = self._own(standalone.Standalone(self._engine, teacher))
        if memory is not None and not isinstance(memory, Storage):
            self._engine.exchange.follow_storage()

    @property
    def manifest(self) -> Manifest:
        return self._context.manifest

    @property
    def settings(self) -> BodySettings:
        return self._context.settings

    @property
    def clock(self) -> Clock:
        return self._context.clock

    @yielding
    def mode(self) -> str:
        """ "standalone" with a brain of its own, "managed" in a space, and else "bare"."""
        return "standalone" if self._standalone else "managed" if self._context.in_space else "bare"

    @yielding
    def stopped(self) -> bool:
        return bool(self._context.gate.stopped)

    @property
    def ticking(self) -> bool:
        return self._context.ticking

    @yielding
    def closed(self) -> bool:
        return self._context.closed

    def configure(self, **settings: Any) -> None:
        """Change settings, also while running. If one is invalid, none changes."""
        context = self._context
        with context.mailbox:
            changed = checked_settings({**dict(context.settings), **settings}, context.gate.toolbox.specs)
            if changed.shadow and not context.settings.shadow:
                self._engine.halt(Refusal("stale", "the body went into shadow mode"))
            leaves_shadow, context.settings = context.settings.shadow and not changed.shadow, changed
            self._engine.knowledge.memory.error_budget = changed.error_budget
            if leaves_shadow:
                self._engine.halt(Refusal("stale", "the body left shadow mode"))

    def redeclare(self, tools: Iterable[Tool], **attributes: Any) -> None:
        """Take other tools, as a body does that stands for a remote one. It is then on another task."""
        with self._context.mailbox:
            vars(self).update(attributes)
            manifest, named = declare(self, tools, self.manifest.simulated)
            checked_settings(dict(self.settings), named)
            self._engine.redeclare(manifest, named, self.limits)

    def connect(self, send: ToSpaceLink, patience: float = 0.0) -> None:
        """Join a space: `send` carries messages to it, and its own go to `receive`.

        When its ticks begin, or go on after a gap, it holds until it hears from the space, for up to
        `patience` seconds.
        """
        if self._standalone:
            raise InputError(
                f"{self.name} has a brain of its own; build it without `brain=` to put it in a space"
            )
        with self._context.mailbox:
            self._engine.join(send, patience)

    def disconnect(self) -> None:
        """Leave the space, and go on with what is known."""
        with self._context.mailbox:
            self._context.link, self._context.in_space = self._standalone, False
            self._engine.space_session = ""
            self._engine.asker.abandon(Refusal("shutdown", "the body left its space"))

    def listen(self, listener: ToSpaceLink) -> None:
        """Have `listener` see all that the body sends. It runs on the tick, so it must be quick."""
        self._context.listeners.append(listener)

    def receive(self, message: ToBody) -> None:
        """Take a message from the space. This never waits."""
        if isinstance(message, Stop) and message.engaged and not self._context.closed:
            # A tick that is under way must not act before the stop gets its turn.
            self._engine.latch.shut(message.reason)
        self._context.mailbox.post(self._engine.receive, message)

    def tick(self) -> None:
        """One control cycle: sense, reflex, and a decision if one is due. An override must call this."""
        with self._context.mailbox:
            self._engine.tick()

    def guarded_tick(self) -> None:
        """`tick`, for runners: if an override raises, the body holds and the loop goes on."""
        try:
            self.tick()
        except Exception as error:
            with self._context.mailbox:
                self._engine.fail(error)
                self._engine.beat()
        else:
            if not (self._context.tally.counts["ticks"] or self._context.closed):
                self._context.warn(
                    "tick() must call super().tick(), or no reflex runs and nothing is decided"
                )

    def run(self, seconds: float | None = None) -> None:
        """Tick at `tick_hz` until `seconds` have passed or the body is closed, and then hold."""
        keep_pace(self, lambda: True, seconds)

    def halt(self, reason: str = "the body was halted") -> None:
        """Run the safe tool and void what is pending. Nothing latches: the next tick decides anew."""
        with self._context.mailbox:
            if not self._context.closed:
                self._engine.halt(Refusal("stopped", reason))

    def end_ticking(self) -> None:
        """For runners: hold, and take no call from the brain until the next tick, since none would end it."""
        with self._context.mailbox:
            self._context.end_ticking()
            BaseBody.halt(self, "the body ticks no more")
            self._context.run_waiting()

    def estop(self, reason: str = "") -> None:
        """Latch the emergency stop: only the safe tool runs until `release`, also after a restart."""
        self._engine.latch.engage(reason)

    def release(self) -> None:
        self._engine.latch.release()

    def responds_within(self, seconds: float) -> bool:
        """For runners: false while a tick hangs, when `status`, `halt` and `close` would wait for it."""
        return self._context.mailbox.is_free_within(seconds)

    def status(self) -> Status:
        with self._context.mailbox:
            return self._engine.status()

    def stats(self) -> dict[str, Any]:
        """Counts of decisions, brain calls and ticks, what is wrong if anything, and the memory's own."""
        with self._context.mailbox:
            stats = self._engine.stats()
        return stats | {"brain": self._standalone.brain.stats()} if self._standalone else stats

    def flush(self) -> None:
        """Wait for pending fits and writes."""
        self._engine.knowledge.memory.flush(self._context.mailbox)
        self._context.storage.flush()

    def close(self) -> None:
        """Run the safe tool, tell the space, and return when all is saved.

        If a tick hangs, it saves and returns all the same. The rest follows if that tick ever ends.
        """
        context, engine = self._context, self._engine
        if not self.responds_within(HUNG_AFTER):
            context.warn("a tick hangs, so the safe tool could not be run")
            self.shut_gate()
            context.storage.flush()
            context.mailbox.post(self.close)
            return
        with context.mailbox:
            if context.closed:
                return
            engine.close()
        if engine.actor.async_tools:
            engine.actor.async_tools.close()
        self._release_owned()

    def install_shutdown_handlers(self) -> None:
        """Make Ctrl-C and SIGTERM run the safe tool, save, and exit without a traceback."""
        close_on_signals(self.shut_gate, self.close)

    def __enter__(self: B) -> B:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def shut_gate(self) -> None:
        """Hold from now on, because the program is ending. Unlike a stop, it is not stored."""
        self._context.gate.stopped = self._context.gate.stopped or "the program is ending"
        self._context.mailbox.post(BaseBody.halt, self, "the program is ending")

    def _make_brain(
        self, brain: Any, settings: BrainSettings | None, storage: Storage, clock: Clock
    ) -> Brain:
        from scp_body.brains import make_brain

        made = make_brain(brain, settings=settings, storage=storage, clock=clock)
        return self._own(made) if isinstance(brain, str) else made

    def _own(self, resource: Any) -> Any:
        self._owned.append(resource.close)
        return resource

    def _release_owned(self) -> None:
        while self._owned:
            self._owned.pop()()
