"""From a situation to its layout and its values, in a form that is quick to look up."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from operator import itemgetter
from typing import Any

from scp_body.errors import InputError
from scp_body.situation import MAX_DEPTH, Feature, Situation, check_situation

MAX_VALUES = 4096
MAX_LAYOUTS = 4096
Values = tuple[Any, ...]
_KINDS = {float: "number", int: "number", bool: "boolean", str: "text", type(None): "null"}


class Layout:
    """The names and kinds that some situations share. Their values come numbers first, each by name.

    Situations of different layouts are never the same, and never teach each other.
    """

    __slots__ = ("entries", "features", "id", "names", "numbers")

    def __init__(self, kinds: tuple[tuple[str, str], ...], features: list[Feature]) -> None:
        self.id = ",".join(f"{name}:{kind}" for name, kind in kinds)
        self.names = [name for name, _ in kinds]
        self.numbers = sum(kind == "number" for _, kind in kinds)
        self.features = features
        self.entries: dict[Values, Any] = {}
        """The table's entries of this layout, by their values."""

    def unusable(self, values: Values) -> str:
        """The name of a number that is NaN, or ""."""
        return next((name for name, value in zip(self.names, values, strict=True) if value != value), "")


Form = tuple[Layout, Callable[[Any], Values], int]
"""A layout, how to get its values from a flat situation, and how many keys that has."""


class Reader:
    """`known` maps a flat situation's keys and types straight to its layout, and to how to read it."""

    def __init__(self, features: Iterable[Feature], weights: Mapping[str, float]) -> None:
        self.known: dict[tuple[Any, ...], Form] = {}
        self.last: Form = (Layout((), []), tuple, -1)
        self.layouts: dict[tuple[tuple[str, str], ...], Layout] = {}
        self._declared = {feature.name: feature for feature in features}
        self._weights = weights

    def read(self, situation: Situation) -> tuple[Layout, Values]:
        try:
            layout, get, _ = self.last = self.known[(*situation, *map(type, situation.values()))]
        except (KeyError, AttributeError, TypeError):
            flat: dict[str, Any] = {}
            _spread(check_situation(situation), "", flat, 0)
            signature = (*flat, *map(type, flat.values()))
            layout, get, _ = self.known.get(signature) or self._meet(signature, flat)
            return layout, get(flat)
        return layout, get(situation)

    def feature(self, name: str) -> Feature:
        """What is declared for a value: under its own name, or that of the list or mapping it is in."""
        wholes = [name, name.partition("[")[0], name.partition("[")[0].partition(".")[0]]
        declared = next((self._declared[whole] for whole in wholes if whole in self._declared), Feature(name))
        weight = next((self._weights[whole] for whole in wholes if whole in self._weights), declared.weight)
        return Feature(name, declared.range, declared.resolution, weight)

    def _meet(self, signature: tuple[Any, ...], flat: Mapping[str, Any]) -> Form:
        used = ((name, _KINDS[type(value)]) for name, value in flat.items() if self.feature(name).weight)
        kinds = tuple(sorted(used, key=lambda item: (item[1] != "number", item[0])))
        if len(self.known) >= MAX_LAYOUTS:
            self.known.clear()
            self.layouts = {key: layout for key, layout in self.layouts.items() if layout.entries}
        if kinds not in self.layouts:
            self.layouts[kinds] = Layout(kinds, [self.feature(name) for name, _ in kinds])
        layout = self.layouts[kinds]
        names = layout.names
        get = itemgetter(*names) if len(names) > 1 else lambda values: tuple([values[name] for name in names])
        # A feature that is left out could hide a new one in the count, so then there is no count.
        form = self.known[signature] = (layout, get, len(names) if len(names) == len(flat) else -1)
        return form


def _spread(value: Any, name: str, flat: dict[str, Any], depth: int) -> None:
    """Give each single value a name of its own: `pose.x`, `scan[3]`."""
    if depth > MAX_DEPTH or len(flat) >= MAX_VALUES:
        raise InputError(
            f"{name}: a situation may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep; reduce it first"
        )
    if type(value) in _KINDS:
        flat[name] = value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if not isinstance(key, str):
                raise InputError(f"the name {key!r:.60} in a situation must be a string")
            _spread(item, f"{name}.{key}" if depth else key, flat, depth + 1)
        if depth and not value:
            flat[f"{name}."] = None
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            _spread(item, sys.intern(f"{name}[{index}]"), flat, depth + 1)
        if not value:
            flat[f"{name}[]"] = None
    elif hasattr(value, "tolist"):
        _spread(value.tolist(), name, flat, depth + 1)
    elif isinstance(value, (str, Real)):
        flat[name] = str.__str__(value) if isinstance(value, str) else float(value)
    else:
        raise InputError(
            f"{name} is {value!r:.60}; a situation holds numbers, booleans, strings, lists and mappings"
        )
