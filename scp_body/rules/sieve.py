"""Sifts thousands of rules at once, down to the few that are worth scoring one by one."""

from __future__ import annotations

import math
import sys
from array import array
from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from scp_body.rules.condition import Condition
from scp_body.rules.rule import ROUNDING, Rule
from scp_body.rules.variable import Variable
from scp_body.situation import Situation

_LARGEST = sys.float_info.max
_COLUMNS = (
    {"slot": "q", "low": "d", "high": "d", "term": "q", "owner": "q"}  # One row a condition,
    | {"needed": "d", "weight": "d", "rule": "q"}  # a term,
    | {"threshold": "d"}  # and a rule.
)


class Sieve:
    """Every condition of an ordered list of rules, as an interval in a few flat arrays.

    It never drops a rule that would answer. It may keep one that would not: a fuzzy near miss counts
    in full here, and `!=` always holds.
    """

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rows: dict[str, array[Any]] = {name: array(code) for name, code in _COLUMNS.items()}
        self._arrays: list[np.ndarray] | None = None
        self._slots: dict[tuple[str, type], int] = {}
        self._readers: dict[str, list[tuple[int, Variable, type]]] = {}
        self._words: dict[str, int] = {}
        self._order = array("q", map(self._append, rules))
        self._order_array: np.ndarray | None = None

    @property
    def wasteful(self) -> bool:
        """Whether most rows belong to rules that have gone."""
        return len(self._rows["threshold"]) > 2 * len(self._order)

    def insert(self, position: int, rule: Rule) -> None:
        self._order.insert(position, self._append(rule))
        self._arrays = self._order_array = None

    def delete(self, position: int) -> None:
        del self._order[position]
        self._order_array = None

    def move(self, source: int, target: int) -> None:
        self._order.insert(target, self._order.pop(source))
        self._order_array = None

    def sift(self, situation: Situation) -> Iterable[int]:
        """The positions, ascending, of the rules that may answer."""
        if self._arrays is None:
            self._arrays = [np.array(rows) for rows in self._rows.values()]
        if self._order_array is None:
            self._order_array = np.array(self._order)
        slot, low, high, term, owner, needed, weight, rule, threshold = self._arrays
        known = self._read(situation)
        values = np.full(len(self._slots), math.nan)
        for index, value in known.items():
            values[index] = value
        tested = values.take(slot)
        met = np.bincount(term, (low <= tested) & (tested <= high))
        kept = np.bincount(rule, (met >= needed) * weight) >= threshold
        if len(known) < len(self._slots):
            kept[owner[np.isnan(tested)]] = False
        return kept.take(self._order_array).nonzero()[0]

    def _read(self, situation: Situation) -> dict[int, float]:
        known: dict[int, float] = {}
        for key in situation:
            for index, variable, wanted in self._readers.get(key, ()):
                value: Any = variable.read(situation)
                if type(value) is wanted:
                    known[index] = (
                        self._words.get(value, -1) if isinstance(value, str) else cast(float, value)
                    )
                elif type(value) is int and wanted is float:
                    known[index] = max(-_LARGEST, min(value, _LARGEST))
        return known

    def _append(self, rule: Rule) -> int:
        rows = self._rows
        number = len(rows["threshold"])
        for term in rule.terms:
            for condition in term.conditions:
                low, high = self._interval(condition)
                rows["slot"].append(self._slot(condition))
                rows["low"].append(low)
                rows["high"].append(high)
                rows["term"].append(len(rows["needed"]))
                rows["owner"].append(number)
            rows["needed"].append(term.needed)
            rows["weight"].append(term.weight)
            rows["rule"].append(number)
        rows["threshold"].append(rule.threshold - 2 * ROUNDING if rule.otherwise is None else -1.0)
        return number

    def _slot(self, condition: Condition) -> int:
        key = (condition.variable.name, condition.type)
        if key not in self._slots:
            self._slots[key] = len(self._slots)
            for name in condition.variable.keys:
                reader = (self._slots[key], condition.variable, condition.type)
                self._readers.setdefault(name, []).append(reader)
        return self._slots[key]

    def _interval(self, condition: Condition) -> tuple[float, float]:
        if condition.low is None:
            return -math.inf, math.inf
        if condition.type is str:
            code = self._words.setdefault(condition.low, len(self._words))
            return code, code
        below, above = condition.margins or (0, 0)
        return condition.low - below, condition.high + above
