"""The scripted teacher: the rule of thumb in system-prompt.md, applied to the situation and nothing else."""

from __future__ import annotations

from scp_body.brains.base import Thought
from scp_body.decision import ToolCall
from scp_body.situation import Situation

GAINS = {"pole_angle": 2.0, "pole_spin": 0.5, "cart_pos": 0.1, "cart_speed": 0.15}
SLIGHT = 0.05
"""A push weaker than this hardly matters."""


def _push(direction: str, magnitude: float) -> ToolCall:
    return ToolCall("apply_force", {"direction": direction, "magnitude": round(min(magnitude, 1.0), 3)})


def teach(situation: Situation) -> Thought:
    need = sum(gain * situation[name] for name, gain in GAINS.items())
    toward, away = ("right", "left") if need > 0 else ("left", "right")
    also_ok = (ToolCall("hold"), _push(away, 0.0)) if abs(need) < SLIGHT else ()
    return Thought(_push(toward, abs(need)), also_ok, reason=f"the need is {need:+.3f}")
