"""The messages of `scp_body.messages` as scp_msgs, and back.

Fields pair up by name, and each is converted according to the two types that it has.
"""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Real
from typing import Any, NamedTuple, get_args, get_type_hints

from scp_msgs import msg

from scp_body import messages, records
from scp_body.decision import Answer, Decision, ToolCall, Why, decision_from_data, decision_to_data
from scp_body.errors import InputError
from scp_body.json_text import MAX_BYTES, jsonable, parse_message
from scp_body.loading import parse_data
from scp_body.situation import Feature, flatten

_ROS_TYPES: dict[type, Any] = {
    messages.ToolSpec: msg.Tool,
    messages.Status: msg.State,
    messages.Decided: msg.Decision,
    records.StoredRule: msg.Rule,
    records.StoredEvidence: msg.Evidence,
    Feature: msg.Feature,
    **{kind: getattr(msg, kind.__name__) for kind in (records.Task, records.Lesson, records.Removal)},
    **{
        kind: getattr(msg, kind.__name__)
        for kind in (messages.Refusal, *get_args(messages.FromBody), *get_args(messages.ToBody))
        if kind not in (messages.Status, messages.Decided)
    },
}
_CORE_TYPES = {ros.__name__: core for core, ros in _ROS_TYPES.items()}
_SLOTS = {
    _CORE_TYPES[kind.partition("/")[2].partition(",")[0]]: name
    for name, kind in msg.Envelope.get_fields_and_field_types().items()
}
MAX_JSON = 8 * MAX_BYTES
MAX_ARGUMENTS = 4096
"""Characters. They are parsed between two ticks."""
_RENAMED = {"stamp": "body_time"}
_PACKED_TYPES = {
    (str, str, dict, decision, str, created, list, bool, str)
    for decision in (str, dict)
    for created in (float, int)
}


to_json: Callable[[Any], str] = json.JSONEncoder(default=jsonable).encode
"""Free-form data as JSON text. NumPy values become numbers, and anything else unknown its text."""


def to_values(mapping: Mapping[str, Any]) -> msg.Values:
    """A mapping, whole, with its numbers set out for plots."""
    numbers = {name: value for name, value in flatten(mapping).items() if isinstance(value, (float, Real))}
    return msg.Values(names=list(numbers), values=list(map(float, numbers.values())), json=to_json(mapping))


def from_values(values: msg.Values) -> dict[str, Any]:
    if not values.json:
        return dict(zip(values.names, values.values, strict=True))
    mapping = parse_message(values.json, MAX_JSON)
    if not isinstance(mapping, dict):
        raise InputError(f"Values.json is {values.json!r:.60}; it must be a JSON object")
    return mapping


def to_counters(stats: Mapping[str, Any]) -> msg.Counters:
    """The totals among a body's or a space's statistics."""
    totals = {
        name: int(stats.get(name, 0)) for name in ("decisions", "local", "guesses", "brain_calls", "failures")
    }
    share = totals["local"] / (totals["decisions"] or 1)
    return msg.Counters(**totals, local_share=share, tick_hz=float(stats.get("tick_hz") or 0))


def _call_fields(decision: Decision) -> dict[str, Any]:
    if isinstance(decision, str):
        return {"tool": decision}
    return {"tool": decision.tool, "arguments": to_values(decision.arguments)}


def _read_call(ros: Any) -> Decision:
    is_call = ros.arguments.json or ros.arguments.names
    return ToolCall(ros.tool, from_values(ros.arguments)) if is_call else ros.tool


def typed_call(tool: str, arguments: str) -> ToolCall:
    """A call as a person types it into a service request, with JSON or YAML for its arguments."""
    if len(arguments) > MAX_ARGUMENTS:
        raise InputError(f"arguments: longer than the limit of {MAX_ARGUMENTS} characters")
    mapping = parse_data(arguments, "arguments") if arguments.strip() else {}
    if not isinstance(mapping, dict):
        raise InputError(f"arguments is {arguments!r:.60}; it must be a mapping, such as {{speed: 0.5}}")
    return ToolCall(tool, mapping)


def _or_nan(number: float | None) -> float:
    return math.nan if number is None else float(number)


def _or_none(number: float) -> float | None:
    return None if math.isnan(number) else number


def _answer_fields(answer: Answer) -> dict[str, Any]:
    """An answer lies flat in its message, where it is easier to read and to plot."""
    why = msg.Why(
        note=answer.why.note,
        origin=answer.why.origin,
        lessons=list(answer.why.lessons),
        distance=_or_nan(answer.why.distance),
        rule=answer.why.rule,
        score=_or_nan(answer.why.score),
        part_names=[name for name, _ in answer.why.parts],
        part_scores=[float(score) for _, score in answer.why.parts],
    )
    return {"source": answer.source, "confidence": float(answer.confidence), "why": why} | _call_fields(
        answer.decision
    )


