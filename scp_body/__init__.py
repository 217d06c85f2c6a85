"""One body: its tools, its gate and its local memory. Complete without a space."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from scp_body.decision import Answer, Decision, ToolCall, Why
from scp_body.errors import InputError
from scp_body.limits import Limit
from scp_body.messages import Event, Priority, Refusal
from scp_body.situation import Feature, Situation
from scp_body.tools import tool

if TYPE_CHECKING:
    from scp_body.body import NoAnswerError, RefusedError, SCPBody
    from scp_body.memory.views import AdaptiveMemory, PatternStore

__all__ = [
    "AdaptiveMemory", "Answer", "Decision", "Event", "Feature", "InputError", "Limit", "NoAnswerError",
    "PatternStore", "Priority", "Refusal", "RefusedError", "SCPBody", "Situation", "ToolCall", "Why", "tool",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Load NumPy and pydantic only for those who use a body or a memory."""
    if name not in __all__:
        raise AttributeError(f"module 'scp_body' has no attribute {name!r}")
    module = "memory.views" if name in ("AdaptiveMemory", "PatternStore") else "body"
    return getattr(importlib.import_module(f"scp_body.{module}"), name)
