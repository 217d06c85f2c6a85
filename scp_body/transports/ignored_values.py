"""Timestamps and serial numbers, which would make every situation of a remote body a new one."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from scp_body.messages import ToolSpec

log = logging.getLogger("scp_body")
_STAMP = re.compile(r"(?i:(.*_)?(ts|stamp|timestamp))|.*(_at|[a-z]At|Timestamp)|(?i:time|t|now)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_SERIAL = re.compile(r"(?i:(.*_)?(id|uuid|seq|sequence))|.*[a-z](Id|ID)")
SHOWN_VALUES = 12
"""An id counts as a serial number once this many different values have come, and none of them twice."""
MAX_NAMES = 256
DAY = 86400.0


class IgnoredValues:
    """Leaves out what `ignore` names or, where that is None, timestamps and serial numbers.

    Nothing is left out that a tool might need as an argument.
    """

    def __init__(self, body: str, tools: Iterable[ToolSpec], ignore: Collection[str] | None) -> None:
        arguments = [item for spec in tools for item in spec.parameters.get("properties", {}).items()]
        self._body = body
        self._ignore = ignore
        self._arguments = {name for name, _ in arguments}
        self._may_echo = any(_takes_an_id(facts) for _, facts in arguments)
        self._first: dict[str, set[str]] = {}
        self._recurring: set[str] = set()
        self._told: set[str] = set()

    def note(self, values: Mapping[str, Any], prefix: str = "") -> None:
        """See the situation of a new event, to learn which ids recur."""
        if self._ignore is not None or self._may_echo:
            return
        for name, value in values.items():
            path = prefix + name
            if isinstance(value, Mapping):
                self.note(value, f"{path}.")
            elif _SERIAL.fullmatch(name) and (path in self._first or len(self._first) < MAX_NAMES):
                first = self._first.setdefault(path, set())
                if repr(value) in first:
                    self._recurring.add(path)
                elif len(first) < SHOWN_VALUES:
                    first.add(repr(value))

    def without(self, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        return {
            name: self.without(value, f"{prefix}{name}.") if isinstance(value, Mapping) else value
            for name, value in values.items()
            if not self._is_ignored(prefix + name, name, value)
        }

    def _is_ignored(self, path: str, name: str, value: Any) -> bool:
        if self._ignore is not None:
            return path in self._ignore
        first = self._first.get(path)
        serial = first is not None and path not in self._recurring and repr(value) not in first
        if name in self._arguments or not (serial or (_STAMP.fullmatch(name) and _is_stamp(name, value))):
            return False
        if path not in self._told and len(self._told) < MAX_NAMES:
            self._told.add(path)
            log.info("%s: %s is left out of situations; `remote: ignore:` changes that", self._body, path)
        return True


def _is_stamp(name: str, value: Any) -> bool:
    """`look_at` may be a place and `time` a duration, so such names need a value that is a date."""
    if name.lower() in ("ts", "stamp", "timestamp", "updated_at"):
        return True
    if isinstance(value, str):
        return _DATE.match(value) is not None
    now = time.time()
    return type(value) in (int, float) and any(
        (now - DAY) * unit < value < (now + DAY) * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _takes_an_id(facts: Mapping[str, Any]) -> bool:
    bounded = facts.get("type") == "number" and "minimum" in facts and "maximum" in facts
    return not (bounded or "enum" in facts or facts.get("type") == "boolean")
