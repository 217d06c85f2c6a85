"""Listens to a scenario's drivers for a moment, as its bodies would, and publishes nothing."""

from __future__ import annotations

import itertools
import posixpath
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node

from plexa_space.ros.onlooker import onlooker
from scp_body.bindings import Muscle, Port
from scp_body.bindings.scan import BLOCKED
from scp_body.ros.drivers.checks import port_problem
from scp_body.ros.drivers.outlet import qos_of
from scp_body.ros.drivers.ros_types import ros_type
from scp_body.ros.watchdog_node import WATCHDOG
from scp_body.situation import Feature, Situation, flatten

if TYPE_CHECKING:
    from plexa_space.checkup import Level, Said

ENOUGH = 1.5
"""Seconds of steady messages on every topic, after which there is no need to listen on."""


@dataclass(slots=True)
class Link:
    """A body's port under its full name, and when messages came on it."""

    body: Muscle
    port: Port
    topic: str
    reading: bool
    arrivals: list[float] = field(default_factory=list)

    def hear(self, message: Any) -> None:
        self.arrivals.append(time.monotonic())
        self.body.deliver(self.port.topic, message)

    @property
    def timeout(self) -> float | None:
        """The shortest of the sensors that the body cannot do without."""
        limits = [each.timeout for each in self._needed() if not isinstance(each.timeout, str)]
        return min(limits, default=None)

    @property
    def needed(self) -> bool:
        return not self.reading or bool(self._needed())

    def _needed(self) -> list[Any]:
        return [
            each for each in self.body.embodiment.sensors if each.topic == self.port.topic and not each.spare
        ]


def survey(bodies: Sequence[Muscle], namespace: str, simulated: Mapping[str, str], seconds: float) -> Said:
    """`simulated` gives the type of each topic, relative to the namespace, that a world will serve."""
    namespace = posixpath.join("/", namespace)
    served = {posixpath.join(namespace, topic): kind for topic, kind in simulated.items()}
    links, requests = [], {}
    for body in bodies:
        for reading, ports in ((True, body.embodiment.inputs), (False, body.embodiment.outputs)):
            for port in ports:
                topic = expand_topic_name(port.topic, body.name, namespace)
                if topic not in served:
                    links.append(Link(body, port, topic, reading))
                elif served[topic] != port.type:
                    yield "problem", f"wrong type: the world has {topic} as {served[topic]}, not {port.type}"
        for tool in body.embodiment.tools:
            if remote := tool.service or tool.action:
                name = expand_topic_name(remote.name, body.name, namespace)
                requests[name, "service" if tool.service else "action"] = ros_type(remote.type)
    links = [link for link in links if link.needed or not simulated]
    if not links and not requests:
        yield "ok", "no driver is needed"
        return
    if simulated and links:
        topics = ", ".join(link.topic for link in links)
        yield (
            "warning",
            f"the world does not serve {topics}; for a real robot, delete world.py or set `world: none`",
        )
    if not seconds:
        yield "warning", "the live graph was not looked at"
        return
    with onlooker("check") as (node, executor):

        def spin(until: Callable[[], bool]) -> None:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline and not until():
                pause = time.monotonic() + 0.1
                while time.monotonic() < pause:
                    executor.spin_once(0.05)

        yield from _look(node, spin, links, requests)


