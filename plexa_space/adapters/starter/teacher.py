"""The scripted teacher, for `brain: scripted`. With an LLM for a brain, this file is not used."""

from scp_body import ToolCall
from scp_body.situation import Situation


def teach(situation: Situation) -> ToolCall:
    if situation["scan"]["front"] > 0.6:
        return ToolCall("drive", {"speed": 0.3})
    return ToolCall("turn")
