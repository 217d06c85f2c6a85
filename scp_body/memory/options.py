"""The settings of the two layers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from scp_body.errors import InputError
from scp_body.situation import Feature, Situation


@dataclass(frozen=True, slots=True)
class Options:
    """See PatternStore and AdaptiveMemory for what each means."""

    features: Sequence[Feature] = ()
    feature_extractor: Callable[[Situation], Situation] | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    k: int = 9
    similarity_threshold: float = 0.95
    threshold: float = 0.0
    exploration_rate: float = 0.0
    capacity: int = 200_000
    failure_threshold: int = 3

    def __post_init__(self) -> None:
        for name in ("similarity_threshold", "threshold", "exploration_rate"):
            if not (isinstance(value := getattr(self, name), (int, float)) and 0 <= value <= 1):
                raise InputError(f"{name} is {value!r}; it must be from 0 to 1")
        for name in ("k", "capacity", "failure_threshold"):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise InputError(f"{name} is {value!r}; it must be a whole number, at least 1")
        for name, weight in self.weights.items():
            if not (isinstance(weight, (int, float)) and 0 <= weight < float("inf")):
                raise InputError(f"the weight of {name} is {weight!r}; it must be a number, at least 0")
