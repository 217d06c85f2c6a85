"""How soon a correction reaches every body, how quick the verbs are, and what watching does to ticks.

The system runs in other processes: all in one, and as ROS nodes where ROS is installed. Its bodies
tick at 60 Hz and decide at 20 Hz. Beside their own lessons, the memory holds a resting task of
10,000 or 100,000.
"""

from __future__ import annotations

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from plexa_space.control import Client, connect
from plexa_space.space import Space
from scp_body import SCPBody, tool
from scp_body.records import Lesson
from scp_body.ros import missing_ros
from scp_body.ros.process import own_arguments, run_node
from scp_body.storage import open_storage

GOAL = "Roam."
ROUNDS = 5
WINDOW = 1.5


class Rover(SCPBody):
    """Goes round a few places, and times its own ticks."""

    def __init__(self, name: str, memory: str | None) -> None:
        super().__init__(name, goal=GOAL, memory=memory, decision_hz=20)
        self._ticks: list[float] = []

    def sense(self) -> None:
        self._ticks.append(time.monotonic())
        self.set_state(place=f"p{int(self._ticks[-1] * 2) % 8}", ready=True)

    @tool
    def drive(self) -> None:
        """Drive ahead."""

    @tool
    def jitter(self) -> list[float]:
        """How far each tick since the last call was from its period, in seconds."""
        ticks, self._ticks = self._ticks, []
        return [abs(later - earlier - 1 / 60) for earlier, later in itertools.pairwise(ticks)]

    @tool
    def lessons(self) -> list[str]:
        """The ids of its lessons."""
        return list(self.local_memory.lesson_ids())

    @tool(safe=True)
    def brake(self) -> None:
        """Stand still."""


def open_space(memory: str) -> Space:
    return Space(goal=GOAL, brain=lambda situation: "drive", memory=memory)


def play(role: str, memory: str, name: str) -> None:
    if role == "all":
        space = open_space(memory)
        for number in range(int(name)):
            space.add_body(Rover(f"rover_{number}", None))
        space.serve_control()
        space.install_shutdown_handlers()
        space.run()
        return
    from plexa_space.ros.space_node import SpaceNode
    from scp_body.ros.node import BodyNode

    if role == "space":
        run_node(lambda: SpaceNode(lambda: open_space(memory)).start())
    else:
        run_node(lambda: BodyNode(name, lambda _: Rover(name, None)).start())


def until(condition: Callable[[], Any], seconds: float = 90.0) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the system did not get there")
        time.sleep(0.05)
    return value


@contextmanager
def system(memory: Path, bodies: int, ros: bool) -> Iterator[Client]:
    roles = (
        [("space", ""), *(("body", f"rover_{n}") for n in range(bodies))] if ros else [("all", str(bodies))]
    )
    apart = ("--ros-args", "-r", f"__ns:=/benchmark_{os.getpid()}")
    children = [
        subprocess.Popen(
            [sys.executable, __file__, "--play", role, str(memory), name, *apart], stderr=subprocess.DEVNULL
        )
        for role, name in roles
    ]
    try:
        until(lambda: list(memory.parent.glob("plexa/run/*.json")))
        with connect() as client:
            until(lambda: sum(each["local"] > 20 for each in client.call("bodies")["bodies"]) == bodies)
            yield client
    finally:
        for child in children:
            child.terminate()
        for child in children:
            child.wait()


def fill(memory: Path, count: int, rng: random.Random) -> None:
    with open_storage(memory) as storage:
        for number in range(count):
            situation = {name: rng.random() for name in "abcd"}
            storage.put(Lesson(f"old{number}", "resting", situation, "drive", "brain", float(number)))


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

    until(all_obey)
    return result, max(first.values()) - began


def corrections(watcher: Client, by: Client, bodies: int, rng: random.Random) -> list[str]:
    """The median and the worst, for teaching a rule, forgetting it, and forgetting a lesson."""

    def one_round() -> tuple[float, float, float]:
        time.sleep(rng.random() * 0.3)
        rule = {"when": {"ready": "true"}, "then": "brake"}
        taught, teach = reach(
            watcher, bodies, lambda: by.call("teach", rule=rule), lambda each: each["source"] == "rule"
        )
        _, forget = reach(
            watcher,
            bodies,
            lambda: by.call("forget", ids=[taught["id"]]),
            lambda each: each["source"] != "rule",
        )
        return teach, forget, forget_lesson(watcher, by)

    until(lambda: len({each["body"] for each in watcher.call("decisions", limit=200)["decisions"]}) == bodies)
    times = zip(*(one_round() for _ in range(ROUNDS)), strict=True)
    return [f"{statistics.median(each) * 1e3:.0f} / {max(each) * 1e3:.0f}" for each in times]


