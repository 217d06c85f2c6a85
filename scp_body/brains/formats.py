"""How a reply is held to its form. What a model turns down is remembered, and not asked of it again."""

from __future__ import annotations

import re
from collections.abc import Sequence

from scp_body.brains.prompt import Prompt
from scp_body.brains.reply import REPLY_TOOL
from scp_body.brains.request import ReplyFormat, Request
from scp_body.brains.schema import Dialect, Form, InexpressibleError, Schema, reply_schema
from scp_body.brains.settings import BrainSettings

_OUT_OF_RANGE = re.compile(r"^[\w.\[\]]+ is \S+; it must be (at least|at most|above|below) ")
_COMPLAINTS = {
    "temperature": r"temperature",
    "cache": r"cach(e|ing)",
    "schema": r"schema|format|output_?config|structured|grammar",
    "tools": r"tool|function",
}


class Formats:
    """A provider sets what its models may take: the `schema` dialect, `temperature` and `cache`."""

    def __init__(self, settings: BrainSettings) -> None:
        self.dialect = Dialect(strict=True, bounds=True)
        self.refused: set[str] = set()
        self._settings = settings
        self._schemas: dict[str, tuple[Form, Dialect, Schema]] = {}

    def request(self, prompt: Prompt, turns: tuple[tuple[str, str], ...], timeout: float) -> Request:
        """The request in the firmest format that the model has not turned down."""
        temperature = self._settings.temperature
        if temperature is None and "temperature" not in self.refused:
            temperature = 0.0
        request = Request(prompt.system, turns, "text", {}, temperature, "cache" not in self.refused, timeout)
        if self._allows("schema"):
            try:
                return request._replace(format="schema", schema=self._schema(prompt.form, self.dialect))
            except InexpressibleError:
                pass
        if self._allows("tools") or self._settings.reply_format == "schema":
            system = f"{prompt.system}\nGive that object as the arguments of one call to {REPLY_TOOL}."
            schema = self._schema(prompt.form, Dialect(strict=False, bounds=True))
            return request._replace(system=system, format="tools", schema=schema)
        return request

    def give_up(self, request: Request, complaint: str) -> bool:
        """Drop the part of `request` that the server complained of, unless the user asked for it."""
        optional = {
            "temperature": request.temperature is not None and self._settings.temperature is None,
            "cache": request.cache,
            request.format: self._settings.reply_format == "auto",
        }
        for part, pattern in _COMPLAINTS.items():
            if optional.get(part) and re.search(pattern, complaint, re.IGNORECASE):
                self.refused.add(part)
                return True
        return False

    def note(self, corrections: Sequence[str]) -> None:
        """A model that leaves a range again after being told gets its numbers in steps from then on."""
        if sum(bool(_OUT_OF_RANGE.search(correction)) for correction in corrections) > 1:
            self.dialect = self.dialect._replace(steps=True)

    def _schema(self, form: Form, dialect: Dialect) -> Schema:
        """A kind of body tends to ask in the same form again, so its last schema is kept."""
        kind = form.asker.kind if form.asker else ""
        last = self._schemas.get(kind)
        if last is None or last[:2] != (form, dialect):
            last = self._schemas[kind] = (form, dialect, reply_schema(form, dialect))
        return last[2]

    def _allows(self, format: ReplyFormat) -> bool:
        chosen = self._settings.reply_format
        return format not in self.refused if chosen == "auto" else chosen == format
