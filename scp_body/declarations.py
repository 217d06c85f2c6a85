"""Checking what a body declares: its name, tools, features and settings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from scp_body.errors import InputError, unknown
from scp_body.settings import BodySettings
from scp_body.situation import Feature
from scp_body.tools import Tool

BODY_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def default_name(cls: type) -> str:
    """`RobotArm` gives `robot_arm`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__).lower().strip("_")


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not BODY_NAME.fullmatch(name):
        raise InputError(f"body name {name!r} must be a letter, then up to 63 letters, digits or underscores")
    return name


def by_name(tools: Iterable[Tool]) -> tuple[dict[str, Tool], str]:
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


def checked_settings(values: Mapping[str, Any], tools: Iterable[str]) -> BodySettings:
    from scp_body.loading import validate

    settings = validate(BodySettings, values, "body settings")
    for name in set(settings.needs_approval).difference(tools):
        raise InputError(f"needs_approval: {unknown('tool', name, tools)}")
    return settings
