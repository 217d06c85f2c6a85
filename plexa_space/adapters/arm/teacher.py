"""The scripted teacher: to and fro between two poses."""

import math

from scp_body import ToolCall
from scp_body.situation import Situation

PICK, PLACE = (0.8, 0.8), (-0.8, -0.4)


def teach(situation: Situation) -> ToolCall:
    joint1, joint2 = PLACE if math.dist(situation["joints"], PICK) < 0.2 else PICK
    return ToolCall("move", {"joint1": joint1, "joint2": joint2})
