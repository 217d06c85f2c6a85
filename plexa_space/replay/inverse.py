"""From recorded commands back to a decision: the call of a declared tool that best reproduces them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from scp_body.bindings import Muscle
from scp_body.bindings.embodiment import BoundTool
from scp_body.bindings.fields import Steps, read_at
from scp_body.bindings.forms import TWIST, TWIST_STAMPED
from scp_body.bindings.templates import NoValueError
from scp_body.decision import ToolCall
from scp_body.errors import InputError

TOLERANCE = 0.15
"""How far a recorded field may be from a call's, as a share of the span that the tools can give it."""
NEARLY_SAME = 0.01
"""Of two calls that fit this alike, the safe one wins, and else the one declared first."""
SMALLEST_SPAN = 0.01
MAX_COMBINATIONS = 1024
Leaves = dict[Steps, Any]
"""Values by topic and path. A path that ends in LENGTH is a list's length, as text."""
LENGTH = "#"


class Inverse:
    """Tools that are Python, that publish nothing or that take free text cannot be inferred."""

    def __init__(self, body: Muscle) -> None:
        self._body = body
        tools = sorted(body.embodiment.tools, key=lambda tool: not tool.safe)
        self._candidates = [(tool, fixed) for tool in tools for fixed in _combinations(tool)]
        self.tools = {tool.name for tool, _ in self._candidates}
        """The names of those that can be."""
        self._lowest: dict[Steps, float] = {}
        self._highest: dict[Steps, float] = {}
        self._zeros: Leaves = {
            (port.topic, *("twist",) * (port.type == TWIST_STAMPED), part, axis): 0.0
            for port in body.embodiment.outputs
            if port.type in (TWIST, TWIST_STAMPED)
            for part in ("linear", "angular")
            for axis in "xyz"
        }

    def call_for(self, recorded: Mapping[str, Any]) -> ToolCall | None:
        """`recorded` has a message by topic. None where no call comes within the tolerance."""
        fits = []
        for tool, fixed in self._candidates:
            try:
                if fit := self._fit(tool, fixed, recorded):
                    fits.append(fit)
            except NoValueError:
                continue
        best, least = None, TOLERANCE + NEARLY_SAME
        for call, leaves in fits:
            if (error := self._error(leaves, recorded)) < least - NEARLY_SAME:
                best, least = call, error
        return best

    def _fit(
        self, tool: BoundTool, fixed: Mapping[str, Any], recorded: Mapping[str, Any]
    ) -> tuple[ToolCall, Leaves] | None:
        """Gauss-Newton on the numeric arguments, each as a share of its range. One step is usual."""
        free = {name: each for name, each in tool.parameters.items() if name not in fixed}

        def call_at(shares: Any) -> ToolCall:
            numbers = {}
            for (name, each), share in zip(free.items(), shares, strict=True):
                low, high = each.min or 0.0, each.max or 0.0
                number = low + float(share) * (high - low)
                numbers[name] = (
                    round(number) if each.type == "integer" else min(max(round(number, 6), low), high)
                )
            return ToolCall(tool.name, {**fixed, **numbers})

        shares = np.full(len(free), 0.5)
        leaves = self._predict(call_at(shares), recorded)
        if not recorded.keys() <= {path[0] for path in leaves}:
            return None
        paths = [
            path for path, value in leaves.items() if _is_number(value) and _is_number(_read(recorded, path))
        ]
        target = np.array([_read(recorded, path) for path in paths], float)
        if not np.isfinite(target).all():
            return None

        def values(at: Any) -> Any:
            found = self._predict(call_at(at), recorded)
            return np.array([found.get(path, 0.0) for path in paths], float)

        unseen = list(free)
        for width in (1.0, 0.2, 0.05) if free and paths else ():
            steps = np.eye(len(free)) * width / 2
            ends = [(np.clip(shares - step, 0, 1), np.clip(shares + step, 0, 1)) for step in steps]
            slopes = np.array([(values(high) - values(low)) / (high - low).sum() for low, high in ends])
            unseen = [
                name for name, slope in zip(free, slopes, strict=True) if name in unseen and not slope.any()
            ]
            spans = np.array([self._span(path) for path in paths])
            step = np.linalg.lstsq((slopes / spans).T, (target - values(shares)) / spans, rcond=None)[0]
            shares = np.clip(shares + step, 0, 1)
        # An argument that shows in no message can only be its default.
        defaults = {name: free[name].default for name in unseen}
        if None in defaults.values():
            return None
        call = ToolCall(tool.name, {**call_at(shares).arguments, **defaults})
        return call, self._predict(call, recorded)

    def _predict(self, call: ToolCall, recorded: Mapping[str, Any]) -> Leaves:
        """A call's fields on the recorded topics. It also learns how far each field can range."""
        leaves: Leaves = {path: zero for path, zero in self._zeros.items() if path[0] in recorded}
        for command in self._body.commands_for(call):
            if command.topic in recorded:
                leaves[command.topic,] = None
                leaves.update(_leaves(command.fields, (command.topic,)))
        for path, value in leaves.items():
            if _is_number(value):
                self._lowest[path] = min(value, self._lowest.get(path, 0.0))
                self._highest[path] = max(value, self._highest.get(path, 0.0))
        return leaves

    def _span(self, path: Steps) -> float:
        return max(self._highest[path] - self._lowest[path], SMALLEST_SPAN)

    def _error(self, leaves: Leaves, recorded: Mapping[str, Any]) -> float:
        """The worst field's. One that another tool sets, and this leaves out, is zero."""
        worst = 0.0
        left_out = {path: 0.0 for path in self._lowest if path[0] in recorded and path not in leaves}
        for path, value in (leaves | left_out).items():
            seen = _read(recorded, path)
            if _is_number(value) and _is_number(seen):
                error = abs(float(seen) - value) / self._span(path)
                worst = max(worst, error if np.isfinite(error) else np.inf)
            elif (
                value is not None and path not in left_out and not hasattr(seen, "nanosec") and seen != value
            ):
                return np.inf
        return worst


def _combinations(tool: BoundTool) -> Iterator[dict[str, Any]]:
    """Each way to choose the arguments that are not numbers in a range."""
    discrete = {
        name: each.choices or (() if each.default is None else (each.default,))
        for name, each in tool.parameters.items()
        if each.min is None
    }
    if tool.safe or tool.set or tool.publish:
        for number, values in enumerate(itertools.product(*discrete.values())):
            if number == MAX_COMBINATIONS:
                raise InputError(
                    f"tool {tool.name} has over {MAX_COMBINATIONS} choices; name a topic with --decision"
                )
            yield dict(zip(discrete, values, strict=True))


def _leaves(fields: Any, path: Steps) -> Iterator[tuple[Steps, Any]]:
    if isinstance(fields, Mapping):
        for name, value in fields.items():
            if name != "header":
                yield from _leaves(value, (*path, name))
    elif isinstance(fields, (list, tuple)):
        yield (*path, LENGTH), str(len(fields))
        for index, value in enumerate(fields):
            yield from _leaves(value, (*path, index))
    else:
        yield path, fields


def _read(recorded: Mapping[Any, Any], path: Steps) -> Any:
    topic, *steps = path
    try:
        if steps[-1:] == [LENGTH]:
            return str(len(read_at(recorded[topic], steps[:-1])))
        return read_at(recorded[topic], steps)
    except (AttributeError, IndexError, TypeError):
        return None


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, np.number)) and not isinstance(value, bool)
