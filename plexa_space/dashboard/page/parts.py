"""The small pieces that the panels are made of."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from nicegui import ui

from plexa_space.dashboard.feed import Data, Feed
from scp_body.errors import InputError

Open = Callable[[str], Awaitable[None]]
"""Shows the details of an id or a body."""
LAYERS = {
    "reflex": "#94a3b8",
    "exact": "#34d399",
    "similar": "#22d3ee",
    "adaptive": "#60a5fa",
    "rule": "#a78bfa",
    "guess": "#f472b6",
    "brain": "#fbbf24",
    "human": "#f8fafc",
}
CELL = 200
"""Characters in a table's cell. The details have the rest."""


def box(classes: str = "") -> ui.element:
    return ui.element().classes(classes)


def card(title: str, classes: str = "") -> ui.element:
    with box(f"card {classes}") as made:
        ui.label(title).classes("title")
    return made


def button(text: str, click: Callable[[], Any], color: str = "") -> ui.button:
    """Filled if it has a colour."""
    look = "unelevated" if color else "outline"
    return ui.button(text, on_click=click, color=color or "blue-grey-3").props(f"no-caps {look}")


def small_button(text: str, click: Callable[[], Any]) -> ui.button:
    return button(text, click).props("dense padding='0 10px'")


def choice(label: str, options: Sequence[str], change: Callable[[], Any]) -> ui.select:
    """A filter, which is None while it lets all pass."""
    made = ui.select(list(options), label=label, clearable=True, on_change=change)
    return made.props("dense outlined options-dense").classes("choice")


def offer(select: ui.select, options: list[str] | dict[str, str]) -> None:
    if options != select.options:
        select.set_options(options)


def table(heads: Sequence[str], open_row: Open | None, empty: str) -> ui.table:
    """A column's cells have the class `cell-HEAD`. Clicking a row opens its id."""
    columns = [
        {"name": head, "label": head, "field": head, "align": "left"}
        | dict.fromkeys(("classes", "headerClasses"), f"cell-{head}")
        for head in heads
    ]
    made = ui.table(columns=columns, rows=[], row_key="key").props("dense flat")
    made.props["no-data-label"] = empty
    if "layer" in heads:
        made.add_slot(
            "body-cell-layer",
            '<q-td :props="props"><span class="pill" :style="{color: props.row.color}">'
            '{{ props.value }}</span> <span v-if="props.row.times > 1">&times;{{ props.row.times }}</span>'
            "</q-td>",
        )
    if open_row:
        made.on("rowClick", lambda event: open_row(event.args), js_handler="(_, row) => emit(row.id)")
    return made


def fill(grid: ui.table, rows: Sequence[Mapping[str, object]]) -> None:
    shown = [
        {"key": str(row.get("id", number))} | {key: cut(str(value)) for key, value in row.items()}
        for number, row in enumerate(rows)
    ]
    if shown != grid.rows:
        grid.rows = shown


def cut(text: str, longest: int = CELL) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def clock(seconds: float) -> str:
    """With the date, unless it is today's."""
    then = time.localtime(seconds)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M", then)


async def attempt(feed: Feed, verb: str, /, **arguments: Any) -> Data | None:
    """Carry out what a person asked for, or tell them why not."""
    page = ui.context.client
    try:
        return await feed.call(verb, **arguments)
    except (InputError, OSError) as error:
        with page:
            ui.notify(cut(str(error), 600), type="negative", multi_line=True)
        return None


class Form:
    """A dialog that stays open, with the reason, while what was typed is refused.

    `submit` does the work, and returns the words that confirm it.
    """

    def __init__(self, title: str, action: str, submit: Callable[[], Awaitable[str]]) -> None:
        self._submit = submit
        self._page = ui.context.client
        with self._page.content, ui.dialog(value=True) as self._dialog, card(title, "form"):
            self.fields = box("stack")
            self._error = ui.label().classes("bad")
            with box("line end"):
                button("Cancel", self._dialog.close)
                self._go = button(action, self.send, "primary")
        self._dialog.on("hide", self._dialog.delete)

    async def send(self) -> None:
        self._go.disable()
        try:
            done = await self._submit()
        except (InputError, OSError) as error:
            self._error.text = str(error)
            self._go.enable()
            return
        self._dialog.close()
        with self._page:
            ui.notify(cut(done), type="positive")


def field(label: str, value: str = "", hint: str = "", *, lines: bool = False) -> ui.input:
    made = (ui.textarea if lines else ui.input)(label, value=value, placeholder=hint)
    return made.props("outlined dense stack-label spellcheck=false" + " autogrow" * lines)
