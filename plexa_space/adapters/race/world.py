"""The same obstacle course for each robot, in lanes side by side. It is drawn anew for each run."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from pydantic import Field

from plexa_space.sim import messages
from plexa_space.sim.messages import BOOL, LASER_SCAN, ODOMETRY, STRING, TWIST, Message
from plexa_space.sim.scenery import box, colour, scene
from plexa_space.sim.sensors import Collisions, Lidar
from plexa_space.sim.world import World, WorldSettings, finite

LANE = 4.4
"""Its width in metres."""
SIGHT = 2.5
"""Metres at which the detector names an obstacle."""

GHOST = 'contype="0" conaffinity="0"'
SHAPES = {
    "cone": """<geom type="cylinder" pos="0 0 0.25" size="0.1 0.25" rgba="1 0.35 0.05 1"/>
               <geom type="box" pos="0 0 0.02" size="0.14 0.14 0.02" rgba="1 0.35 0.05 1"/>""",
    "person": f"""<geom type="capsule" fromto="0 0 0.2 0 0 1.1" size="0.2" rgba="0.2 0.6 0.35 1"/>
                  <geom type="sphere" pos="0 0 1.45" size="0.14" rgba="0.8 0.6 0.45 1" {GHOST}/>""",
    # The lidar shows a wall, but the strips give way.
    "curtain": f'<geom type="box" pos="0 0 0.5" size="0.02 1.8 0.5" rgba="0.5 0.75 0.9 0.5" {GHOST}/>',
    # The lidar shows only the handle, and passes over the forks.
    "pallet_jack": """<geom type="cylinder" pos="0 0 0.5" size="0.08 0.5" rgba="0.75 0.1 0.15 1"/>
                      <geom type="box" pos="0.2 0 0.06" size="0.25 0.55 0.06" rgba="0.75 0.1 0.15 1"/>""",
}
ROBOT = f"""
<body name="{{body}}" pos="0 {{y}} 0.3">
  <joint name="{{body}}/x" type="slide" axis="1 0 0"/>
  <joint name="{{body}}/y" type="slide" axis="0 1 0"/>
  <joint name="{{body}}/yaw" axis="0 0 1"/>
  <geom type="cylinder" pos="0 0 -0.13" size="0.3 0.12" mass="30"
        rgba="{{colour}}" condim="1"/>
  <geom type="cylinder" pos="0.15 0 0.02" size="0.06 0.04" mass="0" rgba="0.1 0.1 0.1 1" {GHOST}/>
  <geom type="cylinder" fromto="0 -0.32 -0.17 0 0.32 -0.17" size="0.13" mass="0"
        rgba="0.1 0.1 0.1 1" {GHOST}/>
