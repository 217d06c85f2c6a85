"""Two body nodes and a space node that never stop learning: is memory flat, and are ticks on time?

The full soak is `--minutes 20`. A bare rclpy timer runs beside them, to show the machine's own late ticks.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import psutil
from pydantic import Field

from scp_body import SCPBody, ToolCall, tool
from scp_body.loop.tally import Tally
from scp_body.ros.process import PARENT_VARIABLE, run_node

BODIES = ("left", "right")
SAMPLES = 10
BRAIN_DELAY = 0.2
PERIOD = 1 / 60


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


def report(stats: Callable[[], object]) -> None:
    """Print the stats for each line of input."""
    for _ in sys.stdin:
        print(json.dumps(stats()), flush=True)


def host_body(name: str, make: Callable[[], SCPBody]) -> None:
    from scp_body.ros.node import BodyNode

    def build(_: object) -> SCPBody:
        body = make()
        threading.Thread(target=report, args=(body.stats,), daemon=True).start()
        return body

    run_node(lambda: BodyNode(name, build).start())


def host_space(teach: Callable[[Any], Any], memory: str) -> None:
    from plexa_space import Space
    from plexa_space.ros.space_node import SpaceNode
    from scp_body.brains import FunctionBrain

    brain = FunctionBrain(teach, delay=BRAIN_DELAY)
    run_node(lambda: SpaceNode(lambda: Space(brain=brain, memory=memory)).start())


def serve(name: str, seed: int, memory: str) -> None:
    if name in BODIES:
        host_body(name, lambda: Explorer(name, seed, memory))
    else:
        host_space(teacher, memory)


def bare_timer() -> None:
    """rclpy alone. It prints how many of its ticks were late, like a body."""
    import rclpy

    rclpy.init()
    tally, node = Tally(), rclpy.create_node("bare")
    node.create_timer(PERIOD, lambda: tally.tick(time.monotonic(), PERIOD))
    threading.Thread(target=report, args=(tally.summary,), daemon=True).start()
    with suppress(rclpy.executors.ExternalShutdownException):
        rclpy.spin(node)


def start(stack: ExitStack, call: str) -> psutil.Popen:
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    node = stack.enter_context(
        psutil.Popen([sys.executable, "-c", call], cwd=Path(__file__).parent, **options)
    )
    stack.callback(lambda: node.poll() is None and node.terminate())
    return node


def stats_of(body: psutil.Popen) -> dict[str, Any]:
    print(file=body.stdin, flush=True)
    return json.loads(body.stdout.readline())


def megabytes(process: psutil.Process) -> float:
    try:
        return process.memory_info().rss / 2**20
    except psutil.NoSuchProcess:
        return 0.0


def soak(minutes: float, seed: int) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        bare = start(stack, "import soak; soak.bare_timer()")
        nodes = {
            name: start(stack, f"import soak; soak.serve({name!r}, {seed}, {f'{folder}/{name}.db'!r})")
            for name in (*BODIES, "space")
        }
        bodies = [nodes[name] for name in BODIES]
        for body in bodies:
            stats_of(body)
        columns = ["Minute", "Lessons", *(f"{name}, MB" for name in nodes), "Fitters, MB", "Files, MB"]
        columns += ["Threads", "Late ticks", "Bare timer's", "Load"]
        print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        began, rows = time.monotonic(), []
        for sample in range(1, SAMPLES + 1):
            time.sleep(max(0.0, began + sample * minutes * 60 / SAMPLES - time.monotonic()))
            *stats, floor = map(stats_of, [*bodies, bare])
            late, ticks = (sum(each[key] for each in stats) for key in ("late_ticks", "ticks"))
            rows.append([stats[0]["memory"]["lessons"], *map(megabytes, nodes.values())])
            cells = [
                f"{sample * minutes / SAMPLES:g}",
                str(rows[-1][0]),
                *(f"{size:.1f}" for size in rows[-1][1:]),
                f"{sum(megabytes(child) for body in bodies for child in body.children()):.0f}",
                f"{sum(file.stat().st_size for file in Path(folder).iterdir()) / 2**20:.0f}",
                str(sum(node.num_threads() for node in nodes.values())),
                str(late),
                str(floor["late_ticks"]),
                f"{os.getloadavg()[0]:.1f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
    bare_share = floor["late_ticks"] / floor["ticks"]
    print(f"\nLate: {late} of {ticks:,} ticks, {late / ticks:.3%}. The bare timer: {bare_share:.3%}.")
    lessons, *growth = np.subtract(rows[-1], rows[SAMPLES // 2 - 1])
    grown = ", ".join(f"{name} {size:+.1f} MB" for name, size in zip(nodes, growth, strict=True))
    print(f"In the second half: {lessons:+,.0f} lessons, {grown}.")


def keep_local() -> None:
    """Nodes stay on this machine, and end with this process."""
    os.environ.update(
        {PARENT_VARIABLE: str(os.getpid()), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        OMP_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
    )
    os.environ.setdefault("ROS_DOMAIN_ID", str(20 + os.getpid() % 80))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    given = parser.parse_args()
    keep_local()
    print(f"Seed {given.seed}\n")
    soak(given.minutes, given.seed)


if __name__ == "__main__":
    main()
