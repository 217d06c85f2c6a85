"""Each provider's real SDK against a server that answers and objects as that provider does."""

import json
import logging
import sys

import jsonschema
import pytest
from support.protocols import schema_of, texts_of, tools_of
from support.providers import KEY, Fail, Raw, Say
from support.questions import ARM, CART, GOOD, LEFT, LEFT_DATA, failure, question

from scp_body.brains import BodyView, OllamaBrain, make_brain
from scp_body.decision import ToolCall
from scp_body.errors import InputError, MissingExtraError
from scp_body.messages import Manifest, ToolSpec
from scp_body.rules import parse_rule

HOLD = {"tool": "hold", "arguments": {}}
RULE = {
    "indicators": [{"variable": "angle", "op": "<", "value": 0, "weight": 1, "fuzzy": False}],
    "compounds": [],
    "threshold": 0.5,
    "then": LEFT_DATA,
    "otherwise": None,
}


def test_a_full_reply_fits_the_schema_and_comes_through(provider, serve, build):
    grab = {"body": "arm", "tool": "grab", "arguments": {"item": 3, "gently": True}}
    reply = GOOD | {"also_ok": [HOLD], "calls": [grab], "used_others": False, "rule": RULE}
    server = serve(provider, Say(reply, thinking='Perhaps {"decision": "hold"}', cached=500))
    brain = build(server.spec)
    thought = brain.ask(question(others=[BodyView(ARM, {})], rules=True))
    assert (thought.decision, thought.also_ok) == (LEFT, (ToolCall("hold"),))
    assert thought.calls == (("arm", ToolCall("grab", {"item": 3, "gently": True})),)
    assert (thought.origin, thought.requests, thought.used_others) == (server.spec, 1, False)
    assert parse_rule(thought.rule).decisions[0] == LEFT
    schema = schema_of(server.requests[0].body)
    jsonschema.validate(reply, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(reply | {"decision": {"tool": "fly", "arguments": {}}}, schema)
    stats = brain.stats()
    assert (stats["calls"], stats["input_tokens"], stats["output_tokens"]) == (1, 1500, 100)
    assert brain.check(question()) == []


def test_a_model_without_schemas_gets_a_tool_and_one_without_tools_gets_words(provider, serve, build):
    def model(body):
        if schema_of(body):
            return Fail(400, "json_schema is not supported by this model")
        if tools_of(body) and len(server.requests) > 3:
            return Fail(400, "this model does not support tools")
        return Say(calls=[("plexa_reply", GOOD)]) if tools_of(body) else GOOD

    server = serve(provider, model)
    brain = build(server.spec)
    thoughts = [brain.ask(question()) for _ in range(4)]
    assert [(thought.decision, thought.requests) for thought in thoughts] == [(LEFT, n) for n in (2, 1, 2, 1)]


def test_a_call_to_the_bodys_own_tool_is_a_decision(provider, serve, build):
    server = serve(provider, Say("I will push.", calls=[("apply_force", LEFT_DATA["arguments"])]))
    assert build(server.spec).ask(question()).decision == LEFT


def test_a_reply_that_was_cut_short_or_filtered_is_unusable_though_it_parses(provider, serve, build):
    server = serve(provider)
    brain = build(server.spec)
    stops = {"length": 3, "max_tokens": 3, "malformed_tool_use": 3}
    stops |= dict.fromkeys(["content_filter", "content_filtered", "refusal", "guardrail_intervened"], 1)
    for stop, requests in stops.items():
        server.replies = [Say(GOOD, stop=stop)]
        error = failure(brain)
        assert (error.code, error.requests) == ("bad_reply", requests)


def test_an_empty_reply_is_sent_back(provider, serve, build):
    server = serve(provider, "", GOOD)
    assert build(server.spec).ask(question()).requests == 2
    assert "the reply is empty" in texts_of(server.requests[1].body)[-1]


def test_a_body_that_is_not_the_providers_is_an_error(provider, serve, build):
    server = serve(provider, Raw(b"<html>Sign in to the wifi</html>"), Raw(b"[]"), Raw(b"{}"))
    error = failure(build(server.spec))
    assert (error.code, error.requests) == ("unreachable", 3)


def test_an_unknown_model_is_named_and_not_retried(provider, serve, build):
    server = serve(provider, GOOD)
    brain = build(f"{provider}:absent")
    error = failure(brain)
    assert (error.code, len(server.requests)) == ("rejected", 1)
    assert ("ollama pull absent" if provider == "ollama" else "no model 'absent'") in str(error)
    if provider != "bedrock":
        assert brain.check() == [f"{provider}:absent: {error}"]


def test_check_names_a_server_that_is_not_running(provider, serve, build):
    server = serve(provider)
    server.close()
    (problem,) = build(server.spec).check()
    assert f"cannot reach {server.url}" in problem
    assert ("ollama serve" if provider == "ollama" else "server is running") in problem


def test_a_bad_key_is_not_retried_and_is_shown_nowhere(provider, serve, build, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.getLogger("botocore"), "level", logging.NOTSET)
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    server = serve(provider, GOOD)
    server.key = "another"
    brain = build(server.spec)
    error = failure(brain)
    assert (error.code, len(server.requests)) == ("rejected", 1)
    assert "refused the key; set" in str(error)
    assert error.__cause__ is None
    (problem,) = brain.check()
    assert KEY not in f"{error} {problem} {brain.stats()} {brain.endpoint} {caplog.text}"


def test_a_key_that_a_server_echoes_is_hidden(serve, build):
    server = serve("openai", GOOD | {"reason": KEY}, Fail(500, f"bad {KEY}, or sk-proj-ab****wxyz"))
    brain = build(server.spec)
    assert KEY not in repr(brain.ask(question(situation={"note": KEY})))
    assert str(failure(brain)) == "HTTP 500: bad [key], or [key]"


@pytest.mark.parametrize(
    ("name", "variable"),
    [("together", "TOGETHER_API_KEY"), ("bedrock", "AWS_ACCESS_KEY_ID"), ("bedrock", "AWS_REGION")],
)
def test_a_missing_key_or_region_is_named_without_a_request(name, variable, serve, build, monkeypatch):
    server = serve(name, GOOD)
    monkeypatch.delenv(variable)
    brain = build(server.spec)
    assert variable in brain.check()[0]
    assert variable in str(failure(brain))
    assert not server.requests


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_only_the_providers_own_server_needs_a_key(name, serve, build, monkeypatch):
    variable = f"{name.upper()}_API_KEY"
    assert variable in build(f"{name}:any")._lacking()
    server = serve(name, GOOD)
    server.key = None
    monkeypatch.delenv(variable)
    assert build(server.spec).ask(question()).decision == LEFT


def test_a_key_pasted_with_a_line_end_works(serve, build, monkeypatch):
    server = serve("anthropic", GOOD)
    monkeypatch.setenv("ANTHROPIC_API_KEY", f" {KEY}\r\n")
    assert build(server.spec).ask(question()).decision == LEFT


@pytest.mark.parametrize("name", ["ollama", "anthropic", "together"])
def test_check_names_a_prompt_that_does_not_fit(name, serve, build):
    server = serve(name)
    server.context = 128
    assert "context holds 128" in build(server.spec).check(question())[0]
    server.context = 8192
    assert "raise brain_settings.token_budget" in build(server.spec, token_budget=200).check(question())[0]


def test_ollama_is_told_never_to_cut_a_prompt(serve):
    server = serve("ollama", GOOD)
    OllamaBrain(server.model, options={"num_ctx": 512, "keep_alive": "1h"}).ask(question())
    body = server.requests[0].body
    assert (body["truncate"], body["options"]["num_ctx"], body["keep_alive"]) == (False, 512, "1h")


@pytest.mark.parametrize(
    ("model", "limits"),
    [("gpt-5-mini", {"max_completion_tokens"}), ("llama3.2", {"max_completion_tokens", "max_tokens"})],
)
def test_the_limit_goes_by_the_name_that_the_server_heeds(model, limits, serve, build):
    server = serve("openai", GOOD, model=model)
    assert build(server.spec, options={"reasoning_effort": "low"}).ask(question()).requests == 1
    assert {name for name in server.requests[0].body if name.startswith("max_")} == limits
    assert server.requests[0].body["reasoning_effort"] == "low"


def test_a_refused_temperature_is_dropped_unless_the_user_set_it(serve, build):
    refusal = Fail(400, "Unsupported value: 'temperature'")
    server = serve("openai", lambda body: refusal if "temperature" in body else GOOD)
    assert build(server.spec).ask(question()).requests == 2
    assert failure(build(server.spec, temperature=0.5)).code == "rejected"


def test_together_gets_nothing_of_an_openai_account(serve, build, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nauthorization: private")
    server = serve("together", GOOD)
    build(server.spec).ask(question())
    assert "private" not in json.dumps(server.requests[0].headers)


def test_nova_gets_a_tool_from_the_start(serve, build):
    server = serve(
        "bedrock", Say(calls=[("plexa_reply", GOOD | {"rule": RULE})]), model="us.amazon.nova-micro-v1:0"
    )
    brain = build(server.spec)
    thought = brain.ask(question(rules=True))
    assert (thought.decision, thought.requests, thought.rule is None) == (LEFT, 1, False)


def test_bedrock_says_when_a_model_needs_an_inference_profile(serve, build):
    server = serve("bedrock", GOOD, model="anthropic.claude-haiku-4-5-20251001-v1:0")
    assert "us.amazon.nova-micro-v1:0" in str(failure(build(server.spec)))


@pytest.mark.parametrize(("name", "mark"), [("anthropic", "cache_control"), ("bedrock", "cachePoint")])
def test_the_unchanging_text_is_marked_for_the_cache_where_the_model_allows(name, mark, serve, build):
    server = serve(name, GOOD, Fail(400, f"extraneous key [{mark}] is not permitted"), GOOD)
    brain = build(server.spec)
    for _ in range(2):
        brain.ask(question())
    assert [mark in json.dumps(seen.body["system"]) for seen in server.requests] == [True, True, False]


def test_a_tool_with_a_free_form_argument_goes_without_a_strict_schema(serve, build):
    note = ToolSpec("note", "", {"type": "object", "properties": {"facts": {"type": "object"}}})
    server = serve("openai", Say(calls=[("note", {"facts": {"a": 1}})]), GOOD)
    brain = build(server.spec)
    assert brain.ask(question(Manifest("log", "log", tools=(note,)))).decision.arguments == {
        "facts": {"a": 1}
    }
    brain.ask(question(CART))
    assert [bool(schema_of(seen.body)) for seen in server.requests] == [False, True]


def test_a_model_that_cannot_keep_to_a_range_gets_a_choice_of_steps(serve, build):
    wild = {"decision": {"tool": "apply_force", "arguments": {"direction": "left", "magnitude": -3}}}
    server = serve("ollama", wild, GOOD, wild, wild, GOOD)
    brain = build(server.spec)
    for _ in range(3):
        assert brain.ask(question()).decision == LEFT
    stepped = ["0.37, 0.38" in json.dumps(schema_of(seen.body)) for seen in server.requests]
    assert stepped == [False, False, False, False, True, True]


@pytest.mark.parametrize("name", ["anthropic", "ollama"])
def test_a_missing_sdk_gives_the_install_command(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingExtraError, match="pip install"):
        make_brain(f"{name}:any")


def test_a_misspelt_setting_is_named():
    with pytest.raises(InputError, match="did you mean 'timeout'"):
        OllamaBrain("llama3.2", timeot=3)


def test_a_wrong_path_is_not_taken_for_a_missing_model(serve, build):
    assert "ends in /v1" in str(failure(build(serve("openai", Fail(404, "404 page not found")).spec)))


@pytest.mark.parametrize("url", ["localhost:8080", "http://127.0.0.1:port", "http://"])
def test_a_mistyped_address_is_named(url, monkeypatch):
    with pytest.raises(InputError, match="base_url"):
        OllamaBrain("llama3.2", base_url=url)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        make_brain("openai:any")


def test_a_server_that_cannot_describe_a_model_passes_the_check(serve, build):
    server = serve("anthropic")
    answer = server.answer
    server.answer = lambda seen: Fail(404, "File Not Found") if server.model in seen.path else answer(seen)
    assert build(server.spec).check() == []
