"""A body's settings. Each is declared here once, for Python, scenarios, ROS parameters and the docs."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from scp_body.loading import flag_is_no_number


class BodySettings(BaseModel):
    """All can be changed while the body runs, through `SCPBody.configure`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    _numbers = field_validator("*", mode="wrap")(flag_is_no_number)

    error_budget: float = Field(
        0.05, ge=0, lt=1, description="The long-run share of local answers that may be wrong."
    )
    tick_hz: float = Field(
        60.0, gt=0, le=1000, description="Ticks a second. Sensors and reflexes run on each."
    )
    decision_hz: float = Field(
        10.0, ge=0, le=1000, description="Decisions a second; 0 means one for each event."
    )
    while_waiting: Literal["hold", "keep", "best_guess"] = Field(
        "hold", description="What the body does while an answer is pending: hold, keep or best_guess."
    )
    stands_for: float = Field(
        1.0, gt=0, le=3600, description="Seconds that a kept decision or a command stands before it lapses."
    )
    max_age: float = Field(
        5.0, gt=0, le=3600, description="Seconds after which an answer is learned, but not run."
    )
    max_drift: float = Field(
        0.1,
        ge=0,
        le=1,
        description="How far each feature may move, as a share of its range, before an answer is stale.",
    )
    bypass_cache: bool = Field(
        False, description="Ask the brain each time: use and learn no lesson or taught rule."
    )
    shadow: bool = Field(False, description="Decide and learn, but run no tool.")
    needs_approval: tuple[str, ...] = Field((), description="Tools that a person must approve at each use.")
    approve_below: float = Field(0.0, ge=0, le=1, description="An answer of less confidence needs approval.")
    approval_timeout: float = Field(
        30.0, gt=0, le=86400, description="Seconds after which an approval is void."
    )
