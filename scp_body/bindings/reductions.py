"""From a sensor's declaration to the function that turns a message into its value."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from scp_body.bindings.embodiment import Sensor
from scp_body.bindings.fields import getter
from scp_body.bindings.geometry import DERIVED, Read
from scp_body.errors import InputError, unknown

JOINT_STATE = "sensor_msgs/msg/JointState"
JOINT_FIELDS = ("position", "velocity", "effort")
LASER_SCAN = "sensor_msgs/msg/LaserScan"


class NotInMessage(LookupError):
    """The message is about something else: several publishers may share a topic of joint states."""


class Reduction(NamedTuple):
    """`parts` name the keys of a value that is a mapping."""

    read: Read
    parts: tuple[str, ...] = ()


def reduction_of(sensor: Sensor) -> Reduction:
    """For a `goal` it gives the robot's x, y and yaw, since the goal may move between messages."""
    chosen = [key for key in ("sectors_deg", "joint", "goal") if getattr(sensor, key) not in (None, "")]
    if not sensor.topic:
        if chosen or sensor.field:
            raise InputError(f"`{(chosen or ['field'])[0]}` needs a `topic` and its `type`")
        return Reduction(lambda message: message)
    if len(chosen) > 1 or (sensor.field and chosen not in ([], ["joint"])):
        raise InputError("give one of `field`, `joint`, `sectors_deg` and `goal`; make a sensor for each")
    if chosen == ["sectors_deg"]:
        return _sectors(sensor)
    if chosen == ["goal"]:
        return _goal(sensor)
    paths = paths_of(sensor)
    if not paths:
        if sensor.use != "muscle":
            raise InputError(
                "say what to read with `field`, `joint`, `sectors_deg` or `goal`; "
                "`use: muscle` hands the whole message to muscle.py"
            )
        return Reduction(lambda message: message)
    reads = {part: _joints(sensor, path) if chosen else _field(sensor, path) for part, path in paths.items()}
    if "" in reads:
        return Reduction(reads[""])
    return Reduction(lambda message: {part: read(message) for part, read in reads.items()}, tuple(reads))


def paths_of(sensor: Sensor) -> dict[str, str]:
    """The fields that a sensor reads, by the name of the part that each gives. A lone one is under ""."""
    field = sensor.field or (
        "position" if sensor.joint else "data" if sensor.type.startswith("std_msgs/") else ""
    )
    if isinstance(field, str):
        return {"": field} if field else {}
    if isinstance(field, Mapping):
        return dict(field)
    paths = {path.rpartition(".")[2].replace("[", "_").rstrip("]"): path for path in field}
    if len(paths) < len(field):
        raise InputError(f"two of the fields {list(field)} end alike; name each, as in {{NAME: FIELD}}")
    return paths


def _needs(sensor: Sensor, key: str, *types: str) -> None:
    if sensor.type not in types:
        raise InputError(f"`{key}` reads {' or '.join(types)}, not {sensor.type}")


def _sectors(sensor: Sensor) -> Reduction:
    from scp_body.bindings.scan import Sectors

    _needs(sensor, "sectors_deg", LASER_SCAN)
    sectors = sensor.sectors_deg or {}
    reach = sensor.range[1] if isinstance(sensor.range, tuple) else math.inf
    return Reduction(
        Sectors(sectors, sensor.min_valid, reach), () if isinstance(sectors, int) else tuple(sectors)
    )


def _goal(sensor: Sensor) -> Reduction:
    _needs(sensor, "goal", *(name for name, fields in DERIVED.items() if {"x", "yaw"} <= fields.keys()))
    x, y, yaw = (DERIVED[sensor.type][name] for name in ("x", "y", "yaw"))

    return Reduction(lambda message: _plain([x(message), y(message), yaw(message)]), ("bearing", "distance"))


def _field(sensor: Sensor, path: str) -> Read:
    read = DERIVED.get(sensor.type, {}).get(path) or getter(path)
    return lambda message: _plain(read(message))


def _joints(sensor: Sensor, field: str) -> Read:
    _needs(sensor, "joint", JOINT_STATE)
    if field not in JOINT_FIELDS:
        raise InputError(unknown("field of a joint", field, JOINT_FIELDS))
    single = isinstance(sensor.joint, str)
    wanted = (sensor.joint,) if single else sensor.joint

    def read(message: Any) -> Any:
        names, numbers = message.name, getattr(message, field)
        try:
            found = [_plain(numbers[names.index(name)]) for name in wanted]
        except IndexError:
            raise ValueError(f"the joints' {field} is empty or too short") from None
        except ValueError:
            if absent := [name for name in wanted if name not in names]:
                raise NotInMessage(unknown("joint", absent[0], names)) from None
            raise
        return found[0] if single else found

    return read


def _plain(value: Any) -> Any:
    """Python's own types. A number that is not finite is no reading."""
    kind = type(value)
    if kind is float:
        if not math.isfinite(value):
            raise ValueError(f"it reads {value}")
        return value
    if kind in (int, bool, str):
        return value
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, (list, tuple, bytes)):
        if set(map(type, value)) == {float} and math.isfinite(sum(value)):
            return list(value)
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    raise ValueError(f"the field is a {kind.__name__}; name a number, text, flag or list inside it")
