"""A recording of any kind, and the body that it is replayed through."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plexa_space.replay.feed import Row, Savings, feed
from plexa_space.replay.tables import read_table
from scp_body.body import SCPBody
from scp_body.clock import SteppedClock
from scp_body.errors import InputError

if TYPE_CHECKING:
    from plexa_space.scenario import Scenario


class _Dated(SteppedClock):
    """Lockstep, so that a replay repeats exactly; but lessons that are kept bear today's date."""

    wall = staticmethod(time.time)


class Recording:
    """With a scenario, its body's features, tools and limits apply. A bag needs one."""

    def __init__(
        self, path: Path, decision: str, ignore: Sequence[str], scenario: Scenario | None, body: str
    ) -> None:
        self._scenario, self._name = scenario, body
        self.notes: list[str] = []
        if not (path.is_dir() or path.suffix.lower() in (".db3", ".mcap")):
            self.rows = read_table(path, decision or "decision", ignore)
            return
        if path.is_dir() and not (path / "metadata.yaml").is_file():
            raise InputError(f"{path} is a folder, and no bag (it has no metadata.yaml); name a file in it")
        if scenario is None:
            raise InputError(f"{path}: a bag needs --scenario, whose bindings say what its topics mean")
        from plexa_space.replay.bags import read_bag

        with self._body(memory=None) as reader:
            rows, self.notes = read_bag(path, reader, decision)
        self.rows = [
            Row({key: value for key, value in row.situation.items() if key not in ignore}, row.decision)
            for row in rows
        ]

    def replay(self, budget: float | None, save: bool, progress: Callable[[], object]) -> Savings:
        """Start from an empty memory or, to `save`, from the scenario's."""
        options: dict[str, Any] = {} if save else {"memory": None}
        with self._body(**options, **({} if budget is None else {"error_budget": budget})) as body:
            before = len(body.local_memory.lesson_ids())
            savings = feed(body, self.rows, progress)
            if save and self._scenario:
                kept = len(body.local_memory.lesson_ids()) - before
                self.notes.append(f"Kept {kept:,} lessons, for this goal and brain:={self._scenario.brain}.")
        return savings

    def _body(self, **options: Any) -> Any:
        options |= {"clock": _Dated(), "rng": random.Random(0)}
        if self._scenario is None:
            return SCPBody("replay", **options)
        from plexa_space.assembly import build_body, find_body, place_bodies

        placed = find_body(self._scenario, self._name) if self._name else place_bodies(self._scenario)[0]
        return build_body(self._scenario, placed, **options)
