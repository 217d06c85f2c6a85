"""The methods that a body's author overrides."""

from __future__ import annotations

from typing import Any

from scp_body.decision import Decision
from scp_body.messages import Event
from scp_body.situation import Situation


class Hooks:
    """All of them run on the tick, so they must be quick. One that raises makes the body hold."""

    state: dict[str, Any]
    """What the body knows of itself and its surroundings. Change it with `set_state`."""

    def sense(self) -> None:
        """Read the sensors into the state. Runs first on each tick."""

    def fault(self) -> str:
        """Why the sensors cannot be trusted, or "". While there is a reason, the body holds."""
        return ""

    def reflex(self, situation: Situation) -> Decision | None:
        """A decision that cannot wait. It is checked on each tick, before every other layer."""
        return None

    def situation(self) -> Situation | None:
        """What the next decision is about, or None where there is nothing to decide."""
        return dict(self.state) or None

    def situation_for(self, event: Event) -> Situation | None:
        """What the decision for an event is about, in a body whose `decision_hz` is 0."""
        return {**self.state, **event.payload, "event": event.type}

    def busy(self) -> bool:
        """Whether the last decision is still being carried out. No new one is made meanwhile."""
        return False

    def evaluate_outcome(self, state: Situation) -> bool | None:
        """Whether things stand well, or None where that cannot be told. Judges a decision as it ends."""
        return None

    def on_event(self, event: Event) -> None:
        """Hear another body's event: one addressed to this body, or of a type in `hears`."""
