"""The ROS 2 nodes beside bare rclpy ones: round trip, tick, start-up, a fleet and a flood."""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from plexa_space.ros.plan import make_plan

PERIOD = 1 / 60
WARM_UP = 4.0
PLEXA = [sys.executable, "-m", "plexa_space.cli"]
Row = tuple[str, str, str, str]


class Child(psutil.Popen):
    """A process of Python with these arguments. It is ended by `samples`, or by leaving the `with`."""

    def __init__(self, *arguments: object) -> None:
        command = [sys.executable, *map(str, arguments)]
        super().__init__(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=Path(__file__).parent
        )

    def cpu_seconds(self) -> float:
        return sum(self.cpu_times()[:2])

    def megabytes(self) -> float:
        return self.memory_info().rss / 2**20

    def samples(self) -> np.ndarray:
        self.terminate()
        return np.array(json.loads(self.communicate(timeout=30)[0].splitlines()[-1]))

    def __exit__(self, *_: object) -> None:
        if self.poll() is None:
            self.terminate()
            try:
                self.communicate(timeout=20)
            except subprocess.TimeoutExpired:
                self.kill()


def role(name: str, *arguments: object) -> Child:
    return Child("-c", f"import ros_roles; ros_roles.{name}()", *arguments)


def beside(what: str, ours: float, bare: float, unit: str) -> Row:
    return what, f"{ours:.3g} {unit}", f"{bare:.3g} {unit}", f"{ours / bare:.2f}"


def rate(ticks: np.ndarray) -> float:
    return (len(ticks) - 1) / (ticks[-1] - ticks[0])


def round_trip(seconds: float, seed: int) -> Iterator[Row]:
    """Both pairs run at once, each asking 60 times a second."""
    with role("bare_echo"), role("bare_asker") as bare, role("rule_space"), role("rule_asker", seed) as body:
        time.sleep(WARM_UP + seconds)
        ours, floor = (child.samples()[-int(seconds * 50) :] * 1000 for child in (body, bare))
    for label, share in (("median", 50), ("p99", 99)):
        what = f"A rule's round trip, {label} of {len(ours)}"
        yield beside(what, np.percentile(ours, share), np.percentile(floor, share), "ms")


