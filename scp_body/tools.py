"""Tools: declared once by a method's signature, and checked against that contract everywhere."""

from __future__ import annotations

import inspect
import math
import re
import sys
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar, cast, get_type_hints, overload

from scp_body.decision import Decision, ToolCall, as_call
from scp_body.errors import InputError, unknown
from scp_body.messages import ToolSpec
from scp_body.situation import MAX_DEPTH

F = TypeVar("F", bound=Callable[..., Any])
NAME = re.compile(r"[A-Za-z0-9_]{1,64}")


class UnknownToolError(InputError):
    """A call names a tool that the body has not declared."""


@overload
def tool(method: F, /) -> F: ...
@overload
def tool(*, name: str = "", safe: bool = False, needs_approval: bool = False) -> Callable[[F], F]: ...
def tool(method: Any = None, /, *, name: str = "", safe: bool = False, needs_approval: bool = False) -> Any:
    """Declare a method as a tool. Its signature and docstring are the brain's contract.

    `safe` marks the one that stops the body: it takes no arguments and always passes the gate.
    `name` is what the brain calls it, by default the method's own.
    """

    def mark(method: Any) -> Any:
        method.__tool__ = (name, {"safe": safe, "needs_approval": needs_approval})
        return method

    return mark if method is None else mark(method)


@dataclass(frozen=True, slots=True)
class Tool:
    """A contract and the function behind it, which takes the arguments by name and may be async."""

    spec: ToolSpec
    run: Callable[..., Any]
    safe: bool = False
    needs_approval: bool = False

    def __post_init__(self) -> None:
        name = self.spec.name
        if not NAME.fullmatch(name):
            raise InputError(f"tool name {name!r} must be 1 to 64 letters, digits or underscores")
        if self.safe and (self.needs_approval or self.spec.parameters.get("required")):
            raise InputError(f"{name} is the safe tool, so it can need neither arguments nor approval")


def tools_of(owner: object, needed: Container[str] = ()) -> list[Tool]:
    """The methods of `owner` that are marked as tools. An override keeps the mark.

    None may hide a `needed` method, since whoever calls that would move an actuator past the gate.
    """
    marks = {
        name: member.__tool__
        for cls in reversed(type(owner).__mro__)
        for name, member in vars(cls).items()
        if inspect.isfunction(member) and hasattr(member, "__tool__")
    }
    for name in marks:
        if name in needed:
            raise InputError(
                f'a tool would hide SCPBody.{name}; rename the method and mark it @tool(name="{name}")'
            )
    return [_declared(name or own, getattr(owner, own), **mark) for own, (name, mark) in marks.items()]


def _declared(name: str, method: Callable[..., Any], **mark: bool) -> Tool:
    from pydantic import PydanticUserError, TypeAdapter, validate_call

    signature = inspect.signature(method)
    for parameter in signature.parameters.values():
        named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if not named or parameter.annotation is parameter.empty:
            raise InputError(
                f"tool {name}: {parameter} must be a named argument with a type, such as `speed: float`"
            )

    def typed(**arguments: Any) -> Any:
        return method(**arguments)

    try:
        # Annotations may be text, which only the method's own module can resolve.
        typed.__annotations__ = get_type_hints(method, include_extras=True) | {"return": Any}
        vars(typed)["__signature__"] = signature.replace(
            parameters=[each.replace(kind=each.KEYWORD_ONLY) for each in signature.parameters.values()]
        )
        schema = TypeAdapter(cast(Any, typed)).json_schema()
    except (NameError, PydanticUserError) as error:
        raise InputError(f"tool {name}: its arguments' types cannot be told to a brain: {error}") from None
    definitions = schema.pop("$defs", {})
    spec = ToolSpec(name, inspect.getdoc(method) or "", _inline(schema, definitions))
    # Enums and models arrive as plain data, and the method expects their own types.
    return Tool(spec, validate_call(typed) if definitions else method, **mark)


def _inline(schema: Any, definitions: Mapping[str, Any]) -> Any:
    """Replace references by what they name, and drop the titles that only cost tokens."""
    if isinstance(schema, list):
        return [_inline(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return _inline(definitions[schema["$ref"].rsplit("/", 1)[1]] | rest, definitions)
    return {
        key: _inline(value, definitions)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str))
    }


def spec_from_parameters(
    name: str, description: str, parameters: Mapping[str, Mapping[str, Any]]
) -> ToolSpec:
    """A contract from the short form: `type`, `enum`, `min`, `max` and `required` by argument."""
    spelled = {"min": "minimum", "max": "maximum"}
    properties = {
        argument: {spelled.get(key, key): value for key, value in facts.items() if key != "required"}
        for argument, facts in parameters.items()
    }
    required = [argument for argument, facts in parameters.items() if facts.get("required")]
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": required})


