"""From a list of tracks to five features, and from a decision to pedals and steering.

The road runs along the odometry's x axis, and the right lane's middle is at y = 0.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from scp_body import tool
from scp_body.bindings import Muscle

LANE, LENGTH, ABREAST = 3.5, 4.5, 2.2
"""Metres: a lane's width, a car's length, and how far apart two things must be to pass each other."""
STAND_OFF = 8.0
"""Metres kept from what stands still, which is enough to steer round it."""
TOP_SPEED, CREEP = 25.0, 3.0
GENTLE, HARD = 3.0, 7.0
"""Braking, in m/s²."""
LAG = 0.25
"""Seconds that the drive takes to reach a speed."""
OPEN_ROAD = 4.0
PEDESTRIAN, AMBULANCE = 2, 3


class Track(NamedTuple):
    """`x` is metres ahead of the car. The thing is at `y` on the road, and is bound for `to_y`."""

    kind: float
    x: float
    y: float
    to_y: float
    speed: float

    def covers(self, y: float) -> bool:
        """Whether a car at `y` would meet it, now or on its way."""
        if self.y <= self.to_y:
            return self.y - ABREAST < y < self.to_y + ABREAST
        return self.to_y - ABREAST < y < self.y + ABREAST


def spare(gap: float, speed: float, speed_ahead: float, braking: float) -> float:
    """The metres left between two things once the one behind has slowed to the other's speed."""
    return gap - LENGTH - max(speed**2 - speed_ahead**2, 0) / (2 * braking)


class Car(Muscle):
    lane: int | None = None
    """The one that it keeps to, or is moving into."""
    changing = False
    push: float | None = None
    """The acceleration that is wanted, in m/s². None is a full stop."""

    @tool
    def speed_up(self) -> None:
        """Accelerate in this lane, up to the limit of 25 m/s."""
        self.push = 2.0

    @tool
    def keep_speed(self) -> None:
        """Go on in this lane at the same speed."""
        self.push = 0.0

    @tool
    def slow_down(self) -> None:
        """Brake gently, to a stand if it goes on."""
        self.push = -GENTLE

    @tool
    def move_left(self) -> None:
        """Change to the next lane on the left, which takes about 2 s."""
        self._move_over(1)

    @tool
    def move_right(self) -> None:
        """Change to the next lane on the right, which takes about 2 s."""
        self._move_over(-1)

    @tool(safe=True)
    def brake(self) -> None:
        """Brake as hard as the car can."""
        self.push = None

    def sense(self) -> None:
        numbers, y = self.sensors["tracks"], self.sensors["odom"]["y"]
        tracks = [Track(*numbers[start : start + 5]) for start in range(0, len(numbers), 5)]
        here = round(y / LANE)
        if self.lane is None or any(abs(t.x) < 1.5 * LENGTH and t.covers(self.lane * LANE) for t in tracks):
            self.lane = here  # A change of lanes is given up if something comes alongside.
        self.changing = self.changing and abs(self.lane * LANE - y) > 0.6
        ahead = [t for t in tracks if t.x > 0 and (t.covers(y) or t.covers(self.lane * LANE))]
        headway = self._headway(ahead)
        left, right = (self._headway_in(here + side, tracks) for side in (1, -1))
        siren = any(t.kind == AMBULANCE and t.x < 0 and t.covers(y) for t in tracks)
        self.set_state(
            headway=headway,
            free_side="neither" if not (left or right) else "left" if left >= right else "right",
            faster_there=max(left, right) > headway + 1,
            pedestrian=any(t.kind == PEDESTRIAN for t in ahead),
            siren="quiet" if not siren else "can_yield" if left or right else "boxed_in",
            left_free=left > 0,
            right_free=right > 0,
            danger=any(map(self._would_hit, ahead)),
        )

    def busy(self) -> bool:
        return self.changing and self.push is not None

    def control(self) -> None:
        y, yaw, speed = (self.sensors["odom"][name] for name in ("y", "yaw", "speed"))
        push = self.push
        if self.busy():
            push = 2.0 if speed < CREEP else -GENTLE if self.state["headway"] < 0.5 else 0.0
        sideways = max(-2.2, min(1.8 * ((self.lane or 0) * LANE - y), 2.2))
        self.set_actuators(
            speed=0.0 if push is None else min(speed + LAG * push, TOP_SPEED),
            turn=6 * (math.atan2(sideways, max(speed, CREEP)) - yaw) if speed > 0.1 else 0.0,
        )

    def _move_over(self, lanes: int) -> None:
        self.lane, self.changing, self.push = round(self.sensors["odom"]["y"] / LANE) + lanes, True, 0.0

    def _would_hit(self, track: Track) -> bool:
        """Unless it braked hard now. What it is steering clear of does not count."""
        y, yaw, speed = (self.sensors["odom"][name] for name in ("y", "yaw", "speed"))
        to_go = abs((self.lane or 0) * LANE - y)
        y += max(-to_go, min(0.7 * math.tan(yaw) * max(track.x - LENGTH / 2, 0), to_go))
        room = spare(track.x, speed, track.speed, HARD)
        return speed > track.speed + 0.1 and track.covers(y) and room < 0.5 + 0.25 * speed

    def _headway(self, ahead: list[Track]) -> float:
        """Seconds for which the car could go on before it must brake gently."""
        speed = self.sensors["odom"]["speed"]
        room = min((spare(t.x, speed, t.speed, GENTLE) - STAND_OFF for t in ahead), default=math.inf)
        return round(max(0.0, min(room / max(speed, CREEP), OPEN_ROAD)), 2)

    def _headway_in(self, lane: int, tracks: list[Track]) -> float:
        """0 where there is no such lane, or moving into it is unsafe."""
        speed, there = self.sensors["odom"]["speed"], [t for t in tracks if t.covers(lane * LANE)]
        cuts_in = any(
            t.kind == AMBULANCE or spare(-t.x, t.speed, speed, GENTLE) < 3 + 0.3 * t.speed
            for t in there
            if t.x <= 0
        )
        headway = self._headway([t for t in there if t.x > 0])
        return headway if 0 <= lane < self.sensors["lanes"] and not cuts_in and headway >= 0.3 else 0.0
