"""The embodiment file. Each key is declared here once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from scp_body.bindings.carrier import Port
from scp_body.bindings.forms import (
    TWIST,
    TWIST_STAMPED,
    ZERO_IS_REST,
    Conditions,
    Name,
    Named,
    OnTopic,
    Part,
    Qos,
    Range,
    Scalar,
    Several,
    Topic,
    fitted_twist,
    full_type,
    one_of,
)
from scp_body.declarations import checked_name
from scp_body.loading import read_data, validate
from scp_body.settings import BodySettings


class Sensor(OnTopic):
    """One named value. Without a topic, the muscle measures it and calls `set_state`."""

    name: Name
    description: str = ""
    field: Annotated[
        str | tuple[str, ...] | dict[Name, str], one_of("a path, a list of paths, or {NAME: path}")
    ] = ""
    joint: str | tuple[str, ...] = ""
    sectors_deg: Annotated[
        Annotated[int, Field(ge=1, le=360)] | dict[Name, tuple[float, float]] | None,
        one_of("{NAME: [from, to]}, or a count of 1 to 360"),
    ] = None
    min_valid: float = Field(0.25, gt=0, le=1)
    goal: Annotated[tuple[float, float] | str, one_of("[x, y], or a sensor's name")] = ""
    range: Annotated[
        Range | dict[str, Range] | None,
        one_of("the lowest value, then the highest; or {PART: [lowest, highest]}"),
    ] = None
    unit: str | dict[str, str] = ""
    resolution: float | None = Field(None, gt=0)
    weight: float = Field(1.0, ge=0)
    use: Literal["situation", "state", "muscle"] = "situation"
    timeout: Annotated[
        Annotated[float, Field(gt=0)] | Literal["never"], one_of("seconds above 0, or never")
    ] = 0.4
    optional: bool = False
    default: Any = None
    qos: Qos = "best_effort"

    @property
    def spare(self) -> bool:
        """Whether the body may go on without it."""
        return self.optional or self.default is not None


class Actuator(OnTopic):
    """One named value that tools set. Those on one topic share a message."""

    name: Name
    description: str = ""
    field: str = ""
    joint: str | tuple[str, ...] = ""
    range: Range | None = None
    unit: str = ""
    slew: float | None = Field(None, gt=0)
    rest: Annotated[
        float | tuple[float, ...] | Literal["keep"], one_of("a number, a list of numbers, or keep")
    ] = 0.0
    message: dict[str, Any] = Field(default_factory=dict)
    rate: float = Field(20.0, gt=0, le=1000)
    qos: Qos = "reliable"

    @field_validator("field")
    @classmethod
    def _fits_either_twist(cls, field: str, info: ValidationInfo) -> str:
        """Drivers differ in which they take, so that changing `type` must be enough."""
        kind, bare = info.data.get("type"), field.removeprefix("twist.")
        return bare if kind == TWIST else f"twist.{bare}" if kind == TWIST_STAMPED else field

    @field_validator("message")
    @classmethod
    def _has_no_idle_header(cls, message: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return fitted_twist(message, info.data.get("type"))


class Publish(OnTopic):
    """A message that a tool sends. With `rest` it is repeated while the decision stands."""

    topic: Topic = Field(min_length=1)
    message: dict[str, Any] = Field(default_factory=dict)
    rest: Annotated[dict[str, Any] | Literal["keep"] | None, one_of("a message, or keep")] = None
    rate: float = Field(20.0, gt=0, le=1000)
    qos: Qos = "reliable"

    @field_validator("message", "rest")
    @classmethod
    def _fits_either_twist(cls, message: dict[str, Any] | str, info: ValidationInfo) -> dict[str, Any] | str:
        return message if isinstance(message, str) else fitted_twist(message, info.data.get("type"))

    @property
    def repeats(self) -> bool:
        return isinstance(self.rest, dict) or (self.rest is None and self.type in ZERO_IS_REST)


class Service(Part):
    name: Topic = Field(min_length=1)
    type: Annotated[str, AfterValidator(lambda name: full_type(name, "srv"))]
    request: dict[str, Any] = Field(default_factory=dict)
    timeout: float = Field(5.0, gt=0)


class Action(Part):
    name: Topic = Field(min_length=1)
    type: Annotated[str, AfterValidator(lambda name: full_type(name, "action"))]
    goal: dict[str, Any] = Field(default_factory=dict)
    timeout: float = Field(120.0, gt=0)


class Parameter(Part):
    """A tool's argument. It is required unless it has a default."""

    type: Literal["number", "integer", "string", "boolean"] = "number"
    description: str | None = None
    min: float | None = None
    max: float | None = None
    enum: tuple[Scalar, ...] | None = Field(None, min_length=1)
    default: Scalar | None = None
    required: bool | None = None

    @property
    def choices(self) -> tuple[Any, ...]:
        """Its values, where they are few."""
        return self.enum or ((True, False) if self.type == "boolean" else ())

    @model_validator(mode="before")
    @classmethod
    def _words_are_strings(cls, data: Any) -> Any:
        words = data.get("enum") if isinstance(data, Mapping) else None
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            return {"type": "string", **data}
        return data

    @model_validator(mode="after")
    def _is_bounded(self) -> Parameter:
        if self.type in ("number", "integer") and self.enum is None:
            if self.min is None or self.max is None or self.min > self.max:
                raise ValueError("a number needs `min` and `max`, in that order of size, or an `enum`")
        elif self.min is not None or self.max is not None:
            raise ValueError("`min` and `max` are for numbers that have no `enum`")
        if self.required is False and self.default is None:
            raise ValueError("an argument that is not required needs a `default`")
        return self


