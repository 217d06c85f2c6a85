"""A scenario with no ROS and no waiting: world, bodies and space take turns on one stepped clock."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from plexa_space.assembly import build_body, build_space, place_bodies
from plexa_space.scenario import SCRIPTED, Scenario
from plexa_space.sim.loading import build_world, recording_file
from plexa_space.sim.views import Recording
from plexa_space.sim.wiring import Wiring
from plexa_space.space import Space
from scp_body.bindings import Muscle
from scp_body.body import SCPBody
from scp_body.clock import SteppedClock
from scp_body.errors import InputError, unknown
from scp_body.storage import Storage, open_storage

if TYPE_CHECKING:
    from plexa_space.sim.world import World

MODES = ("plexa", "no_memory", "reflex_only")
"""As the scenario says; the brain is asked each time; there is no brain."""
COUNTS = ("decisions", "local", "guesses", "brain_calls", "audits", "refused")
PROBLEMS = ("fault", "brain_problem", "storage_problem")
SOON = 1e-9


def brain_delay(scenario: Scenario) -> float | None:
    """The seconds that an answer takes, or None for an LLM, which takes what it really takes."""
    return (
        scenario.brain_delay if scenario.brain == SCRIPTED or scenario.brain.startswith("python:") else None
    )


def evaluate(
    scenario: Scenario,
    *,
    runs: int = 5,
    first: int = 1,
    seconds: float | None = None,
    seed: int = 0,
    mode: str = "plexa",
    memory: str | Path | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the figures of each run. A run is a restart: a new world, new bodies, and only the memory kept.

    The memory starts empty, unless `memory` says where one is. A run ends early if its world finishes.
    Runs are numbered from `first`; a seed and a number give the same world in every mode.
    """
    if mode not in MODES:
        raise InputError(unknown("mode", mode, MODES))
    for name, value, least in (("runs", runs, 1), ("seed", seed, 0)):
        if value < least:
            raise InputError(f"{name} is {value}; it must be {least} or more")
    if seconds is not None and not 0 < seconds < float("inf"):
        raise InputError(f"seconds is {seconds:g}; it must be a finite number above 0")
    clock = SteppedClock(brain_delay(scenario))
    with contextlib.ExitStack() as stack:
        storage = recording = None
        for number in range(first, first + runs):
            world = build_world(scenario, seed, number)
            if storage is None:
                storage = stack.enter_context(contextlib.closing(open_storage(memory, clock=clock)))
                if file := recording_file(scenario):
                    recording = stack.enter_context(contextlib.closing(Recording(file, patient=True)))
            with contextlib.closing(Run(number, world, clock)) as run:
                run.assemble(scenario, mode, storage, random.Random(f"{seed}/{number}"))
                run.play(seconds or world.usual_seconds, recording)
                figures = run.finish()
            yield figures
    _check(recording)


class Run:
    """One world and its bodies, from start to end."""

    def __init__(self, number: int, world: World, clock: SteppedClock) -> None:
        self.number = number
        self.world = world
        self.clock = clock
        self.bodies: list[SCPBody] = []
        self.space: Space | None = None
        self._wiring = Wiring(world)

    def assemble(self, scenario: Scenario, mode: str, storage: Storage, rng: random.Random) -> None:
        def shared() -> dict[str, Any]:
            return {"memory": storage, "clock": self.clock, "rng": random.Random(rng.random())}

        if mode != "reflex_only":
            self.space = build_space(scenario, **shared())
        for placed in place_bodies(scenario):
            if placed.adapter is None:
                raise InputError(
                    f"{scenario.path}: {placed.name} is at a url, so it keeps its own time and cannot "
                    "run in lockstep; use `plexa run`"
                )
            settings: dict[str, Any] = {} if mode == "plexa" else {"bypass_cache": True}
            body = build_body(scenario, placed, **shared(), **settings)
            self.bodies.append(body)
            self._wiring.connect(cast(Muscle, body))
            if self.space:
                self.space.add_body(body)

    def play(self, seconds: float, recording: Recording | None = None) -> None:
        """Each body ticks at its own rate, on what the world's last step showed it."""
        world, clock, start = self.world, self.clock, self.clock.now()
        due = [0.0] * len(self.bodies)
        while world.time < seconds - SOON and not world.finished:
            self._wiring.sense()
            step_ends = world.time + world.dt
            while (now := min(due)) < step_ends - SOON:
                clock.advance(start + now - clock.now())
                for index, body in enumerate(self.bodies):
                    if due[index] <= now + SOON:
                        due[index] += 1 / body.settings.tick_hz
                        body.guarded_tick()
            clock.advance(start + step_ends - clock.now())
            world.step()
            if recording:
                recording.show(world, self._caption)
                _check(recording)

    def finish(self) -> dict[str, Any]:
        """The run's figures. A question that is still with the brain is paid for, so it is counted."""
        problems = {body.name: _problem(body.stats()) for body in self.bodies}
        for body in self.bodies:
            SCPBody.halt(body, "the run has ended")  # It may have a tool of this name.
        while self.space and self.space.stats()["thinking"]:
            self.clock.advance(0.1)
        bodies = {body.name: self._figures(body) for body in self.bodies}
        totals = {
            key: sum(each[key] for each in bodies.values()) for key in (*COUNTS, "failures", "progress")
        }
        figures = {"run": self.number, "seconds": round(self.world.time, 6), **totals}
        if self.space:
            stats = self.space.stats()
            figures["brain_calls"] = stats["brain_calls"]
            if self.clock.brain_delay is None:
                figures["brain"] = stats["brain"]
        return figures | {
            "progress_unit": self.world.progress_unit,
            "problems": [f"{name}: {problem}" for name, problem in problems.items() if problem],
            "bodies": bodies,
        }

    def close(self) -> None:
        for body in self.bodies:
            body.close()
        if self.space:
            self.space.close()

    def _figures(self, body: SCPBody) -> dict[str, Any]:
        stats = body.stats()
        return {
            **{key: stats[key] for key in COUNTS},
            "failures": self.world.failures[body.name].total(),
            "sources": stats["sources"],
            **self.world.measures(body.name),
        }

    def _caption(self) -> str:
        calls = {body.name: body.stats()["brain_calls"] for body in self.bodies}
        by_body = ", ".join(f"{name} {count}" for name, count in calls.items())
        return f"run {self.number}   brain calls: {by_body if len(calls) == 2 else sum(calls.values())}"


def _problem(stats: Mapping[str, Any]) -> str:
    return "; ".join(filter(None, (stats[key] for key in PROBLEMS)))


def _check(recording: Recording | None) -> None:
    if recording and recording.problem:
        raise OSError(f"{recording.file} was not recorded: {recording.problem}")
