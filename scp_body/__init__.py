"""One body: its tools, its gate and its local memory. Complete without a space."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scp_body.lazy import on_first_use

if TYPE_CHECKING:
    from scp_body.body import NoAnswerError, RefusedError, SCPBody
    from scp_body.decision import Answer, Decision, ToolCall, Why
    from scp_body.errors import InputError
    from scp_body.limits import Limit
    from scp_body.memory.views import AdaptiveMemory, PatternStore
    from scp_body.messages import Event, Priority, Refusal
    from scp_body.situation import Feature, Situation
    from scp_body.tools import tool

__all__ = [
    "AdaptiveMemory", "Answer", "Decision", "Event", "Feature", "InputError", "Limit", "NoAnswerError",
    "PatternStore", "Priority", "Refusal", "RefusedError", "SCPBody", "Situation", "ToolCall", "Why", "tool",
]  # fmt: skip
__getattr__ = on_first_use(
    __name__,
    {
        **dict.fromkeys(("NoAnswerError", "RefusedError", "SCPBody"), "body"),
        **dict.fromkeys(("Answer", "Decision", "ToolCall", "Why"), "decision"),
        **dict.fromkeys(("AdaptiveMemory", "PatternStore"), "memory.views"),
        **dict.fromkeys(("Event", "Priority", "Refusal"), "messages"),
        **dict.fromkeys(("Feature", "Situation"), "situation"),
        "InputError": "errors",
        "Limit": "limits",
        "tool": "tools",
    },
)