def _read_answer(ros: Any) -> Answer | None:
    if not ros.source:
        return None
    why = ros.why
    parts = tuple(zip(why.part_names, why.part_scores, strict=True))
    reason = Why(
        why.note, why.origin, tuple(why.lessons), _or_none(why.distance), why.rule, _or_none(why.score), parts
    )
    return Answer(_read_call(ros), ros.confidence, ros.source, reason)


def _pack(lesson: records.Lesson) -> str:
    """As a message, a lesson is four objects, and building those takes longer than learning it."""
    decision, also_ok = decision_to_data(lesson.decision), list(map(decision_to_data, lesson.also_ok))
    asked = [lesson.id, lesson.task, lesson.situation]
    return to_json([*asked, decision, lesson.origin, lesson.created, also_ok, lesson.audit, lesson.body])


def _unpack(text: str) -> records.Lesson:
    fields = parse_message(text, MAX_JSON)
    if not isinstance(fields, list) or tuple(map(type, fields)) not in _PACKED_TYPES:
        raise InputError(f"{text!r:.60} is not a packed lesson; Share.msg gives the form")
    identity, task, situation, decision, origin, created, also_ok, audit, body = fields
    others = tuple(map(decision_from_data, also_ok))
    return records.Lesson(
        identity, task, situation, decision_from_data(decision), origin, created, others, audit, body
    )


class _Converter(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _converter(ros_type: str, hint: Any) -> _Converter:
    """How to convert a field that has this type in ROS and this one in Python."""
    if ros_type.startswith("sequence<"):
        item_type, _, bound = ros_type.removeprefix("sequence<").removesuffix(">").partition(", ")
        write, read = _converter(item_type, str)
        if bound == "1":
            return _Converter(
                lambda item: [] if item is None else [write(item)], lambda one: read(one[0]) if one else None
            )
        empty = None if bound else ()
        return _Converter(
            lambda items: list(map(write, items or ())), lambda items: tuple(map(read, items)) or empty
        )
    if ros_type == "scp_msgs/Values":
        return _Converter(to_values, from_values)
    if ros_type == "scp_msgs/Call":
        return _Converter(lambda decision: msg.Call(**_call_fields(decision)), _read_call)
    if ros_type.startswith("scp_msgs/"):
        return _Converter(encode, decode)
    if ros_type == "string":
        free_form = hint is Any or Any in get_args(hint)
        return (
            _Converter(to_json, lambda text: parse_message(text or "{}", MAX_JSON))
            if free_form
            else _Converter(str, str)
        )
    if ros_type == "double":
        return _Converter(_or_nan, _or_none if type(None) in get_args(hint) else float)
    return _Converter(bool if ros_type == "boolean" else int, hint)


@cache
def _fields(core: type) -> list[tuple[str, str, _Converter]]:
    """Each field's name in Python and in ROS, and its converter."""
    ros_types, hints = _ROS_TYPES[core].get_fields_and_field_types(), get_type_hints(core)
    names = {field.name: _RENAMED.get(field.name, field.name) for field in dataclasses.fields(core)}
    names.pop("answer", None)
    needed = {*names.values(), *(["packed_lessons"] if core is messages.Share else [])}
    if missing := needed - ros_types.keys():
        raise InputError(
            f"scp_msgs is out of date: {core.__name__} lacks {', '.join(sorted(missing))}. Rebuild it."
        )
    return [(name, ros, _converter(ros_types[ros], hints[name])) for name, ros in names.items()]


def encode(message: Any, **extra: Any) -> Any:
    """A message as its ROS type. `extra` fills the fields that only ROS has, such as `stamp`."""
    core: type = type(message)
    if core is messages.Share and message.backlog:
        extra["packed_lessons"] = list(map(_pack, message.lessons))
        message = dataclasses.replace(message, lessons=())
    for name, ros_name, converter in _fields(core):
        extra[ros_name] = converter.write(getattr(message, name))
    if answer := getattr(message, "answer", None):
        extra |= _answer_fields(answer)
    return _ROS_TYPES[core](**extra)


def decode(ros: Any) -> Any:
    """The message that a ROS message or an Envelope carries. Raises ValueError if it is malformed."""
    if isinstance(ros, msg.Envelope):
        inside = [item for slot in _SLOTS.values() for item in getattr(ros, slot)]
        if len(inside) != 1:
            raise InputError(f"an Envelope holds {len(inside)} messages; it must hold one")
        ros = inside[0]
    core = _CORE_TYPES[type(ros).__name__]
    fields = {name: converter.read(getattr(ros, ros_name)) for name, ros_name, converter in _fields(core)}
    if hasattr(ros, "why"):
        fields["answer"] = _read_answer(ros)
    if core is messages.Share:
        fields["lessons"] += tuple(map(_unpack, ros.packed_lessons))
    return core(**fields)


def enclose(message: Any) -> msg.Envelope:
    """A message that has no topic of its own, ready for an inbox."""
    return msg.Envelope(**{_SLOTS[type(message)]: [encode(message)]})
