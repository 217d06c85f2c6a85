"""The cart-pole's tools, reflex and outcomes. It knows nothing of the simulator."""

from typing import Annotated, Literal

from pydantic import Field

from scp_body import ToolCall, tool
from scp_body.bindings import Muscle
from scp_body.situation import Situation

FULL_FORCE = 15.0
"""Newtons."""


class CartPole(Muscle):
    @tool
    def apply_force(
        self, direction: Literal["left", "right"], magnitude: Annotated[float, Field(ge=0, le=1)]
    ) -> None:
        """Push the cart. A magnitude of 1 is 15 N."""
        self.set_actuators(force=FULL_FORCE * (magnitude if direction == "right" else -magnitude))

    @tool(safe=True)
    def hold(self) -> None:
        """Apply no force."""
        self.set_actuators(force=0.0)

    def reflex(self, situation: Situation) -> ToolCall | None:
        """Near a fall, drive under the pole. Once it is down, there is nothing to save."""
        angle = situation["pole_angle"]
        if not 0.5 < abs(angle) <= 0.7:
            return None
        return ToolCall("apply_force", {"direction": "right" if angle > 0 else "left", "magnitude": 0.6})

    def situation(self) -> Situation | None:
        """A fallen pole, or a cart past the rail's end, is not worth a question."""
        down = abs(self.state["pole_angle"]) > 0.7 or abs(self.state["cart_pos"]) > 2
        return None if down else dict(self.state)

    def evaluate_outcome(self, state: Situation) -> bool | None:
        angle = abs(state["pole_angle"])
        return False if angle > 0.6 else True if angle < 0.1 else None
