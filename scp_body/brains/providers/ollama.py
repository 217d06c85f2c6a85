"""Ollama, through its own protocol: only that can refuse a long prompt instead of cutting it."""

from __future__ import annotations

import os
from typing import Any

from scp_body.brains.llm import CHECK_TIMEOUT, LLMBrain
from scp_body.brains.prices import FREE, Price
from scp_body.brains.providers.openai import function_calls, function_tool
from scp_body.brains.request import CONNECT_TIMEOUT, Completion, Request, retry_after, usage_of
from scp_body.brains.schema import Dialect
from scp_body.errors import InputError, MissingExtraError

_BESIDE_OPTIONS = ("think", "keep_alive")


class OllamaBrain(LLMBrain):
    """`ollama:MODEL`, at `base_url` or OLLAMA_HOST. A local model is free; a cloud one's price is unknown."""

    provider = "ollama"
    key_variable = "OLLAMA_API_KEY"

    def _disconnect(self) -> None:
        self._http.close()

    def _open(self) -> None:
        try:
            import ollama
        except ImportError:
            raise MissingExtraError("An Ollama brain", "ollama") from None
        key = os.environ.get(self.key_variable, "").strip()
        self.endpoint.keys.append(key)
        headers = {"authorization": f"Bearer {key}"} if key else {}
        try:
            # The SDK's `chat` cannot send `truncate` and hides Retry-After, so we use its connection.
            self._http = ollama.Client(self.settings.base_url, headers=headers)._client
        except ValueError:
            raise InputError(
                "OLLAMA_HOST or OLLAMA_API_KEY is not valid; a host is like 127.0.0.1:11434"
            ) from None
        self.endpoint.address = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")
        self.endpoint.to_reach = "start Ollama with `ollama serve`, or set OLLAMA_HOST to where it runs"
        self.endpoint.to_get_model = f"run `ollama pull {self.model}`"
        self._formats.dialect = Dialect(strict=False, bounds=True)
        self._formats.refused.add("cache")
        room = self.settings.token_budget + self.settings.max_output_tokens
        self._options: dict[str, Any] = {
            "num_ctx": -(-room // 1024) * 1024,
            "num_predict": self.settings.max_output_tokens,
        }
        self._options |= {
            name: value for name, value in self.settings.options.items() if name not in _BESIDE_OPTIONS
        }

    def _listed_price(self) -> Price | None:
        cloud = self.model.endswith((":cloud", "-cloud")) or self._http.base_url.host.endswith("ollama.com")
        return None if cloud else FREE

    def _complete(self, request: Request) -> Completion:
        turns = (("system", request.system), *request.turns)
        temperature = {} if request.temperature is None else {"temperature": request.temperature}
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": role, "content": text} for role, text in turns],
            "stream": False,
            "truncate": False,
            "shift": False,
            "think": False,
            "options": temperature | self._options,
            **{name: value for name, value in self.settings.options.items() if name in _BESIDE_OPTIONS},
        }
        if request.format == "schema":
            body["format"] = request.schema
        elif request.format == "tools":
            body["tools"] = [function_tool(request)]
        reply = self._post("/api/chat", body, request.timeout)
        return Completion(
            str(reply["message"].get("content") or ""),
            function_calls(reply["message"]),
            str(reply.get("done_reason") or "") if reply.get("done", True) else "malformed_unfinished",
            usage_of(reply.get("prompt_eval_count"), reply.get("eval_count")),
        )

    def _probe(self) -> int | None:
        facts = self._post("/api/show", {"model": self.model}, CHECK_TIMEOUT).get("model_info") or {}
        lengths = [length for name, length in facts.items() if name.endswith(".context_length")]
        return min([self._options["num_ctx"], *lengths])

    def _post(self, path: str, body: dict[str, Any], timeout: float) -> Any:
        import httpx

        try:
            limits = httpx.Timeout(timeout, connect=min(CONNECT_TIMEOUT, timeout / 2))
            response = self._http.post(path, json=body, timeout=limits)
        except httpx.ReadTimeout:
            raise self.endpoint.silent() from None
        except httpx.TransportError as error:
            raise self.endpoint.unreachable(error) from None
        if response.is_success:
            return response.json()
        said = response.json() if "json" in response.headers.get("content-type", "") else response.text
        raise self.endpoint.refused(response.status_code, said, retry_after(response.headers))
