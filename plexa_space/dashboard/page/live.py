"""The Live tab: the totals, the world, the bodies, the charts and the latest decisions."""

from __future__ import annotations

from nicegui import ui
from nicegui.events import GenericEventArguments

from plexa_space.dashboard.feed import Data, Feed
from plexa_space.dashboard.page.bodies import Bodies
from plexa_space.dashboard.page.charts import all_charts
from plexa_space.dashboard.page.details import Details
from plexa_space.dashboard.page.parts import LAYERS, box, card, choice, clock, fill, offer, table
from plexa_space.notation import counted, share
from scp_body.brains.tally import format_cost

ROWS = 20
FETCHED = 80
"""Decisions that the rows are made from. A body's repeats of one decision share a row."""
TILES = ("Answered locally", "Brain calls", "Spent", "Failures")


def totals(status: Data) -> list[tuple[str, str]]:
    """A figure and a note for each of TILES. Only a simulated world counts failures."""
    brain = status["brain"]
    saved = f"saved {format_cost(status['money_saved'])}"
    return [
        (
            share(status["local_share"]),
            f"of {counted(status['decisions'], 'decision')}, {status['guesses']:,} guessed",
        ),
        (f"{status['brain_calls']:,}", f"with {counted(status['audits'], 'audit')}"),
        (
            format_cost(brain.get("cost", 0.0)),
            "a scripted teacher is free" if brain.get("scripted") else saved,
        ),
        (
            f"{status['failures']:,}" if "world" in status else "-",
            f"{status['refused']:,} refused by the gate",
        ),
    ]


def decision_rows(decisions: list[Data]) -> list[Data]:
    """The newest first. A row stands for the newest of its repeats."""
    rows: list[Data] = []
    latest: dict[str, Data] = {}
    for each in reversed(decisions):
        body, layer, refused = each["body"], each["source"], bool(each["refusal"])
        said = {"body": body, "layer": layer, "decision": "refused: " * refused + each["text"]}
        if not said.items() <= latest.get(body, {}).items():
            color = "#f87171" if refused else LAYERS.get(layer, "")
            latest[body] = said | {"id": each["id"], "time": clock(each["time"]), "color": color, "times": 0}
            rows.append(latest[body])
        latest[body]["times"] += 1
    return rows


class Decisions:
    """The list holds still under the pointer, so that the row that is clicked is the one that was read."""

    def __init__(self, feed: Feed, details: Details) -> None:
        self._feed = feed
        self._pointed_at = False
        with card("Decisions: click one for its why", "decisions"):
            with box("line"):
                self._body = choice("Body", [], self._load)
                self._layer = choice("Layer", [*LAYERS, "refused"], self._load)
                self._paused = ui.switch("Pause").props("dense")
            self._table = table(("time", "body", "layer", "decision"), details.why, "No decisions yet.")
        for event in ("pointerenter", "pointerleave"):
            self._table.on(event, self._point, ["type"])

    async def refresh(self) -> None:
        offer(self._body, list(self._feed.last.status["bodies"]))
        if not (self._table.rows and (self._pointed_at or self._paused.value)):
            await self._load()

    def _point(self, event: GenericEventArguments) -> None:
        self._pointed_at = event.args["type"] == "pointerenter"

    async def _load(self) -> None:
        layer = self._layer.value
        wanted = {"refused": True} if layer == "refused" else {"source": layer}
        found = await self._feed.call("decisions", body=self._body.value, limit=FETCHED, **wanted)
        fill(self._table, decision_rows(found["decisions"])[:ROWS])


class Live:
    def __init__(self, feed: Feed, details: Details) -> None:
        self._feed = feed
        self._charted: list[Data] = []
        self._tiles = []
        with box("tiles"):
            for title in TILES:
                with card(title):
                    self._tiles.append((ui.label("-").classes("figure"), ui.label().classes("dim")))
        with box("panels"):
            with box("stack"):
                with box("view") as self._view:
                    ui.label("Waiting for the first frame").classes("dim")
                    ui.element("canvas").props("role=img aria-label='The simulated world'")
                self._view.visible = False
                self._bodies = Bodies(details.body)
            with box("stack"):
                self._decisions = Decisions(feed, details)
            with box("charts"):
                self._charts = all_charts(lambda: "world" in feed.last.status)

    async def refresh(self) -> None:
        status, samples = self._feed.last.status, self._feed.last.samples
        for (figure, note), texts in zip(self._tiles, totals(status), strict=True):
            figure.text, note.text = texts
        self._view.visible = "world" in status
        self._bodies.show(status["bodies"])
        if samples and samples is not self._charted:
            self._charted = samples
            for chart in self._charts:
                chart.show(samples)
        await self._decisions.refresh()
