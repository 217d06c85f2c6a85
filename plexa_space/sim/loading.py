"""From a scenario to its world."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

from plexa_space.adapter import class_in
from plexa_space.assembly import place_bodies, world_adapter
from plexa_space.scenario import Scenario
from scp_body.errors import InputError, MissingExtraError
from scp_body.loading import path_in

if TYPE_CHECKING:
    from plexa_space.sim.world import World


def build_world(scenario: Scenario, seed: int | None, run: int = 1) -> World:
    """The scenario's world, as it starts. Each `run` of a seed has chances of its own."""
    adapter = world_adapter(scenario)
    if adapter is None:
        raise InputError(
            f"{scenario.path}: there is no world to simulate. Give an adapter a world.py, or name one "
            "that has it under `world`; to drive real bodies, use `plexa run`"
        )
    if importlib.util.find_spec("mujoco") is None:
        raise MissingExtraError("Simulation", "sim")
    import numpy as np

    from plexa_space.sim.world import World

    bodies = [each.name for each in place_bodies(scenario) if each.adapter]
    rng = np.random.default_rng(None if seed is None else (seed, run))
    kind = class_in(adapter.folder / "world.py", World)
    try:
        return kind(bodies, rng, scenario.world_settings)
    except InputError as error:
        raise InputError(f"{scenario.path}: {error}") from error


def recording_file(scenario: Scenario) -> Path | None:
    return path_in(scenario.folder("record"), scenario.record) if scenario.record else None
