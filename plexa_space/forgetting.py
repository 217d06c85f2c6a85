"""A person's removal of lessons and rules."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from plexa_space.vertical_memory import VerticalMemory
from scp_body.decision import as_call
from scp_body.errors import InputError
from scp_body.records import Lesson, Removal, StoredRule
from scp_body.storage import Storage

PAGE = 500


def forget(ids: Sequence[str], rules: VerticalMemory, reason: str, time: float) -> list[str]:
    """Remove all of these or, with an unknown id among them, none. Returns the ids of the twins that went."""
    storage, wanted = rules.storage, set(ids)
    found = [rule for rule in rules.rules() if rule.id in wanted]
    lessons: list[Lesson] = []
    if rest := wanted - {rule.id for rule in found}:
        # A stored rule that cannot be read is not among those in use.
        found += storage.load(StoredRule, ids=rest)
        lessons = storage.load(Lesson, ids=rest)
    if unknown := wanted - {rule.id for rule in found} - {lesson.id for lesson in lessons}:
        raise InputError(f"no lesson or rule has the id {min(unknown)!r:.80}; nothing was forgotten")
    twins = list(_twins_of(lessons, storage))
    gone: list[StoredRule | Lesson] = [*found, *lessons, *twins]
    removals = [Removal(each.id, each.task, reason, time) for each in gone]
    for removal in removals:
        storage.put(removal)
    rules.absorb(removals)
    return [twin.id for twin in twins]


def _twins_of(lessons: Sequence[Lesson], storage: Storage) -> Iterator[Lesson]:
    """The other lessons of their tasks with the same decision in the same situation.

    Bodies that ask at one moment each get one, and an audit repeats one.
    """
    given = {lesson.id for lesson in lessons}
    for task in {lesson.task for lesson in lessons}:
        said = {_saying(lesson) for lesson in lessons if lesson.task == task}
        calls = [as_call(lesson.decision) for lesson in lessons if lesson.task == task]
        ids = [
            identity
            for identity in storage.ids(Lesson, task=task, newest_first=True)
            if identity not in given
        ]
        for start in range(0, len(ids), PAGE):
            page = storage.load(Lesson, ids=ids[start : start + PAGE])
            yield from (each for each in page if as_call(each.decision) in calls and _saying(each) in said)


def _saying(lesson: Lesson) -> str:
    call = as_call(lesson.decision)
    return json.dumps([lesson.situation, call.tool, call.arguments], sort_keys=True, default=str)
