"""The cart-pole's real nodes from an empty memory, with a bare node running beside them."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import psutil

from harness.processes import Child, cpu_seconds, megabytes, python
from harness.script import Run
from harness.timing import TICK_HZ, until


class Usage(NamedTuple):
    """`cpu` is a share of one core, and `ticks` has the time of each."""

    cpu: float
    megabytes: float
    ticks: Sequence[float] = ()


def cartpole(run: Run, seconds: float, **overrides: str) -> tuple[dict[str, Usage], Usage]:
    """What each node uses in `seconds`, by its role, and what the body's fitting worker does."""
    from plexa_space.ros.plan import make_plan

    memory = run.folder / f"cartpole-{time.time_ns()}.db"
    plan = make_plan(
        "cartpole", {"memory": str(memory), "viewer": "false", "seed": str(run.seed), **overrides}
    )
    with ExitStack() as stack:
        nodes = {"bare": stack.enter_context(python("harness.bare.ticker", TICK_HZ))}
        for process in plan.processes:
            nodes[process.role] = stack.enter_context(
                python("harness.timed_body.main", argv=process.arguments)
                if process.role == "body"
                else Child(sys.executable, "-m", process.module, *process.arguments)
            )
        ticking = {name: nodes[name] for name in ("body", "bare")}
        for name, node in ticking.items():
            until(node.ask, f"the {name} node to tick")
        time.sleep(run.pick(3, 0))

        for node in ticking.values():
            node.ask()
        before = {name: cpu_seconds(node) for name, node in nodes.items()}
        worked = _workers(nodes["body"])
        time.sleep(seconds)
        used = {name: (cpu_seconds(node) - before[name]) / seconds for name, node in nodes.items()}
        worker = Usage(
            (_workers(nodes["body"]) - worked) / seconds, sum(map(megabytes, nodes["body"].children()))
        )
        ticks = {name: node.ask() for name, node in ticking.items()}
        return {
            name: Usage(used[name], megabytes(nodes[name]), ticks.get(name, ())) for name in nodes
        }, worker


def _workers(body: psutil.Process) -> float:
    """CPU seconds of its children, those that have ended included."""
    times = body.cpu_times()
    return times.children_user + times.children_system + sum(map(cpu_seconds, body.children()))
