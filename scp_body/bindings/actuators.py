"""A body's actuators: their values, held to range and slew rate, and the messages that they make."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from scp_body.bindings.carrier import DriverCommand
from scp_body.bindings.embodiment import Actuator, Embodiment, Publish
from scp_body.bindings.fields import Steps, put, steps_of
from scp_body.bindings.reductions import JOINT_FIELDS, JOINT_STATE
from scp_body.errors import InputError, unknown

Value = float | list[float]
LONGEST_STEP = 0.1
"""Seconds. However late a tick is, a slew rate allows no more change than it does in this time."""


class Drive:
    """One actuator. `value` follows `target`; both are None while one that keeps its value has had none."""

    def __init__(self, actuator: Actuator) -> None:
        self.actuator = actuator
        self.slew = actuator.slew
        self.low, self.high = actuator.range or (-math.inf, math.inf)
        rest = actuator.rest
        if isinstance(actuator.joint, tuple) and isinstance(rest, float):
            rest = (rest,) * len(actuator.joint)
        self.size = len(rest) if isinstance(rest, tuple) else None
        if isinstance(actuator.joint, tuple):
            self.size = len(actuator.joint)
        self.rest: Value | None = None
        if not isinstance(rest, str):
            self.rest = self.bounded(rest)
            if self.rest != (list(rest) if isinstance(rest, tuple) else rest):
                raise InputError(f"`rest` is {actuator.rest}, outside of the range; give its value at a stop")
        self.target = self.value = self.rest

    def bounded(self, value: Any) -> Value:
        """Saturate at the declared range, as a motor does. What is no finite number is an error."""
        if self.size is None:
            return self._number(value)
        if not hasattr(value, "__len__") or len(value) != self.size:
            raise InputError(f"actuator {self.actuator.name} takes {self.size} numbers, not {value!r:.60}")
        return [self._number(item) for item in value]

    def sample(self) -> Value:
        """A value of the right shape, to check the message's fields with."""
        return self.high if self.size is None else [self.high] * self.size

    def _number(self, value: Any) -> float:
        if type(value) is not float and hasattr(value, "__float__") and not hasattr(value, "__len__"):
            value = math.inf if type(value) is int and value.bit_length() > 1023 else float(value)
        if type(value) is not float or not math.isfinite(value):
            raise InputError(f"actuator {self.actuator.name} takes finite numbers, not {value!r:.60}")
        return self.low if value < self.low else self.high if value > self.high else value

    def advance(self, seconds: float) -> None:
        """Move towards the target, as far as the slew rate allows."""
        value, target = self.value, self.target
        if self.slew is None or value is None or target is None:
            self.value = target
            return
        most = self.slew * seconds

        def step(now: Any, wanted: Any) -> Any:
            return min(max(wanted, now - most), now + most)

        self.value = (
            list(map(step, value, target))
            if isinstance(value, list) and isinstance(target, list)
            else step(value, target)
        )


class Channel:
    """A topic whose message is repeated: made of actuators, or filled in by a tool."""

    def __init__(self, topic: str, type: str, rate: float, rest: Mapping[str, Any]) -> None:
        self.topic, self.type, self.period, self.rest = topic, type, 1 / rate, rest
        self.drives: list[Drive] = []
        self.filled: Mapping[str, Any] | None = None
        self.sent: DriverCommand | None = None
        self.changed = True
        self.due = -math.inf
        self._paths: list[Steps] = []

    def add(self, drive: Drive) -> None:
        actuator = drive.actuator
        field = actuator.field or ("data" if self.type.startswith("std_msgs/") else "")
        if actuator.range is None:
            raise InputError("an actuator on a topic needs a `range`")
        if actuator.joint and self.type != JOINT_STATE:
            raise InputError(f"`joint` writes {JOINT_STATE}, not {self.type}")
        if actuator.joint and field not in JOINT_FIELDS:
            raise InputError(unknown("field of a joint", field, JOINT_FIELDS))
        for other in (each.actuator for each in self.drives):
            if bool(other.joint) != bool(actuator.joint) or (other.joint and other.field != field):
                raise InputError(
                    f"it shares {self.topic} with {other.name}, so both need `joint` and one `field`"
                )
        path = steps_of(field)
        if not actuator.joint and any(path[: len(each)] == each[: len(path)] for each in self._paths):
            raise InputError(f"another actuator sets {field} of {self.topic} already")
        self.rest = {**self.rest, **actuator.message}
        self.period = min(self.period, 1 / actuator.rate)
        self.drives.append(drive)
        self._paths.append(path)

    def command(self, values: list[Value | None]) -> DriverCommand | None:
        """The message for these values of its actuators, unless one has none."""
        if None in values:
            return None
        fields = self.rest
        if self.drives and self.drives[0].actuator.joint:
            names: list[str] = []
            numbers: list[Any] = []
            for drive, value in zip(self.drives, values, strict=True):
                joint = drive.actuator.joint
                names += [joint] if isinstance(joint, str) else joint
                numbers += value if isinstance(value, list) else [value]
            fields = {**fields, "name": names, str(self._paths[0][0]): numbers}
        else:
            for path, value in zip(self._paths, values, strict=True):
                fields = put(fields, path, value)
        return DriverCommand(self.topic, self.type, fields)


