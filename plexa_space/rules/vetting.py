"""Whether a rule fits a body: its tools, and the variables that it has."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from scp_body.errors import InputError
from scp_body.messages import Manifest
from scp_body.records import Lesson
from scp_body.rules import Rule, RuleError, parse_rule
from scp_body.rules.rule import ROUNDING
from scp_body.situation import Situation, flatten
from scp_body.storage import Storage, StorageError
from scp_body.tools import Toolbox

_TYPES = {float: "a number", int: "a number", str: "a string", bool: "true or false"}
SAMPLED = 200
"""The newest lessons that show which variables a task's situations have."""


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


def check_threshold(rule: Rule) -> None:
    """A person relies on a rule, so one that can never give its `then` must not pass in silence."""
    most = sum(term.weight for term in rule.terms)
    if most < rule.threshold - ROUNDING:
        raise RuleError(
            f"invalid rule: it can never give {rule.then}, since its weights add up to {most:g} "
            f"and its threshold is {rule.threshold:g}"
        )


def learned_variables(storage: Storage, task: str) -> dict[str, Any]:
    """Each name in the situations of the task's newest lessons, with its latest value."""
    try:
        lessons = storage.load(Lesson, task=task, newest_first=True, limit=SAMPLED)
    except StorageError:
        return {}
    return {name: value for lesson in reversed(lessons) for name, value in lesson.situation.items()}
