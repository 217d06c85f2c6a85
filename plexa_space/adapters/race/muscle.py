"""The ways past an obstacle. Each ends at the next one. The lane runs along the odometry's x axis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from scp_body import tool
from scp_body.bindings import Muscle
from scp_body.situation import Situation

SPEED = 1.5
RADIUS = 0.3
ASK_AT = 2.0
"""Metres before an obstacle at which the robot needs a decision."""
PATH, ROOM = 1.2, 1.7
"""Metres from the lane's middle within which a thing is in the way, and within which the robot stays."""
DEPTH = 1.0
"""Metres past an obstacle's face at which it is left behind."""


class Racer(Muscle):
    motion = ""
    """"ahead", "back", or "" while it stands."""
    line = until = 0.0
    """It keeps to y = line until x = until."""
    face: tuple[float, float, float] | None = None
    """The nearest thing in the way: its x, and its least and greatest y."""
    _scan: Any = None

    @tool
    def pass_close(self) -> None:
        """Go round the obstacle, 0.2 m from what the lidar shows."""
        self._go_round(0.2)

    @tool
    def pass_wide(self) -> None:
        """Go round the obstacle, 0.8 m from what the lidar shows."""
        self._go_round(0.8)

    @tool
    def drive_through(self) -> None:
        """Drive straight on, through whatever is ahead."""
        self._go("ahead", 0.0, self.face[0] + DEPTH if self.face else -math.inf)

    @tool
    def back_off(self) -> None:
        """Reverse 1.2 m. The robot does this by itself after a collision."""
        self._go("back", 0.0, self.sensors["odom"]["x"] - 1.2)

    @tool(safe=True)
    def stop(self) -> None:
        """Stand still."""
        self.motion = ""

    def sense(self) -> None:
        odom = self.sensors["odom"]
        if self.sensors["scan"] is not self._scan:
            self._scan = self.sensors["scan"]
            self.face = _nearest_face(self._scan, odom)
        x, right, left = self.face or (math.inf, 0.0, 0.0)
        distance = min(x - odom["x"], 4.0)
        self.set_state(distance=round(distance, 2), width=round(left - right, 2))
        past = odom["x"] > self.until
        if (self.motion == "ahead" and past and self.face) or (self.motion == "back" and not past):
            self.motion = ""

    def reflex(self, situation: Situation) -> str | None:
        if situation["bumper"] and self.motion != "back":
            return "back_off"
        return "drive_through" if not self.motion and self.face is None else None

    def busy(self) -> bool:
        return bool(self.motion)

    def control(self) -> None:
        odom = self.sensors["odom"]
        if self.motion == "ahead":
            aside = (self.line if odom["x"] < self.until else 0.0) - odom["y"]
            error = math.remainder(math.atan(2.5 * aside) - odom["yaw"], math.tau)
            self.set_actuators(forward=SPEED * max(math.cos(error), 0.0) ** 2, turn=6 * error)
        elif self.motion == "back":
            self.set_actuators(forward=-1.0, turn=-3 * odom["yaw"])

    def _go_round(self, clearance: float) -> None:
        """On the side that the robot is nearer to."""
        if self.face is None:
            return self.drive_through()
        x, right, left = self.face
        on_left = self.sensors["odom"]["y"] > (right + left) / 2
        line = left + RADIUS + clearance if on_left else right - RADIUS - clearance
        return self._go("ahead", max(-ROOM, min(line, ROOM)), x + DEPTH)

    def _go(self, motion: str, line: float, until: float) -> None:
        self.motion, self.line, self.until = motion, line, until


def _nearest_face(scan: Any, odom: dict[str, float]) -> tuple[float, float, float] | None:
    """Only what is within ASK_AT counts, since an error in the heading misplaces far things most."""
    ranges = np.asarray(scan.ranges)
    beams = np.flatnonzero(np.isfinite(ranges))
    angles = odom["yaw"] + scan.angle_min + scan.angle_increment * beams
    ahead, y = ranges[beams] * np.cos(angles), odom["y"] + ranges[beams] * np.sin(angles)
    in_way = (ahead > 0) & (ahead < ASK_AT + 0.3) & (np.abs(y) < PATH)
    if not in_way.any() or ahead[in_way].min() >= ASK_AT:
        return None
    return odom["x"] + float(ahead[in_way].min()), float(y[in_way].min()), float(y[in_way].max())
