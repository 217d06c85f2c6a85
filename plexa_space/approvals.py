"""The calls that wait in a space for a person's word."""

from __future__ import annotations

import logging
from typing import Literal

from plexa_space.members import Roster
from scp_body.approval import Approver, ask_approver
from scp_body.clock import Clock
from scp_body.decision import ToolCall, as_call, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.mailbox import Mailbox
from scp_body.messages import ApprovalRequest, Verdict

log = logging.getLogger("plexa_space")
WORDS = ("approve", "deny", "edit")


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

    def require(self, tools: tuple[str, ...], below: float, approver: Approver | None) -> None:
        if not (isinstance(below, (int, float)) and 0 <= below <= 1):
            raise InputError(f"below is {below!r:.60}; it must be a confidence from 0 to 1")
        known = {tool.name for member in self._roster for tool in member.manifest.tools}
        for tool in tools:
            if not isinstance(tool, str):
                raise InputError(f"{tool!r:.60} is not the name of a tool")
            if known and tool not in known:  # No error, since a body that has it may yet join.
                log.warning("approval is required for an %s", unknown("tool", tool, known))
        self.tools, self.below, self.approver = tools, below, approver or self.approver

    def receive(self, request: ApprovalRequest) -> None:
        if request.id in self.waiting:
            return
        self.waiting[request.id] = request
        self._clock.after(request.timeout, lambda: self._mailbox.post(self.waiting.pop, request.id, None))
        if self.approver is not None:
            ask_approver(
                self.approver,
                request,
                self._clock,
                lambda verdict: self._mailbox.post(self._pass_on, verdict),
            )

    def answer(
        self, identity: str, word: Literal["approve", "deny", "edit"], call: ToolCall | None, reason: str
    ) -> None:
        """A person's word on a waiting call."""
        if word not in WORDS:
            raise InputError(unknown("word", word, WORDS))
        if (word == "edit") != (call is not None):
            raise InputError("give a call with `edit`, and with no other word")
        if identity not in self.waiting:
            raise InputError(unknown("waiting call", identity, self.waiting))
        edit = None if call is None else as_call(decision_from_data(call))
        self._pass_on(Verdict(identity, self.waiting[identity].body, word, edit, reason))

    def drop(self, body: str) -> None:
        """The body has stopped, restarted or changed its task, and so has voided its requests."""
        for request in list(self.waiting.values()):
            if request.body == body:
                del self.waiting[request.id]

    def _pass_on(self, verdict: Verdict) -> None:
        if self.waiting.pop(verdict.id, None) and (member := self._roster.get(verdict.body)):
            member.tell(verdict)
