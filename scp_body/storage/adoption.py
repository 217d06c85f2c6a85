"""Carrying what was learned for one task over to another."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

from scp_body.errors import InputError
from scp_body.memory.agreement import Agreement
from scp_body.memory.changes import Changes
from scp_body.messages import ToolSpec
from scp_body.records import Lesson, Removal, StoredEvidence, StoredRule, Task
from scp_body.storage.store import Storage

_FLUSH_EVERY = 10_000


def adopt(storage: Storage, from_task: str, to_task: str) -> int:
    """Copy one task's lessons and taught rules to another. Returns how many were new to it.

    A copy's id is `ID@TO_TASK`. The first task keeps its own. Nothing is copied that the second
    already has or has removed, whichever way it went before, nor a lesson that a change of mind has
    outdated. Evidence is not carried over: the lessons must earn trust again.
    """
    if not from_task or not to_task:
        raise InputError(f"adopting needs the ids of two tasks, got {from_task!r} and {to_task!r}")
    task = storage.get(Task, to_task)
    count = 0
    for kind in (Lesson, StoredRule):
        changed: dict[str, Any] = {"kind": task.kind} if task and kind is StoredRule else {}
        records: list[Any] = storage.load(kind, task=from_task)
        if kind is Lesson:
            records = list(itertools.filterfalse(_changes_of_mind(storage, from_task).follow, records))
        roots = {record.id.removesuffix(f"@{from_task}"): record for record in records}
        removed = storage.ids(Removal, ids=[*roots, *(f"{root}@{to_task}" for root in roots)])
        known = {key.removesuffix(f"@{to_task}") for key in (*storage.ids(kind, task=to_task), *removed)}
        for root, record in roots.items():
            if root not in known:
                storage.put(replace(record, id=f"{root}@{to_task}", task=to_task, **changed))
                count += 1
                if count % _FLUSH_EVERY == 0:
                    storage.flush()
    storage.flush()
    return count


def _changes_of_mind(storage: Storage, task_id: str) -> Changes:
    task = storage.get(Task, task_id)
    tools = [
        ToolSpec(name, "", tool.get("parameters", {})) for name, tool in (task.tools if task else {}).items()
    ]
    changes = Changes(Agreement(tools))
    for evidence in storage.load(StoredEvidence, task=task_id):
        changes.adopt(evidence.data.get("changes", {}))
    return changes
