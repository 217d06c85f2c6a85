"""The tasks in a memory: which are in use, how two differ, and which to adopt from."""

from __future__ import annotations

import difflib
import json
from collections.abc import Callable, Mapping

from plexa_space.control.shapes import Data
from scp_body.errors import InputError, unknown
from scp_body.records import Flag, Lesson, StoredRule, Task
from scp_body.storage import Storage
from scp_body.task import USED

CONTEXT = 3
"""Words that are shown on each side of a change in a text."""


class Tasks:
    """`in_use` gives the task of each body that is present."""

    def __init__(self, storage: Storage, in_use: Callable[[], Mapping[str, str]]) -> None:
        self._storage = storage
        self.in_use = in_use

    def all(self) -> list[Task]:
        """Those in use first, then the last used. Lessons whose task was never stored get a blank one."""
        storage, in_use = self._storage, set(self.in_use().values())
        tasks = {task.id: task for task in storage.load(Task)}
        for identity in storage.count_by(Lesson, "task").keys() - tasks.keys():
            tasks[identity] = Task(identity, "", "", "", {}, {}, False, False)
        used = {flag.id.removeprefix(USED): flag.time for flag in storage.load(Flag)}
        newest_first = [*tasks.values()][::-1]
        return sorted(newest_first, key=lambda task: (task.id not in in_use, -used.get(task.id, 0.0)))

    def named(self, name: str) -> Task:
        """By its id, the start of its id, or the name of a body that is on it."""
        if task := self._storage.get(Task, self.in_use().get(name, name)):
            return task
        tasks = self.all()
        matching = [task for task in tasks if task.id == name] or [
            task for task in tasks if task.id.startswith(name)
        ]
        if len(matching) != 1:
            raise InputError(unknown("task", name, [*(task.id for task in tasks), *self.in_use()]))
        return matching[0]

    def summaries(self) -> list[Data]:
        """Of those that have learned something, are in use, or were the last of their kind."""
        lessons, rules = (self._storage.count_by(kind, "task") for kind in (Lesson, StoredRule))
        in_use, tasks = self.in_use(), self.all()
        wanted = {*lessons, *rules, *in_use.values(), *(task.id for task in latest_by_kind(tasks).values())}
        return [
            {key: getattr(task, key) for key in ("id", "kind", "goal", "simulated", "scripted")}
            | {"lessons": lessons.get(task.id, 0), "rules": rules.get(task.id, 0)}
            | {"bodies": [body for body, identity in in_use.items() if identity == task.id]}
            for task in tasks
            if task.id in wanted
        ]

    def pair(self, source: str, target: str) -> tuple[Task, Task]:
        """The tasks to adopt between. By default: to the one in use, from the nearest of its kind."""
        tasks = self.all()
        learned = {*self._storage.count_by(Lesson, "task"), *self._storage.count_by(StoredRule, "task")}
        sources = [self.named(source)] if source else [task for task in tasks if task.id in learned]
        if target:
            targets = [self.named(target)]
        else:
            in_use = set(self.in_use().values())
            targets = [task for task in tasks if task.id in in_use] or list(latest_by_kind(tasks).values())
        pairs = [
            (old, new)
            for new in targets
            for old in sources
            if old != new and (old.kind == new.kind or (source and len(targets) == 1))
        ]
        if not pairs:
            raise InputError(
                "nothing to adopt: no other task of that kind has lessons or rules. A changed task is known "
                "once it has run. `plexa memory tasks` lists them"
            )
        if len(goals := {new.id for _, new in pairs}) > 1:
            raise InputError(f"several tasks could adopt: {', '.join(sorted(goals))}. Name one with --to")
        distances = {old.id: _distance(old, new) for old, new in pairs}
        best, new = min(pairs, key=lambda pair: distances[pair[0].id])
        if rivals := [
            old
            for old, _ in pairs
            if old.goal != best.goal and distances[old.id][:2] == distances[best.id][:2]
        ]:
            listed = "; ".join(f"{task.id} ({task.goal:.60})" for task in (best, *rivals))
            raise InputError(f"these tasks are equally like {new.id}: {listed}. Name one with --from")
        return best, new


def latest_by_kind(tasks: list[Task]) -> dict[str, Task]:
    """From tasks in the order of `Tasks.all`."""
    return {task.kind: task for task in reversed(tasks) if task.kind}


def differences(old: Task, new: Task) -> list[Data]:
    """Each `part` that differs, with what it was `before` and is `after`. Of a text, the changed words."""
    found: list[tuple[str, object, object]] = [
        (part, getattr(old, part), getattr(new, part)) for part in ("kind", "simulated", "scripted")
    ]
    for part in ("goal", "prompt"):
        found += [(part, *change) for change in _changed_words(getattr(old, part), getattr(new, part))]
    for label, before, after in (("tool", old.tools, new.tools), ("feature", old.features, new.features)):
        found += [(f"{label} {name}", before.get(name), after.get(name)) for name in {**before, **after}]
    return [
        {"part": part, "before": before, "after": after} for part, before, after in found if before != after
    ]


def _changed_words(before: str, after: str) -> list[tuple[str, str]]:
    old, new = before.split(), after.split()
    return [
        (" ".join(old[group[0][1] : group[-1][2]]), " ".join(new[group[0][3] : group[-1][4]]))
        for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)
    ]


def _distance(old: Task, new: Task) -> tuple[float, ...]:
    """Lessons must fit the tools and features first of all; then the goal counts, then the teacher."""

    def unlike(part: str) -> float:
        before, after = (json.dumps(getattr(task, part), sort_keys=True).split() for task in (old, new))
        return 1 - difflib.SequenceMatcher(None, before, after).ratio()

    misfits = len(old.tools.keys() - new.tools.keys()) + len(old.features.keys() ^ new.features.keys())
    return (
        misfits,
        unlike("goal"),
        old.scripted != new.scripted,
        unlike("prompt") + unlike("tools"),
        old.simulated != new.simulated,
    )
