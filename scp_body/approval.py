"""Asking a callback for approval. Only a plain yes counts."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from concurrent.futures import Future

from scp_body.clock import Clock
from scp_body.decision import ToolCall
from scp_body.messages import ApprovalRequest, Verdict

Approver = Callable[[ApprovalRequest], object]
"""Returns True to approve, or a ToolCall to run that instead. Anything else denies. It may block."""


def ask_approver(
    approver: Approver, request: ApprovalRequest, clock: Clock, deliver: Callable[[Verdict], object]
) -> None:
    """Put a request to an approver, off the tick, and deliver its word."""

    def ask() -> object:
        import asyncio

        word = approver(request)
        return asyncio.run(word) if inspect.iscoroutine(word) else word

    def done(future: Future[object]) -> None:
        if error := future.exception():
            deliver(Verdict(request.id, request.body, "deny", reason=f"the approver raised {error!r:.200}"))
        elif (word := future.result()) is True:
            deliver(Verdict(request.id, request.body, "approve"))
        elif isinstance(word, ToolCall):
            deliver(Verdict(request.id, request.body, "edit", word))
        else:
            deliver(Verdict(request.id, request.body, "deny", reason=f"the approver said {word!r:.60}"))

    clock.spawn(ask, done)
