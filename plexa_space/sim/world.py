"""World: the class that an adapter's world.py derives from."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import mujoco
import numpy as np
from pydantic import BaseModel, ConfigDict

from plexa_space.sim.messages import Message
from scp_body.errors import InputError
from scp_body.loading import validate


class WorldSettings(BaseModel):
    """What `world_settings` may hold. A world's own `Settings` adds its keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True, slots=True)
class Failure:
    """A fall, a collision or the like, `time` seconds after the world started."""

    body: str
    kind: str
    time: float


@dataclass(frozen=True, slots=True)
class Output:
    """A sensor's topic. It is read on each `every`th step; None is not published."""

    topic: str
    type: str
    read: Callable[[], Message | None]
    every: int


@dataclass(frozen=True, slots=True)
class Input:
    """A command's topic."""

    topic: str
    type: str
    take: Callable[[Any], None]


class World:
    """A MuJoCo model and the topics by which bodies sense and move it. Override the first six methods.

    All chance must come from `rng`, and all time from `time`, so that a seed repeats a run.
    """

    Settings: ClassVar[type[WorldSettings]] = WorldSettings
    settings: Any
    rate_hz: ClassVar[float] = 60.0
    """Steps a second. The model's timestep is shortened until a whole number of them fills a step."""
    physics: ClassVar[bool] = True
    """False where the world moves everything itself: poses and contacts are then only worked out."""
    usual_seconds: ClassVar[float] = 60.0
    """How long a lockstep run lasts, unless it is told otherwise or the world finishes."""
    progress_unit: ClassVar[str] = ""
    """What `progress` counts, such as "m" or "waypoints"."""

    def mjcf(self) -> str:
        """The model, for `bodies` and `settings`."""
        raise NotImplementedError

    def start(self) -> None:
        """Put things in their places, and name the topics with `publish` and `subscribe`."""

    def before_step(self) -> None:
        """Set controls and outside forces, and move what the world itself moves."""

    def after_step(self) -> None:
        """Judge the new state: call `fail`, add to `progress`, set `extras` and `finished`."""

    def camera(self) -> Mapping[str, Any]:
        """The view of this moment: any of lookat (m), distance (m), azimuth and elevation (degrees)."""
        return {}

    def caption(self) -> str:
        """Lines to show in the view, under the time and the failures."""
        return ""

    def __init__(
        self, bodies: Sequence[str], rng: np.random.Generator, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.bodies = tuple(bodies)
        self.rng = rng
        self.settings = validate(self.Settings, settings or {}, "world_settings")
        self.dt = 1 / self.rate_hz
        self.steps = 0
        self.finished = False
        """Set it to end the run, as a race does."""
        self.failures: dict[str, Counter[str]] = {body: Counter() for body in self.bodies}
        self.progress = dict.fromkeys(self.bodies, 0.0)
        """How much of its task each body has done. Standing still must earn nothing."""
        self.extras: dict[str, dict[str, Any]] = {body: {} for body in self.bodies}
        """What else is measured, by body: numbers, or None for what has not come about."""
        self.outputs: list[Output] = []
        self.inputs: list[Input] = []
        self.on_failure: Callable[[Failure], object] = lambda _: None
        self.last_failure: Failure | None = None
        self.xml = self.mjcf()
        try:
            self.model = mujoco.MjModel.from_xml_string(self.xml)
        except ValueError as error:
            raise InputError(f"the world's model: {error}") from None
        self._substeps = math.ceil(self.dt / self.model.opt.timestep - 1e-6)
        self.model.opt.timestep = self.dt / self._substeps
        self.data = mujoco.MjData(self.model)
        self.start()
        mujoco.mj_forward(self.model, self.data)

    @property
    def time(self) -> float:
        """Seconds since the world started."""
        return self.steps * self.dt

    def publish(
        self, body: str, name: str, type: str, read: Callable[[], Message | None], hz: float = math.inf
    ) -> None:
        """Publish what `read` gives on the topic BODY/NAME, which that body knows as `~/NAME`."""
        self.outputs.append(Output(_topic(body, name), type, read, max(1, round(self.rate_hz / hz))))

    def subscribe(self, body: str, name: str, type: str, take: Callable[[Any], None]) -> None:
        """Have `take` get each message on BODY/NAME. With no body, the topic is NAME alone."""
        self.inputs.append(Input(_topic(body, name), type, take))

    def fail(self, body: str, kind: str) -> None:
        """Count and announce a failure. Call it before putting anything right."""
        self.failures[body][kind] += 1
        self.last_failure = Failure(body, kind, self.time)
        self.on_failure(self.last_failure)

    def step(self) -> None:
        """Move on by `dt` seconds."""
        self.before_step()
        if self.physics:
            due = self.data.time + self.dt
            mujoco.mj_step(self.model, self.data, self._substeps)
            if self.data.time < due - self.model.opt.timestep / 2:
                # MuJoCo has put everything back at the start, as it does when a model blows up.
                for body in self.bodies:
                    self.fail(body, "unstable")
        else:
            mujoco.mj_kinematics(self.model, self.data)
            mujoco.mj_collision(self.model, self.data)
        self.steps += 1
        self.after_step()

    def due(self, beat: int) -> list[Output]:
        """The sensors to read on this beat. Beats come at `rate_hz`, also while the world stands still."""
        return [output for output in self.outputs if beat % output.every == 0]

    def measures(self, body: str) -> dict[str, Any]:
        """A body's progress, its failures by kind, and its extras."""
        return {
            "progress": self.progress[body],
            "failure_kinds": dict(self.failures[body]),
            **self.extras[body],
        }


def finite(value: float) -> float:
    """A command's number, or 0 in place of NaN or infinity, which would wreck the whole simulation."""
    return value if math.isfinite(value) else 0.0


def _topic(body: str, name: str) -> str:
    return f"{body}/{name}" if body else name
