"""Anthropic, and any server that speaks its Messages protocol."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from scp_body.brains.providers.sdk import NO_KEY, SDKBrain
from scp_body.brains.reply import REPLY_TOOL
from scp_body.brains.request import TOOL_PURPOSE, Completion, Request, RequestError, usage_of
from scp_body.brains.schema import Dialect
from scp_body.errors import InputError, MissingExtraError


class AnthropicBrain(SDKBrain):
    """`anthropic:MODEL`."""

    provider = "anthropic"
    key_variable = "ANTHROPIC_API_KEY"

    def _open(self) -> None:
        try:
            import anthropic
        except ImportError:
            raise MissingExtraError("An Anthropic brain", "anthropic") from None
        if self.settings.temperature is not None:
            raise InputError("Anthropic's models take no temperature; remove brain_settings.temperature")
        self._sdk = anthropic
        key, token = self._key(self.key_variable), self._key("ANTHROPIC_AUTH_TOKEN")
        url = self._address("https://api.anthropic.com")
        credential: dict[str, Any] = (
            {"auth_token": token} if token and not key else {"api_key": key or NO_KEY}
        )
        self._connect(anthropic.Anthropic(**credential, base_url=url, max_retries=0))
        self._needs_key = self._client.base_url.host == "api.anthropic.com" and not (key or token)
        self._formats.dialect = Dialect(strict=True, bounds=False)
        self._formats.refused.add("temperature")

    def _complete(self, request: Request) -> Completion:
        cache = {"cache_control": {"type": "ephemeral"}} if request.cache else {}
        body: dict[str, Any] = {
            "model": self.model,
            "max_tokens": self.settings.max_output_tokens,
            "system": [{"type": "text", "text": request.system, **cache}],
            "messages": [{"role": role, "content": text} for role, text in request.turns],
        }
        if request.format == "schema":
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        elif request.format == "tools":
            body["tools"] = [
                {"name": REPLY_TOOL, "description": TOOL_PURPOSE, "input_schema": request.schema}
            ]
        reply = self._call("/v1/messages", body, request.timeout)
        blocks, usage = reply["content"] or (), reply.get("usage") or {}
        counts = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Completion(
            "".join(block.get("text") or "" for block in blocks if block["type"] == "text"),
            tuple((block["name"], block.get("input")) for block in blocks if block["type"] == "tool_use"),
            str(reply.get("stop_reason") or ""),
            usage_of(*map(usage.get, counts), cache_apart=True),
        )

    def _probe(self) -> int | None:
        try:
            model = self._call(f"/v1/models/{quote(self.model, safe='')}")
        except RequestError as error:
            # A compatible server may lack this path, as llama.cpp does, and then its 404 says nothing.
            absent = error.args == self.endpoint.no_model().args and self._look("/v1/models")
            if error.status in (None, 401) or absent:
                raise
            return None
        return model.get("max_input_tokens") if isinstance(model, dict) else None
