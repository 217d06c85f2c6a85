"""A small body and its space, as nodes: `python -m support.rover body|space MEMORY [--ros-args ...]`."""

import asyncio
import os
import sys
import threading
from typing import Annotated

from pydantic import Field
from std_msgs.msg import Float64

from plexa_space.ros import space_node
from plexa_space.ros.space_node import SpaceNode
from plexa_space.space import Space
from scp_body.body import SCPBody
from scp_body.brains import Brain, Thought
from scp_body.decision import ToolCall
from scp_body.ros import process
from scp_body.ros.node import BodyNode
from scp_body.ros.process import run_node
from scp_body.tools import tool


class Rover(SCPBody):
    """Reads ~/distance and commands ~/speed."""

    @tool
    def drive(self, speed: Annotated[float, Field(ge=0, le=1)]) -> str:
        """Drive ahead."""
        self.motor.publish(Float64(data=float(speed)))
        return "driving"

    @tool(needs_approval=True)
    def honk(self, times: int) -> int:
        """Sound the horn."""
        return times

    @tool
    async def dock(self) -> None:
        """Go to the charger, which takes for ever."""
        await asyncio.Event().wait()

    @tool
    def freeze(self) -> None:
        """Hold up the tick for ever."""
        print("frozen", flush=True)
        threading.Event().wait()

    @tool
    def halt(self) -> None:
        """Slow down. It hides a method of SCPBody, as a tool of this name may."""

    @tool(safe=True)
    def brake(self) -> None:
        """Stop."""
        self.motor.publish(Float64(data=0.0))


def open_rover(node):
    process.HUNG_AFTER = 3
    rover = Rover(node.body_name, goal="Roam.", memory=sys.argv[2], stands_for=60)
    rover.motor = node.create_publisher(Float64, "~/speed", 10)
    node.create_subscription(
        Float64, "~/distance", lambda message: rover.set_state(distance=message.data), 10
    )
    return rover


class Teacher(Brain):
    """Its server counts as down while the file MEMORY.down exists."""

    def ask(self, question):
        return Thought(question.asker and ToolCall("drive", {"speed": 0.5}))

    def check(self, question=None):
        return ["the server is down"] if os.path.exists(f"{sys.argv[2]}.down") else []


def open_space():
    space_node.CHECK_EVERY = 0.1
    return Space(goal="Roam.", brain=Teacher(), memory=sys.argv[2])


if __name__ == "__main__":
    is_body = sys.argv[1] == "body"
    sys.exit(run_node(lambda: (BodyNode("rover", open_rover) if is_body else SpaceNode(open_space)).start()))