def _look(
    node: Node,
    spin: Callable[[Callable[[], bool]], None],
    links: list[Link],
    requests: Mapping[tuple[str, str], Any],
) -> Said:
    def problem(link: Link) -> str:
        return port_problem(node, link.topic, link.port, reading=link.reading)

    clients = {
        (name, kind): node.create_client(type_, name)
        if kind == "service"
        else node.create_client(type_.Impl.SendGoalService, f"{name}/_action/send_goal")
        for (name, kind), type_ in requests.items()
    }
    spin(lambda: not any(map(problem, links)) and all(each.service_is_ready() for each in clients.values()))
    problems = [problem(link) for link in links]
    heard = [link for link, text in zip(links, problems, strict=True) if link.reading and not text]
    for link in heard:
        node.create_subscription(
            ros_type(link.port.type), link.topic, link.hear, qos_of(link.port, reading=True)
        )
    started = time.monotonic()
    spin(
        lambda: (
            not heard
            or (time.monotonic() - started > ENOUGH and all(len(each.arrivals) > 4 for each in heard))
        )
    )
    listened, troubled = time.monotonic() - started, set()
    seen = {body: body.observe() for body in dict.fromkeys(link.body for link in links)}
    for link, text in zip(links, problems, strict=True):
        level: Level = "problem"
        if not text:
            level, text = _rate(link, listened) if link.reading else _rivals(node, link)
        if level == "problem" and link.needed and link.reading:
            troubled.add(link.body)
        yield level if link.needed or level == "ok" else "warning", text
    for (name, kind), client in clients.items():
        if client.service_is_ready():
            yield "ok", f"the {kind} {name} is served"
        else:
            yield (
                "problem",
                f"nothing serves the {kind} {name} with that type; start the driver, or mend the tool",
            )
    for body, (values, fault) in seen.items():
        all_live = sum(link.reading and link.body is body for link in links) == len(body.embodiment.inputs)
        if all_live and body not in troubled:
            yield from _readings(body, fault)
            yield from _far_readings(body.manifest.features, values or {})


def _rate(link: Link, listened: float) -> tuple[Level, str]:
    times, timeout = link.arrivals, link.timeout
    if not times:
        hint = (
            "the driver may be idle or slow"
            if timeout
            else "for a value that was sent once, set `qos: latched`"
        )
        return (
            "problem",
            f"{link.topic} has a publisher, but its rate is too low: nothing in {listened:.1f} s; {hint}",
        )
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    period = (times[-1] - times[0]) / len(gaps) if gaps else listened
    rate = f"{link.topic} comes at {'' if gaps else 'under '}{1 / period:.3g} Hz"
    if timeout is None or max(gaps, default=listened) < timeout:
        return "ok", rate
    fix = f"raise the driver's rate, or give its sensors `timeout: {2.5 * max([period, *gaps]):.2g}`"
    if period >= timeout:
        return "problem", f"rate too low: {rate}, and its sensors go stale after {timeout:g} s; {fix}"
    return "warning", f"{rate}, but once paused for {max(gaps):.2f} s, which would stop the robot; {fix}"


def _rivals(node: Node, link: Link) -> tuple[Level, str]:
    others = {each.node_name for each in node.get_publishers_info_by_topic(link.topic)} - {
        link.body.name,
        WATCHDOG,
    }
    if others:
        return (
            "warning",
            f"{link.topic} is also published by {', '.join(sorted(others))}; put a multiplexer between",
        )
    return "ok", f"{link.topic} has a subscriber"


def _readings(body: Muscle, fault: str) -> Said:
    if fault:
        yield "problem", f"{body.name} would hold: {fault}"
        return
    for sensor in body.embodiment.sensors:
        if sensor.sectors_deg and (value := body.sensors[sensor.name]):
            sectors = value.items() if isinstance(value, dict) else enumerate(value)
            if blocked := [str(name) for name, distance in sectors if distance == BLOCKED]:
                yield (
                    "warning",
                    (
                        f"sensor {sensor.name}: the sectors {', '.join(blocked)} read as blocked; "
                        "they may be outside of the scanner's view, or have too few valid beams"
                    ),
                )


def _far_readings(features: Sequence[Feature], values: Situation) -> Said:
    """A value far beyond its range is often in another unit, and then no reflex or limit holds as meant."""
    flat = flatten(values)
    for feature in features:
        value = flat.get(feature.name)
        if feature.range and isinstance(value, (int, float)):
            low, high = feature.range
            if not low - (high - low) <= value <= high + (high - low):
                yield (
                    "warning",
                    f"{feature.name} reads {value:g}, far outside its range of {low:g} to {high:g}; "
                    "check the driver's unit, and the numbers in reflexes and limits",
                )
