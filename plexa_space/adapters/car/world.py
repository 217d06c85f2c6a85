"""A one-way road that closes on itself, drawn straight. The world of both `car` and `highway`.

Each thing on the road is a row of a few arrays; the bodies' cars come first. MuJoCo only draws them.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from plexa_space.sim import messages
from plexa_space.sim.messages import BOOL, FLOAT64, FLOAT64_ARRAY, ODOMETRY, TWIST, Message
from plexa_space.sim.scenery import NO_CONTACTS, box, colour, scene
from plexa_space.sim.world import World, WorldSettings, finite
from scp_body.errors import InputError

CAR, OBSTACLE, PEDESTRIAN, AMBULANCE = range(4)
LOOP, LANE, SLOT = 600.0, 3.5, 15.0
"""Metres: once round, a lane's width, and between the places at which things start."""
AHEAD, BEHIND = 150.0, 80.0
"""Metres that a car's tracker sees."""
HALF_SIZES = np.array([(2.25, 0.9), (0.5, 0.9), (0.3, 0.3), (2.25, 1.0)])
PATIENCE = 5.0
"""Seconds for which a car that has room to move over may hold up an ambulance."""

WHEELS = "".join(
    f'<geom type="cylinder" fromto="{x} -0.95 0.35 {x} 0.95 0.35" size="0.35" rgba="0.05 0.05 0.05 1"/>'
    for x in (-1.4, 1.4)
)
SHAPES = {
    CAR: box("0 0 0.6", "2.25 0.9 0.3", "{paint}")
    + box("-0.3 0 1.1", "1.15 0.8 0.22", "0.1 0.15 0.2 1")
    + box("-0.3 0 1.35", "1.05 0.8 0.03", "{paint}")
    + WHEELS,
    OBSTACLE: box("0 0 0.4", "0.5 0.9 0.4", "1 0.35 0.05 1") + box("0 0 0.95", "0.5 0.9 0.15", "1 1 1 1"),
    PEDESTRIAN: '<geom type="capsule" fromto="0 0 0.3 0 0 1.3" size="0.3" rgba="1 0.9 0.1 1"/>'
    '<geom type="sphere" pos="0 0 1.8" size="0.2" rgba="0.8 0.6 0.45 1"/>',
    AMBULANCE: box("0 0 1.2", "2.25 1 0.9", "1 1 1 1")
    + box("-0.4 0 2.1", "1.2 0.22 0.02", "0.9 0.1 0.1 1")
    + box("-0.4 0 2.1", "0.35 0.8 0.02", "0.9 0.1 0.1 1")
    + box("1.7 0 2.2", "0.2 0.8 0.12", "0.1 0.3 1 1")
    + WHEELS,
}


def _nearest_way(distance: Any) -> Any:
    """The same distance, the shorter way round. NumPy's `%` would take five times as long."""
    shifted = distance + LOOP / 2
    return shifted - LOOP * np.floor(shifted / LOOP) - LOOP / 2


def _safe_speed(gap: Any, speed_ahead: Any) -> Any:
    """The speed from which, a second late and at 5 m/s², a driver still stops 3 m behind the thing ahead."""
    return np.sqrt(25 + speed_ahead**2 + 10 * np.maximum(gap - 7.5, 0)) - 5


