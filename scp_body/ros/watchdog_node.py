"""The watchdog.

Subscribes  plexa/heartbeats
Publishes   for a body that falls silent while it moves, the stop that it named in its last heartbeat

It reads no file: a heartbeat holds full topic names, so it follows the body's remapping. A body in
shadow, at rest or not active is never taken for moving.
"""

from __future__ import annotations

import logging
import math
import time
from dataclasses import dataclass, field
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from scp_msgs.msg import Heartbeat

from scp_body.bindings.carrier import Port
from scp_body.json_text import MAX_BYTES, parse_message
from scp_body.ros.drivers.callers import Canceller
from scp_body.ros.drivers.outlet import HEARTBEATS, Outlet
from scp_body.ros.qos import QUEUE

log = logging.getLogger(__name__)
WATCHDOG = "plexa_watchdog"
LOOK_EVERY = 0.05
STOP_FOR = 1.0
"""Seconds for which a stop is repeated. After that the topics are free, for a person to take over."""
LINGER = 2.0
"""Seconds that a watchdog which is told to end waits for the bodies that still move."""


@dataclass(slots=True)
class Ward:
    """A body, by its last heartbeat. `due` is when it counts as silent, or infinity while it is at rest."""

    stop: str = ""
    commands: list[tuple[Port, Any]] = field(default_factory=list)
    goals: dict[str, list[str]] = field(default_factory=dict)
    due: float = math.inf
    stopping_since: float | None = None


class Watchdog(Node):
    def __init__(self) -> None:
        super().__init__(WATCHDOG)
        self._wards: dict[str, Ward] = {}
        self._outlets: dict[Port, Outlet] = {}
        self._cancellers: dict[str, Canceller] = {}
        self._looked, self._held_up = time.monotonic(), False
        self.create_subscription(Heartbeat, HEARTBEATS, self._hear, QUEUE)
        self.create_timer(LOOK_EVERY, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def close(self) -> None:
        """Whatever ends the watchdog may just have killed a body, so it first sees each come to rest."""
        deadline, executor = time.monotonic() + LINGER, self.executor
        while (
            executor and time.monotonic() < deadline and any(w.due < math.inf for w in self._wards.values())
        ):
            executor.spin_once(LOOK_EVERY)
        for outlet in self._outlets.values():
            outlet.close()

    def _hear(self, beat: Any) -> None:
        ward = self._wards.setdefault(beat.body, Ward())
        if beat.stop != ward.stop:
            self._prepare(ward, beat.stop)
        if ward.stopping_since is not None:
            log.info("%s is back", beat.body)
        ward.due, ward.stopping_since = time.monotonic() + beat.timeout if beat.moving else math.inf, None

    def _prepare(self, ward: Ward, stop: str) -> None:
        """Connect now: discovery takes too long to begin when the body has already gone."""
        data = parse_message(stop, 8 * MAX_BYTES)
        commands = [(Port(*port), fields) for port, fields in data["commands"]]
        for port, _ in commands:
            if port not in self._outlets:
                self._outlets[port] = Outlet(self, port)
        for action in data["goals"].keys() - self._cancellers.keys():
            self._cancellers[action] = Canceller(self, action)
        ward.stop, ward.commands, ward.goals = stop, commands, data["goals"]

    def _look(self) -> None:
        now = time.monotonic()
        self._held_up, self._looked = now - self._looked > 4 * LOOK_EVERY and not self._held_up, now
        if self._held_up:
            return  # Heartbeats may be waiting to be read. Only one look in a row is left out.
        for name, ward in self._wards.items():
            if now < ward.due:
                continue
            if ward.stopping_since is None:
                ward.stopping_since = now
                log.error("%s has fallen silent while moving; stopping its robot", name)
            if now - ward.stopping_since > STOP_FOR:
                ward.due = math.inf
            self._stop(ward, now)

    def _stop(self, ward: Ward, now: float) -> None:
        driven = {
            port.topic
            for other in self._wards.values()
            if now < other.due < math.inf
            for port, _ in other.commands
        }
        for port, fields in ward.commands:
            if port.topic not in driven:
                self._outlets[port].publish(fields)
        for action, goals in ward.goals.items():
            for goal in goals:
                self._cancellers[action].cancel(goal)
