"""In lockstep, what ROS would do: carry messages between a world and its bodies, by topic."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from scp_body.bindings import Carrier, DriverCommand, Muscle
from scp_body.errors import InputError, unknown

if TYPE_CHECKING:
    from plexa_space.sim.world import World


class Wiring:
    """A reading reaches its bodies before their next tick, and a command reaches the world at once."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._listeners: dict[str, list[tuple[Muscle, str]]] = {}

    def connect(self, body: Muscle) -> None:
        outputs = {output.topic: output for output in self._world.outputs}
        inputs = {each.topic: each for each in self._world.inputs}
        needed = {each.topic for each in body.embodiment.sensors if not each.spare}
        for port in body.embodiment.inputs:
            if port.topic in needed or _resolve(body.name, port.topic) in outputs:
                self._listeners.setdefault(_match(body, port, outputs).topic, []).append((body, port.topic))
        body.attach(_Wire({port.topic: _match(body, port, inputs).take for port in body.embodiment.outputs}))

    def sense(self) -> None:
        for output in self._world.due(self._world.steps):
            if output.topic in self._listeners and (message := output.read()) is not None:
                for body, topic in self._listeners[output.topic]:
                    body.deliver(topic, message)


def _resolve(body: str, topic: str) -> str:
    return body + topic[1:] if topic.startswith("~") else topic.lstrip("/")


def _match(body: Muscle, port: Any, ends: Mapping[str, Any]) -> Any:
    """The world's end of a body's topic."""
    topic = _resolve(body.name, port.topic)
    if (end := ends.get(topic)) is None:
        raise InputError(f"{body.name} needs what the world does not have: {unknown('topic', topic, ends)}")
    if end.type != port.type:
        raise InputError(f"{body.name} has {port.topic} as {port.type}, but the world has it as {end.type}")
    return end


class _Wire(Carrier):
    def __init__(self, takers: Mapping[str, Callable[[Any], object]]) -> None:
        self._takers = takers

    def send(self, command: DriverCommand) -> None:
        self._takers[command.topic](_as_message(command.fields))


def _as_message(value: Any) -> Any:
    if isinstance(value, dict):
        return _Fields(value)
    if isinstance(value, list):
        return list(map(_as_message, value)) if value and isinstance(value[0], dict) else value.copy()
    return value


class _Fields:
    """A command as a message. A field that it leaves out reads as empty."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        return _as_message(self._fields.get(name, _EMPTY))


class _Empty(float):
    """Zero, an empty list, or a message of such: without ROS, a field's type is not known."""

    def __getattr__(self, name: str) -> _Empty:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __len__(self) -> int:
        return 0


_EMPTY = _Empty()