</body>"""
DRIVE = """
<velocity name="{body}/x" joint="{body}/x" kv="400" forcerange="-150 150"/>
<velocity name="{body}/y" joint="{body}/y" kv="400" forcerange="-150 150"/>
<velocity name="{body}/yaw" joint="{body}/yaw" kv="30" forcerange="-30 30"/>"""


class Obstacle(NamedTuple):
    kind: str
    x: float
    y: float


class Robot:
    """A differential drive, modelled as its base: the wheels do not slip. Its odometry starts at zero."""

    def __init__(self, world: Race, body: str) -> None:
        self.world, self.body = world, body
        first = world.model.joint(f"{body}/x").id
        self.pose, self.speed = world.data.qpos[first : first + 3], world.data.qvel[first : first + 3]
        self.motors = world.data.ctrl[first : first + 3]
        self.forward = self.turn = 0.0
        self.crashed_at_x = -math.inf
        self.times = world.extras[body]
        self.times.update(finish_s=None, waiting_s=0.0, collision_s=0.0)
        world.publish(body, "odom", ODOMETRY, self.odometry)
        world.publish(body, "scan", LASER_SCAN, Lidar(world, body, beams=181, reach=4.0), hz=15)
        world.publish(body, "obstacle", STRING, self.detect, hz=15)
        world.publish(body, "bumper", BOOL, self.bumper)
        world.subscribe(body, "cmd_vel", TWIST, self.take_twist)

    def take_twist(self, twist: Any) -> None:
        self.forward, self.turn = finite(twist.linear.x), finite(twist.angular.z)

    def odometry(self) -> Message:
        (x, y, yaw), (dx, dy, turn) = self.pose.tolist(), self.speed.tolist()
        forward = dx * math.cos(yaw) + dy * math.sin(yaw)
        return messages.odometry((x, y, 0), messages.turned(yaw), (forward, 0, 0), (0, 0, turn))

    def bumper(self) -> Message:
        return Message(data=self.world.time - self.world.collisions.touched_at[self.body] < 0.1)

    def detect(self) -> Message:
        """Stands for a camera with a classifier."""
        ahead = (each.kind for each in self.world.course if 0 < each.x - self.pose[0] < SIGHT)
        return Message(data=next(ahead, "none"))

    def drive(self) -> None:
        yaw, racing = self.pose[2], self.times["finish_s"] is None
        wanted = self.forward * math.cos(yaw), self.forward * math.sin(yaw), self.turn
        self.motors[:] = wanted if racing else 0.0

    def judge(self, hit: bool) -> None:
        world, x = self.world, float(self.pose[0])
        if self.times["finish_s"] is not None:
            return
        if hit:
            world.fail(self.body, "collision")
            self.crashed_at_x = x + 0.05
        # Each second is lost to one cause: standing, or winning back the ground after a collision.
        if self.forward == self.turn == 0:
            self.times["waiting_s"] += world.dt
        elif x < self.crashed_at_x:
            self.times["collision_s"] += world.dt
        world.progress[self.body] = min(max(world.progress[self.body], x), world.length)
        if x >= world.length:
            self.times["finish_s"] = world.time


class Race(World):
    rate_hz = 30.0
    usual_seconds = 300.0
    progress_unit = "m"

    class Settings(WorldSettings):
        obstacles: int = Field(12, ge=1, le=200, description="How many. Each is of a class drawn at random.")

    def mjcf(self) -> str:
        rng, x = self.rng, -1.0
        self.course = []
        for kind in rng.choice(list(SHAPES), self.settings.obstacles):
            x += rng.uniform(4.5, 5.5)
            self.course.append(Obstacle(str(kind), x, 0.0 if kind == "curtain" else rng.uniform(-0.3, 0.3)))
        self.length = x + 3
        half, lanes = self.length / 2, len(self.bodies)
        things = [
            ROBOT.format(body=body, y=-i * LANE, colour=colour(i)) for i, body in enumerate(self.bodies)
        ]
        for lane in range(lanes):
            things += [
                f'<frame pos="{x} {y - lane * LANE} 0">{SHAPES[kind]}</frame>' for kind, x, y in self.course
            ]
        for wall in range(lanes + 1):
            place = f"{half} {(0.5 - wall) * LANE} 0.2"
            things.append(box(place, f"{half + 3} 0.04 0.2", "0.45 0.47 0.52 1"))
        line = f'pos="{self.length} {-(lanes - 1) * LANE / 2} 0" size="0.15 {lanes * LANE / 2} 0.01"'
        things.append(f'<geom type="box" {line} rgba="0.1 0.1 0.1 1" {GHOST}/>')
        drives = "".join(DRIVE.format(body=body) for body in self.bodies)
        return scene("".join(things), f"<actuator>{drives}</actuator>")

    def start(self) -> None:
        self.robots = [Robot(self, body) for body in self.bodies]
        self.collisions = Collisions(self)

    def before_step(self) -> None:
        for robot in self.robots:
            robot.drive()

    def after_step(self) -> None:
        hit = self.collisions.begun()
        for robot in self.robots:
            robot.judge(robot.body in hit)
        self.finished = all(robot.times["finish_s"] is not None for robot in self.robots)

    def camera(self) -> dict[str, Any]:
        places, width = [robot.pose[0] for robot in self.robots], LANE * len(self.bodies)
        middle = (float(max(places) + min(places)) / 2, (LANE - width) / 2, 0)
        distance = max(1.5 * width, 0.75 * float(max(places) - min(places)) + 6)
        return {"lookat": middle, "distance": distance, "azimuth": 90, "elevation": -55}

    def caption(self) -> str:
        def standing(robot: Robot) -> str:
            finish = robot.times["finish_s"]
            return f"finished in {finish:.1f} s" if finish else f"{self.progress[robot.body]:.0f} m"

        return "   ".join(f"{robot.body}: {standing(robot)}" for robot in self.robots)
