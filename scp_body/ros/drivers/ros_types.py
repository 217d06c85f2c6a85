"""ROS types by name, and messages from plain data.

rclpy checks no field by default, and a value of the wrong type aborts the process when it is
published. So each value is checked here.
"""

from __future__ import annotations

import importlib
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from rosidl_parser import definition as idl

from scp_body.bindings.fields import steps_of
from scp_body.errors import InputError, unknown

_TIMES = ("Duration", "Time")
_LARGEST_FLOAT32 = 3.4e38


@cache
def ros_type(name: str) -> Any:
    """The class of `package/msg/Name`, `package/srv/Name` or `package/action/Name`."""
    package, kind, last = name.split("/")
    try:
        module = importlib.import_module(f"{package}.{kind}")
    except ImportError:
        raise InputError(
            f"{name}: no package {package} with such types is installed; "
            "check the spelling, or source the workspace that holds it"
        ) from None
    types = [key for key, each in vars(module).items() if isinstance(each, type) and "_" not in key]
    if last not in types:
        raise InputError(unknown(f"type of {package}", last, types))
    return getattr(module, last)


@cache
def _slots(kind: Any) -> dict[str, Any]:
    return dict(zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True))


def _class_of(slot: Any) -> Any:
    return ros_type("/".join(slot.namespaced_name())) if isinstance(slot, idl.NamespacedType) else None


def is_stamped(kind: Any) -> bool:
    return kind.get_fields_and_field_types().get("header") == "std_msgs/Header"


def check_readable(kind: Any, path: str, others: tuple[str, ...] = ()) -> None:
    """Raise InputError unless `path` leads to plain values. `others` are also valid at its start."""
    slot = None
    for step in steps_of(path):
        if isinstance(step, int):
            if not isinstance(slot, idl.AbstractNestedType):
                raise InputError(f"{path}: [{step}] follows a field that is no list")
            slot = slot.value_type
        else:
            slots = _slots(kind) if kind else {}
            if step not in slots:
                raise InputError(f"{path}: {unknown('field', step, [*slots, *others])}")
            slot, others = slots[step], ()
        kind = _class_of(slot)
    if inner := _class_of(getattr(slot, "value_type", slot)):
        raise InputError(f"{path} holds a {inner.__name__}; go on to one of: {', '.join(_slots(inner))}")


def to_message(kind: Any, fields: Any, path: str = "") -> Any:
    """A message with these nested fields. A time may be in seconds; `...` leaves a field as it is."""
    if kind.__name__ in _TIMES and _is_number(fields):
        seconds, nanoseconds = divmod(round(fields * 1e9), 10**9)
        fields = {"sec": seconds, "nanosec": nanoseconds}
    message, slots = kind(), _slots(kind)
    if not isinstance(fields, Mapping):
        raise InputError(
            f"{path} is a {kind.__name__}, with the fields {', '.join(slots)}; not {fields!r:.60}"
        )
    for name, value in fields.items():
        if name not in slots:
            raise InputError(unknown(f"field of {path or kind.__name__}", name, slots))
        if value is not ...:
            setattr(message, name, _value(slots[name], value, f"{path}.{name}".lstrip(".")))
    return message


def _value(slot: Any, value: Any, path: str) -> Any:
    if isinstance(slot, idl.BasicType):
        return _basic(slot.typename, value, path)
    if isinstance(slot, idl.NamespacedType):
        return to_message(_class_of(slot), value, path)
    most = getattr(slot, "maximum_size", math.inf)
    if isinstance(slot, idl.AbstractGenericString):
        if isinstance(value, str) and len(value.encode(errors="replace")) <= most and "\0" not in value:
            return value.encode(errors="replace").decode()
        length = f" of up to {most} bytes" if most < math.inf else ""
        raise InputError(f"{path} takes text{length}, not {value!r:.60}")
    size = getattr(slot, "size", None)
    if not isinstance(value, (list, tuple)) or len(value) > most or size not in (None, len(value)):
        length = f" of {size}" if size else f" of up to {most}" if most < math.inf else ""
        raise InputError(f"{path} takes a list{length}, not {value!r:.60}")
    items = [_value(slot.value_type, item, f"{path}[{i}]") for i, item in enumerate(value) if item is not ...]
    # An item that is left open takes the value of another, so that the list keeps its length.
    return items + items[:1] * (len(value) - len(items)) if items or not size else [0] * size


def _basic(name: str, value: Any, path: str) -> Any:
    if name == "boolean":
        if isinstance(value, bool):
            return value
    elif name in idl.FLOATING_POINT_TYPES:
        if _is_number(value) and (name != "float" or abs(value) <= _LARGEST_FLOAT32):
            return float(value)
    elif _is_number(value):
        bits, signed = int(name.partition("int")[2] or 8), name.startswith("int")
        if -signed * 2 ** (bits - 1) <= (whole := round(value)) < 2 ** (bits - signed):
            return bytes([whole]) if name == "octet" else whole
    raise InputError(f"{path} takes a {name}, not {value!r:.60}")


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e290


def to_data(value: Any) -> Any:
    """A message as nested plain data."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: to_data(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, (list, bytes)):
        return [to_data(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
