"""The Trail tab: brain calls, refusals and what people did, and the bodies' events."""

from __future__ import annotations

from plexa_space.dashboard.feed import Feed
from plexa_space.dashboard.page.details import Details
from plexa_space.dashboard.page.parts import CELL, card, choice, clock, fill, table
from plexa_space.notation import spelled

KINDS = ("brain_call", "refusal", "approval", "correction", "stop", "goal", "command")
ROWS = 30


class Trail:
    def __init__(self, feed: Feed, details: Details) -> None:
        self._feed = feed
        with card("The latest on the trail"):
            self._kind = choice("Kind", KINDS, self.refresh)
            self._entries = table(("time", "kind", "body", "what"), details.why, "Nothing of this kind.")
        with card("Events") as events:
            self._events = table(("time", "body", "priority", "event"), None, "No events.")
        events.visible = feed.client.running

    async def refresh(self) -> None:
        entries = (await self._feed.call("trail", kind=self._kind.value, limit=ROWS))["entries"]
        rows = [
            {key: each[key] for key in ("id", "kind", "body")}
            | {"time": clock(each["time"]), "what": each["text"]}
            for each in reversed(entries)
        ]
        fill(self._entries, rows)
        if self._feed.client.running:
            rows = [
                {"time": clock(each["time"]), "body": each["body"], "priority": each["priority"].lower()}
                | {"event": f"{each['type']} {spelled(each['payload'], CELL)}"}
                for each in reversed((await self._feed.call("events", limit=ROWS))["events"])
            ]
            fill(self._events, rows)
