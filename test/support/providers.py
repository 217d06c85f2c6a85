"""A loopback server that speaks each provider's protocol, and refuses what that provider refuses.

    with FakeProvider("openai") as server:
        server.replies = [Fail(429), {"decision": "go"}]   # in turn; the last one repeats
        brain = make_brain(server.spec, settings=BrainSettings(base_url=server.url))

A reply is text, data to send as JSON text, a Say, a Fail, a Raw, DROP, HANG or TRICKLE, or a
function from the request's body to one of these. `server.environment` points another process here.
"""

from __future__ import annotations

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import unquote

from support import protocols
from support.protocols import Say

__all__ = ["DROP", "HANG", "KEY", "MODELS", "TRICKLE", "Fail", "FakeProvider", "Raw", "Say"]

KEY = "dummy-0123456789abcdef"
MODELS = {
    "ollama": "llama3.2",
    "openai": "gpt-4o-mini",
    "anthropic": "claude-haiku-4-5",
    "bedrock": "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "together": "meta-llama/Llama-3.3-70B-Instruct-Turbo",
}
DROP, HANG, TRICKLE = object(), object(), object()


@dataclass
class Fail:
    status: int
    message: str = "it failed"
    code: str = ""
    headers: dict[str, str] = field(default_factory=dict)


class Raw(NamedTuple):
    """A body of status 200, sent as it is."""

    content: bytes


class Seen(NamedTuple):
    path: str
    headers: dict[str, str]
    body: Any


class FakeProvider:
    """`requests` are those for a reply. `key` is the one that it accepts, or None for any."""

    def __init__(self, provider, *replies, model=None):
        self.provider = provider
        self.model = model or MODELS[provider]
        self.spec = f"{provider}:{self.model}"
        self.replies = list(replies)
        self.key = None if provider == "ollama" else KEY
        self.context = 8192
        self.requests: list[Seen] = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.url += "/v1" if provider in ("openai", "together") else ""
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def environment(self):
        """Dummy keys and this server's address, as each SDK reads them."""
        return {
            "ollama": {"OLLAMA_HOST": self.url},
            "openai": {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY},
            "together": {"TOGETHER_BASE_URL": self.url, "TOGETHER_API_KEY": KEY},
            "anthropic": {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY},
            "bedrock": {
                "AWS_ENDPOINT_URL": self.url,
                "AWS_ACCESS_KEY_ID": KEY,
                "AWS_SECRET_ACCESS_KEY": KEY[::-1],
                "AWS_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            },
        }[self.provider]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, seen):
        asks = seen.path.endswith(("/chat", "/completions", "/messages", "/converse"))
        if asks:
            self.requests.append(seen)
        sent = seen.headers.get("x-api-key") or seen.headers.get("authorization", "")
        if self.key and self.key not in sent:
            if self.provider == "bedrock":
                return Fail(403, "The security token is invalid.", "UnrecognizedClientException")
            return Fail(401, f"Incorrect API key provided: {sent}", "invalid_api_key")
        if seen.path.endswith(("/models", "/async-invoke")):
            return Raw(json.dumps(protocols.listing(self.provider, self.model, self.context)).encode())
        if seen.body.get("model", self.model) != self.model or (
            "/model" in seen.path and self.model not in seen.path
        ):
            if self.provider == "bedrock":
                return Fail(400, "The provided model identifier is invalid.")
            return Fail(404, "model not found", "model_not_found")
        if not asks:
            facts = {"model_info": {"llama.context_length": self.context}, "max_input_tokens": self.context}
            return Raw(json.dumps(facts).encode())
        if objection := protocols.objection(self.provider, self.model, seen.body):
            return Fail(400, objection)
        with self._lock:
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return reply(seen.body) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        fake = self.server.fake
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = fake.answer(Seen(unquote(self.path.partition("?")[0]), headers, json.loads(content or "{}")))
        with contextlib.suppress(ConnectionError):
            self._send(fake, reply)

    do_GET = do_POST

    def _send(self, fake, reply):
        if reply is HANG:
            fake.closing.wait()
        elif reply is TRICKLE:
            self._head(200, 10**6, {})
            while not fake.closing.wait(0.02):
                self.wfile.write(b" ")
        if any(reply is ending for ending in (DROP, HANG, TRICKLE)):
            self.close_connection = True
            return
        status, headers = 200, {}
        if isinstance(reply, Fail):
            data, headers = protocols.error(fake.provider, reply.status, reply.message, reply.code)
            status, headers, reply = reply.status, headers | reply.headers, Raw(json.dumps(data).encode())
        elif not isinstance(reply, Raw):
            say = reply if isinstance(reply, Say) else Say(reply)
            reply = Raw(json.dumps(protocols.completion(fake.provider, fake.model, say)).encode())
        self._head(status, len(reply.content), headers)
        self.wfile.write(reply.content)

    def _head(self, status, length, headers):
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": length, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
