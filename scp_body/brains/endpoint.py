"""A provider's server as the user hears of it: what went wrong, what to do, and never a key."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from scp_body.brains.request import RequestError

_KEY_LIKE = re.compile(r"\b(?:sk-|tgp_|ABSK|A[KS]IA)[\w*.+/=-]{8,}")
_SHORTEST_KEY = 8
"""A shorter one is a local server's stand-in, such as "ollama"."""
_TOO_LONG = re.compile(r"context[ _](length|window|size)|too long|too many (input )?tokens", re.IGNORECASE)
_STATUS_OF_CODE = {"insufficient_quota": 402, "model_not_found": 404, "model_not_available": 404}


@dataclass(slots=True)
class Endpoint:
    """`key_variable`, `to_reach` and `to_get_model` are the advice for a bad key, no server and no model."""

    model: str
    key_variable: str
    address: str = ""
    keys: list[str] = field(default_factory=list, repr=False)
    to_reach: str = "check that the server is running, the network, and brain_settings.base_url"
    to_get_model: str = "check its name, and brain_settings.base_url"

    def hide(self, text: str) -> str:
        """The text without our keys."""
        for key in self.keys:
            if len(key) >= _SHORTEST_KEY:
                text = text.replace(key, "[key]")
        return text

    def scrub(self, text: str) -> str:
        """The text without our keys, or anything that looks like a part of one."""
        return _KEY_LIKE.sub("[key]", self.hide(text))

    def unreachable(self, cause: BaseException) -> RequestError:
        """An SDK's own words are left out: they can quote a header."""
        return RequestError("down", f"cannot reach {self.address} ({type(cause).__name__}); {self.to_reach}")

    def silent(self) -> RequestError:
        return RequestError("timeout", f"{self.address} did not answer")

    def no_model(self) -> RequestError:
        return RequestError("denied", f"{self.address} has no model {self.model!r}; {self.to_get_model}")

    def refused(self, status: int, body: Any, wait: float = 0.0) -> RequestError:
        """The error for an HTTP status and its body. `wait` is what Retry-After said, in seconds."""
        while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
            status = _STATUS_OF_CODE.get(str(body.get("code")), status)
            body = inner
        said = " ".join(self.scrub(str(body)[:5000]).split())
        error = self._explained(status, f"HTTP {status}: {said:.300}", wait)
        error.status = status
        return error

    def _explained(self, status: int, said: str, wait: float) -> RequestError:
        if status == 401:
            return RequestError("denied", f"{self.address} refused the key; set {self.key_variable}")
        if status == 404 and re.search("model|profile", said, re.IGNORECASE):
            return self.no_model()
        if status == 404:
            advice = "check the address: for OpenAI's protocol it ends in /v1, and for the others it does not"
            return RequestError("denied", f"{self.address} gave {said}; {advice}")
        if status in (402, 403):
            return RequestError(
                "denied", f"{said}; check the account's credit and its access to {self.model}"
            )
        if status == 413 or (status != 429 and _TOO_LONG.search(said)):
            advice = "lower brain_settings.token_budget or max_output_tokens"
            return RequestError("too_long", f"the prompt does not fit the model ({said}); {advice}")
        if status in (408, 409, 424, 429) or status >= 500:
            return RequestError("down", said, wait)
        return RequestError("invalid", said)
