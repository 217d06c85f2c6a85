"""Local memory: lessons, the layers that answer from them, and the evidence behind the error budget."""

from scp_body.memory.local import LocalMemory
from scp_body.memory.views import AdaptiveMemory, PatternStore

__all__ = ["AdaptiveMemory", "LocalMemory", "PatternStore"]
