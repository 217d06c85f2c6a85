"""From a scenario to its world."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

from plexa_space.assembly import place_bodies, world_adapter
from plexa_space.scenario import Scenario
from scp_body.errors import InputError, MissingExtraError
from scp_body.loading import load_module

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

    bodies = [each.name for each in place_bodies(scenario) if each.adapter]
    rng = np.random.default_rng(None if seed is None else (seed, run))
    kind = _world_class(adapter.folder / "world.py")
    try:
        return kind(bodies, rng, scenario.world_settings)
    except InputError as error:
        raise InputError(f"{scenario.path}: {error}") from error


def recording_file(scenario: Scenario) -> Path | None:
    return scenario.folder("record") / Path(scenario.record).expanduser() if scenario.record else None


def _world_class(file: Path) -> type[World]:
    """The subclass of World in a file that no other there derives from."""
    from plexa_space.sim.world import World

    found = {each for each in vars(load_module(file)).values() if isinstance(each, type)}
    worlds = {each for each in found if issubclass(each, World)} - {World}
    last = [each for each in worlds if not any(issubclass(other, each) for other in worlds - {each})]
    if len(last) != 1:
        names = ", ".join(sorted(each.__name__ for each in last)) or "none"
        raise InputError(f"{file} must have one subclass of plexa_space.sim.world.World; it has {names}")
    return last[0]
