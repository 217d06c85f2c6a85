"""Four-legged walkers, each in a field of pillars, with one waypoint after another."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np
from pydantic import Field

from plexa_space.sim import messages
from plexa_space.sim.messages import JOINT_STATE, LASER_SCAN, ODOMETRY, POSE_STAMPED
from plexa_space.sim.scenery import colour, scene
from plexa_space.sim.sensors import Collisions, Lidar, Odometer
from plexa_space.sim.world import World, WorldSettings, finite

FIELD = 6.0
"""Metres from a field's middle to its edge."""
REACHED = 0.5
DOWN_FOR = 1.0
LEGS = {"front_left": (1, 1), "rear_left": (-1, 1), "rear_right": (-1, -1), "front_right": (1, -1)}
"""Each one's corner: forward and to the left are 1."""
JOINTS = [f"{leg}_{joint}" for leg in LEGS for joint in ("swing", "lift")]

LEG = """
<body pos="{x} {y} 0" euler="0 0 {angle}">
  <joint name="{name}_swing" axis="0 0 1"/><joint name="{name}_lift" axis="0 -1 0"/>
  <geom class="ant" type="capsule" fromto="0 0 0 0.18 0 0.04" size="0.03" mass="0.1"/>
  <geom class="ant" type="capsule" fromto="0.18 0 0.04 0.3 0 -0.2" size="0.025" mass="0.1"/>
</body>"""
ANT = """
<body name="{body}" pos="0 {y} 0.23"><freejoint name="{body}"/>
  <geom class="ant" type="ellipsoid" size="0.24 0.12 0.08" mass="2.5" rgba="{colour}"/>
  <geom class="ant" pos="0.26 0 0.02" size="0.07" mass="0.05" rgba="{colour}"/>{legs}
</body>
<body name="{body}/waypoint" mocap="true">
  <geom type="cylinder" size="0.35 0.01" rgba="0.1 0.75 0.3 0.8" contype="0" conaffinity="0" group="1"/>
</body>"""
DEFAULTS = """<default>
  <joint range="-0.9 0.9" armature="0.005"/>
  <position kp="40" kv="0.8" ctrlrange="-0.8 0.8" forcerange="-10 10"/>
  <default class="ant"><geom group="1" conaffinity="0" rgba="0.2 0.22 0.25 1"/></default>
</default>"""


class Ant:
    """It takes the joints' targets by name, in radians."""

    def __init__(self, world: Ants, body: str) -> None:
        self.world, self.body = world, body
        self.root, self.torso = world.data.joint(body), world.data.body(body)
        self.home = self.root.qpos[:2].copy()
        self.servos = {joint: world.data.actuator(f"{body}/{joint}").ctrl for joint in JOINTS}
        self.waypoint = world.data.mocap_pos[world.model.body(f"{body}/waypoint").mocapid[0]]
        self.waypoint[:2] = self.home
        # Its own generator, so that it meets the same waypoints however the others fare.
        self.rng = np.random.default_rng(world.rng.integers(2**63))
        self.down_until = math.inf
        self.next_waypoint()
        world.publish(body, "odom", ODOMETRY, Odometer(world, body), hz=20)
        world.publish(body, "scan", LASER_SCAN, Lidar(world, body, beams=61, reach=3.0), hz=20)
        world.publish(body, "waypoint", POSE_STAMPED, lambda: messages.pose_stamped(self.waypoint), hz=20)
        world.subscribe(body, "joint_targets", JOINT_STATE, self.take_targets)

    def take_targets(self, targets: Any) -> None:
        for joint, position in zip(targets.name, targets.position, strict=False):
            if joint in self.servos:
                self.servos[joint][0] = finite(position)

    def next_waypoint(self) -> None:
        """A few metres on, and clear of the pillars."""
        last = self.waypoint[:2] - self.home
        while True:
            place = self.rng.uniform(-FIELD, FIELD, 2)
            if 3 < math.dist(place, last) < 7 and all(
                math.dist(place, each) > 1.3 for each in self.world.pillars
            ):
                self.waypoint[:2] = self.home + place
                return

    def judge(self, hit: bool) -> None:
        world = self.world
        if hit:
            world.fail(self.body, "collision")
        if world.time >= self.down_until:
            self.root.qpos[2:], self.root.qvel, self.down_until = (0.25, 1, 0, 0, 0), 0.0, math.inf
            mujoco.mj_forward(world.model, world.data)
        elif self.torso.xmat[8] < 0.3 and self.down_until == math.inf:
            world.fail(self.body, "flip")
            self.down_until = world.time + DOWN_FOR
        if math.dist(self.root.qpos[:2], self.waypoint[:2]) < REACHED:
            world.progress[self.body] += 1
            self.next_waypoint()


class Ants(World):
    progress_unit = "waypoints"

    class Settings(WorldSettings):
        pillars: int = Field(14, ge=0, le=16, description="How many, at most, in each field.")

    def mjcf(self) -> str:
        self.pillars: list[np.ndarray] = []
        for place in self.rng.uniform(-FIELD, FIELD, (500, 2)):
            apart = math.hypot(*place) > 1.5 and all(math.dist(place, each) > 2.5 for each in self.pillars)
            if apart and len(self.pillars) < self.settings.pillars:
                self.pillars.append(place)
        things = []
        for index, body in enumerate(self.bodies):
            y = index * 3 * FIELD
            legs = "".join(
                LEG.format(name=f"{body}/{leg}", x=0.17 * end, y=0.08 * side, angle=side * (1.57 - 0.2 * end))
                for leg, (end, side) in LEGS.items()
            )
            things.append(ANT.format(body=body, y=y, colour=colour(index), legs=legs))
            things += [
                f'<geom type="capsule" pos="{px} {py + y} 0.2" size="0.25 0.4" rgba="0.7 0.45 0.3 1"/>'
                for px, py in self.pillars
            ]
        names = [f"{body}/{joint}" for body in self.bodies for joint in JOINTS]
        servos = "".join(f'<position name="{name}" joint="{name}"/>' for name in names)
        return scene("".join(things), f"{DEFAULTS}<actuator>{servos}</actuator>", timestep=1 / 180)

    def start(self) -> None:
        self.ants = [Ant(self, body) for body in self.bodies]
        self.collisions = Collisions(self)

    def after_step(self) -> None:
        hit = self.collisions.begun()
        for ant in self.ants:
            ant.judge(ant.body in hit)

    def camera(self) -> dict[str, Any]:
        x, y = self.ants[0].root.qpos[:2].tolist()
        return {"lookat": (x, y, 0), "distance": 6.5, "azimuth": 90, "elevation": -45}

    def caption(self) -> str:
        return f"waypoints: {sum(self.progress.values()):.0f}"
