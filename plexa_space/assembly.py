"""From a scenario to its bodies and its space. Nodes, lockstep runs and plain processes all build here."""

from __future__ import annotations

import inspect
import random
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plexa_space.adapter import Adapter, find_adapter
from plexa_space.scenario import NONE, SCRIPTED, BodyEntry, Scenario
from scp_body.brains import Brain, FunctionBrain, make_brain
from scp_body.brains.base import Question, Thought
from scp_body.brains.function import takes_question
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.declarations import checked_name
from scp_body.errors import InputError, unknown
from scp_body.loading import load_object, path_in
from scp_body.situation import Situation
from scp_body.storage import Storage, default_location

if TYPE_CHECKING:
    from plexa_space.space import Space
    from scp_body.body import SCPBody

SCENARIOS_OWN: Any = object()
"""For `memory`: the place that the scenario names."""


@dataclass(frozen=True, slots=True)
class Placed:
    """One body of a scenario, by its final name. A body at a `url` has no adapter."""

    name: str
    entry: BodyEntry
    adapter: Adapter | None
    simulated: bool = False


def place_bodies(scenario: Scenario) -> list[Placed]:
    """Every body that the scenario asks for."""
    placed = []
    for number, entry in enumerate(scenario.bodies, 1):
        try:
            adapter = find_adapter(entry.adapter, scenario.folder()) if entry.adapter else None
            name = checked_name(entry.name or (adapter.name if adapter else f"remote_{number}"))
        except InputError as error:
            raise InputError(f"{scenario.path}: bodies.{number - 1}: {error}") from error
        count = (scenario.count or entry.count) if adapter else 1
        placed += [
            Placed(name if count == 1 else f"{name}_{index + 1}", entry, adapter) for index in range(count)
        ]
    for name, uses in Counter(each.name for each in placed).items():
        if uses > 1:
            raise InputError(f"{scenario.path}: bodies: {uses} are named {name!r}; give each its own `name`")
    simulated = scenario.simulated
    if simulated is None:
        has_world = any(each.adapter and each.adapter.has_world for each in placed)
        simulated = scenario.world != NONE and (bool(scenario.world) or has_world)
    return [replace(each, simulated=simulated) for each in placed]


def find_body(scenario: Scenario, name: str) -> Placed:
    placed = {each.name: each for each in place_bodies(scenario)}
    if name not in placed:
        raise InputError(f"{scenario.path}: {unknown('body', name, placed)}")
    return placed[name]


def world_adapter(scenario: Scenario) -> Adapter | None:
    """The adapter whose world is simulated, if any is."""
    if scenario.world == NONE:
        return None
    if not scenario.world:
        return next(
            (each.adapter for each in place_bodies(scenario) if each.adapter and each.adapter.has_world), None
        )
    adapter = find_adapter(scenario.world, scenario.folder("world"))
    if not adapter.has_world:
        raise InputError(f"{scenario.path}: world: {scenario.world} has no world.py")
    return adapter


def memory_location(scenario: Scenario) -> str | Path | None:
    """Where the scenario's memory is kept; None for nowhere."""
    if not scenario.memory:
        return default_location(scenario.name)
    if scenario.memory.lower() == NONE:
        return None
    if "://" in scenario.memory:
        return scenario.memory
    return path_in(scenario.folder("memory"), scenario.memory)


def build_body(
    scenario: Scenario,
    placed: Placed,
    *,
    memory: Storage | None = SCENARIOS_OWN,
    clock: Clock = REAL_CLOCK,
    rng: random.Random | None = None,
    **settings: Any,
) -> SCPBody:
    """A body, not yet linked to a space. `settings` win over the scenario's."""
    named = [(each, scenario.folder("guardrails")) for each in scenario.guardrails]
    named += [(each, scenario.folder()) for each in placed.entry.guardrails]
    guardrails = [_load_hook(each, folder, "situation", "decision") for each, folder in named]
    options = {
        "goal": scenario.goal,
        "memory": memory_location(scenario) if memory is SCENARIOS_OWN else memory,
        "guardrails": guardrails,
        "simulated": placed.simulated,
        "scripted": scenario.brain == SCRIPTED,
        "clock": clock,
        "rng": rng,
        **scenario.settings_for(placed.entry),
        **settings,
    }
    if placed.adapter is None:
        from scp_body.transports.proxy import connect_remote

        return connect_remote(placed.entry.url, placed.name, remote=placed.entry.remote, **options)
    return placed.adapter.build(placed.name, **options)


def build_brain(scenario: Scenario, storage: Storage | None = None, clock: Clock = REAL_CLOCK) -> Brain:
    if scenario.brain != SCRIPTED:
        folder = scenario.folder("brain")
        return make_brain(
            scenario.brain, settings=scenario.brain_settings, storage=storage, clock=clock, folder=folder
        )
    adapters = {each.adapter.name: each.adapter for each in place_bodies(scenario) if each.adapter}
    teachers = {kind: teacher for kind, adapter in adapters.items() if (teacher := adapter.teacher())}
    if not teachers:
        raise InputError(
            f"{scenario.path}: brain: no adapter here has a teacher.py, so there is no scripted teacher; "
            "name a brain, such as ollama:MODEL or python:FILE:FUNCTION"
        )
    delay = 0.0 if clock.lockstep else scenario.brain_delay
    return FunctionBrain(
        _by_kind(teachers), name=SCRIPTED, scripted=True, delay=delay, timeout=delay + 30, clock=clock
    )


def build_space(
    scenario: Scenario,
    *,
    memory: Storage | None = SCENARIOS_OWN,
    clock: Clock = REAL_CLOCK,
    rng: random.Random | None = None,
) -> Space:
    """The space with its brain, and no bodies yet."""
    from plexa_space.space import Space  # Nodes of bodies and worlds start sooner without it.

    space = Space(
        scenario.name,
        goal=scenario.goal,
        memory=memory_location(scenario) if memory is SCENARIOS_OWN else memory,
        error_budget=scenario.error_budget,
        approver=load_approver(scenario),
        max_calls=scenario.max_calls,
        clock=clock,
        rng=rng,
    )
    try:
        space.set_brain(build_brain(scenario, space.storage, clock))
    except BaseException:
        space.close()
        raise
    return space


def load_approver(scenario: Scenario) -> Any:
    return (
        _load_hook(scenario.approver, scenario.folder("approver"), "request") if scenario.approver else None
    )


def _load_hook(reference: str, folder: Path | None, *arguments: str) -> Any:
    """A guardrail or an approver. One that cannot take its arguments would refuse every call."""
    function = load_object(reference, folder)
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments)
    except TypeError:
        raise InputError(f"{reference} takes {signature}; it must take ({', '.join(arguments)})") from None
    return function


def _by_kind(teachers: Mapping[str, Callable[..., Any]]) -> Callable[[Situation, Question], Any]:
    """One scripted brain from each adapter's teacher. A teacher knows nothing of goals."""
    wants_question = {kind: takes_question(each, f"the teacher of {kind}") for kind, each in teachers.items()}

    def teach(situation: Situation, question: Question) -> Any:
        if question.asker is None:
            return Thought(requests=0)
        kind = question.asker.manifest.kind
        if kind not in teachers:
            raise InputError(f"the adapter {kind} has no teacher.py")
        return teachers[kind](situation, question) if wants_question[kind] else teachers[kind](situation)

    return teach
