"""The errors that bad input raises, and the words they share."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A value was not acceptable. The message names it and what would be valid."""


class MissingExtraError(InputError):
    """A feature needs a package that is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        from scp_body.installation import pip_advice

        super().__init__(f"{feature} needs more packages. To add them, {pip_advice(extra)}")


def unknown(what: str, value: object, valid: Iterable[str]) -> str:
    """Say that `value` is no known `what`, with the likeliest meaning and all valid choices."""
    choices = sorted(valid)
    near = difflib.get_close_matches(str(value)[:200], choices, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    return f"unknown {what} {value!r:.200}{hint}; valid: {', '.join(choices) or 'none':.2000}"


def explain(error: ValidationError) -> str:
    """Put pydantic's findings on one line, each with its key and the value that was given."""
    findings = []
    for item in error.errors(include_url=False)[:5]:
        key = ".".join(str(part) for part in item["loc"])
        given = "" if item["type"] == "missing" else f" (got {item['input']!r:.60})"
        problem = item["msg"].removeprefix("Value error, ")
        findings.append(f"{key}: {problem}{given}" if key else problem)
    return "; ".join(findings)
