"""Carries a muscle's sensors and commands over rclpy, and its heartbeat to the watchdog."""

from __future__ import annotations

import json
import logging
import math
import time
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from typing import Any

from rclpy.node import Node
from scp_msgs.msg import Heartbeat

from scp_body.bindings import Carrier, DriverCommand, Muscle, Request
from scp_body.errors import InputError
from scp_body.ros.drivers.callers import ActionCaller, RequestError, ServiceCaller
from scp_body.ros.drivers.checks import port_problem, type_problems
from scp_body.ros.drivers.outlet import HEARTBEATS, Outlet, qos_of
from scp_body.ros.drivers.ros_types import ros_type
from scp_body.ros.qos import NEWS
from scp_body.ros.topics import Topics

log = logging.getLogger(__name__)
BEAT_EVERY, IDLE_BEAT_EVERY = 0.1, 0.5
SILENCE = 0.35
"""Seconds without a heartbeat after which the watchdog stops the robot, unless ticks are further apart."""
REPORT_EVERY = 5.0


class Drivers(Carrier):
    """Build it once the body exists, and close it after the body, whose last command is its stop.

    In shadow it does not even advertise the actuators' topics.
    """

    def __init__(self, node: Node, body: Muscle) -> None:
        self._node, self._body = node, body
        embodiment = body.embodiment
        if problems := type_problems(embodiment):
            raise InputError(f"the embodiment of {embodiment.name}: {'; '.join(problems)}")
        self._undo, self._topics = ExitStack(), Topics(node)
        self._undo.callback(self._topics.close)
        self._inputs = {node.resolve_topic_name(port.topic): port for port in embodiment.inputs}
        self._outputs = {
            port.topic: (node.resolve_topic_name(port.topic), port) for port in embodiment.outputs
        }
        self._outlets: dict[str, Outlet] = {}
        self._callers: dict[tuple[str, str], ServiceCaller | ActionCaller] = {}
        self._moving = False
        self._beat_due = -math.inf
        self._report_due = time.monotonic() + REPORT_EVERY
        self._reported: list[str] = []
        self._name = node.get_fully_qualified_name()
        self._heart = self._topics.publisher(Heartbeat, HEARTBEATS, NEWS)
        for port in embodiment.inputs:
            deliver = partial(self._deliver, port.topic)
            self._topics.subscribe(ros_type(port.type), port.topic, qos_of(port, reading=True), deliver)
        for tool in embodiment.tools:
            if (service := tool.service) and ("service", service.name) not in self._callers:
                self._callers["service", service.name] = ServiceCaller(node, service.name, service.type)
            if (action := tool.action) and ("action", action.name) not in self._callers:
                self._callers["action", action.name] = ActionCaller(
                    node, action.name, action.type, self._beat
                )
        for caller in self._callers.values():
            self._undo.callback(caller.close)
        self._advertise()
        body.attach(self)

    def send(self, command: DriverCommand) -> None:
        if self._advertise():
            self._outlets[command.topic].publish(command.fields)

    def request(self, request: Request, reply: Future[Any]) -> None:
        caller = self._callers[request.kind, request.name]
        if not caller.ready():
            raise RequestError(f"nothing serves the {request.kind} {caller.name}")
        caller.start(request.fields, reply)

    def alive(self, moving: bool) -> None:
        now = time.monotonic()
        if now >= self._beat_due or moving != self._moving:
            self._moving = moving
            self._beat()
        if now >= self._report_due:
            self._report_due, reported, self._reported = now + REPORT_EVERY, self._reported, self.problems()
            for problem in self._reported:
                if problem not in reported:
                    log.warning("%s", problem)

    def problems(self) -> list[str]:
        """What is wrong between the body and its drivers, each with its fix."""
        node, needed = self._node, {each.topic for each in self._body.embodiment.sensors if not each.spare}
        found = [
            port_problem(node, topic, port, reading=True)
            for topic, port in self._inputs.items()
            if port.topic in needed or node.count_publishers(topic)
        ]
        found += [port_problem(node, topic, port, reading=False) for topic, port in self._outputs.values()]
        found += [
            f"nothing serves the {kind} {caller.name}; start the driver"
            for (kind, _), caller in self._callers.items()
            if not caller.ready()
        ]
        return list(filter(None, found))

    def close(self) -> None:
        self._body.attach(Carrier())
        self._undo.close()

    def _deliver(self, topic: str, message: Any) -> None:
        body = self._body
        body.deliver(topic, message)
        if body.reflex_begins() and body.ticking:
            body.guarded_tick()

    def _advertise(self) -> bool:
        """Whether commands may be published."""
        if self._body.settings.shadow:
            return False
        if not self._outlets:
            for topic, (_, port) in self._outputs.items():
                self._outlets[topic] = Outlet(self._node, port)
                self._undo.callback(self._outlets[topic].close)
        return True

    def _beat(self) -> None:
        """Sent from the tick alone, so that a tick that hangs falls silent."""
        commands, goals = [], {}
        if self._advertise():
            for command in self._body.stop_commands():
                topic, port = self._outputs[command.topic]
                commands.append([port._replace(topic=topic), command.fields])
            goals = {
                each.name: each.open_goals()
                for each in self._callers.values()
                if isinstance(each, ActionCaller)
            }
        moving = self._moving or any(goals.values())
        self._beat_due = time.monotonic() + (BEAT_EVERY if moving else IDLE_BEAT_EVERY) * 0.95
        self._heart.publish(
            Heartbeat(
                body=self._name,
                moving=moving,
                timeout=max(SILENCE, 2.5 / self._body.settings.tick_hz),
                stop=json.dumps({"commands": commands, "goals": goals}),
            )
        )
