"""A person's removal of lessons and rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from plexa_space.vertical_memory import VerticalMemory
from scp_body.decision import as_call
from scp_body.errors import InputError
from scp_body.records import Lesson, Removal, StoredRule
from scp_body.situation import same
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
        ours = [lesson for lesson in lessons if lesson.task == task]
        originals = defaultdict(list)
        for lesson in ours:
            originals[_outline(lesson.situation)].append(lesson)
        ids = storage.ids_like(ours[0]) if len(ours) == 1 else storage.ids(Lesson, task=task)
        for start in range(0, len(ids), PAGE):
            for each in storage.load(Lesson, ids=ids[start : start + PAGE]):
                alike = originals.get(_outline(each.situation))
                if alike and each.id not in given and any(_say_the_same(each, other) for other in alike):
                    yield each


def _outline(value: Any) -> Hashable:
    """Quick to make, and equal for equal situations. A list goes by its first few items."""
    if type(value) is dict:
        return frozenset(map(_outline, value.values()))
    if type(value) is list:
        return tuple(map(_outline, value[:8]))
    return value if isinstance(value, (float, int, str)) else None


def _say_the_same(one: Lesson, other: Lesson) -> bool:
    return same(one.situation, other.situation) and as_call(one.decision) == as_call(other.decision)
