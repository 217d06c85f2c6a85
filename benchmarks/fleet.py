"""One space and many bodies: a crowd in one process, a flood beside a hung brain, and a long backlog."""

from __future__ import annotations

import argparse
import os
import random
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, Any

import psutil
from pydantic import Field
from soak import host_body, host_space, keep_local, start, stats_of

from plexa_space import Space
from scp_body import SCPBody, ToolCall, tool
from scp_body.brains import FunctionBrain
from scp_body.records import Lesson, new_id
from scp_body.storage import open_storage

PERIOD = 1 / 60
Row = tuple[str, str]


class Rover(SCPBody):
    """Its gap wanders, so that no situation comes twice."""

    features = {"gap": (0.0, 10.0), "slope": (0.0, 1.0)}  # noqa: RUF012

    def __init__(self, name: str, seed: int, events: int = 0, **options: Any) -> None:
        super().__init__(name, **options)
        self._rng, self._events = random.Random(f"{name}{seed}"), events
        self.set_state(gap=self._rng.uniform(0, 10), slope=self._rng.random())

    @tool
    def drive(self, speed: Annotated[float, Field(ge=0, le=1)]) -> None:
        """Drive ahead."""

    @tool(safe=True)
    def stop(self) -> None:
        """Stand still."""

    def sense(self) -> None:
        self.set_state(gap=(self.state["gap"] + self._rng.random() / 50) % 10)
        for number in range(self._events):
            self.emit("bump", {"number": number})

    def reflex(self, situation: Any) -> str | None:
        return "stop" if situation["gap"] < 0.3 else None


def teacher(situation: Any) -> ToolCall:
    return ToolCall("drive", {"speed": situation["gap"] / 10})


def megabytes() -> float:
    return psutil.Process().memory_info().rss / 2**20


class Window:
    """What some bodies, and this process, did during the next `seconds`."""

    def __init__(self, bodies: list[SCPBody], seconds: float) -> None:
        def look() -> list[dict[str, Any]]:
            return [body.stats() | {"time": time.monotonic()} for body in bodies]

        cpu, size, before = time.process_time(), megabytes(), look()
        time.sleep(seconds)
        pairs = list(zip(before, look(), strict=True))
        self._changes = {
            key: [new[key] - old[key] for old, new in pairs]
            for key in ("time", "ticks", "late_ticks", "decisions", "local")
        }
        self.cpu = (time.process_time() - cpu) / max(self._changes["time"])
        self.growth = megabytes() - size

    def share(self, part: str, whole: str) -> float:
        return sum(self._changes[part]) / max(1, sum(self._changes[whole]))

    def __str__(self) -> str:
        slowest = min(n / span for n, span in zip(self._changes["ticks"], self._changes["time"], strict=True))
        late = self.share("late_ticks", "ticks")
        return f"slowest {slowest:.1f} Hz, {late:.2%} of ticks late, {self.cpu:.0%} of a core"


def crowd(seconds: float, seed: int) -> Iterator[Row]:
    for count in (20, 200):
        with Space(brain=FunctionBrain(teacher, delay=0.5)) as space:
            bodies = [space.add_body(Rover(f"rover_{number}", seed)) for number in range(count)]
            space.start()
            yield f"{count} bodies, from an empty memory", str(Window(bodies, seconds))
            deadline = time.monotonic() + 4 * seconds
            while Window(bodies, 1).share("local", "decisions") < 0.9 and time.monotonic() < deadline:
                pass
            window = Window(bodies, seconds)
            yield f"{count} bodies, once taught", f"{window}, {window.share('local', 'decisions'):.0%} local"
            yield f"{count} bodies: the process", f"{megabytes():.0f} MB"


def flood(seconds: float, seed: int) -> Iterator[Row]:
    for events in (10_000, 100_000):
        with Space(brain=lambda situation: threading.Event().wait()) as space:
            space.add_body(Rover("loud", seed, round(events * PERIOD)))
            others = [space.add_body(Rover(f"rover_{number}", seed)) for number in range(8)]
            space.start()
            time.sleep(2)
            window = Window(others, seconds)
        yield f"Hung brain, {events:,} events a second: 8 other bodies", f"{window}, {window.growth:+.1f} MB"


def backlog(seconds: float, seed: int) -> Iterator[Row]:
    """A new body node joins a space node that has these lessons."""
    for count in (10_000, 100_000):
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            with Timed("rover", seed) as sample, open_storage(f"{folder}/space.db") as storage:
                rng, task = random.Random(seed), sample.stats()["task"]
                for number in range(count):
                    situation = {"gap": rng.uniform(0, 10), "slope": rng.random()}
                    storage.put(Lesson(new_id(), task, situation, teacher(situation), "brain", float(number)))
            space = start(stack, f"import fleet; fleet.serve('space', {folder!r})")
            body = start(stack, f"import fleet; fleet.serve('rover', {folder!r})")
            stats_of(body)
            began = time.monotonic()
            while (stats := stats_of(body))["memory"]["lessons"] < count:
                if time.monotonic() > began + 90:
                    raise TimeoutError(f"only {stats['memory']['lessons']} of {count} lessons arrived")
                time.sleep(0.5)
            took = f"{time.monotonic() - began:.1f} s"
            yield f"{count:,} lessons reach a new body node", f"{took}; {Timed.describe(stats)}"
            space.kill()
            start(stack, f"import fleet; fleet.serve('space', {folder!r})")
            time.sleep(seconds)
            yield "Its space is killed and starts again", Timed.describe(stats_of(body), stats)


class Timed(Rover):
    """Notes the most CPU time that its process has used between two ticks, which no other load alters."""

    _cpu = _most = 0.0

    def sense(self) -> None:
        super().sense()
        now = time.process_time()
        self._cpu, self._most = now, max(self._most, now - (self._cpu or now))

    def stats(self) -> dict[str, Any]:
        return super().stats() | {"most_cpu": self._most}

    @staticmethod
    def describe(stats: dict[str, Any], before: dict[str, Any] | None = None) -> str:
        late, ticks = (stats[key] - (before[key] if before else 0) for key in ("late_ticks", "ticks"))
        return f"{late} of {ticks} ticks late; at most {stats['most_cpu'] * 1000:.0f} ms of CPU between two"


def serve(name: str, folder: str) -> None:
    if name == "space":
        host_space(teacher, f"{folder}/space.db")
    else:
        host_body(name, lambda: Timed(name, 0, memory=f"{folder}/{name}.db"))


def main() -> None:
    parts = {part.__name__: part for part in (flood, crowd, backlog)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--seconds", type=float, default=8, help="for each measurement")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    given = parser.parse_args()
    keep_local()
    print(f"Seed {given.seed}\n\n| Measure | Result | Load |\n|---|---|---|")
    for name in given.only or parts:
        for row in parts[name](given.seconds, given.seed):
            print(f"| {' | '.join(row)} | {os.getloadavg()[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
