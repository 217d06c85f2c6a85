"""Poles on carts, each on its own rail, shoved at random. A fallen pole lies a moment, and is stood up."""

from __future__ import annotations

import math
from typing import Any

from pydantic import Field

from plexa_space.sim.messages import EMPTY, FLOAT64, JOINT_STATE
from plexa_space.sim.scenery import NO_CONTACTS, colour, scene
from plexa_space.sim.sensors import Joints
from plexa_space.sim.world import World, WorldSettings, finite

MAX_ANGLE, MAX_POSITION = 0.7, 2.0
"""Radians and metres. Past either is a failure."""
DOWN_FOR = 0.5
"""Seconds from a failure to the reset."""
PUSH_FOR = 0.1
RAIL_GAP = 0.9

RIG = """
<geom type="capsule" fromto="-2.2 {y} 0.5 2.2 {y} 0.5" size="0.015" rgba="0.35 0.37 0.4 1"/>
<geom type="box" pos="-2.2 {y} 0.28" size="0.03 0.05 0.28" rgba="0.35 0.37 0.4 1"/>
<geom type="box" pos="2.2 {y} 0.28" size="0.03 0.05 0.28" rgba="0.35 0.37 0.4 1"/>
<body pos="0 {y} 0.5">
  <joint name="{body}/cart" type="slide" axis="1 0 0" range="-2.05 2.05" damping="0.05"/>
  <geom type="box" size="0.15 0.08 0.06" mass="1" rgba="{colour}"/>
  <body name="{body}/pole">
    <joint name="{body}/pole" axis="0 1 0" range="-1.5 1.5" damping="0.001"/>
    <geom name="{body}/pole" type="capsule" fromto="0 0 0 0 0 1" size="0.025" mass="0.1"/>
  </body>
</body>"""
STANDING, FALLEN = (0.2, 0.22, 0.25, 1), (0.9, 0.1, 0.1, 1)


class Rig:
    """One cart and its pole. Positive is to the right, for the cart, the tilt and the force."""

    def __init__(self, world: World, body: str) -> None:
        self.world, self.body = world, body
        self.cart, self.pole = world.data.joint(f"{body}/cart"), world.data.joint(f"{body}/pole")
        self.motor = world.data.actuator(body).ctrl
        self.shove = world.data.body(f"{body}/pole").xfrc_applied
        self.rgba = world.model.geom(f"{body}/pole").rgba
        self.effort = 0.0
        self.stand_up()
        world.publish(body, "joint_states", JOINT_STATE, Joints(world, f"{body}/", ["cart", "pole"]))
        world.subscribe(body, "effort", FLOAT64, self.take_effort)
        world.subscribe(body, "reset", EMPTY, lambda _: self.fail("reset"))

    def take_effort(self, message: Any) -> None:
        self.effort = finite(message.data)

    def stand_up(self) -> None:
        self.cart.qpos, self.pole.qpos = 0.0, self.world.rng.uniform(-0.05, 0.05)
        self.cart.qvel = self.pole.qvel = 0.0
        self.rgba[:] = STANDING
        self.down_until: float | None = None
        self.plan_push()

    def plan_push(self) -> None:
        world = self.world
        self.push_at = world.time + world.rng.uniform(0.5, 1.5) * world.settings.push_every
        self.push = world.rng.choice((-1, 1)) * world.rng.uniform(0.3, 1) * world.settings.push

    def fail(self, kind: str) -> None:
        if self.down_until is None:
            self.world.fail(self.body, kind)
            self.down_until = self.world.time + DOWN_FOR
            self.rgba[:] = FALLEN

    def drive(self) -> None:
        if self.world.time >= self.push_at + PUSH_FOR:
            self.plan_push()
        self.shove[0] = self.push if self.world.time >= self.push_at else 0.0
        self.motor[0] = self.effort if self.down_until is None else 0.0

    def judge(self) -> None:
        world = self.world
        if self.down_until is not None:
            if world.time >= self.down_until:
                self.stand_up()
        elif abs(self.pole.qpos[0]) > MAX_ANGLE:
            self.fail("fall")
        elif abs(self.cart.qpos[0]) > MAX_POSITION:
            self.fail("off_rail")
        else:
            world.progress[self.body] += world.dt


class CartPoles(World):
    progress_unit = "s upright"

    class Settings(WorldSettings):
        push: float = Field(0.6, ge=0, le=50, description="The hardest shove of the pole's middle, in N.")
        push_every: float = Field(3.0, ge=0.2, description="The mean seconds between shoves.")

    def mjcf(self) -> str:
        rigs = (RIG.format(body=body, y=i * RAIL_GAP, colour=colour(i)) for i, body in enumerate(self.bodies))
        motors = (f'<motor name="{body}" joint="{body}/cart" ctrlrange="-15 15"/>' for body in self.bodies)
        return scene("".join(rigs), f"{NO_CONTACTS}<actuator>{''.join(motors)}</actuator>", timestep=1 / 240)

    def start(self) -> None:
        self.rigs = [Rig(self, body) for body in self.bodies]

    def before_step(self) -> None:
        for rig in self.rigs:
            rig.drive()

    def after_step(self) -> None:
        for rig in self.rigs:
            rig.judge()

    def camera(self) -> dict[str, Any]:
        depth = RAIL_GAP * (len(self.bodies) - 1)
        elevation = -8 - 12 * math.log10(len(self.bodies))
        return {
            "lookat": (0, depth / 2, 0.8),
            "distance": 3.6 + 0.7 * depth,
            "azimuth": 90,
            "elevation": elevation,
        }
