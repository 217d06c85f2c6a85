"""OpenAI, and any server that speaks its Chat Completions protocol."""

from __future__ import annotations

import re
from typing import Any

from scp_body.brains.providers.sdk import NO_KEY, SDKBrain
from scp_body.brains.reply import REPLY_TOOL
from scp_body.brains.request import TOOL_PURPOSE, Completion, Request, usage_of


class OpenAIBrain(SDKBrain):
    """`openai:MODEL`. With a base URL it serves llama.cpp, vLLM and the like, key or no key."""

    provider = "openai"
    key_variable = "OPENAI_API_KEY"

    def _open(self) -> None:
        import openai

        self._sdk = openai
        key = self._key(self.key_variable)
        url = self._address("https://api.openai.com/v1")
        self._connect(openai.OpenAI(api_key=key or NO_KEY, base_url=url, max_retries=0))
        own = self._client.base_url.host.endswith(("api.openai.com", ".azure.com"))
        reasons = re.match(r"o\d|gpt-[5-9]", self.model) is not None
        self._needs_key = own and not key
        # OpenAI's newer models refuse the older name, and Ollama ignores the newer.
        self._limits = ["max_completion_tokens"] + (
            [] if own or re.match(r"o\d|gpt-\d", self.model) else ["max_tokens"]
        )
        self._formats.refused |= {"cache", "temperature"} if reasons else {"cache"}

    def _complete(self, request: Request) -> Completion:
        turns = (("system", request.system), *request.turns)
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": role, "content": text} for role, text in turns],
            **dict.fromkeys(self._limits, self.settings.max_output_tokens),
        }
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.format == "schema":
            schema = {"name": REPLY_TOOL, "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif request.format == "tools":
            body["tools"] = [function_tool(request)]
        reply = self._call("/chat/completions", body, request.timeout)
        choice = (reply["choices"] or [{}])[0]
        message, usage = choice.get("message") or {}, reply.get("usage") or {}
        content = message.get("content") or ""
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        return Completion(
            content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
            function_calls(message),
            "refusal" if message.get("refusal") else str(choice.get("finish_reason") or ""),
            usage_of(usage.get("prompt_tokens"), usage.get("completion_tokens"), cached),
        )

    def _probe(self) -> int | None:
        listing = self._look("/models")
        models = (listing.get("data") if isinstance(listing, dict) else listing) or []
        if not isinstance(models, list) or not models:
            return None
        for model in models:
            # llama.cpp serves its one model under any name.
            if model.get("id") in (self.model, f"{self.model}:latest") or model.get("owned_by") == "llamacpp":
                return model.get("max_model_len") or model.get("context_length")
        raise self.endpoint.no_model()


def function_tool(request: Request) -> dict[str, Any]:
    """The reply tool, as OpenAI and Ollama declare one."""
    return {
        "type": "function",
        "function": {"name": REPLY_TOOL, "description": TOOL_PURPOSE, "parameters": request.schema},
    }


def function_calls(message: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    """A message's tool calls, as OpenAI and Ollama give them."""
    functions = (call["function"] for call in message.get("tool_calls") or ())
    return tuple((function["name"], function.get("arguments")) for function in functions)