class Road(World):
    rate_hz = 20.0
    physics = False
    usual_seconds = 120.0
    progress_unit = "m"

    class Settings(WorldSettings):
        lanes: int = Field(3, ge=2, le=12, description="How many.")
        cars: int = Field(12, ge=0, le=300, description="Other cars, on 600 m of road.")
        slowest: float = Field(8.0, ge=1, le=20, description="The least speed that they want, in m/s.")
        obstacles: int = Field(3, ge=0, le=8, description="Barriers, each across one lane.")
        pedestrians: int = Field(1, ge=0, le=8, description="Each crosses as a body's car comes near.")
        ambulance_every: float = Field(35.0, ge=0, description="Mean seconds between two; 0 for none.")

    def mjcf(self) -> str:
        settings, width = self.settings, self.settings.lanes * LANE
        counts = (len(self.bodies) + settings.cars, settings.obstacles, settings.pedestrians, 1)
        self.kind = np.repeat([CAR, OBSTACLE, PEDESTRIAN, AMBULANCE], counts)
        paints = [colour(i) for i in range(len(self.bodies))]
        paints += [f"{grey} {grey} {grey} 1" for grey in self.rng.uniform(0.5, 0.85, len(self.kind))]
        things = [SHAPES[kind].format(paint=paint) for kind, paint in zip(self.kind, paints, strict=False)]
        road = box(f"0 {(width - LANE) / 2} 0", f"{LOOP} {width / 2 + 0.3} 0.04", "0.2 0.21 0.24 1")
        for line in range(settings.lanes + 1):
            marks = [(x, 2) for x in range(-75, 150, 15)] if 0 < line < settings.lanes else [(0, LOOP)]
            road += "".join(
                box(f"{x} {(line - 0.5) * LANE} 0", f"{half} 0.1 0.08", "1 1 1 1") for x, half in marks
            )
        rest = f'{NO_CONTACTS}<statistic extent="60"/>'
        bodies = "".join(f'<body mocap="true">{geoms}</body>' for geoms in (*things, road))
        return scene(bodies, rest, ground="0.42 0.58 0.36")

    def start(self) -> None:
        """All start from a stand, with the bodies' cars near each other."""
        rng, kind, ours, lanes = self.rng, self.kind, len(self.bodies), self.settings.lanes
        cars, places = int((kind == CAR).sum()), int(LOOP / SLOT) * lanes
        if cars > places:
            raise InputError(f"{cars} cars do not fit on {lanes} lanes; {places} do")
        first = rng.choice(min(2 * ours + lanes, places), ours, replace=False)
        slots = np.r_[first, rng.permutation(np.setdiff1d(np.arange(places), first))[: cars - ours]]
        self.x, self.y, self.yaw, self.speed, self.cruise = np.zeros((5, len(kind)))
        self.x[:cars], self.y[:cars] = slots // lanes * SLOT, slots % lanes * LANE
        still = cars + rng.permutation(len(kind) - cars - 1)
        self.x[still] = (np.linspace(4, LOOP / SLOT - 1, len(still), endpoint=False).round() + 0.9) * SLOT
        self.to_y = self.y.copy()
        self.on_road, self.passed = kind != AMBULANCE, np.zeros(len(kind), bool)
        for thing in range(ours, len(kind) - 1):
            self._draw_anew(thing)
        self.commands = np.zeros((ours, 2))
        self.touching, self.holding_up = np.zeros((ours, len(kind)), bool), np.zeros(ours)
        self._plan_ambulance()
        for car, body in enumerate(self.bodies):
            self.publish(body, "odom", ODOMETRY, partial(self._odometry, car))
            self.publish(body, "tracks", FLOAT64_ARRAY, partial(self._tracks, car))
            self.publish(body, "bumper", BOOL, partial(self._bumper, car), hz=10)
            self.publish(body, "lanes", FLOAT64, lambda: Message(data=float(lanes)), hz=10)
            self.subscribe(body, "cmd_vel", TWIST, partial(self._take_twist, car))
        self._show()

    def before_step(self) -> None:
        ours, dt = slice(len(self.bodies)), self.dt
        wanted = self._drive_traffic()
        wanted[ours] = self.commands[:, 0]
        self.speed += np.clip((np.maximum(wanted, 0) - self.speed) / 0.25, -9, 3) * dt
        sideways = np.where(self.kind == PEDESTRIAN, 1.5 * self.on_road, np.minimum(0.7 * self.speed, 1.8))
        sideways = np.clip((self.to_y - self.y) / dt, -sideways, sideways)
        tightest = np.minimum(self.speed[ours] / 3, 1.0)
        yaw = self.yaw[ours] + np.clip(self.commands[:, 1], -tightest, tightest) * dt
        self.yaw = 0.8 * self.yaw + 0.2 * np.arctan2(sideways, self.speed + 1)
        self.yaw[ours], sideways[ours] = yaw, self.speed[ours] * np.sin(yaw)
        self.x += self.speed * np.cos(self.yaw) * dt
        self.y += sideways * dt
        self.to_y[ours] = self.y[ours] + np.clip(2 * sideways[ours], -LANE, LANE)
        lanes = self.y[ours] / LANE
        self.to_y[ours] = np.clip(
            self.to_y[ours], np.floor(lanes - 0.02) * LANE, np.ceil(lanes + 0.02) * LANE
        )
        self._show()

    def after_step(self) -> None:
        ours, halves = len(self.bodies), HALF_SIZES[self.kind]
        ahead, aside = _nearest_way(self.x - self.x[:ours, None]), abs(self.y - self.y[:ours, None])
        touching = (abs(ahead) < halves[:, 0] + halves[0, 0]) & (aside < halves[:, 1] + halves[0, 1])
        touching &= self.on_road & (np.eye(ours, len(self.kind)) == 0)
        for car in np.flatnonzero((touching & ~self.touching).any(1)).tolist():
            self.fail(self.bodies[car], "collision")
            self.speed[car] = 0.0
        self.touching = touching
        off_road = (self.y[:ours] < -LANE) | (self.y[:ours] > self.settings.lanes * LANE)
        for car in np.flatnonzero(off_road).tolist():
            self.fail(self.bodies[car], "collision")  # With the kerb. It is put back in the outer lane.
            self.y[car], self.yaw[car], self.speed[car] = self.y[car] - math.copysign(LANE, self.y[car]), 0, 0
        for car, body in enumerate(self.bodies):
            self.progress[body] += float(self.speed[car]) * self.dt
        self._send_ambulance(ahead[:, -1], aside[:, -1])
        self._renew(ahead)

    def camera(self) -> dict[str, Any]:
        width = self.settings.lanes * LANE
        lookat = (float(self.x[0]) + 8, (width - LANE) / 2, 0)
        return {"lookat": lookat, "distance": 24 + width, "azimuth": 35, "elevation": -30}

    def caption(self) -> str:
        return "km/h: " + "  ".join(f"{3.6 * speed:.0f}" for speed in self.speed[: min(len(self.bodies), 8)])

    def _drive_traffic(self) -> np.ndarray:
        """The speed that each driver wants. One that is held up, or hears a siren, looks for another lane."""
        ahead = _nearest_way(self.x - self.x[:, None])
        low, high = np.minimum(self.y, self.to_y) - 1.2, np.maximum(self.y, self.to_y) + 1.2
        in_way = (low < high[:, None]) & (high > low[:, None]) & self.on_road
        gaps = np.where(in_way & (ahead > 0), ahead, LOOP)
        leader = gaps.argmin(1)
        gap = gaps[np.arange(len(leader)), leader]
        wanted = np.where(gap < 7.5, 0.0, np.minimum(self.cruise, _safe_speed(gap, self.speed[leader])))
        siren = in_way[:, -1] & (ahead[:, -1] < 0) & (ahead[:, -1] > -BEHIND)
        urge = np.where(siren, 3.0, np.where(wanted < self.cruise - 2, 0.6, 0.02))
        waits_for_way = leader[-1] < len(self.bodies) and self.holding_up[leader[-1]] < PATIENCE
        urge[-1] = 0.0 if waits_for_way or wanted[-1] > self.cruise[-1] - 2 else 3.0
        for car in np.flatnonzero((self.rng.random(len(urge)) < urge * self.dt) & (self.cruise > 0)).tolist():
            y = self.y[car] + self.rng.choice((-LANE, LANE))
            if self.y[car] == self.to_y[car] and self._has_room(car, y):
                self.to_y[car] = y
        return np.where((self.y != self.to_y) & (self.cruise > 0), np.maximum(wanted, 0.5), wanted)

    def _has_room(self, car: int, y: float) -> bool:
        """Whether the car could move into the lane at `y` without making anyone brake."""
        there = (
            (np.minimum(self.y, self.to_y) < y + 2.4)
            & (np.maximum(self.y, self.to_y) > y - 2.4)
            & self.on_road
        )
        there[car] = False
        gap, theirs, own = _nearest_way(self.x - self.x[car])[there], self.speed[there], self.speed[car]
        keeps_up = np.where(gap > 0, own <= _safe_speed(gap, theirs), theirs <= _safe_speed(-gap, own))
        return bool(0 <= y < self.settings.lanes * LANE and (keeps_up & (abs(gap) > 9)).all())

    def _send_ambulance(self, ahead: np.ndarray, aside: np.ndarray) -> None:
        """It comes up in the lane of a body's car, and leaves the road once it is out of all their sight."""
        if self.on_road[-1]:
            crossing = (self.on_road & (self.kind == PEDESTRIAN)).any()
            held = (ahead < 0) & (ahead > -15 - self.speed[-1]) & (aside < LANE / 2) & ~crossing
            self.holding_up[aside > LANE / 2] = 0.0
            for car in np.flatnonzero(held & (self.holding_up < PATIENCE)).tolist():
                lane = round(self.y[car] / LANE)
                self.holding_up[car] += self.dt * any(
                    self._has_room(car, (lane + by) * LANE) for by in (-1, 1)
                )
                if self.holding_up[car] >= PATIENCE:
                    self.fail(self.bodies[car], "not_yielding")
            if (abs(ahead) > AHEAD).all():
                self._plan_ambulance()
        elif self.time >= self.ambulance_at:
            car = int(self.rng.integers(len(self.bodies)))
            x, y = self.x[car] - BEHIND, round(self.y[car] / LANE) * LANE
            if not ((abs(_nearest_way(self.x - x)) < 25) & (abs(self.y - y) < LANE))[:-1].any():
                self.x[-1], self.y[-1], self.to_y[-1], self.on_road[-1] = x, y, y, True
                self.speed[-1], self.cruise[-1], self.holding_up[:] = 18.0, 32.0, 0.0

    def _plan_ambulance(self) -> None:
        self.on_road[-1], self.cruise[-1] = False, 0.0
        self.ambulance_at = self.time + self.rng.uniform(0.3, 1.7) * (
            self.settings.ambulance_every or math.inf
        )

    def _renew(self, ahead: np.ndarray) -> None:
        """What the cars have left behind is drawn anew, so that no lap is like the last."""
        ours = len(self.bodies)
        seen = ((ahead > -BEHIND) & (ahead < AHEAD)).any(0)
        for thing in np.flatnonzero(self.passed & ~seen).tolist():
            self._draw_anew(thing)
        self.passed[:-1] = np.asarray(seen)[:-1]
        speeds = self.speed[:ours, None]
        near = ((ahead > 10 + speeds**2 / 10) & (ahead < 25 + speeds**2 / 8)).any(0)
        walkers = self.kind == PEDESTRIAN
        self.on_road[walkers] = ((self.on_road | near) & (abs(self.to_y - self.y) > 1e-6))[walkers]

    def _draw_anew(self, thing: int) -> None:
        rng, lanes = self.rng, self.settings.lanes
        if self.kind[thing] == CAR:
            self.cruise[thing] = self.settings.slowest + rng.uniform(0, 8)
        elif self.kind[thing] == OBSTACLE:
            self.y[thing] = self.to_y[thing] = rng.integers(lanes) * LANE
        else:
            self.y[thing], self.to_y[thing] = rng.permutation([-0.8 * LANE, (lanes - 0.2) * LANE])
            self.on_road[thing] = False

    def _show(self) -> None:
        places, turns, first = self.data.mocap_pos, self.data.mocap_quat, self.x[0]
        places[:-1, 0], places[:-1, 1] = first + _nearest_way(self.x - first), self.y
        places[-2, 2], places[-1, 0] = 0.0 if self.on_road[-1] else -5.0, first - first % 15
        turns[:-1, 0], turns[:-1, 3] = np.cos(self.yaw / 2), np.sin(self.yaw / 2)

    def _take_twist(self, car: int, twist: Any) -> None:
        self.commands[car] = finite(twist.linear.x), finite(twist.angular.z)

    def _odometry(self, car: int) -> Message:
        place, turned = (self.x[car], self.y[car], 0), messages.turned(self.yaw[car])
        return messages.odometry(place, turned, (self.speed[car], 0, 0), (0, 0, self.commands[car, 1]))

    def _bumper(self, car: int) -> Message:
        return Message(data=bool(self.touching[car].any()))

    def _tracks(self, car: int) -> Message:
        """Five numbers a thing: its kind, metres ahead, y, the y that it is bound for, and its speed."""
        ahead = _nearest_way(self.x - self.x[car])
        beside = (abs(self.y - self.y[car]) < 2.5 * LANE) | (self.kind == PEDESTRIAN)
        seen = self.on_road & (ahead > -BEHIND) & (ahead < AHEAD) & beside
        seen[car] = False
        return Message(
            data=np.array([self.kind, ahead, self.y, self.to_y, self.speed]).T[seen].ravel().tolist()
        )
