"""The wire format: tools, states, events and calls as JSON. It is that of the JavaScript SCP and Plexa."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from scp_body.decision import ToolCall
from scp_body.errors import InputError, unknown
from scp_body.json_text import jsonable
from scp_body.messages import Event, Manifest, Priority, Refusal, Result, ToolSpec
from scp_body.situation import Feature, snapshot
from scp_body.tools import spec_from_parameters

Message = Mapping[str, Any]
_TYPES = ("number", "integer", "string", "boolean", "array", "object", "null")
_SHORT = {"minimum": "min", "maximum": "max"}
_LONG = {short: long for long, short in _SHORT.items()}
_NUMBERS = (*_SHORT, *_LONG, "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems")
_FACTS: dict[str, tuple[str, Callable[[Any], object]]] = {
    **dict.fromkeys((*_NUMBERS, *_SIZES), ("a number", lambda value: _is_number(value))),
    **dict.fromkeys(
        ("enum", "anyOf", "prefixItems"),
        ("a list with items", lambda value: isinstance(value, list) and value),
    ),
    "description": ("text", lambda value: isinstance(value, str)),
    "pattern": ("a regular expression", lambda value: _is_pattern(value)),
}
"""What the keywords of a schema must be, and how to tell."""


@dataclass(frozen=True, slots=True)
class Discovery:
    """What a remote body says of itself. `wire_names` gives each tool's name as that body spells it."""

    tools: tuple[ToolSpec, ...]
    wire_names: Mapping[str, str]
    safe_tool: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Its description, prompt, constraints and features, as SCPBody takes them."""


@dataclass(frozen=True, slots=True)
class Report:
    """News from a remote body: a state, an event, or both. `age` is the seconds that it waited there."""

    state: dict[str, Any] | None = None
    event: Event | None = None
    age: float = 0.0


def dump(value: Any) -> bytes:
    """As strict JSON, which every language reads: NaN and infinity become null."""
    return to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=jsonable)


def write_discovery(manifest: Manifest) -> dict[str, Any]:
    return {
        "name": manifest.body,
        "tools": {
            spec.name: {"description": spec.description, "parameters": _short_form(spec.parameters)}
            for spec in manifest.tools
        },
        "safe_tool": manifest.safe_tool,
        "description": manifest.description,
        "prompt": manifest.prompt,
        "constraints": manifest.constraints,
        "features": {each.name: each.range for each in manifest.features if each.range},
    }


def _short_form(schema: Message) -> dict[str, Any]:
    return {
        name: {_SHORT.get(key, key): value for key, value in facts.items()}
        | ({"enum": [facts["const"]]} if "const" in facts else {})
        | {"required": name in schema.get("required", ())}
        for name, facts in schema.get("properties", {}).items()
    }


def read_discovery(data: Any) -> Discovery:
    """Raises InputError, naming the part that is wrong."""
    tools = _object(_object(data, "the reply").get("tools"), "tools")
    names = {_spelled(name): name for name in tools}
    if len(names) < len(tools):
        raise InputError(f"some of the tools {', '.join(tools)} differ only in punctuation")
    safe = _spelled(str(data.get("safe_tool") or ""))
    if safe and safe not in names:
        raise InputError(f"safe_tool: {unknown('tool', safe, names)}")
    constraints = data.get("constraints") or ()
    attributes = {
        "description": str(data.get("description") or ""),
        "prompt": str(data.get("prompt") or ""),
        "constraints": tuple(map(str, constraints if isinstance(constraints, list) else ())),
        "features": tuple(map(_feature, _object(data.get("features") or {}, "features").items())),
    }
    return Discovery(tuple(_spec(name, tools[sent]) for name, sent in names.items()), names, safe, attributes)


def _spelled(name: str) -> str:
    """LLM providers take only letters, digits and underscores in a tool's name."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def _feature(item: tuple[str, Any]) -> Feature:
    name, ends = item
    if (
        not (isinstance(ends, (list, tuple)) and len(ends) == 2 and all(map(_is_number, ends)))
        or ends[0] > ends[1]
    ):
        raise InputError(f"features.{name} is {ends!r:.60}; it must be [lowest, highest]")
    return Feature(name, (ends[0], ends[1]))


def _spec(name: str, declared: Any) -> ToolSpec:
    declared = _object(declared or {}, f"tools.{name}")
    parameters = _object(declared.get("parameters") or {}, f"tools.{name}.parameters")
    description = str(declared.get("description") or "")
    if parameters.get("type") == "object":
        required = _inner(parameters, f"tools.{name}.parameters").get("required", ())
        properties = _object(parameters.get("properties") or {}, f"tools.{name}.parameters.properties")
        parameters = {
            key: {**_object(facts, f"tools.{name}.{key}"), "required": key in required}
            for key, facts in properties.items()
        }
    facts = {key: _facts(each, f"tools.{name}.parameters.{key}") for key, each in parameters.items()}
    return spec_from_parameters(name, description, facts)


