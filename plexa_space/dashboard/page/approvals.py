"""The calls that wait for a person."""

from __future__ import annotations

from nicegui import ui

from plexa_space.cli.terminal import spelled
from plexa_space.dashboard.feed import Data, Feed
from plexa_space.dashboard.page import corrections
from plexa_space.dashboard.page.parts import attempt, box, button

SHOWN = 20


class Approvals:
    """Each card's buttons are bound to one call's id, so a click never approves another."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._box = box("stack")
        self._cards: dict[str, tuple[ui.element, ui.label]] = {}

    def show(self, waiting: list[Data]) -> None:
        requests = {request["id"]: request for request in waiting[:SHOWN]}
        for identity in self._cards.keys() - requests.keys():
            self._cards.pop(identity)[0].delete()
        for identity, request in requests.items():
            if identity not in self._cards:
                self._cards[identity] = self._card(request)
            self._cards[identity][1].text = f"refused in {request['left']:.0f} s"

    def _card(self, request: Data) -> tuple[ui.element, ui.label]:
        async def say(word: str) -> None:
            await attempt(self._feed, "approve", id=request["id"], word=word)

        with self._box, box("banner waiting") as made:
            with box("grow"):
                ui.label(f"{request['body']} waits for approval ({request['source']})").classes("title")
                ui.label(request["text"]).classes("code big")
                ui.label(spelled(request["situation"] or {}, 400)).classes("code dim")
            left = ui.label().classes("dim")
            with box("line"):
                button("Approve", lambda: say("approve"), "positive")
                button("Edit", lambda: corrections.edit(self._feed, request))
                button("Deny", lambda: say("deny"))
        return made, left
