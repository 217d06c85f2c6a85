"""The processes that ros_nodes.py measures. Each prints its samples as JSON when it is told to end.

Imports are inside the functions, so that a bare node carries nothing of Plexa.
"""

from __future__ import annotations

import contextlib
import json
import random
import sys
import threading
import time
from typing import Any

RATE = 60.0


def _bare(build: Any) -> None:
    """rclpy as its tutorials use it."""
    import rclpy

    rclpy.init()
    node, samples = rclpy.create_node(f"bare_{build.__name__}"), []
    build(node, samples)
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(node)
    print(json.dumps(samples))


def bare_ticker() -> None:
    """A timer that publishes one number."""
    from std_msgs.msg import Float64

    def ticker(node: Any, samples: list[float]) -> None:
        publisher = node.create_publisher(Float64, "number", 10)
        node.create_timer(1 / RATE, lambda: (samples.append(time.monotonic()), publisher.publish(Float64())))

    _bare(ticker)


def bare_asker() -> None:
    """Sends the time on each tick, and notes how old it is when it comes back."""
    from std_msgs.msg import Float64

    def asker(node: Any, samples: list[float]) -> None:
        publisher = node.create_publisher(Float64, "ping", 10)
        node.create_subscription(
            Float64, "pong", lambda sent: samples.append(time.monotonic() - sent.data), 10
        )
        node.create_timer(1 / RATE, lambda: publisher.publish(Float64(data=time.monotonic())))

    _bare(asker)


def bare_echo() -> None:
    from std_msgs.msg import Float64

    def echo(node: Any, _: object) -> None:
        node.create_subscription(Float64, "ping", node.create_publisher(Float64, "pong", 10).publish, 10)

    _bare(echo)


def timed_body() -> None:
    """The real body executable, with the time of each tick noted."""
    from plexa_space.ros import body_main
    from scp_body.body import SCPBody

    samples, tick = [], SCPBody.guarded_tick
    SCPBody.guarded_tick = lambda body: (samples.append(time.monotonic()), tick(body))
    body_main.main()
    print(json.dumps(samples))


def _host(name: str, body_class: Any, samples: list[float]) -> None:
    from scp_body.ros.node import BodyNode
    from scp_body.ros.process import run_node

    run_node(lambda: BodyNode(name, lambda _: body_class(name)).start())
    print(json.dumps(samples))


def _sorter() -> Any:
    from scp_body import SCPBody, tool

    class Sorter(SCPBody):
        kind = "sorter"

        @tool
        def accept(self) -> None:
            """Let the parcel through."""

        @tool
        def reject(self) -> None:
            """Turn the parcel away."""

    return Sorter


def rule_asker() -> None:
    """A body whose every situation is new to it, so that the space's rule must answer. Argument: SEED."""
    from scp_body.messages import Decided

    samples, rng = [], random.Random(int(sys.argv[1]))

    def note(message: object) -> None:
        if isinstance(message, Decided) and message.answer.source == "rule":
            samples.append(message.latency)

    class Asker(_sorter()):
        def __init__(self, name: str) -> None:
            super().__init__(name, decision_hz=RATE, max_drift=1.0)
            self.listen(note)

        def sense(self) -> None:
            self.set_state(
                weight=rng.random(), width=rng.random(), height=rng.random(), label=str(rng.random())
            )

    _host("sorter", Asker, samples)


def noisy_body() -> None:
    """A body that always has a question. Arguments: NAME EVENTS_A_SECOND."""
    samples, events = [], round(float(sys.argv[2]) / RATE)

    class Noisy(_sorter()):
        def sense(self) -> None:
            samples.append(time.monotonic())
            self.set_state(weight=random.random())
            for number in range(events):
                self.emit("bump", {"number": number})

    _host(sys.argv[1], Noisy, samples)


def _serve(brain: Any) -> None:
    from plexa_space import Space
    from plexa_space.ros.space_node import SpaceNode
    from scp_body.ros.process import run_node

    run_node(lambda: SpaceNode(lambda: Space(brain=brain)).start())
    print("[]")


def rule_space() -> None:
    """A space whose brain teaches one rule."""
    from scp_body.brains.base import Thought

    rule = {"when": {"weight": "< 0.5"}, "then": "accept", "otherwise": "reject"}
    _serve(lambda situation: Thought("accept" if situation["weight"] < 0.5 else "reject", rule=rule))


def hung_space() -> None:
    _serve(lambda situation: threading.Event().wait())
