"""Reading a rule from data, as a brain or a person wrote it. Errors are worded to be sent back."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from scp_body.decision import Decision, decision_from_data, decision_to_data
from scp_body.errors import InputError, unknown
from scp_body.rules.condition import Condition, When
from scp_body.rules.rule import Rule, Term
from scp_body.rules.variable import plain

MAX_CONDITIONS = 256
MAX_DECISION_BYTES = 16_384
MAX_EXPLANATION = 1000
DEFAULT_THRESHOLD = 0.5

_RULE_KEYS = ("when", "indicators", "compounds", "threshold", "then", "otherwise", "explanation")
_INDICATOR_KEYS = ("variable", "condition", "weight", "fuzzy")
_COMPOUND_KEYS = ("variables", "conditions", "weight", "all", "any")


class RuleError(InputError):
    """A rule is not valid. The message says where, and what would be."""


def parse_rule(spec: object, allowed_variables: Iterable[str] | None = None) -> Rule:
    """The rule that `spec` describes. Raises RuleError. A key set to None counts as left out."""
    try:
        rule = _rule(spec)
    except InputError as error:
        raise RuleError(f"invalid rule: {error}") from None
    if allowed_variables is not None:
        check_variables(rule, frozenset(allowed_variables))
    return rule


def check_variables(rule: Rule, allowed: Collection[str]) -> None:
    """Raise RuleError unless each variable is allowed, or lies inside one that is."""
    for condition in rule.conditions:
        if not any(key in allowed for key in condition.variable.keys):
            raise RuleError(f"invalid rule: {unknown('variable', condition.variable.name, allowed)}")


def _rule(spec: object) -> Rule:
    if isinstance(spec, Mapping) and "decision" in spec and "then" not in spec:
        spec = {"then" if key == "decision" else key: value for key, value in spec.items()}
    fields = _fields(spec, _RULE_KEYS, required=())
    if "then" not in fields:
        raise InputError('it has no decision; give "then", and "otherwise" if there is one for other cases')
    data: dict[str, Any] = {}
    terms = _when_terms(fields, data) if "when" in fields else _weighted_terms(fields, data)
    if not terms:
        raise InputError('it tests nothing; give "when", or at least one of "indicators" or "compounds"')
    decisions = {key: _decision(key, fields[key]) for key in ("then", "otherwise") if key in fields}
    data.update({key: decision_to_data(decision) for key, decision in decisions.items()})
    explanation = fields.get("explanation", "")
    if not isinstance(explanation, str):
        raise InputError(f"explanation is {explanation!r:.60}; it must be a string")
    if explanation := explanation[:MAX_EXPLANATION]:
        data["explanation"] = explanation
    threshold = data.get("threshold", 1.0)
    return Rule(tuple(terms), threshold, decisions["then"], decisions.get("otherwise"), explanation, data)


def _when_terms(fields: Mapping[str, Any], data: dict[str, Any]) -> list[Term]:
    if any(fields.get(key) not in (None, [], ()) for key in ("indicators", "compounds", "threshold")):
        raise InputError('give either "when", or "indicators" and "compounds" with a "threshold"; not both')
    if isinstance(fields["when"], Mapping):
        _within_limit(len(fields["when"]))
    when = When(fields["when"])
    data["when"] = {condition.variable.name: condition.given for condition in when.conditions}
    if len(data["when"]) < len(when.conditions):
        raise InputError('"when" names a variable twice; join its conditions with "and"')
    return [Term(str(when), 1.0, len(when.conditions), when.conditions)] if when.conditions else []


def _weighted_terms(fields: Mapping[str, Any], data: dict[str, Any]) -> list[Term]:
    readers: dict[str, Callable[[object], tuple[Term, dict[str, Any]]]]
    readers = {"indicators": _indicator, "compounds": _compound}
    terms, conditions = [], 0
    for key, read in readers.items():
        for index, item in enumerate(_listed(key, fields.get(key, ()))):
            try:
                term, term_data = read(item)
            except InputError as error:
                raise InputError(f"{key}[{index}]: {error}") from None
            terms.append(term)
            data.setdefault(key, []).append(term_data)
            conditions += len(term.conditions)
            _within_limit(conditions)
    data["threshold"] = _share("threshold", fields.get("threshold", DEFAULT_THRESHOLD))
    return terms


def _indicator(item: object) -> tuple[Term, dict[str, Any]]:
    fields = _fields(item, _INDICATOR_KEYS, required=_INDICATOR_KEYS[:3])
    fuzzy, weight = _flag(fields, "fuzzy", False), _share("weight", fields["weight"])
    condition = Condition(fields["variable"], fields["condition"], fuzzy=fuzzy)
    data = {"variable": condition.variable.name, "condition": condition.given, "weight": weight}
    if fuzzy:
        data["fuzzy"] = True
    return Term(f"{condition} (fuzzy)" if fuzzy else str(condition), weight, 1, (condition,)), data


def _compound(item: object) -> tuple[Term, dict[str, Any]]:
    fields = _fields(item, _COMPOUND_KEYS, required=_COMPOUND_KEYS[:3])
    names, texts = _listed("variables", fields["variables"]), _listed("conditions", fields["conditions"])
    if not names or len(names) != len(texts):
        raise InputError(f"it has {len(names)} variables and {len(texts)} conditions; give one for each")
    every = _flag(fields, "all", not _flag(fields, "any", False))
    if _flag(fields, "any", not every) == every:
        raise InputError('"all" and "any" contradict each other; give one of them')
    conditions = tuple(map(Condition, names, texts))
    weight = _share("weight", fields["weight"])
    data = {
        "variables": [condition.variable.name for condition in conditions],
        "conditions": [condition.given for condition in conditions],
        "weight": weight,
        "all": every,
    }
    label = (" and " if every else " or ").join(map(str, conditions))
    return Term(label, weight, len(conditions) if every else 1, conditions), data


def _decision(key: str, given: object) -> Decision:
    """A copy made of JSON's own types, so that the rule is the same after it has been stored."""
    try:
        data = decision_to_data(decision_from_data(given))
        text = json.dumps(data, allow_nan=False, default=lambda value: value.tolist())
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    except (TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(f"{key}: arguments must be finite numbers, strings, booleans or lists") from None
    if len(text) > MAX_DECISION_BYTES:
        raise InputError(f"{key} takes {len(text)} bytes; the most is {MAX_DECISION_BYTES}")
    if isinstance(data, str) and not data.strip():
        raise InputError(f"{key} is blank; give a decision")
    return decision_from_data(json.loads(text))


def _fields(item: object, keys: Sequence[str], required: Sequence[str]) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        raise InputError(f"{item!r:.60} must be a mapping with keys among: {', '.join(keys)}")
    for key in item:
        if key not in keys:
            raise InputError(unknown("key", f"{key!s:.60}", keys))
    fields = {key: value for key, value in item.items() if value is not None}
    for key in required:
        if key not in fields:
            raise InputError(f'"{key}" is missing; needed: {", ".join(required)}')
    return fields


def _listed(key: str, value: object) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        raise InputError(f"{key} is {value!r:.60}; it must be a list")
    _within_limit(len(value))
    return value


def _within_limit(conditions: int) -> None:
    if conditions > MAX_CONDITIONS:
        raise InputError(f"it has {conditions} conditions or more; the most is {MAX_CONDITIONS}")


def _share(key: str, given: object) -> float:
    value = plain(given)
    if value is None or isinstance(value, (str, bool)) or not 0 <= value <= 1:
        raise InputError(f"{key} is {given!r:.60}; it must be a number from 0 to 1")
    return float(value)


def _flag(fields: Mapping[str, Any], key: str, default: bool) -> bool:
    value = plain(fields.get(key, default))
    if not isinstance(value, bool):
        raise InputError(f"{key} is {fields[key]!r:.60}; it must be true or false")
    return value
