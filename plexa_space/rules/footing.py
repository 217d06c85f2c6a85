"""What one rule stands on: the brain's answers that agree with it, and those that do not."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from plexa_space.rules.casebook import Case, Casebook
from scp_body.decision import Decision
from scp_body.memory.evidence import Evidence
from scp_body.rules import Rule
from scp_body.situation import Situation, flatten

NEAR = 0.1
"""Two numbers are near within this share of their feature's range."""

Point = tuple[Any, ...]


class Footing:
    """A rule laid over a casebook, as that was at `version`.

    Nearness is on the variables that the rule reads. Their range is the declared one or else that
    of the cases and the rule's own bounds. Strings and booleans are near only where equal.
    """

    def __init__(self, rule: Rule, book: Casebook) -> None:
        self.version = book.version
        self.agreeing: list[Case] = []
        self.contrary: list[Case] = []
        self._rule = rule
        self._book = book
        self._variables = list({each.variable.name: each.variable for each in rule.conditions}.values())
        self._anchors: dict[Decision, set[Point]] = {}
        self._whole: _Whole | None = None
        cases = [(case, self._point(case.situation)) for case in book.cases.values()]
        self._reach = [
            NEAR * self._span(index, [point[index] for _, point in cases])
            for index in range(len(self._variables))
        ]
        self._failures = [(each.decision, self._point(each.situation)) for each in book.failures]
        for case, point in cases:
            if (decision := rule.decide(case.situation)) is None:
                continue
            if book.accepts(case, decision):
                self.agreeing.append(case)
                self._anchors.setdefault(decision, set()).add(point)
            elif not self.has_failed(case):
                self.contrary.append(case)

    def has_failed(self, case: Case) -> bool:
        """Whether the brain's decision has failed near here, and the rule's has not.

        A brain that does not know of the failure repeats its guess. That says nothing against the
        rule that corrected it. Choosing the safe tool always counts.
        """
        failed, agreement = self._failed_near(case), self._book.agreement
        own = self._rule.decide(case.situation)
        return (
            not self._book.is_safe(case.decision)
            and agreement.accepts(failed, case.decision)
            and not (own and agreement.accepts(failed, own))
        )

    def failing_lessons(self) -> list[str]:
        """The lessons that say what the rule says, near where that has failed."""
        agreement = self._book.agreement
        return [
            lesson
            for lesson, case in self._book.lessons.items()
            if (own := self._rule.decide(case.situation))
            and agreement.agree(own, case.decision)
            and not self._book.is_safe(own)
            and agreement.accepts(self._failed_near(case), own)
        ]

    def contradiction(self, budget: float) -> str:
        """How the rule is at odds with the brain, beyond `budget` and its usual inconsistency; or ""."""
        book = self._book
        allowed = budget + book.inconsistency
        if self.contrary and self.contrary[-1] is book.newest:
            return f"it contradicts the answer that it came with: {self._example(self.contrary)}"
        if Evidence(len(self.agreeing), len(self.contrary)).bound(-1.0) > allowed:
            share = f"{len(self.contrary)} of the {len(self.agreeing) + len(self.contrary)}"
            return f"it contradicts {share} answers that it covers: {self._example(self.contrary)}"
        caught, missed = self._safe(self.agreeing), self._safe(self.contrary)
        if Evidence(len(caught), len(missed)).refutes(allowed):
            return f"it misses {book.safe_tool} in {len(missed)} answers: {self._example(missed)}"
        return ""

    def is_near(self, situation: Situation, decision: Decision) -> bool:
        """Whether the brain has given this decision near here."""
        point, anchors = self._point(situation), self._anchors.get(decision, ())
        return point in anchors or any(self._near(point, anchor) for anchor in anchors)

    def is_contested(self, situation: Situation, *, safe_only: bool) -> bool:
        """Whether the most similar answer contradicts the rule, going by all features.

        What made the brain say otherwise may well be one that the rule does not read.
        """
        contrary = self._safe(self.contrary) if safe_only else self.contrary
        if not contrary:
            return False
        whole = self._whole = self._whole or _Whole([*self.agreeing, *self.contrary], self._book.ranges)
        here = _leaves(situation)
        nearest = min(whole.distance(here, case) for case in contrary)
        return not any(whole.distance(here, case) < nearest for case in self.agreeing)

    def _failed_near(self, case: Case) -> list[Decision]:
        point = self._point(case.situation)
        return [decision for decision, there in self._failures if self._near(point, there)]

    def _safe(self, cases: Iterable[Case]) -> list[Case]:
        return [case for case in cases if self._book.is_safe(case.decision)]

    def _example(self, cases: list[Case]) -> str:
        situation, decision = cases[-1][:2]
        return f"for {situation!r:.200} the brain said {decision}, not {self._rule.decide(situation)}"

    def _point(self, situation: Situation) -> Point:
        return tuple(variable.read(situation) for variable in self._variables)

    def _near(self, one: Point, other: Point) -> bool:
        return all(
            a == b or (_is_number(a) and _is_number(b) and abs(a - b) <= reach)
            for a, b, reach in zip(one, other, self._reach, strict=True)
        )

    def _span(self, index: int, values: list[Any]) -> float:
        variable = self._variables[index]
        own = [each for each in self._rule.conditions if each.variable.name == variable.name]
        bounds = [bound for each in own for bound in (each.low, each.high)]
        return _spread(self._book.ranges.get(variable.feature) or [*values, *bounds])


class _Whole:
    """Distances between whole situations. Each feature adds from 0 to 1, and a list the mean of its items."""

    def __init__(self, cases: list[Case], ranges: Mapping[str, tuple[float, float]]) -> None:
        self._leaves = {id(case): _leaves(case.situation) for case in cases}
        seen: dict[str, list[Any]] = {}
        for leaves in self._leaves.values():
            for name, items in leaves.items():
                seen.setdefault(name, []).extend(items)
        self._spans = {name: _spread(ranges.get(name) or items) for name, items in seen.items()}

    def distance(self, here: Mapping[str, list[Any]], case: Case) -> float:
        total = 0.0
        for name, items in self._leaves[id(case)].items():
            others, span = here.get(name, ()), self._spans[name]
            if len(items) != len(others):
                total += 1.0
                continue
            for a, b in zip(items, others, strict=True):
                if a != b:
                    measurable = span and _is_number(a) and _is_number(b)
                    total += (min(1.0, abs(a - b) / span) if measurable else 1.0) / len(items)
        return total


def _leaves(situation: Situation) -> dict[str, list[Any]]:
    """Each feature as a list. A long one, such as a scan, is thinned to a few dozen items."""
    flat = flatten(situation).items()
    return {name: value[:: len(value) // 32 + 1] if type(value) is list else [value] for name, value in flat}


def _is_number(value: Any) -> bool:
    return (type(value) is float and math.isfinite(value)) or (type(value) is int and abs(value) < 1e300)


def _spread(values: Iterable[Any]) -> float:
    numbers = [value for value in values if _is_number(value)]
    return max(numbers) - min(numbers) if numbers else 0.0
