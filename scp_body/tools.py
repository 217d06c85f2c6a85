"""Tools: declared once by a method's signature, and checked against that contract everywhere."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast, get_type_hints, overload

from scp_body.decision import Decision, ToolCall, as_call
from scp_body.errors import InputError, unknown
from scp_body.messages import ToolSpec
from scp_body.schema_check import check_schema, check_value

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
        check_schema(self.spec.parameters, f"tool {name}")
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
        definitions = schema.pop("$defs", {})
        parameters = _inline(schema, definitions)
    except RecursionError:
        raise InputError(
            f"tool {name}: the type of an argument contains itself; spell out its levels"
        ) from None
    except (NameError, PydanticUserError) as error:
        raise InputError(f"tool {name}: its arguments' types cannot be told to a brain: {error}") from None
    # Arguments arrive as plain data, and the method expects its own types and defaults.
    return Tool(ToolSpec(name, inspect.getdoc(method) or "", parameters), validate_call(typed), **mark)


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
            check_value(spec.parameters, call.arguments, call.tool)
        elif self.specs:
            raise UnknownToolError(unknown("tool", call.tool, self.specs))
        elif call.arguments:
            check_value({}, call.arguments, call.tool)
        return call