def cartpole(seconds: float, seed: int, **overrides: str) -> dict[str, Any]:
    """The cart-pole's nodes from an empty memory, with a bare node beside them."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = {"memory": f"{folder}/memory.db", "viewer": "false", "seed": str(seed), **overrides}
        nodes = {"bare": stack.enter_context(role("bare_ticker"))}
        for process in make_plan("cartpole", settings).processes:
            child = (
                role("timed_body", *process.arguments)
                if process.role == "body"
                else Child("-m", process.module, *process.arguments)
            )
            nodes[process.role] = stack.enter_context(child)
        time.sleep(WARM_UP)
        began, before = time.monotonic(), {name: node.cpu_seconds() for name, node in nodes.items()}
        time.sleep(seconds)
        workers = nodes["body"].children(recursive=True)
        figures = {
            "cpu": {
                name: (node.cpu_seconds() - before[name]) / seconds * 100 for name, node in nodes.items()
            },
            "memory": {name: node.megabytes() for name, node in nodes.items()},
            "workers": (
                sum(sum(each.cpu_times()[:2]) for each in workers),
                sum(each.memory_info().rss for each in workers) / 2**20,
            ),
        }
        ticks = {name: nodes[name].samples() for name in ("body", "bare")}
        return figures | {
            "ticks": {
                name: times[(times > began) & (times < began + seconds)] for name, times in ticks.items()
            }
        }


def tick(seconds: float, seed: int) -> Iterator[Row]:
    """Jitter is how far the time between two ticks is from a sixtieth of a second."""
    run = cartpole(seconds, seed)
    jitter = {
        name: np.percentile(abs(np.diff(times) - PERIOD), 99) * 1000 for name, times in run["ticks"].items()
    }
    yield beside("Cart-pole body, learning and saving: p99 jitter", jitter["body"], jitter["bare"], "ms")
    yield beside("Its CPU", run["cpu"]["body"], run["cpu"]["bare"], "%")
    yield beside("Its memory", run["memory"]["body"], run["memory"]["bare"], "MB")
    yield "Its fitting worker", "{:.1f} s of CPU, {:.0f} MB".format(*run["workers"]), "", ""
    for name in sorted(run["cpu"].keys() - {"body", "bare"}):
        yield f"The {name} node", f"{run['cpu'][name]:.1f} %, {run['memory'][name]:.0f} MB", "", ""
    ticks = cartpole(seconds / 3, seed, bypass_cache="true")["ticks"]
    yield (
        "Tick rate while the brain always thinks",
        f"{rate(ticks['body']):.2f} Hz",
        f"{rate(ticks['bare']):.2f} Hz",
        "",
    )


def start_up(seconds: float, seed: int) -> Iterator[Row]:
    import rclpy
    from scp_msgs.msg import Decision

    rclpy.init()
    node, heard, times = rclpy.create_node("listener"), [], []
    node.create_subscription(
        Decision, "/cartpole/decisions", lambda decision: heard.append(decision.time), 10
    )
    for _ in range(3):
        began = time.time()
        with (
            tempfile.TemporaryDirectory() as folder,
            Child(*PLEXA[1:], "run", "cartpole", f"memory:={folder}/m.db", "viewer:=false", f"seed:={seed}"),
        ):
            while not (heard and heard[-1] > began) and time.time() < began + 60:
                rclpy.spin_once(node, timeout_sec=0.1)
            times.append(time.time() - began)
    rclpy.shutdown()
    yield "`plexa run cartpole` to its first decision, median of 3", f"{np.median(times):.2f} s", "", ""


def fleet(seconds: float, seed: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"memory:={folder}/m.db", "viewer:=false", "count:=16", f"seed:={seed}"]
        command = [*PLEXA, "run", "cartpole", *settings, "--seconds", str(seconds), "--json"]
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    late, ticks = (sum(body[key] for body in result["bodies"].values()) for key in ("late_ticks", "ticks"))
    yield (
        "16 cart-pole body nodes: the slowest",
        f"{result['tick_hz']:.2f} Hz; {late / ticks:.2%} of all ticks late",
        "",
        "",
    )


def flood(seconds: float, seed: int) -> Iterator[Row]:
    """The brain never answers, and one body of three emits events without pause."""
    for events in (10_000, 100_000):
        with ExitStack() as stack:
            space = stack.enter_context(role("hung_space"))
            loud, *others = (
                stack.enter_context(role("noisy_body", name, events * (name == "loud")))
                for name in ("loud", "left", "right")
            )
            time.sleep(WARM_UP)
            began, before = time.monotonic(), (space.megabytes(), loud.megabytes())
            time.sleep(seconds / 2)
            growth = (space.megabytes() - before[0], loud.megabytes() - before[1])
            loud_hz, *rates = (rate(times[times > began]) for times in map(Child.samples, (loud, *others)))
        what = f"Hung brain, {events:,} events a second"
        yield (
            f"{what}: the slowest other body; the loud one",
            f"{min(rates):.2f} Hz; {loud_hz:.2f} Hz",
            "",
            "",
        )
        yield (
            f"{what}: growth of the space; of the loud body",
            "{:+.1f} MB; {:+.1f} MB".format(*growth),
            "",
            "",
        )


def main() -> None:
    parts = {part.__name__: part for part in (round_trip, tick, start_up, fleet, flood)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--seconds", type=float, default=15, help="for each measurement")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    given = parser.parse_args()
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
    )
    os.environ.setdefault("ROS_DOMAIN_ID", str(20 + os.getpid() % 80))
    print(f"Seed {given.seed}\n\n| Measure | Plexa | Bare rclpy | Ratio |\n|---|---|---|---|")
    for name in given.only or parts:
        for row in parts[name](given.seconds, given.seed):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
