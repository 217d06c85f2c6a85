"""Conditions on variables. Their text is matched against a small grammar, and never run."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping
from typing import Any

from scp_body.errors import InputError
from scp_body.rules.variable import Variable, plain
from scp_body.situation import Situation

MAX_TEXT = 256
FUZZY_SHARE = 0.3
FUZZY_MARGIN_AT_ZERO = 3.0
FORMS = "< 5, <= 5, > 5, >= 5, == 5, != 5, > 1 and < 3, true, false, == wall, != 'traffic cone'"

_COMPARISON = re.compile(
    r"""(?P<operator><=|>=|==|!=|<|>|=)\s*
    (?: (?P<number>[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | '(?P<single>[^']*)' | "(?P<double>[^"]*)"
      | (?P<word>[^\W\d][\w-]*) )
    (?:\s+(?i:and)\s+(?=\S)|\Z)""",
    re.VERBOSE,
)
_FLAGS = {"true": True, "false": False}
_RESERVED = {"nan", "inf", "infinity", "null", "none", "and", "or", "not"}


class Condition:
    """What one variable must be.

    It holds on a value of its `type` (float for any number, str or bool) that lies from `low` to
    `high` and is not `excluded`. For a string or a boolean both ends are the one value wanted, or None
    where any will do. `margins` are how far below and above the ends a fuzzy condition gives credit.
    """

    __slots__ = ("_name", "excluded", "given", "high", "low", "margins", "type", "variable")

    def __init__(self, variable: object, condition: object, *, fuzzy: bool = False) -> None:
        self.variable = Variable(variable)
        self._name = self.variable.name
        self.given: Any = plain(condition)
        comparisons = _comparisons(self.given)
        types = {float if type(value) is int else type(value) for _, value in comparisons}
        if len(types) != 1 or (types != {float} and any(sign[0] in "<>" for sign, _ in comparisons)):
            raise InputError(
                f"{self._name}: {condition!r:.60} is not a condition; write one like these: {FORMS}"
            )
        self.type: type = types.pop()
        if self.type is bool:
            comparisons = [("==", value == (sign == "==")) for sign, value in comparisons]
        ends: tuple[Any, Any] = (-math.inf, math.inf) if self.type is float else (None, None)
        self.low: Any = max((v for sign, v in comparisons if sign in ("==", ">", ">=")), default=ends[0])
        self.high: Any = min((v for sign, v in comparisons if sign in ("==", "<", "<=")), default=ends[1])
        self.excluded = frozenset(value for sign, value in comparisons if sign in ("!=", "<", ">"))
        if self.low is not None and (self.low > self.high or self.low == self.high in self.excluded):
            raise InputError(f"{self._name}: no value meets {condition!r:.60}")
        self.margins = (_margin(self.low), _margin(self.high)) if fuzzy and self.type is float else None

    def degree(self, situation: Situation) -> float | None:
        """1 if it holds, 0 if not, and in between for a fuzzy near miss.

        None where the value is missing, NaN or of another type: `True`, `1` and `"1"` are three values.
        """
        value: Any = situation.get(self._name)
        kind = type(value)
        if kind is not self.type and not (kind is int and self.type is float):
            value = self.variable.read(situation)
            if (float if type(value) is int else type(value)) is not self.type:
                return None
        if self.low is None or self.low <= value <= self.high:
            if value not in self.excluded:
                return 1.0
            return 1.0 if self.margins and value in (self.low, self.high) else 0.0
        if value != value:
            return None
        if self.margins is None or abs(value) > sys.float_info.max:
            return 0.0
        below, above = self.margins
        if self.low - below < value < self.low:
            return 1.0 - (self.low - value) / below
        return 1.0 - (value - self.high) / above if self.high < value < self.high + above else 0.0

    @property
    def meaning(self) -> str:
        """Equal for two conditions that differ only in spelling."""
        values = (self.low, self.high, *sorted(self.excluded))
        exact = [int(value) if type(value) is float and value.is_integer() else value for value in values]
        return ascii((self._name, exact, self.margins is not None))

    def __str__(self) -> str:
        text = str(self.given).strip()
        if text.lower() in _FLAGS:
            return f"{self._name} is {text.lower()}"
        return f"{self._name} {text}" if isinstance(self.given, str) else f"{self._name} == {text}"


class When:
    """All of `{variable: condition}`, such as `{"distance": "< 0.3", "docked": False}`."""

    __slots__ = ("conditions", "variables")

    def __init__(self, conditions: Mapping[str, str | float | bool]) -> None:
        if not isinstance(conditions, Mapping):
            raise InputError(
                f'{conditions!r:.60} must map variables to conditions, such as {{"distance": "< 0.3"}}'
            )
        self.conditions = tuple(Condition(name, condition) for name, condition in conditions.items())
        self.variables = tuple(dict.fromkeys(condition.variable.feature for condition in self.conditions))

    def __call__(self, situation: Situation) -> bool | None:
        """False if any condition fails; else None if a value is missing, NaN or of another type."""
        result: bool | None = True
        for condition in self.conditions:
            degree = condition.degree(situation)
            if degree is None:
                result = None
            elif not degree:
                return False
        return result

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions)) or "always"

    def __repr__(self) -> str:
        return f"When({self})"


def _margin(bound: float) -> float:
    return 0.0 if math.isinf(bound) else abs(bound) * FUZZY_SHARE or FUZZY_MARGIN_AT_ZERO


def _comparisons(condition: float | str | bool | None) -> list[tuple[str, Any]]:
    """The operators and their values, or nothing where any part is not understood."""
    if not isinstance(condition, str):
        return [("==", condition)] if condition is not None and abs(condition) <= sys.float_info.max else []
    if len(condition) > MAX_TEXT:
        raise InputError(f"the condition {condition!r:.40}... is longer than {MAX_TEXT} characters")
    text = condition.strip()
    if text.lower() in _FLAGS:
        return [("==", _FLAGS[text.lower()])]
    found, position = [], 0
    while position < len(text):
        match = _COMPARISON.match(text, position)
        if match is None or (value := _operand(match)) is None:
            return []
        found.append(("==" if match["operator"] == "=" else match["operator"], value))
        position = match.end()
    return found


def _operand(match: re.Match[str]) -> float | str | bool | None:
    if number := match["number"]:
        if not math.isfinite(float(number)):
            return None
        return int(number) if number.lstrip("+-").isdigit() else float(number)
    if word := match["word"]:
        return None if word.lower() in _RESERVED else _FLAGS.get(word.lower(), word)
    return match["single"] if match["single"] is not None else match["double"]
