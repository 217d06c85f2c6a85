"""Whether a rule fits a body: its tools, and the variables that it has."""

from __future__ import annotations

from collections.abc import Collection

from scp_body.errors import InputError
from scp_body.messages import Manifest
from scp_body.rules import Rule, RuleError, parse_rule
from scp_body.situation import Situation, flatten
from scp_body.tools import Toolbox

_TYPES = {float: "a number", int: "a number", str: "a string", bool: "true or false"}


def vet(
    manifest: Manifest, spec: object, situation: Situation | None, allowed: Collection[str] | None
) -> Rule:
    """The rule, or a RuleError. By default it may read the declared features and the situation's own."""
    if allowed is None:
        allowed = {*(feature.name for feature in manifest.features), *flatten(situation or {})} or None
    rule, toolbox = parse_rule(spec, allowed), Toolbox(manifest.tools)
    for decision in rule.decisions:
        try:
            toolbox.check(decision)
        except InputError as error:
            raise RuleError(f"invalid rule: {error}") from None
    for condition in rule.conditions:
        value = condition.variable.read(situation or {})
        if value is not None and _TYPES[type(value)] != _TYPES[condition.type]:
            raise RuleError(
                f"invalid rule: {condition} can never hold, since {condition.variable.name} is "
                f"{_TYPES[type(value)]}, such as {value!r:.60}"
            )
    return rule
