"""The emergency stop. It latches in the body, needs nobody else, and outlives a restart."""

from __future__ import annotations

from collections.abc import Callable

from scp_body.loop.context import Context
from scp_body.messages import Refusal
from scp_body.records import Flag
from scp_body.storage import StorageError

UNKNOWN = "the storage cannot be read, so a stop from before this start may still be latched"
RETRY_EVERY = 1.0


class Latch:
    """`halt` brings the body to rest. While the stored latch cannot be read, the body is stopped."""

    def __init__(self, context: Context, halt: Callable[[Refusal], object]) -> None:
        self._context = context
        self._halt = halt
        self._flag = f"stop/{context.manifest.body}"
        context.gate.stopped = self._read()
        self._read_again()

    def engage(self, reason: str) -> None:
        context = self._context
        context.gate.stopped = reason = reason or "emergency stop"
        with context.mailbox:
            self._halt(Refusal("stopped", reason))
            context.storage.put(Flag(self._flag, context.clock.wall(), reason))
            context.trail("stop", f"stopped: {reason}")

    def release(self) -> None:
        context = self._context
        with context.mailbox:
            if context.gate.stopped and not context.closed:
                self._halt(Refusal("stopped", context.gate.stopped))
                context.gate.stopped = ""
                context.storage.put(Flag(self._flag, context.clock.wall(), ""))
                context.trail("stop", "the stop was released")

    def _read(self) -> str:
        try:
            flag = self._context.storage.get(Flag, self._flag)
        except StorageError:
            return UNKNOWN
        return str(flag.value) if flag else ""

    def _read_again(self) -> None:
        context = self._context

        def settle(reason: str) -> None:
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
