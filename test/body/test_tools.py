import enum
import math
from typing import Annotated

import pytest
from pydantic import BaseModel, Field
from support.bench import Rover

from scp_body import InputError, RefusedError, SCPBody, ToolCall, tool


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
