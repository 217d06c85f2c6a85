"""What can be said about a remote body beyond its address: a scenario's `remote:` key."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from scp_body.loading import flag_is_no_number


class RemoteSettings(BaseModel):
    """What is given here wins over what the remote body says of itself."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    _numbers = field_validator("*", mode="wrap")(flag_is_no_number)

    safe_tool: str = Field("", description="The tool that stops it. Give one for a body with actuators.")
    prompt: str = Field("", description="Tells the brain what its tools and values mean.")
    features: dict[str, tuple[float, float]] = Field(
        default_factory=dict, description="The lowest and highest value of numbers in its situations."
    )
    tools: dict[str, Any] = Field(
        default_factory=dict, description="Its tools, in the form of /discover, if it cannot be asked."
    )
    ignore: tuple[str, ...] | None = Field(
        None, description="Values to leave out of situations. The default: timestamps and serial ids."
    )
    poll_hz: float = Field(20.0, gt=0, le=1000, description="How often it is asked for events and state.")
    timeout: float = Field(2.0, gt=0, le=3600, description="Seconds of silence after which it is marked.")
    tool_timeout: float = Field(10.0, gt=0, le=3600, description="Seconds that a tool call may take.")
    token_env: str = Field("", description="The environment variable that holds the token.")
    listen: int = Field(
        0, ge=0, le=65535, description="A loopback port for a body that posts its events to /emit."
    )
    origins: tuple[str, ...] = Field((), description="The web pages that may dial in, as SCHEME://HOST:PORT.")
