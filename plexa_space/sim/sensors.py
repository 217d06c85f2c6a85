"""Simulated sensors. Each is called with no arguments, so it can be given to `World.publish`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from plexa_space.sim import messages
from plexa_space.sim.messages import Message
from plexa_space.sim.world import World

SOLID = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)
"""A lidar sees the geoms of group 0. Put a robot's own parts and mere markings in group 1 or 2."""


class Joints:
    """A JointState of hinges and slides. In the model each is named `prefix` and then its name."""

    def __init__(self, world: World, prefix: str, names: Sequence[str]) -> None:
        joints = [world.model.joint(prefix + name) for name in names]
        self._names = list(names)
        self._data = world.data
        self._positions = np.array([joint.qposadr[0] for joint in joints])
        self._velocities = np.array([joint.dofadr[0] for joint in joints])

    def __call__(self) -> Message:
        position, velocity = self._data.qpos[self._positions], self._data.qvel[self._velocities]
        return messages.joint_state(self._names, position.tolist(), velocity.tolist())


class Odometer:
    """The Odometry of a MuJoCo body, free of drift."""

    def __init__(self, world: World, link: str) -> None:
        self._world = world
        self._link = world.data.body(link)
        self._velocity = np.zeros(6)

    def __call__(self) -> Message:
        world, link, velocity = self._world, self._link, self._velocity
        mujoco.mj_objectVelocity(world.model, world.data, mujoco.mjtObj.mjOBJ_XBODY, link.id, velocity, 1)
        return messages.odometry(link.xpos, link.xquat, velocity[3:], velocity[:3])


class Lidar:
    """A level LaserScan from a MuJoCo body's origin, `fov` radians wide about its x axis, to `reach` m."""

    def __init__(
        self, world: World, link: str, *, beams: int = 91, fov: float = math.pi, reach: float = 8.0
    ) -> None:
        self._world = world
        self._link = world.data.body(link)
        self._angles = np.linspace(-fov / 2, fov / 2, beams)
        self._reach = reach
        self._rays = np.zeros((beams, 3))
        self._geoms = np.zeros(beams, dtype=np.int32)
        self._ranges = np.zeros(beams)

    def __call__(self) -> Message:
        link, ranges, world = self._link, self._ranges, self._world
        angles = self._angles + math.atan2(link.xmat[3], link.xmat[0])
        self._rays[:, 0], self._rays[:, 1] = np.cos(angles), np.sin(angles)
        mujoco.mj_multiRay(
            world.model, world.data, link.xpos, self._rays.ravel(), SOLID, True, link.id,
            self._geoms, ranges, None, len(ranges), self._reach,
        )  # fmt: skip
        ranges[(ranges < 0) | (ranges > self._reach)] = math.inf
        first, last = float(self._angles[0]), float(self._angles[-1])
        return messages.laser_scan(ranges.tolist(), first, last, self._reach)


def touching(world: World) -> set[tuple[int, int]]:
    """The ids of the geoms that are in contact, each pair in both orders."""
    if not world.data.ncon:
        return set()
    pairs = world.data.contact.geom.tolist()
    return {(a, b) for a, b in pairs} | {(b, a) for a, b in pairs}


class Collisions:
    """Which bodies have run into something other than the floor. Each must be a MuJoCo body of its name.

    A touch is a new collision only after `apart` seconds without one.
    """

    def __init__(self, world: World, apart: float = 0.5) -> None:
        self.touched_at = dict.fromkeys(world.bodies, -math.inf)
        self._world = world
        self._apart = apart
        model = world.model
        names = {model.body(body).id: body for body in world.bodies}
        self._owners = [names.get(root) for root in model.body_rootid[model.geom_bodyid].tolist()]
        self._floor = model.geom("floor").id

    def begun(self) -> set[str]:
        """Call this once after each step."""
        now, owners = self._world.time, self._owners
        pairs = touching(self._world)
        bodies = {body for a, b in pairs if b != self._floor and (body := owners[a]) and body != owners[b]}
        new = {body for body in bodies if now - self.touched_at[body] > self._apart}
        self.touched_at.update(dict.fromkeys(bodies, now))
        return new
