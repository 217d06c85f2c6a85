"""The Rules and Lessons tabs. Only the page that is shown is ever fetched."""

from __future__ import annotations

import time

from nicegui import ui

from plexa_space.dashboard.feed import Data, Feed
from plexa_space.dashboard.page import corrections
from plexa_space.dashboard.page.details import Details
from plexa_space.dashboard.page.parts import CELL, box, button, card, choice, clock, cut, fill, offer, table
from plexa_space.notation import spelled

PAGE = 25
TASKS_EVERY = 30.0
"""Seconds between two lists of the tasks, which count the whole memory."""


class PagedList:
    """Pages through what `verb` lists."""

    verb: str
    heads: tuple[str, ...]
    empty: str

    def __init__(self, feed: Feed, details: Details) -> None:
        self._feed = feed
        self._tasks_due = 0.0
        with box("card"):
            with box("line"):
                self._task = choice("Task", [], self._from_the_start).classes("wide")
                self._mine = ui.switch("Taught by people", on_change=self._from_the_start).props("dense")
                box("grow")
                button("Teach a rule", lambda: corrections.teach(feed, self.refresh), "primary")
            self._table = table(self.heads, details.why, self.empty)
            with box("line"):
                self._total = ui.label().classes("dim grow")
                self._page = ui.pagination(1, 1, direction_links=True, on_change=self.refresh).props("input")

    def row(self, record: Data) -> Data:
        raise NotImplementedError

    async def refresh(self) -> None:
        asked = self._asked()
        found = await self._feed.call(self.verb, **asked)
        if asked != self._asked():
            return
        rows = [
            {"id": each["id"], "taught": clock(each["created"]), "by": each["origin"]} | self.row(each)
            for each in found[self.verb]
        ]
        fill(self._table, rows)
        self._total.text = f"{found['total']:,} in all"
        if (pages := max(1, -(-found["total"] // PAGE))) != self._page.max:
            self._page.max = pages
            self._page.value = min(self._page.value or 1, pages)
        if time.monotonic() > self._tasks_due:
            self._tasks_due = time.monotonic() + TASKS_EVERY
            tasks = (await self._feed.call("tasks"))["tasks"]
            offer(self._task, {task["id"]: self._task_name(task) for task in tasks})

    def _asked(self) -> Data:
        offset = PAGE * ((self._page.value or 1) - 1)
        return {
            "task": self._task.value,
            "origin": "human" * self._mine.value,
            "offset": offset,
            "limit": PAGE,
        }

    async def _from_the_start(self) -> None:
        self._page.value = 1
        await self.refresh()

    def _task_name(self, task: Data) -> str:
        resting = self._feed.client.running and not task["bodies"]
        return cut(f"{'(resting) ' * resting}{task['id'][:6]} {task['kind']}: {task['goal']}", 80)


class Lessons(PagedList):
    verb = "lessons"
    heads = ("taught", "by", "decision", "situation")
    empty = "No lessons. Each answer of the brain becomes one."

    def row(self, record: Data) -> Data:
        return {"decision": record["text"], "situation": spelled(record["situation"], CELL)}


class Rules(PagedList):
    verb = "rules"
    heads = ("taught", "by", "kind", "confidence", "rule")
    empty = "No rules. The brain may teach some, and so may you."

    def __init__(self, feed: Feed, details: Details) -> None:
        super().__init__(feed, details)
        with card("Changes of confidence") as changes:
            self._changes = table(("time", "change", "rule"), details.why, "None since the space started.")
        changes.visible = feed.client.running

    def row(self, record: Data) -> Data:
        return {"kind": record["kind"], "confidence": f"{record['confidence']:.2f}", "rule": record["text"]}

    async def refresh(self) -> None:
        await super().refresh()
        changes = (await self._feed.call("rule_changes", limit=PAGE))["changes"]
        rows = [
            {"id": each["id"], "key": number, "time": clock(each["time"]), "rule": each["text"]}
            | {"change": f"{_level(each['before'], 'new')} → {_level(each['confidence'], 'gone')}"}
            for number, each in enumerate(reversed(changes))
        ]
        fill(self._changes, rows)


def _level(confidence: float | None, otherwise: str) -> str:
    return otherwise if confidence is None else f"{confidence:.2f}"
