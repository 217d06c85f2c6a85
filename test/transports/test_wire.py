import json
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.remote import TOOLS

from scp_body import InputError, Priority, ToolCall
from scp_body.tools import Toolbox
from scp_body.transports import wire
from scp_body.transports.ignored_values import SHOWN_VALUES, IgnoredValues
from scp_body.transports.poll_queue import MAX_MESSAGES, PollQueue, Waiting

VOCABULARY = """tools parameters type object number enum min max required properties items anyOf features
safe_tool data payload priority state event world semantic_event world_state name age a"""
WORDS = st.sampled_from(VOCABULARY.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


def toolbox(parameters):
    return Toolbox(wire.read_discovery({"tools": {"go": {"parameters": parameters}}}).tools)


@pytest.mark.parametrize(
    "parameters",
    [
        TOOLS["go"]["parameters"],
        {"speed": {"type": "number", "min": 0, "max": 1, "required": True, "enum": None}},
        {"speed": {"type": "float", "min": 0, "max": 1, "required": True}},
        {"type": "object", "properties": {"speed": {"minimum": 0, "maximum": 1}}, "required": ["speed"]},
    ],
)
def test_each_spelling_of_a_contract_is_held_to(parameters):
    box = toolbox(parameters)
    box.check(ToolCall("go", {"speed": 0.5}))
    for arguments in ({}, {"speed": 2}, {"speed": "0.5"}, {"speed": 0.5, "turbo": 1}):
        with pytest.raises(InputError):
            box.check(ToolCall("go", arguments))


def test_a_broken_contract_is_named():
    with pytest.raises(InputError, match=r"tools\.go\.parameters\.speed\.max is '1'"):
        toolbox({"speed": {"max": "1"}})


@settings(derandomize=True, deadline=None, max_examples=150)
@given(JSON)
def test_any_json_is_read_or_refused_with_a_reason(data):
    def used(parameters):
        toolbox(parameters).check(ToolCall("go", {"a": [{"a": 1}]}))

    readers = (wire.read_discovery, wire.read_state, wire.read_report, wire.read_call, used)
    for reader in (*readers, lambda facts: used({"a": facts})):
        try:
            reader(data)
        except InputError as error:
            assert str(error)


def test_events_are_read_with_or_without_a_payload():
    event = wire.read_event({"type": "bump", "payload": {"force": 2}, "priority": "high"}).event
    assert (event.type, event.payload, event.priority) == ("bump", {"force": 2}, Priority.HIGH)
    report = wire.read_report({"type": "falling", "state": {"height": 0.1}, "side": "left", "priority": 7})
    assert (report.state, report.event.payload) == ({"height": 0.1}, {"side": "left", "priority": 7})
    assert report.event.priority == Priority.NORMAL


def test_an_events_own_values_are_not_taken_for_its_envelope():
    values = {"state": "open", "age": 30, "body": "text", "error": "jam"}
    assert wire.read_report({"type": "error", **values}).event.payload == values


def test_a_snapshot_of_the_world_is_a_state_and_no_event():
    assert wire.read_report({"type": "world_state", "world": {"x": 1}}) == wire.Report({"x": 1})


def test_what_goes_out_is_strict_json():
    values = {"scan": np.array([1.0, np.inf]), "gap": float("nan"), "n": np.int64(3)}
    assert json.loads(wire.dump(values)) == {"scan": [1.0, None], "gap": None, "n": 3}


def test_a_full_queue_drops_the_least_urgent_and_keeps_the_order():
    queue = PollQueue()
    queue.put(Waiting(b'{"n":-1}', Priority.CRITICAL))
    for number in range(MAX_MESSAGES + 9):
        queue.put(Waiting(b'{"n":%d}' % number, Priority.LOW))
    assert [each["n"] for each in json.loads(queue.take())] == [-1, *range(10, MAX_MESSAGES + 9)]
    assert (queue.dropped, queue.take()) == (10, b"[]")


def seen(incidentals, values):
    incidentals.note(values)
    return incidentals.without(values)


def incidentals_for(tools=TOOLS, ignore=None):
    return IgnoredValues("cart", wire.read_discovery({"tools": tools}).tools, ignore)


def test_timestamps_are_left_out_but_not_what_only_sounds_like_one():
    kept = {"time": 3.5, "look_at": "door", "distance": 2}
    stamps = {"ts": 7, "sent_at": time.time() * 1000, "createdAt": "2026-01-01T10:00:00Z"}
    assert seen(incidentals_for(), {**kept, **stamps, "in": {"timestamp": 1, "x": 1}}) == kept | {
        "in": {"x": 1}
    }


def test_an_id_is_left_out_only_while_it_never_recurs():
    incidentals = incidentals_for()
    shown = ["id" in seen(incidentals, {"id": number}) for number in [*range(SHOWN_VALUES + 2), 0, 99]]
    assert shown == [True] * SHOWN_VALUES + [False, False, True, True]


def test_an_id_that_a_tool_could_take_is_kept():
    incidentals = incidentals_for({"ack": {"parameters": {"ticket": {"type": "string"}}}})
    assert all("id" in seen(incidentals, {"id": f"t{number}"}) for number in range(50))


def test_ignore_replaces_the_defaults():
    assert seen(incidentals_for(ignore=["a.b"]), {"a": {"b": 1, "c": 2}, "ts": 3}) == {"a": {"c": 2}, "ts": 3}
