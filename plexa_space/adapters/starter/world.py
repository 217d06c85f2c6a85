"""A room that stands in for the robot's driver. Delete this file when the real robot takes its place."""

from __future__ import annotations

import math
from typing import Any

from plexa_space.sim.messages import LASER_SCAN, TWIST, turned
from plexa_space.sim.scenery import colour, scene
from plexa_space.sim.sensors import Lidar
from plexa_space.sim.world import World, finite

HALF_WIDTH, RADIUS = 2.0, 0.1
"""Metres: of the room, and of a robot."""
ROOM_GAP = 4.5
WALL = '<geom type="box" pos="{} {} 0.15" size="{} {} 0.15" rgba="0.4 0.42 0.46 1"/>'
ROBOT = """<body name="{body}" mocap="true">
  <geom type="cylinder" size="{radius} 0.06" group="1" rgba="{colour}"/>
  <geom type="box" pos="0.07 0 0.06" size="0.03 0.015 0.01" group="1"/>
</body>"""


class Rover:
    """One robot in a room of its own. Like many drivers, it keeps its last command."""

    def __init__(self, world: World, body: str, centre: float) -> None:
        self.world, self.body, self.centre = world, body, centre
        self.mocap = world.model.body(body).mocapid[0]
        self.x: float = world.rng.uniform(-1, 1)
        self.y: float = world.rng.uniform(-1, 1)
        self.yaw: float = world.rng.uniform(-math.pi, math.pi)
        self.speed = self.turn_rate = 0.0
        self.touching = False
        self.move()
        world.publish(body, "scan", LASER_SCAN, Lidar(world, body), hz=20)
        world.subscribe(body, "cmd_vel", TWIST, self.take)

    def take(self, twist: Any) -> None:
        self.speed, self.turn_rate = finite(twist.linear.x), finite(twist.angular.z)

    def move(self) -> None:
        world, step = self.world, self.speed * self.world.dt
        self.yaw += self.turn_rate * world.dt
        x, y = self.x + step * math.cos(self.yaw), self.y + step * math.sin(self.yaw)
        touched, self.touching = self.touching, max(abs(x), abs(y)) > HALF_WIDTH - RADIUS
        if not self.touching:
            self.x, self.y = x, y
            world.progress[self.body] += abs(step)
        elif not touched:
            world.fail(self.body, "collision")
        world.data.mocap_pos[self.mocap] = (self.centre + self.x, self.y, 0.06)
        world.data.mocap_quat[self.mocap] = turned(self.yaw)


class Rooms(World):
    physics = False
    progress_unit = "m"

    def mjcf(self) -> str:
        things, edge = [], HALF_WIDTH + 0.05
        for index, body in enumerate(self.bodies):
            things.append(ROBOT.format(body=body, radius=RADIUS, colour=colour(index)))
            for side in (-edge, edge):
                things.append(WALL.format(index * ROOM_GAP + side, 0, 0.05, edge))
                things.append(WALL.format(index * ROOM_GAP, side, edge, 0.05))
        return scene("".join(things))

    def start(self) -> None:
        self.rovers = [Rover(self, body, index * ROOM_GAP) for index, body in enumerate(self.bodies)]

    def before_step(self) -> None:
        for rover in self.rovers:
            rover.move()

    def camera(self) -> dict[str, Any]:
        width = ROOM_GAP * (len(self.bodies) - 1)
        return {"lookat": (width / 2, 0, 0), "distance": 6.5 + 0.7 * width, "azimuth": 90, "elevation": -60}
