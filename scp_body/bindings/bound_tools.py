"""A tool that the embodiment declares: its contract, and what a call of it comes to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from scp_body.bindings.actuators import Actuators
from scp_body.bindings.carrier import DriverCommand, Request
from scp_body.bindings.embodiment import BoundTool, Parameter
from scp_body.bindings.sensors import Sensors
from scp_body.bindings.templates import Known, NoValueError, Template
from scp_body.decision import ToolCall
from scp_body.errors import InputError
from scp_body.tools import Toolbox, spec_from_parameters

LONGEST_TEXT = 1000


class Effects(NamedTuple):
    """`lasts` and `timeout`, which is the request's, are in seconds."""

    values: Mapping[str, Any]
    commands: list[DriverCommand]
    request: Request | None
    timeout: float
    lasts: float


class Binding:
    """One declared tool. In its templates, an argument hides a sensor of the same name."""

    def __init__(self, tool: BoundTool, sensors: Sensors, actuators: Actuators) -> None:
        self.tool = tool
        parameters = {name: _facts(parameter) for name, parameter in tool.parameters.items()}
        self.spec = spec_from_parameters(tool.name, tool.description, parameters)
        self._defaults = {name: each.default for name, each in tool.parameters.items()}
        names = {
            name: Known(parts=feed.parts if feed.sensor.topic else None)
            for name, feed in sensors.feeds.items()
        }
        names |= {name: Known(each.choices, ()) for name, each in tool.parameters.items()}
        request = tool.service.request if tool.service else tool.action.goal if tool.action else {}
        try:
            self._values = {name: Template(value, names) for name, value in tool.set.items()}
            self._messages = [(each, Template(each.message, names)) for each in tool.publish]
            self._request, self._lasts = Template(request, names), Template(tool.lasts, names)
            Toolbox([self.spec]).check(ToolCall(tool.name, self.sample()))
            self._check_ranges(actuators)
            if isinstance(tool.lasts, str) and "$" not in tool.lasts:
                raise InputError(f"`lasts` is {tool.lasts!r}; give seconds, or a template such as $seconds")
        except InputError as error:
            raise InputError(f"tool {tool.name}: {error}") from None

    def sample(self) -> dict[str, Any]:
        """Valid arguments, to try the templates with."""
        return {name: _sample(parameter) for name, parameter in self.tool.parameters.items()}

    def effects(self, arguments: Mapping[str, Any], sensors: Mapping[str, Any]) -> Effects:
        """The safe tool must not fail, so it leaves out what needs a sensor that has had no value."""
        tool, known = self.tool, {**sensors, **self._defaults, **arguments}

        def filled(template: Template) -> Any:
            try:
                return template.fill(known)
            except NoValueError:
                if tool.safe:
                    return None
                raise

        values = {name: value for name, each in self._values.items() if (value := filled(each)) is not None}
        commands = [
            DriverCommand(publish.topic, publish.type, fields)
            for publish, template in self._messages
            if (fields := filled(template)) is not None
        ]
        request, remote = None, tool.service or tool.action
        if remote and (fields := filled(self._request)) is not None:
            request = Request("service" if tool.service else "action", remote.name, remote.type, fields)
        return Effects(
            values, commands, request, remote.timeout if remote else 0.0, float(filled(self._lasts))
        )

    def _check_ranges(self, actuators: Actuators) -> None:
        """The brain must not be offered what an actuator would not do."""
        for name, given in self.tool.set.items():
            drive = actuators.drive(name)
            parameter = self.tool.parameters.get(given[1:]) if isinstance(given, str) else None
            if parameter:
                extremes = parameter.enum or (parameter.min, parameter.max)
            else:
                extremes = () if "$" in str(given) else (given,)
            for value in extremes:
                if drive.bounded(value) != value:
                    raise InputError(
                        f"it can set {name} to {value}, outside of its range, {drive.low:g} to {drive.high:g}"
                    )


def _facts(parameter: Parameter) -> dict[str, Any]:
    facts = parameter.model_dump(mode="json", exclude_none=True) | {"required": parameter.default is None}
    return facts | {"maxLength": LONGEST_TEXT} if parameter.type == "string" and not parameter.enum else facts


def _sample(parameter: Parameter) -> Any:
    if parameter.default is not None:
        return parameter.default
    if parameter.choices:
        return parameter.choices[0]
    if parameter.max is None:
        return ""
    return int(parameter.max // 1) if parameter.type == "integer" else parameter.max
