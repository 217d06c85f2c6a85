"""A running system to look into and to correct: rovers that tick at 60 Hz and decide at 20 Hz."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness.child import answer_with
from harness.hosts import host_body, host_space
from harness.processes import python
from harness.script import Run, has_ros, left_out
from harness.timing import jitter, until
from plexa_space import Space
from plexa_space.control import Client, connect
from scp_body import SCPBody, tool
from scp_body.records import Lesson
from scp_body.storage import open_storage

GOAL = "Roam."
RULE = {"when": {"ready": "true"}, "then": "brake"}
"""It holds for every rover, always."""


class Rover(SCPBody):
    """Goes round a few places, and times its own ticks."""

    kind = "rover"

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, goal=GOAL, decision_hz=20, needs_approval=["dock"], **settings)
        self._ticks: list[float] = []

    def sense(self) -> None:
        self._ticks.append(time.monotonic())
        self.set_state(place=f"p{int(self._ticks[-1] * 2) % 8}", ready=True)

    @tool
    def drive(self) -> None:
        """Drive ahead."""

    @tool
    def dock(self) -> None:
        """Drive into the dock, once a person has approved."""

    @tool
    def announce(self) -> None:
        """Emit an event that holds the time."""
        self.emit("news", {"at": time.monotonic()})

    @tool
    def jitter(self) -> list[float]:
        """How far each tick since the last call was from its period, in seconds."""
        ticks, self._ticks = self._ticks, []
        return jitter(ticks)

    @tool
    def lessons(self) -> list[str]:
        """The ids of its lessons."""
        return list(self.local_memory.lesson_ids())

    @tool(safe=True)
    def brake(self) -> None:
        """Stand still."""


def filled_memory(run: Run, lessons: int) -> Path:
    """A new file with the lessons old0, old1 and so on, of a task that no body is on."""
    file, rng = run.folder / f"memory-{time.time_ns()}.db", random.Random(run.seed)
    with open_storage(file) as storage:
        for number in range(lessons):
            situation = {name: rng.random() for name in "abcd"}
            storage.put(Lesson(f"old{number}", "resting", situation, "drive", "brain", float(number)))
    return file


def new_space(memory: str | Path, bodies: int = 0) -> Space:
    space = Space(goal=GOAL, brain=lambda situation: "drive", memory=memory)
    for number in range(bodies):
        space.add_body(Rover(f"rover_{number}"))
    return space


def serve_all(memory: str, bodies: int) -> None:
    space = new_space(memory, bodies)
    space.serve_control()
    space.install_shutdown_handlers()
    answer_with(list)
    space.run()


def serve_space(memory: str) -> None:
    host_space(lambda: new_space(memory))


def serve_body(name: str) -> None:
    host_body(name, lambda: Rover(name))


@contextmanager
def system(memory: Path, bodies: int, *, ros: bool) -> Iterator[Client]:
    """The rovers and their space, as ROS nodes or in one other process, once each answers locally."""
    with ExitStack() as stack:
        if ros:
            space = stack.enter_context(python(f"{__name__}.serve_space", str(memory)))
            for number in range(bodies):
                stack.enter_context(python(f"{__name__}.serve_body", f"rover_{number}"))
        else:
            space = stack.enter_context(python(f"{__name__}.serve_all", str(memory), bodies))
        cards = Path(os.environ["ROS_HOME"], "plexa", "run")
        until(lambda: list(cards.glob(f"{space.pid}-*.json")), "the space's socket")
        client = stack.enter_context(connect())

        def all_answer() -> bool:
            return sum(each["local"] > 5 for each in client.call("bodies")["bodies"]) == bodies

        def all_are_heard() -> bool:
            return len({each["body"] for each in client.call("decisions", limit=200)["decisions"]}) == bodies

        until(all_answer, "every rover to answer locally")
        until(all_are_heard, "every rover's decisions")
        yield client


def drain_jitter(client: Client) -> list[float]:
    """Of every rover's ticks since the last call."""
    names = client.call("status")["bodies"]
    return [each for name in names for each in client.call("invoke", body=name, tool="jitter")["value"]]


def reach(
    watcher: Client, bodies: int, correct: Callable[[], Any], obeys: Callable[[Any], bool]
) -> tuple[Any, float]:
    """Seconds from the call to the moment when the last body first decides as corrected."""
    cursor = watcher.call("decisions", limit=1)["cursor"]
    first: dict[str, float] = {}
    began = time.time()
    result = correct()

    def all_obey() -> bool:
        nonlocal cursor
        page = watcher.call("decisions", after=cursor, limit=1000)
        cursor = page["cursor"]
        for each in page["decisions"]:
            if each["time"] >= began and obeys(each):
                first.setdefault(each["body"], each["time"])
        return len(first) == bodies

    until(all_obey, "every rover to obey")
    return result, max(first.values()) - began


def cases(run: Run, bodies: int, nodes: int) -> Iterator[tuple[str, int, int, bool]]:
    """The systems to measure: a label, how many bodies and stored lessons, and whether over ROS."""
    sizes = run.sizes(10_000, quick=100)
    bodies = run.pick(bodies, 2)
    for lessons in sizes:
        yield f"{bodies} bodies in one process, {lessons:,} lessons", bodies, lessons, False
    if not has_ros():
        left_out("ROS", "it needs rclpy and scp_msgs")
    elif not run.quick:  # interfaces.py tries the same system over ROS.
        yield f"{nodes} bodies over ROS, {sizes[-1]:,} lessons", nodes, sizes[-1], True
