"""What OpenAI's and Anthropic's SDKs have in common."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from scp_body.brains.llm import CHECK_TIMEOUT, LLMBrain
from scp_body.brains.request import CONNECT_TIMEOUT, RequestError, retry_after
from scp_body.brains.settings import is_address
from scp_body.errors import InputError

NO_KEY = "none"


class SDKBrain(LLMBrain):
    """A provider reached through an SDK with `get`, `post` and the usual errors.

    Bodies go as plain data: the SDKs' typed methods spend milliseconds walking a schema.
    """

    _sdk: ModuleType
    _client: Any
    _needs_key = False

    def _disconnect(self) -> None:
        self._client.close()

    def _key(self, variable: str) -> str:
        key = os.environ.get(variable, "").strip()
        self.endpoint.keys.append(key)
        return key

    def _address(self, usual: str) -> str:
        variable = f"{self.provider.upper()}_BASE_URL"
        url = self.settings.base_url or os.environ.get(variable, "").strip() or usual
        if not is_address(url):
            raise InputError(f"{variable} is not an address; write it like http://127.0.0.1:8080/v1")
        return url

    def _connect(self, client: Any) -> None:
        self._client = client
        self.endpoint.address = str(client.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")

    def _lacking(self) -> str:
        if self._needs_key:
            return f"{self.key_variable} is not set; export it in the shell that starts Plexa"
        if not all(key.isascii() and key.isprintable() for key in self.endpoint.keys):
            return f"{self.key_variable} holds a character that no key has; set it again"
        return ""

    def _call(self, path: str, body: dict[str, Any] | None = None, timeout: float = CHECK_TIMEOUT) -> Any:
        sdk = self._sdk
        options = {"timeout": sdk.Timeout(timeout, connect=min(CONNECT_TIMEOUT, timeout / 2))}
        try:
            if body is None:
                return self._client.get(path, cast_to=object, options=options)
            return self._client.post(path, cast_to=object, body=self._with_options(body), options=options)
        except sdk.APIStatusError as error:
            raise self.endpoint.refused(
                error.status_code, error.body, retry_after(error.response.headers)
            ) from None
        except sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            if type(cause).__name__ == "ReadTimeout":
                raise self.endpoint.silent() from None
            raise self.endpoint.unreachable(cause) from None

    def _look(self, path: str) -> Any:
        """What is at `path`, or None where this server or this key does not offer it."""
        try:
            return self._call(path)
        except RequestError as error:
            if error.status in (None, 401):
                raise
            return None
