"""The project's own speed targets, each beside what is measured."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil
from harness.nodes import cartpole
from harness.processes import PLEXA, Child, cpu_seconds, eval_speed, megabytes, output, plexa
from harness.ros_client import own_node
from harness.script import MissingError, Run, left_out, main, need, need_ros
from harness.tables import Row, figure, ms, percentile, table
from harness.timing import PERIOD, jitter, median_time, until

from scp_body import SCPBody


def _judged(what: str, measured: str, floor: str, target: str, met: bool) -> Row:
    return what, measured, floor, target, "yes" if met else "NO"


def learning_body(run: Run) -> Iterator[Row]:
    need_ros()
    need("mujoco")
    nodes, worker = cartpole(run, run.pick(20, 1))
    body, bare = nodes["body"], nodes["bare"]
    ours, floor = (percentile(jitter(node.ticks), 99) for node in (body, bare))
    what = "A cart-pole body that learns and saves: p99 tick jitter"
    yield _judged(what, f"{ms(ours)} ms", f"{ms(floor)} ms", "under 1 ms", ours < 1e-3)
    for what, ours, floor, unit, most in (
        ("Its CPU", 100 * body.cpu, 100 * bare.cpu, "%", 3),
        ("Its memory", body.megabytes, bare.megabytes, "MB", 2),
    ):
        measured = f"{figure(ours)} {unit}: {ours / floor:.2f} times"
        yield _judged(
            what, measured, f"{figure(floor)} {unit}", f"at most {most} times", ours <= most * floor
        )
    yield "Its fitting worker, meanwhile", f"{100 * worker.cpu:.1f} %, {worker.megabytes:.0f} MB", "", "", ""
    for name in sorted(nodes.keys() - {"body", "bare"}):
        yield f"The {name} node", f"{100 * nodes[name].cpu:.1f} %, {nodes[name].megabytes:.0f} MB", "", "", ""


def idle_worker(run: Run) -> Iterator[Row]:
    """A body that has been taught goes on deciding, 60 times a second, and gets no new lesson."""
    me = psutil.Process()
    with SCPBody("idle") as body:
        yield _judged(
            "Fitting workers before any lesson", str(len(me.children())), "", "0", not me.children()
        )
        for _ in range(300):
            gap = run.rng.random()
            body.learn_from_brain({"gap": gap}, "stop" if gap < 0.5 else "go")
        body.flush()
        workers, began = me.children(), time.monotonic()
        size = sum(map(megabytes, workers))
        first = last = sum(map(cpu_seconds, workers))
        with suppress(OSError):  # The worker has ended.
            while time.monotonic() < began + run.pick(40, 0.5):
                last = sum(map(cpu_seconds, workers))
                body.decide_locally({"gap": run.rng.random()})
                time.sleep(PERIOD)
        lasted, left = time.monotonic() - began, sum(map(megabytes, me.children()))
    # Its own end takes a moment of CPU, in which the system frees its memory.
    share = (last - first) / lasted
    yield _judged("The worker with nothing to fit: CPU", f"{share:.2%}", "", "nothing", share < 0.001)
    kept = f"{size:.0f} MB for {lasted:.0f} s, and then {left:.0f}"
    yield _judged("Its memory, once there is nothing to fit", kept, "", "nothing", not left)


def first_decision(run: Run) -> Iterator[Row]:
    need_ros()
    need("mujoco")
    from scp_msgs.msg import Decision

    def once(number: int) -> float:
        settings = (f"memory:={run.folder}/start-{number}.db", "viewer:=false", f"seed:={run.seed}")
        began = time.time()
        with Child(*PLEXA, "run", "cartpole", *settings):
            until(lambda: heard[-1] > began, "a decision", pause=lambda: executor.spin_once(0.1))
            return time.time() - began

    heard = [0.0]
    with own_node("listener") as (node, executor):
        node.create_subscription(Decision, "/cartpole/decisions", lambda each: heard.append(each.time), 10)
        seconds = statistics.median(map(once, range(run.pick(3, 1))))
    yield _judged(
        "`plexa run cartpole` to its first decision", f"{seconds:.2f} s", "", "within 3 s", seconds <= 3
    )


def commands(run: Run) -> Iterator[Row]:
    repeats = run.pick(9, 1)
    seconds, floor = median_time(repeats, plexa, "--help"), median_time(repeats, output, PLEXA[0], "-c", "")
    yield _judged("`plexa --help`", f"{seconds:.3f} s", f"{floor:.3f} s", "within 0.3 s", seconds <= 0.3)
    need("mujoco")
    speed = eval_speed("cartpole", f"--seed={run.seed}", *run.pick((), ("--runs=1", "--seconds=1")))
    what = "`plexa eval cartpole`, start-up included"
    yield _judged(what, f"{speed:.0f} times real time", "", "at least 30 times", speed >= 30)


def targets(run: Run) -> None:
    missing = []

    def rows() -> Iterator[Row]:
        for measure in (learning_body, idle_worker, first_decision, commands):
            try:
                yield from measure(run)
            except MissingError as error:
                missing.append((measure.__name__, str(error)))

    title = "The targets. The floors are a bare 60 Hz rclpy node, and Python's own start-up."
    table(title, ("Measure", "Plexa", "Floor", "Target", "Met"), rows())
    for each in missing:
        left_out(*each)


if __name__ == "__main__":
    main(__doc__, targets)
