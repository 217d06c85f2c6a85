"""A rule's conditions, from the flat form that models are asked for to the form that is stored."""

from __future__ import annotations

import json
from typing import Any


def stored_form(rule: dict[str, Any]) -> dict[str, Any]:
    """The rule with `op` and `value` joined into conditions. All else passes as it is."""
    converted = {
        name: [convert(item) for item in rule[name]]
        for name, convert in (("indicators", _indicator), ("compounds", _compound))
        if isinstance(rule.get(name), list)
    }
    return rule | converted


def _indicator(item: Any) -> Any:
    if not isinstance(item, dict) or not item.keys() >= {"op", "value"}:
        return item
    operator, value = item["op"], item["value"]
    ordered = operator in ("<", "<=", ">", ">=")
    if not isinstance(value, str):
        value = json.dumps(value)
    elif not ordered:
        value = f'"{value}"' if "'" in value else f"'{value}'"
    rest = {
        name: fact
        for name, fact in item.items()
        if name not in ("op", "value") and (ordered or name != "fuzzy")
    }
    return rest | {"condition": f"{operator} {value}"}


def _compound(item: Any) -> Any:
    if not isinstance(item, dict) or not isinstance(item.get("tests"), list):
        return item
    tests = [_indicator(test) for test in item["tests"]]
    if not all(isinstance(test, dict) for test in tests) or item.get("match", "all") not in ("all", "any"):
        return item
    return {
        "variables": [test.get("variable") for test in tests],
        "conditions": [test.get("condition") for test in tests],
        "weight": item.get("weight"),
        item.get("match", "all"): True,
    }
