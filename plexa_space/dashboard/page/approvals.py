"""The calls that wait for a person."""

from __future__ import annotations

from typing import NamedTuple

from nicegui import ui

from plexa_space.dashboard.feed import Data, Feed
from plexa_space.dashboard.page import corrections
from plexa_space.dashboard.page.parts import attempt, box, button
from plexa_space.notation import spelled

SHOWN = 20


class Card(NamedTuple):
    box: ui.element
    left: ui.label
    approve: ui.button


class Approvals:
    """Each card's buttons are bound to one call's id, so a click never approves another.

    When cards move up to fill a gap, they take no approval until the next refresh.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._box = box("stack approvals")
        self._cards: dict[str, Card] = {}

    def show(self, waiting: list[Data]) -> None:
        requests = {request["id"]: request for request in waiting[:SHOWN]}
        gone = self._cards.keys() - requests.keys()
        for identity in gone:
            self._cards.pop(identity).box.delete()
        for identity, request in requests.items():
            if identity not in self._cards:
                self._cards[identity] = self._card(request)
            self._cards[identity].left.text = f"refused in {request['left']:.0f} s"
            self._cards[identity].approve.enabled = not gone

    def _card(self, request: Data) -> Card:
        async def say(word: str) -> None:
            await attempt(self._feed, "approve", id=request["id"], word=word)

        with self._box, box("banner waiting") as made:
            with box("grow"):
                ui.label(f"{request['body']} waits for approval ({request['source']})").classes("title")
                ui.label(corrections.in_full(request["call"])).classes("code big")
                ui.label(spelled(request["situation"] or {}, 400)).classes("code dim")
            left = ui.label().classes("dim")
            with box("line"):
                approve = button("Approve", lambda: say("approve"), "positive")
                button("Edit", lambda: corrections.edit(self._feed, request))
                button("Deny", lambda: say("deny"))
        return Card(made, left, approve)
