"""Two body nodes and a space node that never stop learning: is memory flat, and are ticks on time?

A bare rclpy timer runs beside them, to show the machine's own late ticks.
"""

from __future__ import annotations

import itertools
import math
import os
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, Any

from harness.child import answer_with
from harness.hosts import host_body, host_space
from harness.processes import megabytes, python
from harness.script import Run, main, need_ros
from harness.tables import Row, table
from harness.timing import PERIOD, TICK_HZ
from pydantic import Field

from scp_body import SCPBody, ToolCall, tool

BODIES = ("left", "right")
SAMPLES = 10
BRAIN_DELAY = 0.2
LATE = 1.5 * PERIOD
"""Seconds between two ticks, from which a body counts the second as late."""


class Explorer(SCPBody):
    """Every third place is one it has seen. The others lie ever further on, on ever new ground."""

    kind = "explorer"
    features = {"slope": (0.0, 1.0), "gap": (0.0, 1.0)}  # noqa: RUF012

    def __init__(self, name: str, seed: int, memory: str) -> None:
        super().__init__(name, memory=memory)
        self._rng = random.Random(f"{name}{seed}")
        self._began = self._moves_at = self.clock.now()

    @tool
    def drive(self, speed: Annotated[float, Field(ge=0, le=1)]) -> None:
        """Drive ahead."""

    @tool
    def turn(self) -> None:
        """Turn on the spot."""

    @tool(safe=True)
    def stop(self) -> None:
        """Stand still."""

    def sense(self) -> None:
        now, rng = self.clock.now(), self._rng
        if now < self._moves_at:
            return
        self._moves_at = now + 2 * BRAIN_DELAY
        along = rng.random() if rng.random() < 1 / 3 else now - self._began
        self.set_state(along=along, slope=rng.random(), gap=rng.random(), ground=f"g{int(along / 4)}")
        self.emit("moved", {"along": along})

    def evaluate_outcome(self, state: Any) -> bool:
        return self._rng.random() > 0.01


def teacher(situation: Any) -> Any:
    if situation["gap"] < 0.5 + 0.4 * math.sin(situation["along"] ** 2):
        return "turn"
    return ToolCall("drive", {"speed": 1 - situation["slope"]})


def serve_explorer(name: str, seed: int, memory: str) -> None:
    def make() -> SCPBody:
        body = Explorer(name, seed, memory)
        answer_with(body.stats)
        return body

    host_body(name, make)


def serve_space(memory: str) -> None:
    from plexa_space import Space
    from scp_body.brains import FunctionBrain

    host_space(lambda: Space(brain=FunctionBrain(teacher, delay=BRAIN_DELAY), memory=memory))


def soak(run: Run) -> None:
    need_ros()
    minutes, sizes, bare_ticks = run.pick(run.minutes, 0.02), [], []

    def late_and_all(stats: list[dict[str, Any]]) -> tuple[int, int]:
        return sum(each["late_ticks"] for each in stats), sum(each["ticks"] for each in stats)

    def bare_late() -> int:
        bare_ticks.extend(bare.ask())
        return sum(later - earlier > LATE for earlier, later in itertools.pairwise(bare_ticks))

    def rows() -> Iterator[Row]:
        began = time.monotonic()
        for sample in range(1, SAMPLES + 1):
            time.sleep(max(0.0, began + sample * minutes * 60 / SAMPLES - time.monotonic()))
            stats = [body.ask() for body in bodies]
            sizes.append([stats[0]["memory"]["lessons"], *map(megabytes, nodes.values())])
            yield (
                f"{sample * minutes / SAMPLES:g}",
                sizes[-1][0],
                *(f"{size:.1f}" for size in sizes[-1][1:]),
                round(sum(megabytes(child) for body in bodies for child in body.children())),
                round(sum(file.stat().st_size for file in run.folder.glob("*.db*")) / 2**20),
                sum(node.num_threads() for node in nodes.values()),
                late_and_all(stats)[0],
                bare_late(),
                f"{os.getloadavg()[0]:.1f}",
            )

    with ExitStack() as stack:
        bare = stack.enter_context(python("harness.bare.ticker", TICK_HZ))
        bodies = [
            stack.enter_context(python("soak.serve_explorer", name, run.seed, f"{run.folder}/{name}.db"))
            for name in BODIES
        ]
        space = stack.enter_context(python("soak.serve_space", f"{run.folder}/space.db"))
        nodes = dict(zip((*BODIES, "space"), (*bodies, space), strict=True))
        for body in bodies:
            body.ask()
        heads = ["Minute", "Lessons", *(f"{name}, MB" for name in nodes), "Fitters, MB", "Files, MB"]
        table("The soak.", [*heads, "Threads", "Late ticks", "Bare timer's", "Load"], rows())
        late, ticks = late_and_all([body.ask() for body in bodies])
        bare_share = bare_late() / len(bare_ticks)
    print(f"\nLate: {late} of {ticks:,} ticks, {late / ticks:.3%}. The bare timer: {bare_share:.3%}.")
    lessons, *growth = (last - half for half, last in zip(sizes[SAMPLES // 2 - 1], sizes[-1], strict=True))
    grown = ", ".join(f"{name} {size:+.1f} MB" for name, size in zip(nodes, growth, strict=True))
    print(f"In the second half: {lessons:+,} lessons, {grown}.")


if __name__ == "__main__":
    main(__doc__, soak, arguments=lambda parser: parser.add_argument("--minutes", type=float, default=20))
