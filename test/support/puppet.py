"""A node that a test steers through its standard input, whatever the state of the network.

`python -m support.puppet body|space MEMORY`. Each line in is [METHOD, ARGUMENT, ...], and each line out
is what it returned, both in JSON.
"""

import json
import sys
import threading
import time

from plexa_space import Space
from plexa_space.ros.space_node import SpaceNode
from scp_body import SCPBody, ToolCall, tool
from scp_body.brains import FunctionBrain
from scp_body.records import Lesson, TrailEntry
from scp_body.ros.node import BodyNode
from scp_body.ros.process import run_node


class Courier(SCPBody):
    """Is where the test puts it. It notes each call that it runs, and the longest gap in its ticks."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._calls, self._gap, self._ticked = [], 0.0, None

    @tool
    def leave(self, place: str) -> None:
        """Leave this place."""
        self._calls.append(["leave", place, self.state["place"]])

    @tool
    def honk(self, tune: str) -> None:
        """Sound the horn."""
        self._calls.append(["honk", tune])

    @tool(safe=True)
    def stop(self) -> None:
        """Stand still."""

    def sense(self):
        now = time.monotonic()
        self._gap, self._ticked = max(self._gap, now - (self._ticked or now)), now

    def go_to(self, place):
        """It arrives between two ticks."""
        with self._context.mailbox:
            self.set_state(place=place)

    def knows(self, place):
        with self._context.mailbox:
            return {"place": place} in [lesson.situation for lesson in self.local_memory.lessons()]

    def record(self):
        return {"calls": self._calls, "gap": self._gap}

    def stop_trail(self):
        return [entry.text for entry in self._context.storage.load(TrailEntry, kind="stop")]


class Dispatch(Space):
    def honk(self, tune):
        self.invoke("courier", ToolCall("honk", {"tune": tune}))

    def presence(self):
        return self.stats()["bodies"].get("courier", {}).get("presence")

    def stored_places(self):
        return [lesson.situation["place"] for lesson in self.storage.load(Lesson)]


def obey(puppet):
    def follow():
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            try:
                result = getattr(puppet, method)(*arguments)
            except OSError:
                result = None
            print(json.dumps(result), flush=True)

    threading.Thread(target=follow, daemon=True).start()
    return puppet


def build():
    role, memory = sys.argv[1:3]
    if role == "body":
        return BodyNode("courier", lambda _: obey(Courier("courier", memory=memory))).start()
    brain = FunctionBrain(lambda situation: ToolCall("leave", dict(situation)), delay=0.2)
    return SpaceNode(lambda: obey(Dispatch(brain=brain, memory=memory))).start()


if __name__ == "__main__":
    sys.exit(run_node(build))