def _facts(declared: Any, where: str) -> dict[str, Any]:
    """A null says nothing, and a type that JSON does not have checks nothing."""
    facts = {key: value for key, value in _object(declared, where).items() if value is not None}
    if facts.get("type") not in _TYPES:
        facts.pop("type", None)
    for key, value in facts.items():
        what, holds = _FACTS.get(key, ("", None))
        if holds and not holds(value):
            raise InputError(f"{where}.{key} is {value!r:.60}; it must be {what}")
        if key == "items":
            facts[key] = _inner(value, f"{where}.items")
        elif key == "additionalProperties" and isinstance(value, Mapping):
            facts[key] = _inner(value, f"{where}.{key}")
        elif key == "properties":
            facts[key] = {
                name: _inner(each, f"{where}.{name}") for name, each in _object(value, where).items()
            }
        elif key in ("anyOf", "prefixItems"):
            facts[key] = [_inner(each, f"{where}.{key}") for each in value]
    return facts


def _inner(declared: Any, where: str) -> dict[str, Any]:
    """The schema of an item or a field, where `required` is a list of names."""
    facts = {_LONG.get(key, key): value for key, value in _facts(declared, where).items()}
    required = facts.pop("required", None)
    return facts | {"required": list(map(str, required))} if isinstance(required, list) else facts


def read_state(data: Any, envelope: Collection[str] = ("pending_events", "events")) -> dict[str, Any]:
    """The state under `data`, or else a flat one."""
    inner = _object(data, "the state").get("data")
    flat = {key: value for key, value in data.items() if key not in envelope}
    return snapshot(inner if isinstance(inner, Mapping) else flat)


def write_event(event: Event) -> dict[str, Any]:
    message = {"type": event.type, "payload": event.payload, "priority": event.priority.name}
    return message | {"count": event.count} if event.count > 1 else message


def read_event(data: Any) -> Report:
    """An event. One with no `payload` has its values beside its `type`."""
    rest = {key: value for key, value in _object(data, "an event").items() if key != "scp_version"}
    kind, age = str(rest.pop("type", None) or "event"), rest.pop("queued_for", 0.0)
    state = snapshot(rest.pop("state")) if isinstance(rest.get("state"), Mapping) else None
    known = str(rest.get("priority")).upper() in Priority.__members__
    priority = Priority[rest.pop("priority").upper()] if known else Priority.NORMAL
    payload = rest.get("payload", rest)
    if not isinstance(payload, Mapping):
        payload = {} if payload is None else {"value": payload}
    return Report(
        state, Event("", kind, snapshot(payload), priority), max(age, 0.0) if _is_number(age) else 0.0
    )


def read_report(message: Any) -> Report:
    """A message from a body, over the HTTP or the WebSocket transport."""
    kind = _object(message, "a message").get("type")
    if kind == "log_line":
        return Report()
    if kind in ("world_state", "body_decision"):
        state = message.get("world", message.get("state"))
        return Report(None if state is None else snapshot(state))
    if kind == "bad_message":
        raise InputError(f"it refused a message: {message.get('error')!s:.200}")
    if kind == "state" and "payload" not in message:
        return Report(read_state(message, ("type", "queued_for")))
    return read_event(message.get("event") if kind == "semantic_event" else message)


def write_call(call: ToolCall, now: float) -> dict[str, Any]:
    """The body of POST /tool. `now` is in seconds since the epoch."""
    return {"name": call.tool, "parameters": call.arguments, "ts": round(now * 1000)}


def as_message(call: Message) -> dict[str, Any]:
    """A call as a message. Existing bodies look for the tool under one of three keys."""
    return {"type": "tool_call", **call, "tool": call["name"], "decision": call["name"]}


def as_assignment(call: Message) -> dict[str, Any]:
    """A call as the bodies that send `register_embodiment` take it."""
    return {"type": "bulk_assignment", "assignments": [{**call["parameters"], "type": call["name"]}]}


def read_call(data: Any) -> ToolCall:
    name = _object(data, "a call").get("name", data.get("tool"))
    if not isinstance(name, str) or not name:
        raise InputError(f'name is {name!r:.60}; a call is {{"name": TOOL, "parameters": {{...}}}}')
    parameters = data.get("parameters")
    return ToolCall(name, dict(_object({} if parameters is None else parameters, "parameters")))


def write_result(result: Result) -> dict[str, Any]:
    if result.refusal:
        code, reason = result.refusal.code, result.refusal.reason
        return {"ok": False, "code": code, "error": reason, "refused": code != "tool_failed"}
    return {"ok": True, "result": result.value}


class ToolFailedError(RuntimeError):
    """The remote body ran a tool, and says that it failed."""


def read_failure(reply: Any, status: int = 200) -> Refusal | None:
    """Why a call was not run, if it was not. Raises ToolFailedError if it was run and failed."""
    said = reply if isinstance(reply, Mapping) else {}
    if status < 300 and said.get("ok") is not False:
        return None
    reason = str(said.get("error") or reply or "no reason given")[:200]
    if 300 <= status < 500 or status in (502, 503, 504) or said.get("refused"):
        return Refusal("refused", f"the remote body said: {reason}")
    raise ToolFailedError(reason if status < 300 else f"HTTP {status}: {reason}")


def _object(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a JSON object, not {value!r:.60}")
    return value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_pattern(value: Any) -> bool:
    try:
        return bool(re.compile(value))
    except (re.error, TypeError, OverflowError, RecursionError):
        return False