class BoundTool(Part):
    """A tool with no code. Actuators that it does not set go to rest."""

    name: Name
    description: str = ""
    parameters: dict[Name, Parameter] = Field(default_factory=dict)
    safe: bool = False
    needs_approval: bool = False
    set: dict[str, Any] = Field(default_factory=dict)
    publish: Several[Publish] = ()
    service: Service | None = None
    action: Action | None = None
    lasts: Annotated[float, Field(ge=0)] | str = 0.0

    @model_validator(mode="after")
    def _does_one_thing(self) -> BoundTool:
        if self.service and self.action:
            raise ValueError("a tool has a `service` or an `action`, not both")
        if not (self.safe or self.set or self.publish or self.service or self.action):
            raise ValueError(
                "a tool needs `set`, `publish`, `service` or `action`, unless it is the safe one"
            )
        if self.safe and (self.action or self.lasts or self.parameters):
            raise ValueError("the safe tool acts at once: it has no `action`, `lasts` or `parameters`")
        return self


class Reflex(Part):
    when: Conditions
    then: Any


class Outcomes(Part):
    """Each is one set of conditions, or several of which any may hold. Failure wins."""

    success: Several[Conditions] = ()
    failure: Several[Conditions] = ()


class DeclaredEvent(Part):
    """Emitted each time that its conditions begin to hold."""

    name: Name
    when: Conditions
    priority: Annotated[
        Literal["LOW", "NORMAL", "HIGH", "CRITICAL"], BeforeValidator(lambda word: str(word).upper())
    ] = "NORMAL"


class DeclaredLimit(Part):
    tool: str = "*"
    ranges: dict[str, Range] = Field(default_factory=dict)
    max_rate: float | None = Field(None, gt=0)
    forbid_when: dict[str, Any] = Field(default_factory=dict)
    only_at_start: bool = False


class Embodiment(Part):
    """What a body senses and can do, and where each of those is in ROS."""

    name: Annotated[str, AfterValidator(checked_name)]
    version: str | float = ""
    description: str = ""
    settings: BodySettings = Field(default_factory=lambda: BodySettings.model_validate({}))
    sensors: Named[Sensor] = ()
    actuators: Named[Actuator] = ()
    tools: Named[BoundTool] = ()
    reflexes: Several[Reflex] = ()
    outcomes: Outcomes = Field(default_factory=Outcomes)
    events: Named[DeclaredEvent] = ()
    limits: Several[DeclaredLimit] = ()
    constraints: tuple[str, ...] = ()
    hears: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Embodiment:
        for what in ("sensors", "actuators", "tools"):
            for name, uses in Counter(each.name for each in getattr(self, what)).items():
                if uses > 1:
                    raise ValueError(f"{uses} {what} are named {name!r}")
        for ports in (self.inputs, self.outputs):
            for topic, uses in Counter(port.topic for port in ports).items():
                if uses > 1:
                    given = " and ".join(f"{port.type} ({port.qos})" for port in ports if port.topic == topic)
                    raise ValueError(f"{topic} is given as {given}; a topic has one type and one qos")
        return self

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The topics that the body reads."""
        return _ports(self.sensors)

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The topics that the body publishes to."""
        return _ports((*self.actuators, *(each for tool in self.tools for each in tool.publish)))


def _ports(parts: tuple[Sensor | Actuator | Publish, ...]) -> tuple[Port, ...]:
    return tuple(dict.fromkeys(Port(each.topic, each.type, each.qos) for each in parts if each.topic))


def load_embodiment(path: str | Path) -> Embodiment:
    """Read a JSON or YAML file."""
    return validate(Embodiment, read_data(Path(path)), Path(path))
