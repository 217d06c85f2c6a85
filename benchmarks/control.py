"""How soon a correction reaches every body, how quick the verbs are, and what watching does to ticks.

The system runs in other processes: all in one, and as ROS nodes where ROS is installed. Its bodies
tick at 60 Hz and decide at 20 Hz. Beside their own lessons, the memory holds a resting task of
10,000 or 100,000.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness.rovers import RULE, cases, drain_jitter, filled_memory, reach, system
from harness.script import Run, main
from harness.tables import Row, median_and, ms, side_by_side, table
from harness.timing import median_time, until

from plexa_space.control import Client, connect


def corrections(run: Run, watcher: Client, by: Client, bodies: int) -> Row:
    """The median and the worst, for teaching a rule, forgetting it, and forgetting a lesson."""

    def by_rule(decision: Any) -> bool:
        return decision["source"] == "rule"

    def one_round() -> tuple[float, float, float]:
        time.sleep(run.rng.random() * 0.3)
        taught, teach = reach(watcher, bodies, lambda: by.call("teach", rule=RULE), by_rule)
        _, forget = reach(
            watcher, bodies, lambda: by.call("forget", ids=[taught["id"]]), lambda each: not by_rule(each)
        )
        return teach, forget, forget_lesson(watcher, by)

    return [median_and(100, each) for each in zip(*(one_round() for _ in range(run.pick(5, 1))), strict=True)]


def forget_lesson(watcher: Client, by: Client) -> float:
    """The bodies are polled, so this is an upper bound."""
    names = list(watcher.call("status")["bodies"])

    def held(name: str) -> set[str]:
        return set(watcher.call("invoke", body=name, tool="lessons")["value"])

    with ThreadPoolExecutor(len(names)) as pool:
        identity = min(until(lambda: held(names[0]), "a lesson"))
        watcher.call("flush")
        began = time.monotonic()
        gone = {identity, *by.call("forget", ids=[identity])["twins"]}
        until(lambda: gone.isdisjoint(set.union(*pool.map(held, names))), "every rover to forget")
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


def jitter(run: Run, client: Client, lessons: int) -> Row:
    """Windows with nobody watching take turns with windows of every look, twice a second."""
    errors: dict[bool, list[float]] = {False: [], True: []}
    for watched in (False, True) * run.pick(3, 1):
        drain_jitter(client)
        for _ in range(run.pick(3, 1)):
            for look in looks(client, lessons).values() if watched else ():
                look()
            time.sleep(0.5)
        errors[watched] += drain_jitter(client)
    return [median_and(99, each) for each in errors.values()]


def looking_inside(run: Run) -> None:
    reached, quick, steady = [], {}, []
    for case, bodies, lessons, ros in cases(run, bodies=16, nodes=4):
        memory = filled_memory(run, lessons)
        with system(memory, bodies, ros=ros) as client, connect(memory=str(memory)) as stored:
            stored.call("forget", ids=["old0"])
            for way, by in (("the running system", client), ("its file", stored)):
                reached.append([case, way, *corrections(run, client, by, bodies)])
            quick[case] = {name: ms(median_time(9, look)) for name, look in looks(client, lessons).items()}
            steady.append([case, *jitter(run, client, lessons)])
    heads = ("System", "Corrected through", "Teach a rule", "Forget a rule", "Forget a lesson")
    table("Until the last body has a correction. Median / worst, in ms; the target is 1,000.", heads, reached)
    side_by_side("One call over the control socket. Medians, in ms.", "Verb", quick)
    table("Tick jitter. Median / p99, in ms.", ("System", "Unwatched", "Watched"), steady)


if __name__ == "__main__":
    main(__doc__, looking_inside)
