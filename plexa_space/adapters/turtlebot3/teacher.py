"""The scripted teacher: ahead while the way is clear, and else a turn."""

from scp_body import ToolCall
from scp_body.situation import Situation


def teach(situation: Situation) -> ToolCall:
    scan = situation["scan"]
    if scan["front"] > 0.6:
        return ToolCall("drive", {"speed": 0.2 if scan["front"] > 1.0 else 0.1})
    cornered_on_the_left = scan["left"] < 0.35 and scan["right"] > 0.6
    return ToolCall("turn", {"direction": "right" if cornered_on_the_left else "left"})
