"""Whether two decisions are the same for the error budget."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from scp_body.decision import Decision, ToolCall, as_call
from scp_body.messages import ToolSpec

TOLERANCE = 0.1
"""Numeric arguments agree within this share of their range."""


class Agreement:
    """An argument's range is the declared one or else, from zero, that of the values seen."""

    def __init__(self, tools: Iterable[ToolSpec] = ()) -> None:
        self._declared: dict[tuple[str, str], float] = {}
        self._defaults: dict[str, dict[str, Any]] = {}
        self._seen: dict[tuple[str, str], tuple[float, float]] = {}
        self._fractional: set[tuple[str, str]] = set()
        for spec in tools:
            for name, schema in spec.parameters.get("properties", {}).items():
                bounds = schema.get("items", schema)
                low = bounds.get("minimum", bounds.get("exclusiveMinimum"))
                high = bounds.get("maximum", bounds.get("exclusiveMaximum"))
                if "enum" in bounds or "const" in bounds:
                    self._declared[spec.name, name] = 0.0
                elif low is not None and high is not None:
                    self._declared[spec.name, name] = high - low
                if bounds.get("type") == "number":
                    self._fractional.add((spec.name, name))
                if "default" in schema:
                    self._defaults.setdefault(spec.name, {})[name] = schema["default"]

    def note(self, decision: Decision) -> None:
        """Widen the ranges of undeclared arguments by a decision that a teacher gave."""
        if isinstance(decision, ToolCall):
            for name, value in self.split(decision)[1]:
                low, high = self._seen.get((decision.tool, name), (0.0, 0.0))
                self._seen[decision.tool, name] = (min(low, value), max(high, value))
                if not isinstance(value, Integral):
                    self._fractional.add((decision.tool, name))

    def agree(self, one: Decision, other: Decision) -> bool:
        if type(one) is str and type(other) is str:
            return one == other
        (label, numbers), (other_label, others) = self.split(one), self.split(other)
        tool = as_call(one).tool
        return label == other_label and all(
            abs(a - b) <= self._tolerance(tool, name, a, b)
            for (name, a), (_, b) in zip(numbers, others, strict=True)
        )

    def accepts(self, decisions: Iterable[Decision], decision: Decision) -> bool:
        return any(self.agree(each, decision) for each in decisions)

    def split(self, decision: Decision) -> tuple[Hashable, list[tuple[str, float]]]:
        """A decision as its label, which must be equal, and its numbers by argument, which must be near."""
        call = as_call(decision)
        if not call.arguments and call.tool not in self._defaults:
            return call.tool, []
        label: list[Hashable] = [call.tool]
        numbers: list[tuple[str, float]] = []
        for name, value in sorted(self._arguments(call).items()):
            if (items := self._numbers_in(call.tool, name, value)) is None:
                label.append((name, repr(sorted(value.items()) if isinstance(value, Mapping) else value)))
            else:
                label.append((name, len(items)))
                numbers += [(name, item) for item in items]
        return tuple(label), numbers

    def with_numbers(self, decision: Decision, numbers: Sequence[float]) -> Decision:
        """The decision with other numbers, in the order of `split`."""
        call, given = as_call(decision), iter(numbers)
        arguments = dict(self._arguments(call))
        for name in sorted(arguments):
            value = arguments[name]
            if (items := self._numbers_in(call.tool, name, value)) is not None:
                new = [
                    round(next(given))
                    if isinstance(item, Integral) and self._whole(call.tool, name)
                    else next(given)
                    for item in items
                ]
                arguments[name] = new if isinstance(value, (list, tuple)) else new[0]
        return ToolCall(call.tool, arguments)

    def _whole(self, tool: str, name: str) -> bool:
        """Whether an argument takes whole numbers only."""
        return (tool, name) not in self._fractional

    def _arguments(self, call: ToolCall) -> Mapping[str, Any]:
        return (
            {**self._defaults[call.tool], **call.arguments} if call.tool in self._defaults else call.arguments
        )

    def _numbers_in(self, tool: str, name: str, value: Any) -> Sequence[Any] | None:
        items = value if isinstance(value, (list, tuple)) else (value,)
        numeric = all(
            type(item) is float or (isinstance(item, Real) and type(item) is not bool) for item in items
        )
        return items if numeric and self._declared.get((tool, name)) != 0 else None

    def _tolerance(self, tool: str, name: str, a: float, b: float) -> float:
        span = self._declared.get((tool, name))
        if span is None:
            if self._whole(tool, name) and isinstance(a, Integral) and isinstance(b, Integral):
                return 0.0  # With no range, a whole number may well be a name, such as a door's.
            low, high = self._seen.get((tool, name), (0.0, 0.0))
            span = max(high, a, b) - min(low, a, b)
        return TOLERANCE * span * (1 + 1e-9)
