"""The JSON Schema of a reply, and the dialects of it that providers take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scp_body.messages import Manifest, ToolSpec
from scp_body.situation import Situation, flatten

Schema = dict[str, Any]
OPERATORS = ("<", "<=", ">", ">=", "==", "!=")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems", "maxLength")
_SHORT_LIST = 12


class Form(NamedTuple):
    """What a reply may hold: a decision for `asker`, calls to `callees`, a rule over `variables`."""

    asker: Manifest | None
    callees: tuple[Manifest, ...]
    others_shown: bool
    variables: tuple[str, ...]


class Dialect(NamedTuple):
    """`strict`: every property is required, and no others. `bounds`: limits may be stated.

    `steps`: a tool's number that has a range is a choice among a hundred steps of it. Servers do
    not enforce a range, but they do enforce a choice.
    """

    strict: bool
    bounds: bool
    steps: bool = False


class InexpressibleError(Exception):
    """A tool takes a free-form value, which a strict schema cannot say."""


def rule_variables(situation: Situation) -> tuple[str, ...]:
    """The names that a taught rule can test."""
    names: list[str] = []
    for name, value in flatten(situation).items():
        if isinstance(value, str) or not hasattr(value, "__len__"):
            names.append(name)
        elif len(value) <= _SHORT_LIST:
            names += (f"{name}[{index}]" for index in range(len(value)))
    return tuple(sorted(names))


def reply_schema(form: Form, dialect: Dialect) -> Schema:
    """The schema for one question. What its fields mean is in the prompt, and is not paid for twice."""
    fields: Schema = {"reason": _bounded({"type": "string"}, dialect, maxLength=160)}
    if form.asker:
        decision = _decision(form.asker, dialect)
        optional = form.callees and not form.asker.tools
        fields["decision"] = _nullable(decision) if optional else decision
        fields["also_ok"] = _list(decision, dialect, 3)
    if form.callees:
        calls = [_call(tool, dialect, body.body) for body in form.callees for tool in body.tools]
        fields["calls"] = _list(_any(calls), dialect, 2 * len(form.callees))
    if form.asker and form.others_shown:
        fields["used_others"] = {"type": "boolean"}
    if form.asker and form.variables:
        fields["rule"] = _nullable(_rule(decision, form.variables, dialect))
    return _object(fields, dialect)


def _decision(body: Manifest, dialect: Dialect) -> Schema:
    if not body.tools:
        return _bounded({"type": "string"}, dialect, minLength=1, maxLength=64)
    return _any([_call(tool, dialect) for tool in body.tools])


def _call(tool: ToolSpec, dialect: Dialect, body: str = "") -> Schema:
    names = {"body": _choice([body])} if body else {}
    arguments = _translate({"type": "object", **tool.parameters}, dialect)
    return _object({**names, "tool": _choice([tool.name]), "arguments": arguments}, dialect)


def _rule(decision: Schema, variables: Sequence[str], dialect: Dialect) -> Schema:
    """Conditions are a variable, an operator and a value, which a model can hardly get wrong."""
    share = _bounded({"type": "number"}, dialect, minimum=0, maximum=1)
    value = _any(
        [{"type": "number"}, {"type": "boolean"}, _bounded({"type": "string"}, dialect, maxLength=64)]
    )
    test = {"variable": _choice(variables), "op": _choice(OPERATORS), "value": value}
    indicator = _object({**test, "weight": share, "fuzzy": {"type": "boolean"}}, dialect)
    tests = _list(_object(test, dialect), dialect, 4)
    compound = _object({"match": _choice(["all", "any"]), "tests": tests, "weight": share}, dialect)
    fields = {
        "indicators": _list(indicator, dialect, 8),
        "compounds": _list(compound, dialect, 4),
        "threshold": share,
        "then": decision,
        "otherwise": _nullable(decision),
    }
    return _object(fields, dialect)


def _translate(schema: Mapping[str, Any], dialect: Dialect) -> Schema:
    """A tool's own schema, with only the keywords that every provider knows."""
    if "anyOf" in schema or "oneOf" in schema:
        return _any([_translate(choice, dialect) for choice in schema.get("anyOf") or schema["oneOf"]])
    kind = schema.get("type")
    plain: Schema = {"type": kind} if kind else {}
    if "enum" in schema or "const" in schema:
        return plain | {"enum": list(schema["enum"]) if "enum" in schema else [schema["const"]]}
    if kind == "number" and dialect.steps and (steps := _steps(schema)):
        return plain | {"enum": steps}
    if kind == "object" and "properties" in schema:
        return _arguments(schema, dialect)
    if kind == "array":
        items = [*schema.get("prefixItems", ()), *([schema["items"]] if schema.get("items") else ())]
        plain["items"] = _any([_translate(item, dialect) for item in items or [{}]])
    elif dialect.strict and kind in (None, "object"):
        raise InexpressibleError
    return _bounded(plain, dialect, **{key: schema[key] for key in _BOUNDS if key in schema})


def _steps(schema: Mapping[str, Any]) -> list[float]:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is None or high is None or "multipleOf" in schema:
        return []
    inner = {float(f"{low + (high - low) * step / 100:.10g}") for step in range(1, 100)}
    ends = {schema[key] for key in ("minimum", "maximum") if key in schema}
    return sorted(ends | {value for value in inner if low < value < high})


def _arguments(schema: Mapping[str, Any], dialect: Dialect) -> Schema:
    """A strict schema has no optional property, so there null stands for one that is left out."""
    required = list(schema.get("required", ()))
    fields = {name: _translate(field, dialect) for name, field in schema["properties"].items()}
    if not dialect.strict:
        return {"type": "object", "properties": fields, "required": required}
    return _object(
        {name: field if name in required else _nullable(field) for name, field in fields.items()}, dialect
    )


def _object(fields: Schema, dialect: Dialect) -> Schema:
    closed = {"additionalProperties": False} if dialect.strict else {}
    return {"type": "object", "properties": fields, "required": list(fields), **closed}


def _list(item: Schema, dialect: Dialect, most: int) -> Schema:
    return _bounded({"type": "array", "items": item}, dialect, maxItems=most)


def _choice(names: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(names)}


def _bounded(schema: Schema, dialect: Dialect, **bounds: float) -> Schema:
    return schema | bounds if dialect.bounds else schema


def _nullable(schema: Schema) -> Schema:
    return _any([{"type": "null"}, schema])


def _any(choices: Sequence[Schema]) -> Schema:
    distinct: list[Schema] = []
    for choice in _alternatives(choices):
        if choice not in distinct:
            distinct.append(choice)
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _alternatives(choices: Sequence[Schema]) -> Iterator[Schema]:
    for choice in choices:
        yield from choice.get("anyOf", (choice,))
