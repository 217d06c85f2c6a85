"""Checking what a body declares: its name, tools, features and settings."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from scp_body.errors import InputError, unknown
from scp_body.hooks import Hooks
from scp_body.limits import Limit
from scp_body.loading import validate
from scp_body.messages import Manifest
from scp_body.records import new_id
from scp_body.settings import BodySettings
from scp_body.situation import Feature
from scp_body.tools import Tool, tools_of

T = TypeVar("T")
FREE_NAMES = frozenset({"halt", "release"})
"""Methods of a body that its tools may hide, because nothing in this package calls them by name."""
BODY_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def default_name(cls: type) -> str:
    """`RobotArm` gives `robot_arm`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__).lower().strip("_")


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not BODY_NAME.fullmatch(name):
        raise InputError(f"body name {name!r} must be a letter, then up to 63 letters, digits or underscores")
    return name


class yielding(Generic[T]):
    """A property that gives way to a subclass's own attribute, such as a gripper's `closed`."""

    def __init__(self, read: Callable[[Any], T]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, body: object, _: type) -> T:
        return self if body is None else self._read(body)  # type: ignore[return-value]


class Declarations:
    """What a body says of itself. Set these on the class, or pass them when it is built."""

    name: str = ""
    """Unique within a space. The default is the kind."""
    kind: str = ""
    """Bodies of one kind share lessons and rules. The default comes from the class's name."""
    description: str = ""
    prompt: str = ""
    """Tells the brain what the tools and features mean."""
    constraints: Sequence[str] = ()
    features: Iterable[Feature] | Mapping[str, tuple[float, float]] = ()
    limits: Sequence[Limit] = ()
    hears: Sequence[str] = ()
    """The types of other bodies' events that `on_event` gets."""


def declare(body: Declarations, further: Iterable[Tool], simulated: bool) -> tuple[Manifest, dict[str, Tool]]:
    """A body's manifest, under a new session, and its tools by name."""
    from scp_body.body import SCPBody

    for hook in ("tick", *vars(Hooks)):
        if inspect.iscoroutinefunction(getattr(type(body), hook, None)):
            raise InputError(f"{hook} runs on the tick, so it cannot be async; only a tool can")
    tools, safe = _by_name([*tools_of(body, set(dir(SCPBody)) - FREE_NAMES), *further])
    manifest = Manifest(
        body=body.name,
        kind=body.kind,
        session=new_id(),
        description=body.description,
        prompt=body.prompt,
        tools=tuple(each.spec for each in tools.values()),
        features=as_features(body.features),
        constraints=tuple(body.constraints),
        safe_tool=safe,
        simulated=simulated,
        hears=tuple(body.hears),
    )
    return manifest, tools


def _by_name(tools: Iterable[Tool]) -> tuple[dict[str, Tool], str]:
    """The tools by name, and the name of the safe one."""
    named: dict[str, Tool] = {}
    for each in tools:
        if named.setdefault(each.spec.name, each) is not each:
            raise InputError(f"tool {each.spec.name!r} is declared twice")
    safe = [name for name, each in named.items() if each.safe]
    if len(safe) > 1:
        raise InputError(f"only one tool can be the safe one, not {' and '.join(safe)}")
    return named, safe[0] if safe else ""


def as_features(features: Iterable[Feature] | Mapping[str, tuple[float, float]]) -> tuple[Feature, ...]:
    """Features as declared, or from the short form `{name: (lowest, highest)}`."""
    if isinstance(features, Mapping):
        features = [Feature(name, (low, high)) for name, (low, high) in features.items()]
    found = tuple(features)
    for feature in found:
        if feature.range is not None and not feature.range[0] < feature.range[1]:
            raise InputError(
                f"the range of {feature.name} is {feature.range}; give the lowest value, then the highest"
            )
    return found


def checked_settings(values: Mapping[str, Any], tools: Collection[str]) -> BodySettings:
    settings = validate(BodySettings, values, "body settings")
    for name in set(settings.needs_approval).difference(tools) if tools else ():
        raise InputError(f"needs_approval: {unknown('tool', name, tools)}")
    return settings
