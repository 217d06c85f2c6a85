"""Stored lessons that say the same: bodies that ask at one moment each get one, and an audit repeats one."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from scp_body.decision import as_call
from scp_body.records import Lesson
from scp_body.storage import Storage

PAGE = 500


def twins_of(lessons: Sequence[Lesson], storage: Storage) -> Iterator[Lesson]:
    """The other lessons of their tasks with the same decision in the same situation."""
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
