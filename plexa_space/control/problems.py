"""What is wrong with a space or a body, from its figures."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def problems_in(stats: Mapping[str, Any]) -> list[str]:
    """A sentence for each. A body that has left has none."""
    if stats.get("presence") == "left":
        return []
    if stats.get("presence") == "lost":
        return ["silent: nothing has been heard from it"]
    labels = {"stopped": "stopped", "fault": "fault", "brain_problem": "brain", "storage_problem": "storage"}
    return [f"{label}: {stats[key]}" for key, label in labels.items() if stats.get(key)]
