import enum
import math
from typing import Annotated

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field
from support.bench import Rover

from scp_body import InputError, RefusedError, SCPBody, ToolCall, tool
from scp_body.messages import ToolSpec
from scp_body.schema_check import check_value
from scp_body.tools import Tool


def test_the_signature_and_docstring_are_the_contract():
    drive = next(spec for spec in Rover().manifest.tools if spec.name == "drive")
    assert drive.description == "Drive ahead."
    assert drive.parameters["properties"] == {"speed": {"type": "number", "minimum": 0, "maximum": 1}}
    assert drive.parameters["required"] == ["speed"]


def test_a_valid_call_runs_and_returns_the_tools_value():
    body = Rover()
    assert body.invoke_tool("drive", speed=0.5) == "driving"
    assert body.invoke_tool("drive", {"speed": 1}) == "driving"
    assert body.invoke_tool(ToolCall("turn", {"side": "left"})) is None
    assert [call.tool for call in body.calls] == ["drive", "drive", "turn"]


@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("drive", {"speed": math.inf}, "inf"),
        ("drive", {"speed": math.nan}, "nan"),
        ("drive", {"speed": 1.01}, "at most 1"),
        ("drive", {"speed": "0.5"}, "'0.5'"),
        ("drive", {"speed": True}, "True"),
        ("drive", {"speed": 10**400}, "speed"),
        ("drive", {}, "speed"),
        ("drive", {"speed": 0.5, "boost": 1}, "boost"),
        ("turn", {"side": "up"}, "'left', 'right'"),
        ("stop", {"now": True}, "now"),
        ("driv", {}, "drive, stop, turn"),
        ("close", {}, "unknown tool"),
    ],
)
def test_a_call_outside_the_contract_is_refused_with_its_cause(name, arguments, named):
    body = Rover()
    with pytest.raises(ValueError, match=named):
        body.invoke_tool(name, arguments)
    assert body.calls == []


def test_lists_enums_models_and_optional_arguments_keep_their_contracts():
    class Grip(enum.Enum):
        SOFT = "soft"

    class Point(BaseModel):
        x: float

    class Arm(SCPBody):
        @tool
        def reach(
            self,
            to: Point,
            grip: Grip,
            joints: Annotated[list[float], Field(max_length=2)],
            title: int | None = None,
        ):
            return to.x, grip, joints, title

    arm, good = Arm(), {"to": {"x": 1.0}, "grip": "soft", "joints": [0.1]}
    assert arm.invoke_tool("reach", good) == (1.0, Grip.SOFT, [0.1], None)
    bad_parts = [
        {"to": {"x": math.inf}},
        {"grip": "hard"},
        {"joints": [0, 0, 0]},
        {"joints": [math.nan]},
        {"title": 1.5},
    ]
    for bad in bad_parts:
        with pytest.raises(RefusedError, match="bad_arguments"):
            arm.invoke_tool("reach", good | bad)


def test_annotations_that_are_text_are_resolved_where_the_tool_was_written():
    class Lift(SCPBody):
        @tool
        def lift(self, height: "Annotated[float, Field(le=2)]" = 1.0) -> "None": ...

    assert Lift().manifest.tools[0].parameters["properties"]["height"] == {
        "type": "number",
        "maximum": 2,
        "default": 1.0,
    }


def test_mistakes_in_a_declaration_are_named_at_once():
    class Untyped(SCPBody):
        @tool
        def go(self, speed): ...

    class NeedyStop(SCPBody):
        @tool(safe=True)
        def stop(self, how: str): ...

    with pytest.raises(InputError, match="speed must be a named argument with a type"):
        Untyped()
    with pytest.raises(InputError, match="safe tool"):
        NeedyStop()
    with pytest.raises(InputError, match="did you mean 'error_budget'"):
        Rover(eror_budget=0.1)
    with pytest.raises(InputError, match="'hold', 'keep' or 'best_guess'"):
        Rover(while_waiting="panic")
    with pytest.raises(InputError, match="unknown tool 'fly'"):
        Rover(needs_approval=["fly"])


