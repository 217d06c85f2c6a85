"""The calls that wait in a space for a person's word."""

from __future__ import annotations

from plexa_space.members import Roster
from scp_body.approval import Approver, ask_approver
from scp_body.clock import Clock
from scp_body.errors import InputError, unknown
from scp_body.mailbox import Mailbox
from scp_body.messages import ApprovalRequest, Verdict


class ApprovalDesk:
    """Puts each request to the `approver`, if there is one. The body's gate has the last word."""

    def __init__(self, roster: Roster, clock: Clock, mailbox: Mailbox) -> None:
        self.approver: Approver | None = None
        self.tools: tuple[str, ...] = ()
        self.below = 0.0
        self.waiting: dict[str, ApprovalRequest] = {}
        self._roster = roster
        self._clock = clock
        self._mailbox = mailbox

    def receive(self, request: ApprovalRequest) -> None:
        if request.id in self.waiting:
            return
        self.waiting[request.id] = request
        self._clock.after(request.timeout, lambda: self._mailbox.post(self.waiting.pop, request.id, None))
        if self.approver is not None:
            ask_approver(
                self.approver, request, self._clock, lambda verdict: self._mailbox.post(self.pass_on, verdict)
            )

    def find(self, identity: str) -> ApprovalRequest:
        if identity not in self.waiting:
            raise InputError(unknown("waiting call", identity, self.waiting))
        return self.waiting[identity]

    def pass_on(self, verdict: Verdict) -> None:
        if self.waiting.pop(verdict.id, None) and (member := self._roster.get(verdict.body)):
            member.tell(verdict)

    def drop(self, body: str) -> None:
        """The body has stopped, restarted or changed its task, and so has voided its requests."""
        for request in list(self.waiting.values()):
            if request.body == body:
                del self.waiting[request.id]
