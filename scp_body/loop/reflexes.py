"""Following a reflex or a person's rule, on every tick that it fires."""

from __future__ import annotations

from scp_body.decision import Answer, as_call
from scp_body.loop.actor import Act, Actor
from scp_body.loop.pace import Pace
from scp_body.situation import Situation


class Reflexes:
    """Nothing else takes the actuators while one is in force. It is counted at the usual pace."""

    def __init__(self, actor: Actor, pace: Pace) -> None:
        self.in_force = ""
        """The tool that one is calling, or ""."""
        self._actor = actor
        self._pace = pace

    def follow(self, answer: Answer, situation: Situation, now: float) -> None:
        actor, call, before = self._actor, as_call(answer.decision), self._actor.standing
        new = call.tool != self.in_force or self._pace.is_due(now)
        self.in_force = call.tool
        stands = before is not None and before.call == call
        if stands and (actor.running or not new):
            return
        if new:
            self._pace.decided(now)
        refusal = None
        if not actor.approvals.needed(call, answer) or (new and not actor.approvals):
            refusal = actor.act(
                Act(situation, answer, stale=lambda _: self._ended(call.tool), repeat=not new)
            )
        too_soon = (
            refusal is not None
            and refusal.code == "rate"
            and before is not None
            and before.call.tool == call.tool
        )
        if actor.standing is before and not too_soon:
            # What ran before must not go on in a state that called for a reflex.
            actor.hold()

    def release(self) -> None:
        """It fires no more, so a decision is due at once."""
        self.in_force = ""
        self._pace.due_in(0.0)

    def objection(self) -> str:
        return self.in_force and f"a reflex or a person's rule is in force ({self.in_force})"

    def _ended(self, tool: str) -> str:
        return "" if self.in_force == tool else "the reflex has ended"
