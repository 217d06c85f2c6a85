"""The ROS 2 nodes beside bare rclpy ones: an escalation's round trip, a slow brain, a fleet and a flood."""

from __future__ import annotations

import json
import random
import threading
import time
from contextlib import ExitStack

from harness.child import new_samples
from harness.hosts import host_body, host_space
from harness.nodes import cartpole
from harness.processes import megabytes, plexa, python
from harness.script import Run, main, need, need_ros
from harness.tables import Row, median_and, percentile, table
from harness.timing import TICK_HZ, rate, until

from plexa_space import Space
from scp_body import SCPBody, tool
from scp_body.brains.base import Thought
from scp_body.messages import Decided


class Sorter(SCPBody):
    kind = "sorter"

    @tool
    def accept(self) -> None:
        """Let the parcel through."""

    @tool
    def reject(self) -> None:
        """Turn the parcel away."""


def serve_asker(seed: int, hz: int) -> None:
    """Its every situation is new to it, so that the space's rule must answer. Its samples are the waits."""
    samples, rng = new_samples(), random.Random(seed)

    def note(message: object) -> None:
        if isinstance(message, Decided) and message.answer.source == "rule":
            samples.append(message.latency)

    class Asker(Sorter):
        def __init__(self) -> None:
            super().__init__("sorter", tick_hz=hz, decision_hz=hz, max_drift=1.0)
            self.listen(note)

        def sense(self) -> None:
            self.set_state(
                weight=rng.random(), width=rng.random(), height=rng.random(), label=str(rng.random())
            )

    host_body("sorter", Asker)


def serve_rule() -> None:
    """A space whose brain teaches one rule."""
    rule = {"when": {"weight": "< 0.5"}, "then": "accept", "otherwise": "reject"}

    def brain(situation: dict[str, float]) -> Thought:
        return Thought("accept" if situation["weight"] < 0.5 else "reject", rule=rule)

    host_space(lambda: Space(brain=brain))


def serve_noisy(name: str, events_a_second: int) -> None:
    """It always has a question. Its samples are the times of its ticks."""
    samples = new_samples()

    class Noisy(Sorter):
        def sense(self) -> None:
            samples.append(time.monotonic())
            self.set_state(weight=random.random())
            for number in range(round(events_a_second / TICK_HZ)):
                self.emit("bump", {"number": number})

    host_body(name, lambda: Noisy(name))


def serve_hung() -> None:
    host_space(lambda: Space(brain=lambda situation: threading.Event().wait()))


def round_trip(run: Run) -> None:
    need_ros()

    def row(hz: int) -> Row:
        with (
            python("harness.bare.echo"),
            python("harness.bare.asker", hz) as bare,
            python("ros_nodes.serve_rule"),
            python("ros_nodes.serve_asker", run.seed, hz) as body,
        ):
            until(body.ask, "the rule's first answer")
            until(bare.ask, "the first echo")
            time.sleep(run.pick(1, 0))
            body.ask(), bare.ask()
            time.sleep(run.pick(8, 0.5))
            ours, floor = until(body.ask, "an answer"), until(bare.ask, "an echo")
        ratio = percentile(ours, 50) / percentile(floor, 50)
        return hz, len(ours), median_and(99, ours), len(floor), median_and(99, floor), f"{ratio:.2f}"

    title = "An escalation that the space's rule answers, beside a bare echo. Median / p99, in ms."
    heads = ("Questions a second", "Answers", "Plexa", "Echoes", "Bare rclpy", "Ratio of medians")
    table(title, heads, map(row, run.sizes(TICK_HZ, quick=TICK_HZ)))


def slow_brain(run: Run) -> None:
    need_ros()
    need("mujoco")
    nodes, _ = cartpole(run, run.pick(4, 0.5), bypass_cache="true")
    rates = [f"{rate(nodes[name].ticks):.2f}" for name in ("body", "bare")]
    table("Ticks a second, while the brain always thinks.", ("Cart-pole body", "Bare rclpy"), [rates])


def fleet(run: Run) -> None:
    need_ros()
    need("mujoco")
    count = run.pick(16, 2)
    settings = (f"memory:={run.folder}/memory.db", "viewer:=false", f"count:={count}", f"seed:={run.seed}")
    found = json.loads(plexa("run", "cartpole", *settings, f"--seconds={run.pick(15, 1)}", "--json"))
    late, ticks = (sum(body[key] for body in found["bodies"].values()) for key in ("late_ticks", "ticks"))
    row = count, f"{found['tick_hz']:.2f}", f"{late / ticks:.2%}"
    table(
        "Cart-poles, each a node, from an empty memory.", ("Bodies", "The slowest, Hz", "Ticks late"), [row]
    )


def flood(run: Run) -> None:
    need_ros()

    def row(events: int) -> Row:
        with ExitStack() as stack:
            space = stack.enter_context(python("ros_nodes.serve_hung"))
            loud, *others = bodies = [
                stack.enter_context(python("ros_nodes.serve_noisy", name, events * (name == "loud")))
                for name in run.pick(("loud", "left", "right"), ("loud", "left"))
            ]
            for body in bodies:
                until(body.ask, "a body to tick")
            time.sleep(run.pick(2, 0))
            for body in bodies:
                body.ask()
            before = {node: megabytes(node) for node in (space, loud)}
            time.sleep(run.pick(6, 0.5))
            growth = [f"{megabytes(node) - size:+.1f}" for node, size in before.items()]
            return (
                events,
                f"{min(rate(body.ask()) for body in others):.2f}",
                f"{rate(loud.ask()):.2f}",
                *growth,
            )

    title = "The brain never answers, and one body of three emits events without pause."
    heads = ("Events a second", "The slowest other body, Hz", "The loud one, Hz")
    table(
        title,
        (*heads, "Growth of the space, MB", "Of the loud one, MB"),
        map(row, run.sizes(10_000, quick=1000)),
    )


if __name__ == "__main__":
    main(__doc__, round_trip, slow_brain, fleet, flood)
