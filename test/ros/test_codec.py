"""Every message crosses ROS unchanged."""

import dataclasses
import math
from typing import get_args

import numpy as np
import pytest
import support.ros  # noqa: F401
from rclpy.serialization import deserialize_message, serialize_message
from scp_msgs import msg

from scp_body import messages as m
from scp_body import records as r
from scp_body.decision import Answer, ToolCall, Why
from scp_body.ros.codec import decode, enclose, encode, from_values, to_values
from scp_body.situation import Feature

pytestmark = pytest.mark.ros

SITUATION = {
    "angle": -0.5,
    "lane": 2,
    "wet": True,
    "name": "café\0",
    "scan": [1.0, 2],
    "pose": {"x": 1.5},
    "no": None,
}
CALL = ToolCall("push", {"direction": "left", "steps": 3, "force": 0.25})
ANSWER = Answer(CALL, 0.9, "rule", Why("note", "gpt", ("a", "b"), 0.1, "r1", 1.2, (("x", 0.5), ("x", 0.7))))
REFUSAL = m.Refusal("limit", "too fast")
RULE = r.StoredRule("r1", "cart", "t", {"threshold": 0.6}, "human", 1.5, 0.8, {"wins": 2})
FULL = [
    m.Manifest(
        "b",
        "cart",
        "s",
        "A cart.",
        "Balance.",
        (m.ToolSpec("push", "Push."),),
        (Feature("angle", (-1.0, 1.0), 0.01, 2.0, "rad", "Tilt."), Feature("bare")),
        ("gently",),
        "stop",
        True,
        ("seen",),
    ),
    m.Briefing("b", "s", "Balance.", True, (RULE,), ("push",), 0.5),
    m.Status("b", "s", "ss", SITUATION, {"decisions": 3}, True, True, 12.5),
    m.Event("b", "seen", SITUATION, m.Priority.CRITICAL, "arm", 7, True),
    m.Escalation("e", "b", "t", SITUATION, m.Priority.LOW, True, CALL, True, True),
    m.Reply("e", "b", ANSWER, REFUSAL, ("stop", ToolCall("stop")), "l", 2, True, "go", 1.5),
    m.Command("c", "b", CALL, "brain", "t", 3.5, {}),
    m.Result("c", "b", [1, "1", True], REFUSAL),
    m.Decided("d", "b", 1.5, SITUATION, ANSWER, 0.25, REFUSAL, True),
    r.Outcome("d", "t", "b", 1.5, SITUATION, "go", "exact", True, "r1"),
    m.ApprovalRequest("a", "b", CALL, SITUATION, "brain", 0.5, 30.0),
    m.Verdict("a", "b", "edit", CALL, "slower"),
    m.Stop("b", True, "smoke", 1.5),
    m.Holdings(
        "b", r.Task("t", "cart", "Balance.", "p", {"push": {}}, {"angle": [0, 1]}, True, True), ("l",)
    ),
    m.Share(
        "b",
        "t",
        (r.Lesson("l", "t", SITUATION, CALL, "gpt", 1.5, ("go",), True, "b"),),
        (r.Removal("k", "t", "failed", 2.5),),
        r.StoredEvidence("t/b", "t", "b", 2.5, {"wrong": 1}),
        ("w",),
        True,
    ),
]
SPARE = [
    dataclasses.replace(FULL[-1], backlog=False),
    m.Reply("e", "b", refusal=REFUSAL),
    m.Command("c", "b", ToolCall("stop")),
    m.Result("c", "b"),
    m.Decided("d", "b", 1.5, {}, Answer("go", 1.0, "exact", Why()), 0.0),
]


def over_the_wire(ros):
    return decode(deserialize_message(serialize_message(ros), type(ros)))


@pytest.mark.parametrize("message", FULL + SPARE, ids=lambda message: type(message).__name__)
def test_a_message_keeps_its_values_and_their_types(message):
    assert repr(over_the_wire(encode(message))) == repr(message)


def test_the_examples_cover_every_message_and_field():
    assert {type(message) for message in FULL} == {*get_args(m.FromBody), *get_args(m.ToBody)}
    for message in FULL:
        assert [f.name for f in dataclasses.fields(message) if getattr(message, f.name) == f.default] == []


def test_an_envelope_carries_one_message():
    assert over_the_wire(enclose(m.Stop("b", True))) == m.Stop("b", True)
    with pytest.raises(ValueError, match="must hold one"):
        decode(msg.Envelope())


@pytest.mark.parametrize("text", ["", "{}", "[]", '["l","t",[],"go","gpt",1.5,[],false,""]'])
def test_a_malformed_packed_lesson_is_refused(text):
    with pytest.raises(ValueError, match=r"JSON|packed lesson"):
        decode(msg.Share(packed_lessons=[text], backlog=True))


def test_numbers_are_set_out_for_plots():
    values = to_values(SITUATION)
    assert dict(zip(values.names, values.values, strict=True)) == {
        "angle": -0.5,
        "lane": 2,
        "wet": 1,
        "pose.x": 1.5,
    }


def test_numpy_values_and_nan_cross():
    state = from_values(to_values({"a": np.float32(0.5), "scan": np.array([1, 2]), "bad": math.nan}))
    assert math.isnan(state.pop("bad"))
    assert state == {"a": 0.5, "scan": [1, 2]}


def test_another_language_may_send_numbers_alone():
    assert from_values(msg.Values(names=["x"], values=[1.5])) == {"x": 1.5}
