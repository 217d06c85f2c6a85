"""From what a model wrote to a Thought. Its spelling is forgiven here; its meaning is vetted next."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scp_body.brains.base import Thought
from scp_body.brains.lenient import NO_OBJECT, coerce, decode, parsed
from scp_body.brains.schema import Form
from scp_body.brains.teaching import stored_form
from scp_body.decision import ToolCall, decision_to_data
from scp_body.errors import InputError
from scp_body.messages import Manifest
from scp_body.written_call import parse_call

REPLY_TOOL = "plexa_reply"
MAX_CHARACTERS = 200_000
_WRITTEN_CALL = re.compile(r"\w+\(.*\)", re.DOTALL)
_NO_ARGUMENTS = {"tool", "name", "body", "type", "id", "reason", "also_ok", "calls", "used_others", "rule"}
"""The keys beside a tool's name that are not its arguments."""


def read_reply(text: str, tool_calls: Sequence[tuple[str, Any]], form: Form) -> Thought:
    """Read a reply's tool calls, as names and arguments, or else its text. Raises InputError."""
    calls = [{"name": name, "arguments": arguments} for name, arguments in tool_calls]
    try:
        if len(str(calls or text)) > MAX_CHARACTERS:
            raise InputError(f"the reply is longer than {MAX_CHARACTERS:,} characters")
        replies = [_unwrapped(item) for item in calls or _objects(text, form)]
        if any(reply != replies[0] for reply in replies):
            raise InputError("the reply holds several different answers; give one")
        return _thought(replies[0], form)
    except RecursionError:
        raise InputError("the reply is nested too deeply") from None


def _objects(text: str, form: Form) -> Iterator[dict[str, Any]]:
    """The objects in a text, outside its thinking. A broken one is never searched for a whole part."""
    if not text.lstrip().startswith("{"):
        text = re.split(r"</(?:think|thinking|reasoning)>", text)[-1]
        text = re.split(r"<(?:think|thinking|reasoning)>", text)[0]
    bare = text.strip().strip("`").strip()
    if not bare:
        raise InputError("the reply is empty")
    if _WRITTEN_CALL.fullmatch(bare) or _contract(form.asker, bare) is not None:
        yield {"decision": bare}
        return
    start = text.find("{")
    if start < 0:
        raise InputError(NO_OBJECT)
    while start >= 0:
        item, end = decode(text, start)
        yield item
        start = text.find("{", end)


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    """The reply's fields, whether they came bare, as the reply tool's arguments or as one tool call."""
    if "decision" in item or not item.keys() & {"tool", "name", "function"}:
        return item
    name, arguments = _name_and_arguments(item)
    if name == REPLY_TOOL:
        return arguments
    call = {"tool": name, "arguments": arguments}
    return {"calls": [{"body": item["body"], **call}]} if "body" in item else {**item, "decision": call}


def _name_and_arguments(item: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    if isinstance(item.get("function"), dict):
        item = item["function"]
    name = item.get("tool", item.get("name"))
    keys = [key for key in ("arguments", "parameters", "args", "input") if key in item]
    stray = item.keys() - _NO_ARGUMENTS
    arguments = parsed(item[keys[0]]) if len(keys) == 1 else {key: item[key] for key in sorted(stray)}
    if arguments is None or arguments == "":
        arguments = {}
    if not isinstance(name, str) or not isinstance(arguments, dict) or (keys and len(stray) > 1):
        raise InputError(f'{item!r:.80} is not a call; give {{"tool": NAME, "arguments": {{...}}}}')
    return name, arguments


def _thought(fields: Mapping[str, Any], form: Form) -> Thought:
    if not fields.keys() & {"decision", "calls"}:
        raise InputError(f'the reply has no "{"decision" if form.asker else "calls"}"')
    asker, reason = form.asker, fields.get("reason")
    given = fields.get("decision")
    if asker and isinstance(given, dict) and given.get("body", asker.body) != asker.body:
        raise InputError(f'the decision is for {asker.body}; what another body should do goes in "calls"')
    bodies = {body.body: body for body in (*form.callees, asker) if body}
    return Thought(
        decision=None if given is None else _decision(given, asker),
        also_ok=tuple(_alternatives(fields.get("also_ok"), asker)),
        calls=tuple(_call(item, bodies) for item in _listed(parsed(fields.get("calls")))),
        rule=_rule(fields.get("rule"), asker),
        used_others=form.others_shown and fields.get("used_others") is not False,
        reason=reason[:500] if isinstance(reason, str) else "",
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _alternatives(given: Any, body: Manifest | None) -> Iterator[Any]:
    for item in _listed(given)[:16]:
        try:
            yield _decision(item, body)
        except InputError:
            continue


def _call(item: Any, bodies: Mapping[str, Manifest]) -> tuple[str, Any]:
    if not isinstance(item, dict) or not isinstance(item.get("body"), str):
        raise InputError(
            f'{item!r:.80} is not a call; give {{"body": NAME, "tool": NAME, "arguments": {{...}}}}'
        )
    return item["body"], _decision(item, bodies.get(item["body"]))


def _decision(given: Any, body: Manifest | None) -> Any:
    """A label or a ToolCall. Anything else is left for vetting to refuse."""
    labels = body is not None and not body.tools
    given = parsed(given)
    if isinstance(given, str):
        if labels:
            return given.strip()
        name, arguments = _written_call(given.strip())
    elif isinstance(given, dict):
        name, arguments = _name_and_arguments(given)
    else:
        return given
    if labels and not arguments:
        return name
    return ToolCall(name, coerce(arguments, _contract(body, name) or {}))


def _written_call(text: str) -> tuple[str, dict[str, Any]]:
    """Read `halt` or `push(speed=0.5)`."""
    try:
        return parse_call(text) if _WRITTEN_CALL.fullmatch(text) else (text, {})
    except InputError:
        raise InputError(NO_OBJECT) from None


def _contract(body: Manifest | None, name: str) -> Mapping[str, Any] | None:
    return next((tool.parameters for tool in body.tools if tool.name == name), None) if body else None


def _rule(given: Any, body: Manifest | None) -> Any:
    """The rule in the form that VerticalMemory stores. What is amiss is left for `check_rule` to name."""
    if not given or given == "null":
        return None
    try:
        rule = parsed(given)
        if not isinstance(rule, dict):
            return given
        rule = {name: value for name, value in rule.items() if value is not None}
        rule |= {
            name: _as_data(_decision(rule[name], body)) for name in ("then", "otherwise") if name in rule
        }
    except InputError:
        return given
    return stored_form(rule)


def _as_data(decision: Any) -> Any:
    return decision_to_data(decision) if isinstance(decision, ToolCall) else decision
