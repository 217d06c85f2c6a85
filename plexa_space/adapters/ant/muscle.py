"""The gait: a trot, steered by taking longer steps on one side. The brain picks only heading and pace."""

import math
from typing import Literal

from scp_body import tool
from scp_body.bindings import Muscle

STRIDES_HZ = 2.5
LIFT = 0.15
"""Radians that a leg is raised while it swings forward."""
LEGS = ((1, 0.0), (1, math.pi), (-1, 0.0), (-1, math.pi))
"""Each leg's side (left is 1) and phase, in the embodiment's order. Diagonal legs move together."""
EASING = 0.15
"""Seconds in which the stride follows a new decision."""
PACES = {"slow": (0.12, 0.2), "fast": (0.35, 0.15)}
"""Radians of swing that go into moving on, and into turning."""


class Ant(Muscle):
    wanted = stride = (0.0, 0.0)

    @tool
    def walk(self, heading: Literal["left", "ahead", "right"], pace: Literal["slow", "fast"]) -> None:
        """Walk on, bearing left or right or straight ahead. A slow turn is tight, and a fast one wide."""
        forward, turn = PACES[pace]
        self.wanted = forward, turn * {"left": 1, "ahead": 0, "right": -1}[heading]

    @tool
    def back_away(self) -> None:
        """Walk backwards."""
        self.wanted = -0.2, 0.0

    @tool(safe=True)
    def stand(self) -> None:
        """Stand still."""
        self.wanted = 0.0, 0.0

    def sense(self) -> None:
        self.set_state(bearing=self.sensors["goal"]["bearing"])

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
