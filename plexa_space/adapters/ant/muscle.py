"""The gait: a trot, steered by taking longer steps on one side. The brain picks only heading and pace."""

import math
from typing import Annotated

from pydantic import Field

from scp_body import tool
from scp_body.bindings import Muscle

FAR, TOUCHING = 1.3, 0.5
"""Metres from which a pillar does not matter, and at which the legs reach it."""
STRIDES_HZ = 2.5
LIFT = 0.15
"""Radians that a leg is raised while it swings forward."""
LEGS = ((1, 0.0), (1, math.pi), (-1, 0.0), (-1, math.pi))
"""Each leg's side (left is 1) and phase, in the embodiment's order. Diagonal legs move together."""
EASING = 0.15
"""Seconds in which the stride follows a new decision."""
STEP, TURN = 0.35, 0.2
"""Radians of swing that go into moving on at full pace, and into the tightest turn."""


class Ant(Muscle):
    wanted = stride = (0.0, 0.0)

    @tool
    def walk(
        self, heading: Annotated[float, Field(ge=-1, le=1)], pace: Annotated[float, Field(ge=0, le=1)]
    ) -> None:
        """Walk on. A heading of 1 is hard left, 0 straight on, and -1 hard right. A pace of 1 is 0.8 m/s."""
        self.wanted = STEP * pace * (1 - 0.5 * abs(heading)), TURN * heading

    @tool
    def back_away(self) -> None:
        """Walk backwards."""
        self.wanted = -0.2, 0.0

    @tool(safe=True)
    def stand(self) -> None:
        """Stand still."""
        self.wanted = 0.0, 0.0

    def sense(self) -> None:
        room = self.sensors["room"]
        nearer = min(room, key=room.get)
        closeness = min(max((FAR - room[nearer]) / (FAR - TOUCHING), 0.0), 1.0)
        self.set_state({f"pillar_{side}": closeness if side == nearer else 0.0 for side in room})
        self.set_state(bearing=min(max(self.sensors["goal"]["bearing"], -1.0), 1.0))

    def control(self) -> None:
        ease = min(1.0, 1 / (EASING * self.settings.tick_hz))
        forward, turn = (
            now + ease * (goal - now) for now, goal in zip(self.stride, self.wanted, strict=True)
        )
        self.stride = forward, turn
        lift = LIFT * min(1.0, 5 * (abs(forward) + abs(turn)))
        targets = []
        for side, offset in LEGS:
            phase = math.tau * STRIDES_HZ * self.clock.now() + offset
            targets += [(side * forward - turn) * math.cos(phase), lift * max(0.0, math.sin(phase))]
        self.set_actuators(legs=targets)
