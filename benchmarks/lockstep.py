"""How much faster than real time each shipped world runs in lockstep, beside bare MuJoCo."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from harness.processes import eval_speed
from harness.script import Run, main, need
from harness.tables import Row, table

from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.lockstep import evaluate

if TYPE_CHECKING:
    from plexa_space.sim.world import World

WORLDS = ("cartpole", "ant", "car", "highway", "missile_defense", "race")


def bare_mujoco(world: World, seconds: float) -> float:
    """The world's model under MuJoCo's calls alone, at the same step. Nothing drives it."""
    import mujoco

    model, data, steps = world.model, world.data, round(seconds / world.dt)
    substeps = round(world.dt / model.opt.timestep)
    began = time.process_time()
    for _ in range(steps):
        if world.physics:
            mujoco.mj_step(model, data, substeps)
        else:
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
    return seconds / (time.process_time() - began)


def world_alone(world: World, seconds: float) -> float:
    began = time.process_time()
    while world.time < seconds:
        world.step()
    return seconds / (time.process_time() - began)


def speeds(run: Run) -> None:
    need("mujoco")
    seconds = run.pick(None, 1.0)

    def in_python(name: str, count: int | None) -> float:
        scenario = load_scenario(name, {"count": count} if count else {})
        began = time.process_time()
        (figures,) = evaluate(scenario, runs=1, seconds=seconds, seed=run.seed)
        return figures["seconds"] / (time.process_time() - began)

    def typed(name: str, count: int | None, runs: int) -> float:
        options = [f"--runs={runs}", f"--seed={run.seed}"]
        options += [f"count:={count}"] * bool(count) + [f"--seconds={seconds}"] * bool(seconds)
        return eval_speed(name, *options)

    def row(name: str, count: int | None = None) -> Row:
        scenario = load_scenario(name, {"count": count} if count else {})
        floors = [
            floor(build_world(scenario, run.seed), seconds or 30) for floor in (bare_mujoco, world_alone)
        ]
        found = [*floors, in_python(name, count), *(typed(name, count, runs) for runs in sizes)]
        return f"{name}, {count} of them" if count else name, *(f"{each:,.0f}" for each in found)

    sizes = run.sizes(1, quick=1)
    if not run.quick:
        in_python("cartpole", None)  # The first fit in a process imports its libraries.
    cases = run.pick([*((name,) for name in WORLDS), ("cartpole", 10)], [("cartpole", 2), ("race",)])
    heads = ("World", "Bare MuJoCo", "The world alone", "`evaluate`, one run")
    title = "Times real time, from an empty memory. The command is timed whole, and the rest by CPU time."
    table(title, (*heads, *(f"`plexa eval --runs {runs}`" for runs in sizes)), (row(*case) for case in cases))


if __name__ == "__main__":
    main(__doc__, speeds)
