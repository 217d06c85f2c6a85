"""Calls that wait for a person. An approval is good for one use, and for a limited time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from scp_body.approval import Approver, ask_approver
from scp_body.clock import Timer
from scp_body.decision import Answer, ToolCall, as_call, copy_of
from scp_body.loop.context import Context
from scp_body.messages import ApprovalRequest, Refusal, Verdict
from scp_body.situation import Situation

MAX_WAITING = 16


@dataclass(frozen=True, slots=True)
class _Waiting:
    request: ApprovalRequest
    deadline: float
    timer: Timer
    then: Callable[[Verdict | Refusal], object]


class Approvals:
    """Asks the body's own `approver` or, without one, the space."""

    def __init__(self, context: Context, declared: Callable[[str], bool]) -> None:
        self.approver: Approver | None = None
        self.space_tools: tuple[str, ...] = ()
        self.space_below = 0.0
        self._context = context
        self._declared = declared
        self._waiting: dict[str, _Waiting] = {}

    @property
    def waiting(self) -> list[ApprovalRequest]:
        return [waiting.request for waiting in self._waiting.values()]

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def needed(self, call: ToolCall, answer: Answer) -> bool:
        settings, tool = self._context.settings, call.tool
        if call == self._context.gate.safe_call:
            return False
        by_tool = self._declared(tool) or tool in settings.needs_approval or tool in self.space_tools
        below = max(settings.approve_below, self.space_below)
        return by_tool or (below > 0 and not answer.confidence >= below)

    def request(
        self,
        call: ToolCall,
        situation: Situation,
        answer: Answer,
        then: Callable[[Verdict | Refusal], object],
    ) -> None:
        """Ask. `then` gets a yes or an edit as a Verdict, and everything else as a Refusal."""
        context, timeout = self._context, self._context.settings.approval_timeout
        if self.approver is None and not context.in_space:
            then(Refusal("denied", f"{call} needs approval, and there is nobody to ask"))
            return
        if len(self._waiting) >= MAX_WAITING:
            then(Refusal("denied", f"{MAX_WAITING} calls are waiting for approval already"))
            return
        # The approver gets a copy: what it approves must be what it was shown.
        request = ApprovalRequest(
            id=context.next_id(),
            body=context.manifest.body,
            call=as_call(copy_of(call)),
            situation=dict(situation),
            source=answer.source,
            confidence=answer.confidence,
            timeout=timeout,
        )
        lapse = Verdict(request.id, request.body, "deny", reason=f"no approval within {timeout:g} s")
        timer = context.clock.after(timeout, lambda: self.post(lapse))
        self._waiting[request.id] = _Waiting(request, context.clock.now() + timeout, timer, then)
        if self.approver is None:
            context.send(request)
        else:
            ask_approver(self.approver, request, context.clock, self.post)

    def post(self, verdict: Verdict) -> None:
        self._context.mailbox.post(self._context.on_tick, self.receive, verdict)

    def receive(self, verdict: Verdict) -> None:
        waiting = self._waiting.pop(verdict.id, None)
        if waiting is None:
            return
        waiting.timer.cancel()
        if verdict.word == "approve" or (verdict.word == "edit" and verdict.call is not None):
            if self._context.clock.now() <= waiting.deadline:
                edit = f", edited to {verdict.call}" if verdict.word == "edit" else ""
                self._context.trail("approval", f"approved {waiting.request.call}{edit}")
                waiting.then(verdict)
                return
            verdict = Verdict(verdict.id, verdict.body, "deny", reason="the approval came too late")
        waiting.then(Refusal("denied", verdict.reason or "a person said no"))

    def void(self, refusal: Refusal) -> None:
        """Refuse all that waits. An approval that comes afterwards runs nothing."""
        while self._waiting:
            waiting = self._waiting.popitem()[1]
            waiting.timer.cancel()
            waiting.then(refusal)
