"""A scenario that needs no ROS, run in one process: the space, and a thread for each body."""

from __future__ import annotations

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from plexa_space.assembly import build_body, build_space, place_bodies, world_adapter
from plexa_space.control.live import Live
from plexa_space.control.local import offer
from plexa_space.control.verbs import Control
from plexa_space.dashboard.main import beside_this_process
from plexa_space.scenario import Scenario
from plexa_space.space import Space

SHOW_EVERY = 0.2
_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP") if hasattr(signal, name)
]


def needs_ros(scenario: Scenario) -> str:
    """Why a scenario cannot run in one process, or ""."""
    if world := world_adapter(scenario):
        return f"the world of {world.name} runs as a ROS node"
    for placed in place_bodies(scenario):
        parts = placed.adapter.embodiment if placed.adapter else None
        if parts and (
            parts.inputs or parts.outputs or any(each.service or each.action for each in parts.tools)
        ):
            return f"{placed.name} is bound to ROS topics, services or actions"
    return ""


@contextmanager
def local_space(scenario: Scenario) -> Iterator[Space]:
    """The scenario's space with all its bodies, not yet ticking. Leaving brings them to rest, and saves."""
    with build_space(scenario) as space:
        for placed in place_bodies(scenario):
            space.add_body(build_body(scenario, placed))
        yield space


class LocalRunner:
    """Runs like the ROS runner. `show` gets the seconds so far and the space's statistics."""

    def __init__(self, scenario: Scenario, show: Callable[[float, dict[str, Any]], object]) -> None:
        self.problems: list[str] = []
        self._scenario = scenario
        self._show = show
        self._ended = False

    def run(self, seconds: float | None) -> None:
        """Return, with every body at rest and all saved, after `seconds` or a signal."""
        before = {number: signal.signal(number, self._end) for number in _ENDING_SIGNALS}
        try:
            with (
                local_space(self._scenario) as space,
                Control(space.storage, Live(space, lambda: _stats(space))) as control,
                offer(control, space),
                beside_this_process(self._scenario.dashboard),
            ):
                self._watch(space, math.inf if seconds is None else seconds)
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _watch(self, space: Space, seconds: float) -> None:
        space.start()
        began = time.monotonic()
        while not self._ended and (left := began + seconds - time.monotonic()) > 0:
            time.sleep(min(SHOW_EVERY, left))
            self._show(time.monotonic() - began, _stats(space))
        lasted = time.monotonic() - began
        space.stop()
        self._show(lasted, _stats(space))

    def _end(self, *_: object) -> None:
        self._ended = True


def _stats(space: Space) -> dict[str, Any]:
    """Failures are a simulated world's, and there is none."""
    stats = space.stats()
    return stats | {
        "failures": 0,
        "bodies": {name: body | {"failures": 0} for name, body in stats["bodies"].items()},
    }
