"""One space and many bodies: a crowd in one process, a flood beside a hung brain, and a long backlog."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, Any

from harness.child import answer_with
from harness.hosts import host_body, host_space
from harness.processes import megabytes, python
from harness.script import Run, main, need_ros
from harness.tables import Row, table
from harness.timing import PERIOD, until
from pydantic import Field

from plexa_space import Space
from scp_body import SCPBody, ToolCall, tool
from scp_body.brains import FunctionBrain
from scp_body.records import Lesson, new_id
from scp_body.storage import open_storage

PACE = ("The slowest, Hz", "Ticks late", "CPU, of a core")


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

    def pace(self) -> Row:
        slowest = min(n / span for n, span in zip(self._changes["ticks"], self._changes["time"], strict=True))
        return f"{slowest:.1f}", f"{self.share('late_ticks', 'ticks'):.2%}", f"{self.cpu:.0%}"


def flood(run: Run) -> None:
    def row(events: int) -> Row:
        with Space(brain=lambda situation: threading.Event().wait()) as space:
            space.add_body(Rover("loud", run.seed, round(events * PERIOD)))
            others = [space.add_body(Rover(f"rover_{number}", run.seed)) for number in range(8)]
            space.start()
            time.sleep(run.pick(2, 0))
            window = Window(others, run.pick(5, 0.3))
        return events, *window.pace(), f"{window.growth:+.1f}"

    title = "Eight bodies in one process, beside a hung brain and a body that floods it with events."
    table(title, ("Events a second", *PACE, "Growth, MB"), map(row, run.sizes(10_000, quick=1000)))


def crowd(run: Run) -> None:
    seconds = run.pick(6, 0.3)

    def rows(count: int) -> Iterator[Row]:
        def row(stage: str) -> Row:
            window = Window(bodies, seconds)
            return (
                count,
                stage,
                *window.pace(),
                f"{window.share('local', 'decisions'):.0%}",
                round(megabytes()),
            )

        with Space(brain=FunctionBrain(teacher, delay=0.5)) as space:
            bodies = [space.add_body(Rover(f"rover_{number}", run.seed)) for number in range(count)]
            space.start()
            yield row("from an empty memory")
            deadline = time.monotonic() + run.pick(32, 0)
            while time.monotonic() < deadline and Window(bodies, 1).share("local", "decisions") < 0.9:
                pass
            yield row("once taught")

    heads = ("Bodies", "When", *PACE, "Local", "The process, MB")
    table("A crowd in one process.", heads, (row for count in run.sizes(20, quick=2) for row in rows(count)))


class Timed(Rover):
    """Notes the most CPU time that its process has used between two ticks, which no other load alters."""

    _cpu = _most = 0.0

    def sense(self) -> None:
        super().sense()
        now = time.process_time()
        self._cpu, self._most = now, max(self._most, now - (self._cpu or now))

    def stats(self) -> dict[str, Any]:
        return super().stats() | {"most_cpu": self._most}


def serve_space(memory: str) -> None:
    host_space(lambda: Space(brain=FunctionBrain(teacher, delay=0.2), memory=memory))


def serve_rover(memory: str) -> None:
    def make() -> SCPBody:
        body = Timed("rover", 0, memory=memory)
        answer_with(body.stats)
        return body

    host_body("rover", make)


def backlog(run: Run) -> None:
    need_ros()

    def ticks(stats: dict[str, Any], late: int = 0, ticks: int = 0) -> Row:
        return f"{stats['late_ticks'] - late} of {stats['ticks'] - ticks:,}", round(stats["most_cpu"] * 1e3)

    def rows(count: int) -> Iterator[Row]:
        memory = f"{run.folder}/space-{count}.db"
        with Timed("rover", run.seed) as sample, open_storage(memory) as storage:
            task = sample.stats()["task"]
            for number in range(count):
                situation = {"gap": run.rng.uniform(0, 10), "slope": run.rng.random()}
                storage.put(Lesson(new_id(), task, situation, teacher(situation), "brain", float(number)))
        with ExitStack() as stack:
            space = stack.enter_context(python("fleet.serve_space", memory))
            body = stack.enter_context(python("fleet.serve_rover", f"{run.folder}/rover-{count}.db"))
            body.ask()
            began = time.monotonic()
            until(
                lambda: body.ask()["memory"]["lessons"] >= count,
                "the lessons",
                pause=lambda: time.sleep(0.25),
            )
            yield count, f"they reach it in {time.monotonic() - began:.1f} s", *ticks(stats := body.ask())
            space.kill()
            stack.enter_context(python("fleet.serve_space", memory))
            time.sleep(run.pick(8, 0.3))
            yield (
                count,
                "the space is killed and starts again",
                *ticks(body.ask(), stats["late_ticks"], stats["ticks"]),
            )

    heads = ("Lessons", "What happens", "Ticks late", "Most CPU between two ticks so far, ms")
    rows_of_all = (row for count in run.sizes(10_000, quick=100) for row in rows(count))
    table("A new body node joins a space node that has many lessons.", heads, rows_of_all)


if __name__ == "__main__":
    main(__doc__, flood, crowd, backlog)
