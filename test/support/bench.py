"""A small body, and a space around it in lockstep."""

import threading
from typing import Annotated, Literal

from pydantic import Field

from plexa_space import Space
from scp_body import SCPBody, ToolCall, tool
from scp_body.clock import SteppedClock
from scp_body.messages import Decided

TICK = 1 / 60
SLOW = ToolCall("drive", {"speed": 0.2})
FAST = ToolCall("drive", {"speed": 0.9})


class Rover(SCPBody):
    features = {"gap": (0.0, 10.0)}  # noqa: RUF012

    def __init__(self, *args, **kwargs):
        self.calls = []
        self.decided = []
        self.good = None
        super().__init__(*args, **kwargs)
        self.listen(lambda message: isinstance(message, Decided) and self.decided.append(message))
        self.set_state(gap=5.0)

    @tool
    def drive(self, speed: Annotated[float, Field(ge=0, le=1)]) -> str:
        """Drive ahead."""
        self.calls.append(ToolCall("drive", {"speed": speed}))
        return "driving"

    @tool
    def turn(self, side: Literal["left", "right"]) -> None:
        """Turn on the spot."""
        self.calls.append(ToolCall("turn", {"side": side}))

    @tool(safe=True)
    def stop(self) -> None:
        """Stand still."""
        self.calls.append(ToolCall("stop"))

    def evaluate_outcome(self, state):
        return self.good

    @property
    def moves(self):
        return [call for call in self.calls if call.tool != "stop"]

    @property
    def refusals(self):
        return [decided.refusal.code for decided in self.decided if decided.refusal]


class Stuck(Rover):
    """Its tick hangs, from `hang` until `go_on`."""

    def hang(self):
        self._hanging, self._free = threading.Event(), threading.Event()
        self._ticking = threading.Thread(target=self.tick)
        self._ticking.start()
        assert self._hanging.wait(30)

    def go_on(self):
        self._free.set()
        self._ticking.join(30)

    def sense(self):
        self._hanging.set()
        self._free.wait(30)


class Bench:
    """A space whose brain takes `delay` seconds, and whose time moves only in `run`."""

    def __init__(self, brain=lambda situation: SLOW, delay=0.5, **options):
        self.clock = SteppedClock(delay)
        self.space = Space(brain=brain, clock=self.clock, **{"goal": "explore", **options})

    def add(self, *args, cls=Rover, **options):
        return self.space.add_body(cls(*args, clock=self.clock, **options))

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            for body in list(self.space.bodies.values()):
                body.guarded_tick()
            self.clock.advance(TICK)

    @property
    def brain_calls(self):
        return self.space.stats()["brain_calls"]
