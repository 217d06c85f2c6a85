"""The space: many bodies under one brain."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plexa_space.space import Space
    from plexa_space.vertical_memory import VerticalMemory

__all__ = ["Space", "VerticalMemory"]
_HOMES = {"Space": "space", "VerticalMemory": "vertical_memory"}


def __getattr__(name: str) -> Any:
    """Load on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'plexa_space' has no attribute {name!r}")
    return getattr(importlib.import_module(f"plexa_space.{_HOMES[name]}"), name)
