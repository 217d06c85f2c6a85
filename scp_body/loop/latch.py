"""The emergency stop. It latches in the body, needs nobody else, and outlives a restart."""

from __future__ import annotations

import threading
from collections.abc import Callable

from scp_body.loop.context import Context
from scp_body.messages import Refusal, Stop
from scp_body.records import Flag
from scp_body.storage import StorageError

UNKNOWN = "the storage cannot be read, so a stop from before this start may still be latched"
RETRY_EVERY = 1.0
RELEASE_LASTS = 2.0
"""Seconds, beyond a tick's period, from the status that a release rests on until it is void."""


class Latch:
    """`halt` brings the body to rest. While the stored latch cannot be read, the body is stopped."""

    def __init__(self, context: Context, halt: Callable[[Refusal], object]) -> None:
        self._context = context
        self._halt = halt
        self._flag = f"stop/{context.manifest.body}"
        self._stopped_here_at = float("-inf")
        self._stops = 0
        self._lock = threading.RLock()
        """Orders stops and releases, since a stop does not wait for the body's turn."""
        context.gate.stopped = self._read()
        self._read_again()

    def receive(self, stop: Stop) -> None:
        """A stop holds however late. A release is void if it was held up, or crossed a stop made here."""
        context = self._context
        if stop.engaged:
            self._engage(stop.reason)
        elif objection := context.gate.stopped and stop.stamp is not None and self._objection(stop.stamp):
            context.warn(f"a release was not obeyed, since {objection}; release it again")
            context.trail("stop", f"a release was not obeyed, since {objection}")
        else:
            self.release()

    def engage(self, reason: str) -> None:
        self._stopped_here_at = self._context.clock.now()
        self._engage(reason)

    def shut(self, reason: str) -> str:
        """Shut the gate and store that, without waiting for a tick, which may hang. Returns the reason."""
        with self._lock:
            self._stops += 1
            self._set(reason := reason or "emergency stop")
        return reason

    def release(self) -> None:
        """Open the gate, unless another stop comes meanwhile."""
        context, stops = self._context, self._stops
        with context.mailbox:
            if context.gate.stopped and not context.closed:
                self._halt(Refusal("stopped", context.gate.stopped))
                with self._lock:
                    if self._stops == stops:
                        self._set("")
                        context.trail("stop", "the stop was released")

    def _engage(self, reason: str) -> None:
        reason = self.shut(reason)
        with self._context.mailbox:
            self._halt(Refusal("stopped", reason))
            self._context.trail("stop", f"stopped: {reason}")

    def _set(self, reason: str) -> None:
        context = self._context
        context.gate.stopped = reason
        if not context.storage.closed:
            context.storage.put(Flag(self._flag, context.clock.wall(), reason))

    def _objection(self, stamp: float) -> str:
        context = self._context
        if not 0 <= context.clock.now() - stamp <= RELEASE_LASTS + 1 / context.settings.tick_hz:
            return "it was held up on its way"
        return "the body was stopped again meanwhile" if stamp < self._stopped_here_at else ""

    def _read(self) -> str:
        try:
            flag = self._context.storage.get(Flag, self._flag)
        except StorageError:
            return UNKNOWN
        return str(flag.value) if flag else ""

    def _read_again(self) -> None:
        context = self._context

        def settle(reason: str) -> None:
            with self._lock:
                if context.gate.stopped == UNKNOWN:
                    context.gate.stopped = reason
            self._read_again()

        if context.gate.stopped == UNKNOWN and not context.closed:
            context.clock.after(
                RETRY_EVERY,
                lambda: context.clock.spawn(
                    self._read, lambda read: context.mailbox.post(settle, read.result())
                ),
            )
