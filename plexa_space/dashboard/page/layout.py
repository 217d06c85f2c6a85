"""The frame of the page: its header, what needs attention, and the tabs."""

from __future__ import annotations

import contextlib
import time

from nicegui import ui

from plexa_space.dashboard.feed import Feed, Snapshot
from plexa_space.dashboard.page import corrections
from plexa_space.dashboard.page.approvals import Approvals
from plexa_space.dashboard.page.details import Details
from plexa_space.dashboard.page.live import Live
from plexa_space.dashboard.page.memory import Lessons, Rules
from plexa_space.dashboard.page.parts import box, button, cut, small_button
from plexa_space.dashboard.page.trail import Trail
from scp_body.errors import InputError

EVERY = 0.5
Tab = Live | Rules | Lessons | Trail
TABS: dict[str, tuple[type[Tab], float]] = {
    "Live": (Live, 1.0),
    "Rules": (Rules, 2.0),
    "Lessons": (Lessons, 5.0),
    "Trail": (Trail, 2.0),
}
"""Each with the seconds between its refreshes. Only the open one is refreshed."""
HEAD = '<link rel="stylesheet" href="/static/page.css"><script defer src="/static/page.js"></script>'
STOP = '<button id="stop" title="Stop every body">STOP</button><div id="stop-news" role="alert"></div>'


class Page:
    """One for each browser tab. It is drawn empty at once, and filled as the system answers."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._due = 0.0
        running = feed.client.running
        ui.add_head_html(HEAD)
        ui.colors(primary="#0284c7", positive="#15803d", negative="#dc2626", dark="#151d2a")
        if running:
            ui.add_body_html(STOP)
        names = [name for name in TABS if running or name != "Live"]
        with box("bar"):
            with box("who"):
                self._name = ui.label("Plexa").classes("name")
                self._brain = ui.label().classes("dim small")
            with ui.tabs(on_change=self._refresh_tab).props("dense no-caps") as self._tabs:
                for name in names:
                    ui.tab(name)
        self._details = Details(feed, self._refresh_tab)
        with box("sheet stack"):
            self._approvals = Approvals(feed)
            self._notices()
            with box("line goal") as goal:
                ui.label("Goal").classes("title")
                self._goal = ui.label().classes("grow")
                small_button("Change goal", lambda: corrections.change_goal(feed))
            goal.visible = running
            self._content = box("stack")
        self._open: dict[str, tuple[ui.element, Tab]] = {}
        self._tabs.value = names[0] if running else "Lessons"
        ui.keyboard(lambda event: self._details.close() if event.key.escape else None)
        ui.timer(EVERY, self._refresh)
        ui.timer(0.1, self._refresh_tab_if_due)

    def _notices(self) -> None:
        with box("banner alarm") as self._away:
            self._away_text = ui.label()
        with box("banner alarm") as self._stopped:
            self._stopped_text = ui.label().classes("grow")
            button("Release", lambda: corrections.release(self._feed))
        self._problems = ui.label().classes("banner waiting lines")
        self._away.visible = self._stopped.visible = self._problems.visible = False

    async def _refresh(self) -> None:
        self._show(await self._feed.snapshot())

    async def _refresh_tab_if_due(self) -> None:
        """On a timer of its own, so that a slow list holds up no approval."""
        if time.monotonic() >= self._due:
            await self._refresh_tab()

    def _show(self, snapshot: Snapshot) -> None:
        status = snapshot.status
        self._away.visible = bool(snapshot.problem)
        self._away_text.text = f"The system does not answer, so nothing here is current: {snapshot.problem}"
        self._content.classes(**{"add" if snapshot.problem else "remove": "stale"})
        self._approvals.show(snapshot.waiting)
        if not status:
            return
        if not status["running"]:
            self._name.text, self._brain.text = "Stored memory", status["storage"]
            return
        brain = status["brain"]
        self._name.text = status["name"]
        self._brain.text = (
            "scripted teacher, not an LLM" if brain.get("scripted") else brain.get("name", "no brain")
        )
        self._goal.text = status["goal"] or "none"
        stops = {name: body["stopped"] for name, body in status["bodies"].items() if body.get("stopped")}
        self._stopped.visible = bool(status["stopped"] or stops)
        reasons = dict.fromkeys(filter(None, (status["stopped"], *stops.values())))
        count = f"{len(stops)} of {len(status['bodies'])} bodies stopped"
        self._stopped_text.text = cut(f"{count}: {'; '.join(reasons)}", 400)
        others = [cut(each, 400) for each in status["problems"] if not each.endswith(tuple(reasons))]
        self._problems.visible, self._problems.text = bool(others), "\n".join(others)

    async def _refresh_tab(self) -> None:
        name = str(self._tabs.value)
        build, every = TABS[name]
        self._due = time.monotonic() + every
        if name not in self._open:
            with self._content, box("stack") as made:
                self._open[name] = made, build(self._feed, self._details)
        for other, (made, _) in self._open.items():
            made.visible = other == name
        if self._feed.last.status and not self._feed.last.problem:
            with contextlib.suppress(InputError, OSError):  # The next snapshot tells of a lost system.
                await self._open[name][1].refresh()
        else:
            self._due = 0.0
