"""Each provider's replies, errors and objections, in the shapes that it documents."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "maxItems"}
_AWS_ERRORS = {400: "Validation", 403: "AccessDenied", 429: "Throttling", 503: "ServiceUnavailable"}


@dataclass
class Say:
    """`calls` are names and arguments; `usage` is tokens in and out, and `cached` some more in."""

    text: Any = ""
    calls: tuple = ()
    stop: str | None = None
    usage: tuple[int, int] | None = (1000, 100)
    cached: int = 0
    thinking: str = ""


def completion(provider, model, say):
    text = say.text if isinstance(say.text, str) else json.dumps(say.text)
    asked, written = say.usage or (0, 0)
    if provider == "ollama":
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in say.calls]
        message = {"role": "assistant", "content": text, "thinking": say.thinking, "tool_calls": calls}
        usage = {"prompt_eval_count": asked + say.cached, "eval_count": written} if say.usage else {}
        return {"model": model, "message": message, "done": True, "done_reason": say.stop or "stop", **usage}
    stop = say.stop or ("tool_use" if say.calls else "end_turn")
    if provider == "anthropic":
        blocks = [{"type": "thinking", "thinking": say.thinking, "signature": "x"}] * bool(say.thinking)
        blocks += [{"type": "text", "text": text}] * bool(text)
        blocks += [{"type": "tool_use", "id": "t", "name": name, "input": given} for name, given in say.calls]
        usage = {"input_tokens": asked, "output_tokens": written, "cache_read_input_tokens": say.cached}
        return {
            "type": "message",
            "role": "assistant",
            "content": blocks,
            "stop_reason": stop,
            "usage": usage,
        }
    if provider == "bedrock":
        blocks = [{"reasoningContent": {"reasoningText": {"text": say.thinking}}}] * bool(say.thinking)
        blocks += [{"text": text}] * bool(text)
        blocks += [{"toolUse": {"toolUseId": "t", "name": name, "input": given}} for name, given in say.calls]
        usage = {"inputTokens": asked, "outputTokens": written, "cacheReadInputTokens": say.cached}
        return {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": stop,
            "usage": usage,
        }
    calls = [
        {"id": "t", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in say.calls
    ]
    message = {"role": "assistant", "content": text or None, "reasoning": say.thinking, "tool_calls": calls}
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": say.stop or ("tool_calls" if calls else "stop"),
    }
    usage = {
        "prompt_tokens": asked + say.cached,
        "completion_tokens": written,
        "prompt_tokens_details": {"cached_tokens": say.cached},
    }
    return {"object": "chat.completion", "choices": [choice], **({"usage": usage} if say.usage else {})}


def error(provider, status, message, code):
    """An error's body and headers."""
    if provider == "bedrock":
        return {"message": message}, {
            "x-amzn-ErrorType": code or f"{_AWS_ERRORS.get(status, 'InternalServer')}Exception"
        }
    if provider == "anthropic":
        return {"type": "error", "error": {"type": "api_error", "message": message}}, {}
    return {"error": message if provider == "ollama" else {"message": message, "code": code or None}}, {}


def listing(provider, model, context):
    if provider == "together":
        return [{"id": model, "context_length": context}]
    return {"asyncInvokeSummaries": []} if provider == "bedrock" else {"data": [{"id": model}]}


def schema_of(body):
    """The reply schema in a request to any provider, or None."""
    if "outputConfig" in body:
        return json.loads(body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"])
    if "output_config" in body:
        return body["output_config"]["format"]["schema"]
    return (
        body["response_format"]["json_schema"]["schema"] if "response_format" in body else body.get("format")
    )


def tools_of(body):
    """The tools in a request to any provider, as names and schemas."""
    if "toolConfig" in body:
        specs = [tool["toolSpec"] for tool in body["toolConfig"]["tools"]]
        return {spec["name"]: spec["inputSchema"]["json"] for spec in specs}
    tools = [tool.get("function", tool) for tool in body.get("tools", ())]
    return {tool["name"]: tool.get("parameters") or tool["input_schema"] for tool in tools}


def texts_of(body):
    """The texts in a request to any provider: the system's, then each turn's."""
    parts = [body["system"]] if "system" in body else []
    parts += [message["content"] for message in body["messages"]]
    return [part if isinstance(part, str) else part[0]["text"] for part in parts]


def objection(provider, model, body):
    """Why the provider would answer this request with a 400, or ""."""
    schema, tools = schema_of(body), tools_of(body)
    parts = list(_parts(schema)) if schema else []
    reasons = re.match(r"o\d|gpt-5", model)
    closed = provider in ("openai", "anthropic", "bedrock")
    objects = [part for part in parts if part.get("type") == "object"]
    faults = {
        "tool_choice is not supported": "tool_choice" in body or "toolChoice" in body.get("toolConfig", {}),
        "invalid tool name": not all(re.fullmatch(r"\w{1,64}", name, re.ASCII) for name in tools),
        "text must not be blank": not all(text.strip() for text in texts_of(body)),
        "schema: the root must be an object": schema and schema.get("type") != "object",
        "schema: additionalProperties must be false": closed
        and any(part.get("additionalProperties") is not False for part in objects),
        "schema: every property must be required": provider == "openai"
        and any(set(part["required"]) != set(part["properties"]) for part in objects),
        "schema: bounds and oneOf are not supported": provider in ("anthropic", "bedrock")
        and any(part.keys() & {*BOUNDS, "oneOf"} for part in parts),
        "max_tokens is not supported; use max_completion_tokens": reasons and "max_tokens" in body,
        "temperature is not supported": (reasons or provider == "anthropic") and "temperature" in body,
        "max_tokens is required": provider in ("anthropic", "together") and "max_tokens" not in body,
        "This model doesn't support the outputConfig field": "nova" in model and schema,
        "extraneous key [additionalProperties]": "nova" in model
        and "additionalProperties" in json.dumps(tools),
        "Invocation with on-demand throughput isn't supported. Retry with an inference profile": provider
        == "bedrock"
        and model.startswith("anthropic."),
    }
    return next((fault for fault, found in faults.items() if found), "")


def _parts(schema):
    yield schema
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        *filter(None, [schema.get("items")]),
    ]
    for part in inner:
        yield from _parts(part)
