"""The arcade game, in an upright plane: x to the right and z up, in metres. MuJoCo only draws it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from plexa_space.sim.messages import FLOAT64_ARRAY, Message
from plexa_space.sim.scenery import NO_CONTACTS, box, colour, scene
from plexa_space.sim.world import World, WorldSettings, finite

SECTOR, SKY, REACH, BLAST = 40.0, 70.0, 30.0, 4.5
SHOT_SPEED, RELOAD, FLASH = 60.0, 0.8, 0.4
SHAPES = {
    "missile": """<geom type="capsule" fromto="-1.5 0 0 1 0 0" size="0.6" rgba="1 0.2 0.15 1"/>
                  <geom type="capsule" fromto="-10 0 0 -2 0 0" size="0.2" rgba="1 0.6 0.2 0.6"/>""",
    "decoy": """<geom type="capsule" fromto="-1.5 0 0 1 0 0" size="0.6" rgba="0.6 0.62 0.7 1"/>""",
    "friend": """<geom type="ellipsoid" size="3 0.8 0.8" rgba="0.2 0.95 0.4 1"/>
                 <geom type="box" pos="-0.3 0 0" size="0.6 0.2 2.2" rgba="0.2 0.95 0.4 1"/>""",
    "shot": """<geom type="capsule" fromto="-5 0 0 0 0 0" size="0.3" rgba="0.5 0.9 1 1"/>""",
    "burst": f"""<geom type="sphere" size="{BLAST}" rgba="1 0.9 0.4 0.6"/>""",
}
DRAWN = 10
"""Of each shape, for each launcher. Any more than that fly unseen."""
HEAT = {"missile": (0.5, 1.0), "decoy": (0.0, 0.55), "friend": (0.4, 0.9)}


@dataclass(slots=True, eq=False)
class Flyer:
    """Anything in the sky. `post` is the launcher over which it came in, or which fired it."""

    kind: str
    place: np.ndarray
    velocity: np.ndarray
    ends: float
    post: int
    id: int = 0
    heat: float = 0.0


class Sky(World):
    rate_hz = 20.0
    physics = False
    usual_seconds = 120.0
    progress_unit = "missiles"

    class Settings(WorldSettings):
        missiles: float = Field(15.0, ge=0, le=120, description="A minute, for each launcher.")
        decoys: float = Field(8.0, ge=0, le=120, description="A minute, for each launcher.")
        friends: float = Field(8.0, ge=0, le=60, description="A minute, in all.")

    def mjcf(self) -> str:
        self.width = SECTOR * len(self.bodies)
        things = [box(f"{self.width / 2} 12 0", "900 1 300", "0.04 0.06 0.16 1")]
        for post in range(len(self.bodies)):
            x = (post + 0.5) * SECTOR
            things.append(f'<geom type="sphere" pos="{x} 0 0" size="3.2" rgba="{colour(post)}"/>')
            things += [
                box(f"{x + by} 4 0", f"1.1 1 {2 + by * 7 % 4}", "0.55 0.6 0.7 1")
                for by in (-17, -14, -11, -8, 8, 11, 14, 17)
            ]
        for shape in SHAPES.values():
            things += [f'<body mocap="true">{shape}</body>'] * (DRAWN * len(self.bodies))
        rest = f'{NO_CONTACTS}<statistic extent="{self.width}"/>'
        return scene("".join(things), rest, ground="0.25 0.3 0.25")

    def start(self) -> None:
        self.flyers: list[Flyer] = []
        self.count = 0
        self.last_shots = [(0.0, -math.inf)] * len(self.bodies)
        for post, body in enumerate(self.bodies):
            self.extras[body].update(shots=0, wasted_shots=0)
            self.publish(body, "tracks", FLOAT64_ARRAY, partial(self._tracks, post))
            self.publish(body, "post", FLOAT64_ARRAY, partial(self._post, post), hz=10)
            self.subscribe(body, "shot", FLOAT64_ARRAY, partial(self._take_shot, post))
        self._show()

    def before_step(self) -> None:
        settings, posts = self.settings, len(self.bodies)
        rates = {
            "missile": settings.missiles * posts,
            "decoy": settings.decoys * posts,
            "friend": settings.friends,
        }
        for kind, rate in rates.items():
            for _ in range(self.rng.poisson(rate / 60 * self.dt)):
                self._send_in(kind)
        for flyer in self.flyers:
            flyer.place += flyer.velocity * min(self.dt, max(flyer.ends - self.time, 0))

    def after_step(self) -> None:
        for flyer in [each for each in self.flyers if each.ends <= self.time]:
            if flyer in self.flyers:
                self.flyers.remove(flyer)
                if flyer.kind == "missile":
                    self.fail(self.bodies[self._post_under(flyer.place[0])], "missile_through")
                if flyer.kind == "shot":
                    self._burst(flyer)
                if flyer.kind in ("missile", "shot"):
                    self.flyers.append(
                        Flyer("burst", flyer.place, np.zeros(2), self.time + FLASH, flyer.post)
                    )
        self._show()

    def camera(self) -> dict[str, Any]:
        distance = max(100.0, 0.75 * self.width)
        return {
            "lookat": (self.width / 2, 0, 0.35 * distance),
            "distance": distance,
            "azimuth": 90,
            "elevation": 0,
        }

    def caption(self) -> str:
        return f"missiles stopped: {sum(self.progress.values()):.0f}"

    def _send_in(self, kind: str) -> None:
        rng = self.rng
        if kind == "friend":
            # It starts far enough out that no shot in the air could meet it unseen.
            z = rng.uniform(25, 60)
            start, end = ((x, z) for x in rng.permutation([-40, self.width + 40]))
            seconds = (self.width + 80) / rng.uniform(9, 13)
        else:
            start = (rng.uniform(0, self.width), SKY)
            end = (rng.uniform(max(start[0] - 45, 0), min(start[0] + 45, self.width)), 0.0)
            seconds = rng.uniform(8, 12)
        self.count += 1
        velocity, post = np.subtract(end, start) / seconds, self._post_under(start[0])
        heat = rng.uniform(*HEAT[kind])
        self.flyers.append(
            Flyer(kind, np.array(start), velocity, self.time + seconds, post, self.count, heat)
        )

    def _burst(self, shot: Flyer) -> None:
        body = self.bodies[shot.post]
        hit = [each for each in self.flyers if each.id and math.dist(each.place, shot.place) < BLAST]
        self.extras[body]["wasted_shots"] += all(each.kind != "missile" for each in hit)
        for flyer in hit:
            if flyer.kind == "friend":
                self.fail(body, "friend_hit")
            self.progress[body] += flyer.kind == "missile"
            self.flyers.remove(flyer)

    def _take_shot(self, post: int, message: Any) -> None:
        """A repeated, misshapen or early order, or one that is out of reach, fires nothing."""
        number, x, z = map(finite, message.data if len(message.data) == 3 else (0, 0, 0))
        last_number, last_time = self.last_shots[post]
        if number in (0, last_number) or self.time < last_time + RELOAD or abs(x) > REACH or not 0 < z <= SKY:
            return
        self.last_shots[post] = number, self.time
        self.extras[self.bodies[post]]["shots"] += 1
        seconds, place = math.hypot(x, z) / SHOT_SPEED, np.array([(post + 0.5) * SECTOR, 0.0])
        self.flyers.append(Flyer("shot", place, np.array([x, z]) / seconds, self.time + seconds, post))

    def _tracks(self, post: int) -> Message:
        """Eight numbers a track: id, x and z from the launcher, their speeds, heat, transponder, and ours."""
        numbers: list[float] = []
        for each in self.flyers:
            if each.id:
                x, z = each.place.tolist()
                numbers += (float(each.id), x - (post + 0.5) * SECTOR, z, *each.velocity.tolist(), each.heat)
                numbers += (float(each.kind == "friend"), float(each.post == post))
        return Message(data=numbers)

    def _post(self, post: int) -> Message:
        return Message(data=[float(post), float(len(self.bodies))])

    def _post_under(self, x: float) -> int:
        return max(0, min(int(x // SECTOR), len(self.bodies) - 1))

    def _show(self) -> None:
        places, turns, drawn = self.data.mocap_pos, self.data.mocap_quat, DRAWN * len(self.bodies)
        places[:] = 0, 50, -50
        for index, kind in enumerate(SHAPES):
            flyers = [each for each in self.flyers if each.kind == kind][:drawn]
            for slot, flyer in enumerate(flyers, index * drawn):
                pitch = -math.atan2(flyer.velocity[1], flyer.velocity[0])
                places[slot] = flyer.place[0], 0, flyer.place[1]
                turns[slot] = math.cos(pitch / 2), 0, math.sin(pitch / 2), 0
