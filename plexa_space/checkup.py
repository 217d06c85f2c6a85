"""Everything that a run of a scenario needs, tried one part at a time. No tool runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple

from plexa_space.assembly import (
    Placed,
    build_body,
    build_brain,
    load_approver,
    memory_location,
    place_bodies,
    world_adapter,
)
from plexa_space.ros.plan import Placement
from plexa_space.scenario import SCRIPTED, Scenario, load_scenario, parse_overrides
from plexa_space.stops import space_flag
from scp_body.bindings import Muscle
from scp_body.body import SCPBody
from scp_body.brains.base import BodyView, Question
from scp_body.errors import InputError, unknown
from scp_body.loading import validate
from scp_body.records import Flag
from scp_body.ros import missing_ros
from scp_body.storage import Storage, open_storage, redact


class Finding(NamedTuple):
    """A problem would stop the run or the robot. A warning is worth a look."""

    level: Literal["ok", "warning", "problem"]
    part: str
    text: str


def checkup(reference: str, arguments: Iterable[str], seconds: float) -> Iterator[Finding]:
    """`arguments` are `name:=value` overrides. The live graph gets `seconds`, and is left out at 0."""
    try:
        overrides = parse_overrides(arguments)
        placing = {key: overrides.pop(key) for key in overrides.keys() & Placement.model_fields.keys()}
        namespace = validate(Placement, placing, "override").namespace
        scenario = load_scenario(reference, overrides)
        placed = place_bodies(scenario)
        load_approver(scenario)
    except InputError as error:
        yield Finding("problem", "scenario", str(error))
        return
    yield Finding("ok", "scenario", str(scenario.path))
    with ExitStack() as undo:
        exam = _Exam(scenario, placed, undo)
        for each in placed:
            yield from _tried(f"body {each.name}", exam.body(each))
        yield from _tried("world", exam.world())
        yield from _tried("memory", exam.memory())
        yield from _tried("brain", exam.brain())
        yield from _tried("ros", exam.graph(namespace, seconds))


Level = Literal["ok", "warning", "problem"]
Said = Iterator[tuple[Level, str]]


def _tried(part: str, said: Said) -> Iterator[Finding]:
    """Users' code runs here, so whatever it raises is a finding too."""
    try:
        for level, text in said:
            yield Finding(level, part, text)
    except (InputError, OSError) as error:
        yield Finding("problem", part, str(error))
    except Exception as error:
        yield Finding("problem", part, f"{type(error).__name__}: {error}")


class _Exam:
    """Later parts use what earlier ones have built."""

    def __init__(self, scenario: Scenario, placed: list[Placed], undo: ExitStack) -> None:
        self._scenario, self._placed, self._undo = scenario, placed, undo
        self._bodies: list[SCPBody] = []
        self._storage: Storage | None = None
        self._simulated: dict[str, str] | None = {}
        """The types of the topics that the world serves, or None if it could not be built."""

    def body(self, placed: Placed) -> Said:
        if placed.adapter is None:
            yield from self._remote(placed)
            return
        body = self._undo.enter_context(build_body(self._scenario, placed, memory=None, shadow=True))
        embodiment, tools = placed.adapter.embodiment, [each.name for each in body.manifest.tools]
        if not missing_ros():
            from scp_body.ros.drivers.checks import type_problems

            if problems := type_problems(embodiment):
                yield from (("problem", f"{placed.adapter.file}: {each}") for each in problems)
                return
        self._bodies.append(body)
        sensors = ", ".join(each.name for each in embodiment.sensors)
        yield "ok", f"senses {sensors or 'nothing'}; its tools are {', '.join(tools) or 'none'}"
        if tools and not body.manifest.prompt and self._scenario.brain != SCRIPTED:
            yield (
                "warning",
                f"{placed.adapter.folder} has no system-prompt.md to tell the brain how to decide",
            )
        if tools and self._scenario.brain == SCRIPTED and not (placed.adapter.folder / "teacher.py").exists():
            yield (
                "warning",
                f"{placed.adapter.folder} has no teacher.py for the scripted brain",
            )

    def _remote(self, placed: Placed) -> Said:
        """Only /discover is read: any other request could take events from a system that is running."""
        from scp_body.transports.probe import probe

        entry = placed.entry
        address, discovery = probe(entry.url, placed.name, entry.remote)
        if discovery is None:
            yield "ok", f"{address}; its tools will be known when it runs"
            return
        tools = [each.name for each in discovery.tools]
        for name in self._scenario.settings_for(entry).get("needs_approval", ()):
            if name not in tools:
                raise InputError(f"needs_approval: {unknown('tool', name, tools)}")
        yield "ok", f"{address}; its tools are {', '.join(tools) or 'none'}"
        if tools and not discovery.safe_tool:
            yield "warning", "it has no safe tool; if it has actuators, set `remote: safe_tool:`"

    def world(self) -> Said:
        self._simulated = None
        if (adapter := world_adapter(self._scenario)) is None:
            self._simulated = {}
            return
        from plexa_space.sim.loading import build_world

        world = build_world(self._scenario, seed=0)
        world.step()
        self._simulated = {each.topic: each.type for each in world.outputs}
        self._simulated |= {each.topic: each.type for each in world.inputs}
        yield "ok", f"{adapter.folder / 'world.py'} stands in for the drivers"

    def memory(self) -> Said:
        location = memory_location(self._scenario)
        if location is None:
            yield "ok", "none, so lessons last for one run"
            return
        if isinstance(location, Path) and not location.exists():
            folder = next(each for each in location.absolute().parents if each.exists())
            if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
                raise InputError(f"{location} cannot be made: {folder} is no writable folder; set `memory`")
            yield "ok", f"{location} will be made"
            return
        storage = self._undo.enter_context(open_storage(location))
        stops = {"the space": storage.get(Flag, space_flag(self._scenario.name))}
        stops |= {each.name: storage.get(Flag, f"stop/{each.name}") for each in self._placed}
        self._storage, health = storage, storage.health()
        yield ("ok", redact(location)) if health.ok else ("problem", health.sentence)
        for name, stop in stops.items():
            if stop and stop.value:
                advice = "while it runs, call `plexa release`"
                yield "problem", f"{name} is latched in an emergency stop ({stop.value}); {advice}"

    def brain(self) -> Said:
        brain = build_brain(self._scenario, self._storage)
        self._undo.callback(brain.close)
        views = [BodyView(body.manifest, body.state) for body in self._bodies]
        question = Question(self._scenario.goal, views[0], {}, views[1:]) if views else None
        problems = brain.check(question)
        yield from (("problem", each) for each in problems)
        if not problems:
            yield "ok", "the scripted teacher, not an LLM" if brain.scripted else brain.name

    def graph(self, namespace: str, seconds: float) -> Said:
        """The live graph, for the topics that no simulated world will serve."""
        if mend := missing_ros():
            from plexa_space.local_run import needs_ros

            if needs_ros(self._scenario):
                yield "warning", f"types and drivers were not checked, and `plexa run` cannot work. {mend}"
            else:
                yield "ok", "none is installed, and none is needed"
            return
        if self._simulated is None:
            return
        from plexa_space.ros.survey import survey

        muscles = [body for body in self._bodies if isinstance(body, Muscle)]
        if not muscles and sum(each.adapter is not None for each in self._placed) > len(self._bodies):
            return  # Nothing is known of the drivers of a body that could not be built.
        yield from survey(muscles, namespace, self._simulated, seconds)