class Actuators(Mapping[str, Any]):
    """Each actuator's value by name. Only `flush` sends, so a tool that fails halfway has moved nothing."""

    def __init__(self, embodiment: Embodiment) -> None:
        self.drives: dict[str, Drive] = {}
        self.channels: dict[str, Channel] = {}
        self._once: list[DriverCommand] = []
        self._flushed: float | None = None
        for actuator in embodiment.actuators:
            try:
                drive = self.drives[actuator.name] = Drive(actuator)
                if actuator.topic:
                    new = Channel(actuator.topic, actuator.type, actuator.rate, {})
                    self.channels.setdefault(actuator.topic, new).add(drive)
            except InputError as error:
                raise InputError(f"actuator {actuator.name}: {error}") from None
        for tool in embodiment.tools:
            for publish in tool.publish:
                self._open(tool.name, publish)
        self._check_endings(embodiment)

    def __getitem__(self, name: str) -> Value | None:
        return self.drives[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self.drives)

    def __len__(self) -> int:
        return len(self.drives)

    def _open(self, tool: str, publish: Publish) -> None:
        if (channel := self.channels.get(publish.topic)) and channel.drives:
            raise InputError(
                f"tool {tool}: {publish.topic} belongs to the actuator {channel.drives[0].actuator.name}; "
                "use `set`, so that its range holds"
            )
        if publish.repeats:
            new = Channel(publish.topic, publish.type, publish.rate, {})
            channel = self.channels.setdefault(publish.topic, new)
            if isinstance(publish.rest, dict):
                channel.rest = publish.rest

    def _check_endings(self, embodiment: Embodiment) -> None:
        """Bare numbers may be a speed, which must be zeroed, or a position, which must not. Never guess."""
        publishes = [(tool, each) for tool in embodiment.tools for each in tool.publish]
        settled = {each.topic for tool, each in publishes if tool.safe or each.rest is not None}
        for tool, each in publishes:
            if each.topic not in settled and each.type.startswith(("std_msgs/msg/Float", JOINT_STATE)):
                raise InputError(
                    f"tool {tool.name}: say what a stop means on {each.topic}: for a speed or effort, give "
                    "`rest` the message that ends it, such as {data: 0}; for a position, `rest: keep`"
                )

    def drive(self, name: str) -> Drive:
        if name not in self.drives:
            raise InputError(unknown("actuator", name, self.drives))
        return self.drives[name]

    def publish(self, command: DriverCommand) -> None:
        if channel := self.channels.get(command.topic):
            channel.filled, channel.changed = command.fields, True
        else:
            self._once.append(command)

    def relax(self) -> None:
        """A decision has ended, and all that it set ends with it."""
        self._once.clear()
        for drive in self.drives.values():
            drive.target = drive.value if drive.rest is None else drive.rest
        for channel in self.channels.values():
            channel.filled, channel.changed = None, True

    def snap(self) -> None:
        """For a stop: no slew rate holds it up, and it is sent even if nothing has changed."""
        for drive in self.drives.values():
            drive.value = drive.target
        for channel in self.channels.values():
            channel.due = -math.inf

    def flush(self, now: float, send: Callable[[DriverCommand], object]) -> None:
        """Send what has changed or is due again."""
        seconds = 0.0 if self._flushed is None else min(now - self._flushed, LONGEST_STEP)
        self._flushed = now
        moved = set()
        for drive in self.drives.values():
            if drive.value != drive.target:
                drive.advance(seconds)
                moved.add(drive.actuator.topic)
        for channel in self.channels.values():
            command = channel.sent
            if channel.changed or channel.topic in moved:
                channel.changed = False
                if channel.filled is None:
                    command = channel.command([drive.value for drive in channel.drives])
                else:
                    command = DriverCommand(channel.topic, channel.type, channel.filled)
            if command is not None and (now >= channel.due or command != channel.sent):
                channel.sent, channel.due = command, now + channel.period * 0.95
                send(command)
        while self._once:
            send(self._once.pop(0))

    def at_rest(self, values: Mapping[str, Any]) -> dict[str, DriverCommand]:
        """By topic, the messages for all at rest but for these `values`."""
        commands = {}
        for topic, channel in self.channels.items():
            resting = [
                drive.bounded(values[name])
                if (name := drive.actuator.name) in values
                else (drive.value if drive.rest is None else drive.rest)
                for drive in channel.drives
            ]
            if command := channel.command(resting):
                commands[topic] = command
        return commands
