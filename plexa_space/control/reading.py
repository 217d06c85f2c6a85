"""The verbs that read the memory, whether or not a space is running on it."""

from __future__ import annotations

from plexa_space.control.journal import Journal
from plexa_space.control.shapes import Count, Data, Limit, fields, lesson_data, rule_data
from plexa_space.control.tasks import Tasks
from plexa_space.control.why import explain
from scp_body.errors import InputError, unknown
from scp_body.records import Lesson, Removal, Spend, StoredRule, TrailEntry
from scp_body.storage import Storage

_BULKY = ("prompt", "reply", "situation")


class Reading:
    """A filter that is left empty lets everything pass."""

    VERBS = ("status", "bodies", "tasks", "lessons", "rules", "rule_changes", "why", "trail")

    def __init__(self, storage: Storage, tasks: Tasks, journal: Journal | None) -> None:
        self._storage = storage
        self._tasks = tasks
        self._journal = journal

    def status(self) -> Data:
        """What a stored memory holds."""
        storage = self._storage
        return {
            "running": False,
            "storage": storage.location,
            "problems": [],
            "lessons": storage.count(Lesson),
            "rules": storage.count(StoredRule),
            "removals": storage.count(Removal),
            "brain_calls": storage.count(TrailEntry, kind="brain_call"),
            "cost": _total([spend.cost for spend in storage.load(Spend) if not spend.error]),
            "tasks": self._tasks.summaries(),
        }

    def bodies(self, body: str = "") -> Data:
        """The bodies that a stored memory has lessons from."""
        self._check_known(body)
        counts = self._storage.count_by(Lesson, "body", **_given(body=body))
        return {
            "bodies": [
                {"name": name, "presence": "stored", "lessons": n} for name, n in counts.items() if name
            ]
        }

    def tasks(self) -> Data:
        """The tasks, the last used first, with how much was learned for it and who is on it."""
        return {"tasks": self._tasks.summaries()}

    def lessons(
        self, task: str = "", body: str = "", origin: str = "", offset: Count = 0, limit: Limit = 50
    ) -> Data:
        """A page of lessons, the newest first, and the `total` that pass the filters."""
        filters = _given(task=task and self._tasks.named(task).id, body=body, origin=origin)
        page = self._storage.load(Lesson, newest_first=True, offset=offset, limit=limit, **filters)
        return {"lessons": list(map(lesson_data, page)), "total": self._storage.count(Lesson, **filters)}

    def rules(
        self, task: str = "", kind: str = "", origin: str = "", offset: Count = 0, limit: Limit = 50
    ) -> Data:
        """A page of rules, the newest first. A task has its taught rules, and people's for its kind."""
        filters = _given(kind=kind, origin=origin)
        if task:
            named = self._tasks.named(task)
            filters = {"kind": named.kind, **filters, "task": [named.id, ""]}
        page = self._storage.load(StoredRule, newest_first=True, offset=offset, limit=limit, **filters)
        return {"rules": list(map(rule_data, page)), "total": self._storage.count(StoredRule, **filters)}

    def rule_changes(self, id: str = "", limit: Limit = 50) -> Data:
        """New rules, changes of confidence and removals since the space started, oldest first."""
        return {"changes": self._journal.rule_changes.latest(id, limit) if self._journal else []}

    def why(self, id: str) -> Data:
        """What stands behind a decision, a lesson, a rule or an entry of the trail."""
        return explain(id, self._storage, self._journal)

    def trail(self, body: str = "", kind: str = "", after: Count | None = None, limit: Limit = 50) -> Data:
        """The audit trail, oldest first: the last entries, or all after a cursor. `why` has their bulk."""
        if after is None:
            self._check_known(body)
        entries, cursor = self._storage.tail(TrailEntry, after, limit=limit, **_given(body=body, kind=kind))
        return {
            "entries": [
                fields(entry)
                | {"detail": {key: value for key, value in entry.detail.items() if key not in _BULKY}}
                for entry in entries
            ],
            "cursor": cursor,
        }

    def _check_known(self, body: str) -> None:
        if body and body not in (running := self._tasks.in_use()):
            known = {
                *running,
                *(name for kind in (Lesson, TrailEntry) for name in self._storage.count_by(kind, "body")),
            }
            if body not in known:
                raise InputError(unknown("body", body, known - {""}))


def _given(**filters: str) -> Data:
    return {name: value for name, value in filters.items() if value}


def _total(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(filter(None, costs), 0.0)