def forget_lesson(watcher: Client, by: Client) -> float:
    """The bodies are polled, so this is an upper bound."""
    names = list(watcher.call("status")["bodies"])

    def held(name: str) -> set[str]:
        return set(watcher.call("invoke", body=name, tool="lessons")["value"])

    with ThreadPoolExecutor(len(names)) as pool:
        identity = min(until(lambda: held(names[0])))
        watcher.call("flush")
        began = time.monotonic()
        gone = {identity, *by.call("forget", ids=[identity])["twins"]}
        until(lambda: gone.isdisjoint(set.union(*pool.map(held, names))))
        return time.monotonic() - began


def looks(client: Client, lessons: int) -> dict[str, Callable[[], Any]]:
    return {
        "status": lambda: client.call("status"),
        "history": lambda: client.call("history", after=time.time() - 2),
        "decisions": lambda: client.call("decisions"),
        "why": lambda: client.call("why", id=client.call("decisions", limit=1)["decisions"][0]["id"]),
        "last page of lessons": lambda: client.call("lessons", offset=lessons - 50),
        "tasks": lambda: client.call("tasks"),
        "trail": lambda: client.call("trail"),
    }


def median_ms(call: Callable[[], Any]) -> str:
    return f"{statistics.median(timeit.repeat(call, number=1, repeat=9)) * 1e3:.1f}"


def jitter(client: Client, lessons: int) -> list[str]:
    """Windows with nobody watching take turns with windows of every look, twice a second."""
    names = list(client.call("status")["bodies"])
    errors: dict[bool, list[float]] = {False: [], True: []}
    for watched in (False, True) * 3:
        for name in names:
            client.call("invoke", body=name, tool="jitter")
        deadline = time.monotonic() + WINDOW
        while time.monotonic() < deadline:
            for look in looks(client, lessons).values() if watched else ():
                look()
            time.sleep(0.5)
        errors[watched] += [
            e for name in names for e in client.call("invoke", body=name, tool="jitter")["value"]
        ]
    cuts = (statistics.quantiles(each, n=100) for each in errors.values())
    return [f"{each[49] * 1e3:.2f} / {each[98] * 1e3:.2f}" for each in cuts]


def show(title: str, heads: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (heads, ["---"] * len(heads), *rows):
        print(f"| {' | '.join(row)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--bodies", type=int, default=16, help="in one process")
    parser.add_argument("--nodes", type=int, default=4, help="bodies over ROS, each a process")
    parser.add_argument("--play", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args(own_arguments())
    if options.play:
        play(*options.play)
        return
    rng = random.Random(options.seed)
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
    )
    reached, quick, steady = [], [], []
    cases = [(False, options.bodies, 10_000), (False, options.bodies, 100_000)]
    cases += [] if missing_ros() else [(True, options.nodes, 100_000)]
    for ros, bodies, lessons in (case for case in cases if case[1]):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ROS_HOME"], memory = folder, Path(folder, "memory.db")
            fill(memory, lessons, rng)
            case = f"{bodies} bodies {'over ROS' if ros else 'in one process'}, {lessons:,} lessons"
            print(case, file=sys.stderr)
            with system(memory, bodies, ros) as client, connect(memory=str(memory)) as stored:
                stored.call("forget", ids=["old0"])
                for way, by in (("the running system", client), ("its file", stored)):
                    reached.append([case, way, *corrections(client, by, bodies, rng)])
                quick.append([case, *map(median_ms, looks(client, lessons).values())])
                steady.append([case, *jitter(client, lessons)])
    print(f"Seed {options.seed}.")
    heads = ["system", "corrected through", "teach a rule", "forget a rule", "forget a lesson"]
    show("Until the last body has a correction: median / worst, ms. The target is 1000.", heads, reached)
    show("One call: median, ms.", ["system", *looks(client, 0)], quick)
    show(
        "A tick's distance from its period: median / 99th percentile, ms.",
        ["system", "unwatched", "watched"],
        steady,
    )


if __name__ == "__main__":
    main()
