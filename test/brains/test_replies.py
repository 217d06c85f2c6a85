"""What a model may write, and what of it comes through."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.protocols import schema_of, texts_of
from support.providers import Fail, Say
from support.questions import ARM, CART, GOAL, GOOD, GUARD, LEFT, LEFT_DATA, failure, question

from scp_body.brains import BodyView, Question
from scp_body.brains.prompt import build_prompt
from scp_body.brains.reply import read_reply
from scp_body.brains.vetting import vet
from scp_body.decision import ToolCall
from scp_body.errors import InputError
from scp_body.messages import Manifest
from scp_body.rules import RuleError, parse_rule
from scp_body.tools import Toolbox

TEXT = json.dumps(GOOD)
OTHERS = [BodyView(ARM, {"busy": False})]
GRAB = {"body": "arm", "tool": "grab", "arguments": {"item": 3}}


def read(reply, asked=None):
    asked = asked or question()
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return vet(read_reply(text, (), build_prompt(asked, 4000).form), asked)


def push(**arguments):
    return {"decision": {"tool": "apply_force", "arguments": {"direction": "left", **arguments}}}


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{TEXT}\n```",
        f"Here you are: {TEXT} Good luck.",
        f'<think>maybe {{"decision": "hold"}}</think>{TEXT}',
        f"{TEXT}\n{TEXT}",
        f"\ufeff{TEXT}",
        LEFT_DATA,
        {"name": "apply_force", "parameters": LEFT_DATA["arguments"]},
        {"decision": {"tool": "apply_force", "arguments": json.dumps(LEFT_DATA["arguments"])}},
        {"decision": {"tool": "apply_force", **LEFT_DATA["arguments"]}},
        {"decision": json.dumps(LEFT_DATA)},
        {"calls": [{"body": "cart", **LEFT_DATA}]},
        f"<tool_call>{json.dumps({'name': 'plexa_reply', 'arguments': GOOD})}</tool_call>",
        'apply_force(direction="left", magnitude=0.4)',
        push(magnitude="0.4"),
        push(magnitude=0.4, direction="Left"),
    ],
)
def test_a_clear_reply_is_read_however_it_is_spelt(reply):
    assert read(reply).decision == LEFT


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("  ", "empty"),
        ("I would hold, I think.", "JSON object"),
        (TEXT[:-3], "JSON object"),
        (f"<think>perhaps {TEXT}", "empty"),
        (f'{TEXT} or {{"decision": "hold"}}', "several"),
        ('{"decision": "hold", "decision": "apply_force"}', "two values"),
        pytest.param('{"a":' * 15_000, "nested too deeply", id="deep"),
        ("x" * 300_000, "longer than"),
        ("apply_force(direction=print(1))", "JSON object"),
        ({"reason": "unsure"}, 'no "decision"'),
        ({"decision": None}, "no decision"),
        ({"decision": 7}, "not a decision"),
        ({"decision": "fly"}, "unknown tool 'fly'"),
        ({"decision": {"body": "arm", "tool": "hold", "arguments": {}}}, "is for cart"),
        ({"decision": {"tool": "hold", "arguments": {}, "seconds": 3}}, "not a call"),
        (push(), "needs the argument 'magnitude'"),
        (push(magnitude=1.5), "at most 1"),
        (push(magnitude=True), "type"),
        (push(magnitude="nan"), "type"),
        (push(magnitude=float("nan")), "magnitude is nan"),
        (push(magnitude=None), "type"),
        (push(magnitude=0.4, speed=1), "unknown argument"),
        (GOOD | {"calls": [GRAB | {"body": "crane"}]}, "unknown body 'crane'"),
        (GOOD | {"calls": [GRAB, GRAB | {"arguments": {"item": 2.5}}]}, "integer"),
        (GOOD | {"calls": [{"body": "cart", "tool": "hold"}]}, "one decision"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_unclear_or_invalid_reply_is_refused_with_the_reason(reply, reason):
    with pytest.raises(InputError, match=reason):
        read(reply, question(others=OTHERS))


def test_a_whole_number_in_any_spelling_is_an_integer_and_null_is_left_out():
    for item in (3.0, "3", "3.0"):
        reply = {"decision": {"tool": "grab", "arguments": {"item": item, "gently": None}}}
        assert repr(read(reply, question(ARM)).decision.arguments) == "{'item': 3}"


def test_a_body_without_tools_takes_any_label_but_not_prose():
    assert read({"decision": " slow down "}, question(GUARD)).decision == "slow down"
    for reply in ("Sorry", {"decision": " "}, {"decision": "..."}):
        with pytest.raises(InputError):
            read(reply, question(GUARD))


def test_only_valid_alternatives_are_kept():
    assert read(GOOD | {"also_ok": ["hold", "hold", "fly", 3, LEFT_DATA, {}]}).also_ok == (ToolCall("hold"),)


@pytest.mark.parametrize(
    ("report", "used"), [(False, False), (True, True), (None, True), ("no", True), (0, True)]
)
def test_an_unclear_report_counts_as_resting_on_the_others(report, used):
    assert read(GOOD | {"used_others": report}, question(others=OTHERS)).used_others is used
    assert read(GOOD | {"used_others": report}).used_others is False


def test_a_new_goal_or_a_camera_can_make_several_bodies_act():
    views = [*OTHERS, BodyView(CART, {})]
    calls = [GRAB, {"body": "cart", **LEFT_DATA}]
    for asked in (Question(GOAL, None, {}, views), question(Manifest("camera", "camera"), others=views)):
        thought = read({"decision": None, "calls": calls}, asked)
        assert (thought.decision, thought.calls) == (
            None,
            (("arm", ToolCall("grab", {"item": 3})), ("cart", LEFT)),
        )
        assert read({"decision": None, "calls": []}, asked).calls == ()


FRAUD = {
    "indicators": [
        {"variable": "age", "op": "<", "value": 24, "weight": 0.3, "fuzzy": False},
        {"variable": "rate", "op": ">", "value": "10", "weight": 0.3, "fuzzy": True},
        {"variable": "vpn", "condition": "true", "weight": 0.2},
        {"variable": "plan", "op": "==", "value": "it's free", "weight": 0.1, "fuzzy": True},
    ],
    "compounds": [
        {
            "match": "all",
            "tests": [
                {"variable": "age", "op": "<", "value": 24},
                {"variable": "vpn", "op": "==", "value": True},
            ],
            "weight": 0.4,
        }
    ],
    "threshold": 0.6,
    "then": "block",
    "otherwise": "allow",
}
PERSON = {"age": 2, "rate": 50, "vpn": True, "plan": "paid"}
BAD_RULE = FRAUD | {"indicators": [{"variable": "shoe", "op": "<", "value": 9, "weight": 1}]}


def test_a_taught_rule_arrives_in_the_stored_form():
    rule = read({"decision": "block", "rule": FRAUD}, question(GUARD, PERSON, rules=True)).rule
    assert [item["condition"] for item in rule["indicators"]] == ["< 24", "> 10", "true", '== "it\'s free"']
    assert parse_rule(rule).spec["compounds"][0]["conditions"] == ["< 24", "== true"]
    assert read({"decision": "block", "rule": FRAUD}, question(GUARD, PERSON)).rule is None


def test_an_invalid_rule_is_sent_back_with_the_reason(serve, build):
    server = serve("ollama", {"decision": "block", "rule": BAD_RULE}, {"decision": "block", "rule": FRAUD})
    thought = build(server.spec).ask(question(GUARD, PERSON, rules=True))
    assert (thought.requests, thought.rule["then"], thought.rule_refused) == (2, "block", "")
    assert "unknown variable 'shoe'" in texts_of(server.requests[1].body)[-1]


@pytest.mark.parametrize(
    ("then", "requests"), [({"decision": "block", "rule": BAD_RULE}, 3), ("nonsense", 3), (Fail(401), 2)]
)
def test_the_decision_stands_without_a_rule_that_is_never_mended(then, requests, serve, build):
    server = serve("ollama", {"decision": "block", "rule": BAD_RULE}, then)
    thought = build(server.spec).ask(question(GUARD, PERSON, rules=True))
    assert (thought.decision, thought.rule, thought.requests) == ("block", None, requests)
    assert "shoe" in thought.rule_refused


def test_after_a_reply_that_was_cut_off_no_rule_is_asked_for(serve, build):
    server = serve("ollama", Say(TEXT[:-1], stop="length"), GOOD)
    assert build(server.spec).ask(question(rules=True)).decision == LEFT
    assert ["rule" in schema_of(seen.body)["properties"] for seen in server.requests] == [True, False]


def test_an_invalid_decision_is_sent_back_twice_at_most(serve, build):
    error = failure(build(serve("ollama", push(magnitude=7)).spec))
    assert (error.code, error.requests) == ("bad_reply", 3)


WORDS = (
    "decision tool name arguments body calls also_ok rule then otherwise indicators compounds tests match op "
)
WORDS += (
    "value variable weight function hold grab apply_force plexa_reply arm cart item direction magnitude left"
)
words = st.sampled_from(WORDS.split())
values = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.floats(), st.integers(), words, st.text(max_size=4), st.just(LEFT_DATA)
    ),
    lambda inner: st.one_of(st.lists(inner, max_size=3), st.dictionaries(words, inner, max_size=4)),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.dictionaries(st.sampled_from(["decision", "calls", "also_ok", "rule", "tool", "body"]), values))
def test_whatever_a_model_writes_only_valid_calls_come_through(changes):
    try:
        thought = read(GOOD | changes, question(others=OTHERS, rules=True))
    except InputError as error:
        assert not isinstance(error, RuleError)
        return
    for decision in filter(None, (thought.decision, *thought.also_ok)):
        Toolbox(CART.tools).check(decision)
    for body, call in thought.calls:
        assert body == "arm"
        Toolbox(ARM.tools).check(call)
    assert thought.rule is None or parse_rule(thought.rule)