class Toolbox:
    """A body's contracts by name. An empty one accepts any label."""

    def __init__(self, specs: Iterable[ToolSpec]) -> None:
        self.specs = {spec.name: spec for spec in specs}

    def arguments(self, tool: str) -> Mapping[str, Mapping[str, Any]]:
        """The schema of each of a tool's arguments."""
        return self.specs[tool].parameters.get("properties", {}) if tool in self.specs else {}

    def check(self, decision: Decision) -> ToolCall:
        """The call that `decision` stands for. Raises InputError unless it keeps its contract.

        Nothing is converted: "0.5" and True are not numbers. Undeclared arguments are refused.
        """
        call = as_call(decision)
        spec = self.specs.get(call.tool)
        if spec is not None:
            _check(spec.parameters, call.arguments, call.tool)
        elif self.specs:
            raise UnknownToolError(unknown("tool", call.tool, self.specs))
        elif call.arguments:
            _check({}, call.arguments, call.tool)
        return call


_TYPES: dict[str, Callable[[Any], bool]] = {
    "number": lambda value: type(value) is float or (isinstance(value, Real) and not isinstance(value, bool)),
    "integer": lambda value: isinstance(value, Integral) and not isinstance(value, bool),
    "string": lambda value: isinstance(value, str),
    "boolean": lambda value: isinstance(value, bool),
    "array": lambda value: isinstance(value, (list, tuple)),
    "object": lambda value: isinstance(value, Mapping),
    "null": lambda value: value is None,
}
_BOUNDS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "minimum": ("at least", lambda value, bound: value >= bound),
    "maximum": ("at most", lambda value, bound: value <= bound),
    "exclusiveMinimum": ("above", lambda value, bound: value > bound),
    "exclusiveMaximum": ("below", lambda value, bound: value < bound),
    "multipleOf": ("a multiple of", lambda value, step: abs(math.remainder(value, step)) < 1e-9),
    "minLength": ("of a length of at least", lambda value, bound: len(value) >= bound),
    "maxLength": ("of a length of at most", lambda value, bound: len(value) <= bound),
    "minItems": ("of a length of at least", lambda value, bound: len(value) >= bound),
    "maxItems": ("of a length of at most", lambda value, bound: len(value) <= bound),
    "pattern": ("of the form", lambda value, pattern: re.search(pattern, value) is not None),
    "const": ("exactly", lambda value, only: _same(value, only)),
    "enum": ("one of", lambda value, choices: any(_same(value, choice) for choice in choices)),
    "type": ("of type", lambda value, name: _TYPES[name](value)),
}


def _same(value: Any, other: Any) -> bool:
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)


def _check(schema: Mapping[str, Any], value: Any, path: str, depth: int = 0) -> None:
    """Hold a value to a schema. This runs on the tick, where a general validator is too slow."""
    if depth > MAX_DEPTH:
        raise InputError(f"{path:.60} is nested deeper than the limit of {MAX_DEPTH}")
    if "anyOf" in schema:
        _check_any(schema["anyOf"], value, path, depth)
    for keyword, bound in schema.items():
        if keyword in _BOUNDS:
            wording, holds = _BOUNDS[keyword]
            try:
                kept = holds(value, bound)
            except (TypeError, KeyError, OverflowError, ValueError):
                kept = False
            if not kept:
                raise InputError(f"{path} is {value!r:.60}; it must be {wording} {bound!r}")
    if isinstance(value, str):
        return
    if isinstance(value, (float, Real)):
        if not abs(cast(float, value)) <= sys.float_info.max:
            raise InputError(f"{path} is {value!r:.60}; it must be a finite number")
    elif isinstance(value, Mapping):
        _check_fields(schema, value, path, depth + 1)
    elif isinstance(value, (list, tuple)):
        leading = schema.get("prefixItems", ())
        for index, item in enumerate(value):
            wanted = leading[index] if index < len(leading) else schema.get("items", {})
            _check(wanted, item, f"{path}[{index}]", depth + 1)


def _check_any(choices: Iterable[Mapping[str, Any]], value: Any, path: str, depth: int) -> None:
    reasons = []
    for choice in choices:
        try:
            return _check(choice, value, path, depth)
        except InputError as error:
            reasons.append(str(error))
    raise InputError(", or else ".join(reasons))


def _check_fields(schema: Mapping[str, Any], fields: Mapping[str, Any], path: str, depth: int) -> None:
    declared = schema.get("properties")
    for name in schema.get("required", ()):
        if name not in fields:
            raise InputError(f"{path} needs the argument {name!r}")
    for name, value in fields.items():
        if declared is None:
            rest = schema.get("additionalProperties")
            _check(rest if isinstance(rest, Mapping) else {}, value, f"{path}.{name}", depth)
        elif name in declared:
            _check(declared[name], value, f"{path}.{name}", depth)
        else:
            raise InputError(f"{path}: {unknown('argument', name, declared)}")
