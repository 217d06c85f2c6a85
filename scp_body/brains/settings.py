"""The `brain_settings:` of a scenario."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from scp_body.loading import flag_is_no_number, validate

PROVIDER_CALLS_PER_MINUTE = 120


def is_address(url: str) -> bool:
    """Whether it is an http or https URL with a host and a possible port."""
    try:
        parts = urlsplit(url)
        named = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return named and parts.scheme in ("http", "https") and url.split() == [url]


class BrainSettings(BaseModel):
    """How a brain is reached, and how much it may cost. Keys are never set here."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    _numbers = field_validator("*", mode="wrap")(flag_is_no_number)

    timeout: float = Field(
        default=30.0, gt=0, le=3600, description="Seconds for one question, with all retries and repairs."
    )
    retries: int = Field(
        default=2,
        ge=0,
        le=10,
        description="Repeats of a request after a rate limit, server error or lost connection.",
    )
    fallback: str | None = Field(
        default=None, min_length=1, description="A second brain, asked when the first gives no answer."
    )
    base_url: str | None = Field(
        default=None,
        description="The server's address, in place of the provider's usual one.",
    )
    region: str | None = Field(
        default=None,
        pattern=r"^[a-z0-9-]+$",
        description="Bedrock's region, in place of the AWS configuration's.",
    )
    reply_format: Literal["auto", "schema", "tools", "text"] = Field(
        default="auto",
        description="How the reply is held to its form. `auto` takes the first that the model accepts.",
    )
    token_budget: int = Field(
        default=4000, ge=200, le=1_000_000, description="The most tokens in a prompt, by estimate."
    )
    max_output_tokens: int = Field(
        default=2048, ge=16, le=128_000, description="The most tokens in a reply, thinking included."
    )
    temperature: float | None = Field(
        default=None, ge=0, le=2, description="Unset: 0 where the model takes one. Anthropic takes none."
    )
    options: dict[str, JsonValue] = Field(
        default_factory=dict,
        description="Further fields for each request, such as `reasoning_effort` or Ollama's `num_ctx`.",
    )
    calls_per_minute: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description=f"The most requests in any minute. Unset: {PROVIDER_CALLS_PER_MINUTE} for a model that "
        "may cost money, and no limit for a free one or a Python brain.",
    )
    spend_per_day: float = Field(
        default=5.0, ge=0, le=1_000_000, description="The most US dollars spent in any 24 hours."
    )
    input_price: float | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="US dollars for a million prompt tokens, in place of the table's.",
    )
    output_price: float | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="US dollars for a million reply tokens, in place of the table's.",
    )

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str | None) -> str | None:
        if url is not None and not (is_address(url) and "@" not in url and "?" not in url):
            raise ValueError("write it like http://127.0.0.1:8080/v1, with no key or password in it")
        return url

    @model_validator(mode="after")
    def _prices_come_together(self) -> BrainSettings:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither")
        return self

    def overridden(self, overrides: Mapping[str, Any]) -> BrainSettings:
        """These settings with some changed. Raises InputError."""
        return (
            validate(BrainSettings, self.model_dump() | dict(overrides), "brain settings")
            if overrides
            else self
        )

    def for_fallback(self) -> BrainSettings:
        """These settings without what belongs to one model or server."""
        own = {
            "fallback",
            "base_url",
            "reply_format",
            "temperature",
            "options",
            "input_price",
            "output_price",
        }
        return BrainSettings(**self.model_dump(exclude=own, exclude_unset=True))
