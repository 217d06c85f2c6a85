"""Together, through the openai SDK."""

from __future__ import annotations

import os
from typing import Any

from scp_body.brains.providers.openai import OpenAIBrain
from scp_body.brains.providers.sdk import NO_KEY


class TogetherBrain(OpenAIBrain):
    """`together:MODEL`. Nothing of the user's OpenAI account is sent to it."""

    provider = "together"
    key_variable = "TOGETHER_API_KEY"

    def _open(self) -> None:
        import openai

        self._sdk = openai
        key = self._key(self.key_variable)
        url = self._address("https://api.together.xyz/v1")
        custom = [
            line.partition(":")[0].strip()
            for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        ]
        omitted = dict.fromkeys(filter(None, ["OpenAI-Organization", "OpenAI-Project", *custom]), openai.omit)
        headers: dict[str, Any] = {**omitted, "Authorization": f"Bearer {key or NO_KEY}"}
        self._connect(
            openai.OpenAI(api_key=key or NO_KEY, base_url=url, max_retries=0, default_headers=headers)
        )
        self._needs_key = not key
        self._limits = ["max_tokens"]
        self._formats.refused.add("cache")
