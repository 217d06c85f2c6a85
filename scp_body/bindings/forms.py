"""The forms that the values of an embodiment take: names, types, ranges and lists."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)

from scp_body.loading import flag_is_no_number

T = TypeVar("T")
MAX_ITEMS = 256
TWIST, TWIST_STAMPED = VELOCITIES = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
ZERO_IS_REST = (
    *VELOCITIES,
    "ackermann_msgs/msg/AckermannDrive",
    "ackermann_msgs/msg/AckermannDriveStamped",
    "geometry_msgs/msg/Wrench",
    "geometry_msgs/msg/WrenchStamped",
)
"""Types that keep a robot moving until an empty message comes."""
_TOPIC = re.compile(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def _topic(name: str) -> str:
    if name and not _TOPIC.fullmatch(name):
        raise ValueError("a ROS name looks like scan, /robot/scan or ~/scan")
    return name


def full_type(name: str, kind: str) -> str:
    found = re.fullmatch(rf"([a-z]\w*)(?:/{kind})?/([A-Z]\w*)", name, re.ASCII)
    if not found:
        raise ValueError(f"a type looks like package/{kind}/Name, not {name!r}")
    return f"{found[1]}/{kind}/{found[2]}"


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise ValueError("give the lowest value, then the highest")
    return pair


def _listed(items: Any) -> Any:
    """Named things may also be written as a mapping from their names."""
    if isinstance(items, Mapping) and all(isinstance(item, Mapping) for item in items.values()):
        return [{"name": name, **item} for name, item in items.items()]
    return items


def fitted_twist(message: dict[str, Any], kind: str | None) -> dict[str, Any]:
    """A velocity's fields, written for Twist or for TwistStamped, as `kind` has them."""
    if kind not in VELOCITIES or any(key.startswith("$") for key in message):
        return message
    twist = {key: value for key, value in message.items() if key != "header"}
    twist = twist["twist"] if twist.keys() == {"twist"} and isinstance(twist["twist"], dict) else twist
    if kind == TWIST:
        return twist
    return {key: value for key, value in (("header", message.get("header")), ("twist", twist)) if value}


def one_of(forms: str) -> WrapValidator:
    """One sentence for a key with several forms, in place of a complaint about each."""

    def check(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {forms}") from None

    return WrapValidator(check)


Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")]
Topic = Annotated[str, AfterValidator(_topic)]
Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
Scalar = Annotated[
    bool | int | float | Annotated[str, Field(min_length=0)], one_of("a number, text, true or false")
]
Named = Annotated[tuple[T, ...], Field(max_length=MAX_ITEMS), BeforeValidator(_listed)]
Several = Annotated[
    tuple[T, ...],
    Field(max_length=MAX_ITEMS),
    BeforeValidator(lambda one: [one] if isinstance(one, Mapping) else one),
]
Conditions = Annotated[dict[str, Any], Field(min_length=1)]
Qos = Literal["best_effort", "reliable", "latched"]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    _numbers = field_validator("*", mode="wrap")(flag_is_no_number)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        """A key with nothing after it counts as left out."""
        if not isinstance(data, Mapping):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class OnTopic(Part):
    topic: Topic = Field("", description="Its topic. `~/name` is private to the body.")
    type: str = Field("", validate_default=True, description="The topic's message type.")

    @field_validator("type")
    @classmethod
    def _names_a_message(cls, name: str, info: ValidationInfo) -> str:
        """Without a topic it is only a word for the reader, such as "scalar"."""
        if "/" in name and info.data.get("topic") == "":
            raise ValueError("a message type needs a `topic`")
        return full_type(name, "msg") if info.data.get("topic") else name