def test_a_tool_gets_its_own_types_and_defaults():
    class Arm(SCPBody):
        @tool
        def reach(self, point: tuple[float, float], joints: set[int], speed: float = Field(0.5, le=1)):
            return point, joints, speed

    assert Arm().invoke_tool("reach", point=[1, 2], joints=[3, 4]) == ((1.0, 2.0), {3, 4}, 0.5)
    with pytest.raises(RefusedError, match="repeats"):
        Arm().invoke_tool("reach", point=[1, 2], joints=[3, 3])


def test_a_type_that_contains_itself_is_named():
    class Step(BaseModel):
        then: "Step | None" = None

    class Planner(SCPBody):
        @tool
        def follow(self, plan: Step): ...

    with pytest.raises(InputError, match=r"follow.*contains itself"):
        Planner()


def declared(argument):
    spec = ToolSpec("go", "", {"type": "object", "properties": {"x": argument}})
    return SCPBody(tools=[Tool(spec, lambda x: "ran")])


@pytest.mark.parametrize(
    "argument", [{"$ref": "#/$defs/x"}, {"items": {"not": {"const": 1}}}, {"anyOf": [7]}]
)
def test_a_schema_that_the_gate_cannot_hold_calls_to_is_refused_at_once(argument):
    with pytest.raises(InputError, match=r"tool go\.x"):
        declared(argument)


SMALL = st.integers(-2, 2)
VALUES = st.recursive(
    st.none() | st.booleans() | SMALL | st.sampled_from([0.5, "", "a", "ab"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
SCHEMAS = st.recursive(
    st.fixed_dictionaries(
        {"type": st.sampled_from(["number", "integer", ["number", "null"]])},
        optional={"minimum": SMALL, "exclusiveMaximum": SMALL, "enum": st.just([0, 1])},
    )
    | st.fixed_dictionaries({"type": st.just("string")}, optional={"minLength": st.just(1)})
    | st.fixed_dictionaries({"const": VALUES}),
    lambda inner: (
        st.dictionaries(st.sampled_from(["anyOf", "allOf"]), st.lists(inner, min_size=1), min_size=1)
        | st.fixed_dictionaries(
            {"type": st.just("array")},
            optional={"items": inner | st.booleans(), "uniqueItems": st.booleans(), "maxItems": st.just(2)},
        )
        | st.fixed_dictionaries(
            {"type": st.just("object")},
            optional={
                "additionalProperties": inner | st.booleans(),
                "propertyNames": st.just({"const": "a"}),
                "required": st.just(["a"]),
                "minProperties": st.just(1),
            },
        )
    ),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(SCHEMAS, st.lists(VALUES, min_size=5, max_size=5))
def test_the_gate_agrees_with_a_full_validator(schema, values):
    for value in values:
        try:
            check_value(schema, value, "x")
            kept = True
        except InputError:
            kept = False
        assert kept == jsonschema.Draft202012Validator(schema).is_valid(value)


def test_a_choice_of_schemas_is_held_to():
    body = declared({"oneOf": [{"type": "number", "maximum": 1}, {"enum": ["slow"]}]})
    assert body.invoke_tool("go", x="slow") == "ran"
    with pytest.raises(RefusedError, match="at most 1"):
        body.invoke_tool("go", x=9)


@pytest.mark.parametrize("odd", [1.5, -0.5, math.nan, math.inf, True, "0.5"])
def test_one_bad_number_in_a_long_list_is_named(odd):
    body = declared({"type": "array", "items": {"type": "number", "minimum": 0, "maximum": 1}})
    assert body.invoke_tool("go", x=[0.5] * 300) == "ran"
    with pytest.raises(RefusedError, match=r"x\[200\]"):
        body.invoke_tool("go", x=[0.5] * 200 + [odd] + [0.25] * 99)
