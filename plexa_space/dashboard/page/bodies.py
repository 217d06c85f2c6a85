"""A card for each body, side by side."""

from __future__ import annotations

import itertools

from nicegui import ui

from plexa_space.dashboard.feed import Data
from plexa_space.dashboard.page.parts import LAYERS, Open, box, cut
from plexa_space.notation import counted, share, spelled


def health(body: Data) -> str:
    if body["presence"] != "present":
        return str(body["presence"])
    return next((mark for mark in ("stopped", "fault", "shadow") if body.get(mark)), "") or (
        "problem" if body["problems"] else "ok"
    )


def layer_stripes(sources: dict[str, int]) -> str:
    """A CSS background with a stripe for each layer, as wide as its share."""
    counts = [sources.get(layer, 0) for layer in LAYERS]
    ends = [round(100 * end / max(sum(counts), 1), 1) for end in itertools.accumulate(counts)]
    stripes = (f"{color} 0 {end}%" for color, end in zip(LAYERS.values(), ends, strict=True))
    return f"linear-gradient(90deg, {', '.join(stripes)}, #222d3d 0)"


def _measure(name: str, value: object) -> tuple[str, str]:
    """One of a simulated world's. A name that ends in `_s` is of seconds."""
    unit = " s" * name.endswith("_s")
    return name.removesuffix("_s").replace("_", " "), "-" if value is None else spelled(value, 40) + unit


class BodyCard:
    def __init__(self, name: str, open_body: Open) -> None:
        with box("card body").on("click", lambda: open_body(name)) as self.box:
            with box("line"):
                ui.label(cut(name)).classes("name grow")
                self._rate = ui.label().classes("dim")
                self._health = ui.label()
            self._layers = box("layers")
            with box("line top"):
                self._names = ui.label().classes("dim listed")
                self._values = ui.label().classes("listed values grow")
            self._over = ui.label().classes("warn")

    def show(self, body: Data) -> None:
        memory, state = body.get("memory", {}), health(body)
        error, budget = memory.get("measured_error"), memory.get("error_budget")
        extras = body.get("extras", {})
        figures = {
            "decisions": f"{body['decisions']:,}",
            "local": share(body.get("local_share")),
            "brain calls": f"{body['brain_calls']:,}",
            "lessons": f"{memory.get('lessons', 0):,}",
            "error": f"{share(error)} of {share(budget)}",
            **({"failures": f"{body['failures']:,}"} if extras else {}),
            **dict(_measure(*each) for each in extras.items() if each[1] != {}),
        }
        self._names.text, self._values.text = "\n".join(figures), "\n".join(figures.values())
        self._rate.text = f"{body['tick_hz'] or 0:.1f} Hz" if body["presence"] == "present" else ""
        self._health.text = state
        tone = {"ok": "good", "shadow": "warn", "left": "dim"}.get(state, "bad")
        self._health.classes(replace=f"pill {tone}")
        self._layers.style(f"background: {layer_stripes(body.get('sources', {}))}")
        self._over.text = f"Over the budget, on {counted(memory.get('verdicts', 0), 'verdict')}"
        self._over.visible = bool(error and budget is not None and error > budget)


class Bodies:
    def __init__(self, open_body: Open) -> None:
        self._open = open_body
        self._box = box("bodies")
        self._cards: dict[str, BodyCard] = {}

    def show(self, bodies: dict[str, Data]) -> None:
        for name in self._cards.keys() - bodies.keys():
            self._cards.pop(name).box.delete()
        for name, body in bodies.items():
            if name not in self._cards:
                with self._box:
                    self._cards[name] = BodyCard(name, self._open)
            self._cards[name].show(body)
