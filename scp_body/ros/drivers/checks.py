"""What keeps an embodiment from working with ROS: in its types and fields, or in the live graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from scp_body.bindings.actuators import Actuators
from scp_body.bindings.carrier import Port
from scp_body.bindings.embodiment import Embodiment, Sensor
from scp_body.bindings.geometry import DERIVED
from scp_body.bindings.reductions import paths_of
from scp_body.bindings.templates import outlines
from scp_body.errors import InputError
from scp_body.ros.drivers.ros_types import check_readable, ros_type, to_message


def type_problems(embodiment: Embodiment) -> list[str]:
    """Types that are not installed, and fields that they do not have. It needs no running node."""
    problems = []
    for where, check, arguments in _type_checks(embodiment):
        try:
            check(*arguments)
        except InputError as error:
            problems.append(f"{where}: {error}")
    return problems


def _type_checks(embodiment: Embodiment) -> Iterator[tuple[str, Callable[..., object], tuple[Any, ...]]]:
    for sensor in embodiment.sensors:
        if sensor.topic:
            yield f"sensor {sensor.name}", _check_sensor, (sensor,)
    for channel in Actuators(embodiment).channels.values():
        if channel.drives and (command := channel.command([drive.sample() for drive in channel.drives])):
            names = ", ".join(drive.actuator.name for drive in channel.drives)
            yield f"actuator {names}", _check_template, (channel.type, "", command.fields)
    for tool in embodiment.tools:
        where = f"tool {tool.name}"
        for publish in tool.publish:
            yield where, _check_template, (publish.type, "", publish.message)
            if isinstance(publish.rest, dict):
                yield (
                    f"{where}: rest",
                    lambda name, rest: to_message(ros_type(name), rest),
                    (publish.type, publish.rest),
                )
        if tool.service:
            yield where, _check_template, (tool.service.type, "Request", tool.service.request)
        if tool.action:
            yield where, _check_template, (tool.action.type, "Goal", tool.action.goal)


def _check_sensor(sensor: Sensor) -> None:
    kind, derived = ros_type(sensor.type), tuple(DERIVED.get(sensor.type, ()))
    for path in paths_of(sensor).values():
        if path not in derived:
            check_readable(kind, path, derived)


def _check_template(name: str, part: str, template: Any) -> None:
    kind = getattr(ros_type(name), part) if part else ros_type(name)
    for fields in outlines(template):
        if fields is not ...:
            to_message(kind, fields)


def port_problem(node: Node, topic: str, port: Port, *, reading: bool) -> str:
    """Why nothing would pass between a body and its driver on `topic`, a full name, with the fix; or ""."""
    role = "publisher" if reading else "subscriber"
    ask = node.get_publishers_info_by_topic if reading else node.get_subscriptions_info_by_topic
    own = (node.get_name(), node.get_namespace())
    ends = [end for end in ask(topic) if (end.node_name, end.node_namespace) != own]
    if not ends:
        alike = [
            name for name, types in node.get_topic_names_and_types() if port.type in types and name != topic
        ]
        hint = f", or set `topic` to one of that type: {', '.join(sorted(alike)[:5])}" if alike else ""
        return f"{topic} has no {role}; start the driver and check ROS_DOMAIN_ID{hint}"
    typed = [end for end in ends if end.topic_type == port.type]
    if not typed:
        theirs = ends[0].topic_type
        return f"wrong type: the {role} of {topic} uses {theirs}, not {port.type}; set `type: {theirs}`"
    fixes = [_qos_fix(port.qos, end.qos_profile, reading) for end in typed]
    if all(fixes):
        return (
            f"QoS mismatch on {topic}: `{port.qos}` does not connect with its {role}; set `qos: {fixes[0]}`"
        )
    return ""


def _qos_fix(ours: str, theirs: Any, reading: bool) -> str:
    """A subscriber may ask for no more than the publisher offers."""
    latched = theirs.durability == DurabilityPolicy.TRANSIENT_LOCAL
    if reading and ours != "best_effort" and theirs.reliability == ReliabilityPolicy.BEST_EFFORT:
        return "best_effort"
    if reading:
        return "reliable" if ours == "latched" and not latched else ""
    if latched and ours != "latched":
        return "latched"
    return "reliable" if ours == "best_effort" and theirs.reliability == ReliabilityPolicy.RELIABLE else ""
