"""What a vertical memory reads from the storage as it starts."""

from __future__ import annotations

from plexa_space.rules.casebook import MAX_CASES
from plexa_space.rules.library import ID_PREFIX
from scp_body.records import Lesson, Outcome, Record, Removal, StoredRule
from scp_body.storage import Storage

RECENT_FAILURES = 1000


def recall(storage: Storage) -> list[Record]:
    """The rules and their removals, each task's latest lessons, and then the failures of their bodies.

    A body that bypasses the cache leaves no lessons, and so its failures teach nothing here.
    """
    removed = [identity for identity in storage.ids(Removal) if identity.startswith(ID_PREFIX)]
    records: list[Record] = [*storage.load(Removal, ids=removed)] if removed else []
    records += storage.load(StoredRule)
    learners: set[tuple[str, str]] = set()
    for task in storage.count_by(Lesson, "task"):
        lessons = storage.load(Lesson, task=task, newest_first=True, limit=MAX_CASES)
        learners.update((task, lesson.body) for lesson in lessons)
        records += reversed(lessons)
    failures = storage.load(Outcome, success=False, newest_first=True, limit=RECENT_FAILURES)
    return records + [each for each in reversed(failures) if (each.task, each.body) in learners]
