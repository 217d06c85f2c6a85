"""A rule: weighted indicators, a threshold, and what to decide on either side of it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from scp_body.decision import Decision, as_call
from scp_body.rules.condition import Condition
from scp_body.situation import Situation

ROUNDING = 1e-9
"""A score this close to the threshold reaches it: in floating point, 0.7 + 0.1 is under 0.8."""


class Term(NamedTuple):
    """An indicator or a compound. It gives `weight` when `needed` of its conditions hold."""

    label: str
    weight: float
    needed: int
    conditions: tuple[Condition, ...]


Scored = tuple[Decision | None, float, tuple[tuple[str, float], ...]]
"""A rule's decision (None under the threshold, with no `otherwise`), its score, and each term's."""


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """A valid rule. `spec` is the same rule as JSON-ready data."""

    terms: tuple[Term, ...]
    threshold: float
    then: Decision
    otherwise: Decision | None
    explanation: str
    spec: Mapping[str, Any]

    def score(self, situation: Situation) -> Scored | None:
        """Score a situation. None if any variable is missing, NaN or of another type."""
        total = 0.0
        parts = []
        for label, weight, needed, conditions in self.terms:
            met = 0.0
            for condition in conditions:
                degree = condition.degree(situation)
                if degree is None:
                    return None
                met += degree
            if met < needed:
                weight = weight * met if needed == 1 else 0.0
            total += weight
            parts.append((label, weight))
        return self.then if total >= self.threshold - ROUNDING else self.otherwise, total, tuple(parts)

    def decide(self, situation: Situation) -> Decision | None:
        """The decision alone, or None where the rule has none."""
        scored = self.score(situation)
        return scored[0] if scored else None

    @property
    def conditions(self) -> Iterable[Condition]:
        return (condition for term in self.terms for condition in term.conditions)

    @property
    def variables(self) -> tuple[str, ...]:
        """The features that it reads."""
        return tuple(dict.fromkeys(condition.variable.feature for condition in self.conditions))

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return (self.then,) if self.otherwise is None else (self.then, self.otherwise)

    @property
    def meaning(self) -> str:
        """Equal, in any process, for two rules that differ only in spelling, order or explanation."""
        terms = sorted(
            (term.weight, term.needed, sorted(condition.meaning for condition in term.conditions))
            for term in self.terms
        )
        calls = [(call.tool, call.arguments) for call in map(as_call, self.decisions)]
        # Read back with whole numbers as floats, so that 1 and 1.0 are one argument.
        decisions = json.loads(json.dumps(calls), parse_int=float)
        return json.dumps([terms, self.threshold, decisions], sort_keys=True)

    def __str__(self) -> str:
        if "when" in self.spec:
            test = self.terms[0].label
        else:
            weighed = " + ".join(f"{term.weight:g} [{term.label}]" for term in self.terms)
            test = f"{weighed} >= {self.threshold:g}"
        return f"if {test} then {self.then}" + (f" otherwise {self.otherwise}" if self.otherwise else "")
