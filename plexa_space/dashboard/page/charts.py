"""The figures over time."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from nicegui import ui

from plexa_space.dashboard.feed import Data
from plexa_space.dashboard.page.parts import LAYERS, card, cut

SIDE_BY_SIDE = 4
"""Up to this many bodies get a line each. More are shown as one."""
COLORS = ("#38bdf8", "#fb923c", "#a3e635", "#e879f9")
_DIM = {"color": "#8b98ab", "fontSize": 11}
Points = list[list[Any]]


def line(name: str, color: str, points: Points, **look: Any) -> Data:
    return {"type": "line", "name": cut(name, 24), "color": color, "data": points, "symbol": "none"} | look


def over(samples: list[Data], value: Callable[[Data], float | None]) -> Points:
    return [[round(each["time"] * 1e3), value(each)] for each in samples]


def by_layer(samples: list[Data]) -> list[Data]:
    def rates(layer: str) -> Points:
        return [
            [round(new["time"] * 1e3), round(max(0, made) / (new["time"] - old["time"]), 2)]
            for old, new in itertools.pairwise(samples)
            for made in [new["sources"].get(layer, 0) - old["sources"].get(layer, 0)]
        ]

    stacked = {"stack": "all", "areaStyle": {"opacity": 0.75}, "lineStyle": {"width": 0}}
    used = samples[-1]["sources"]
    return [line(layer, color, rates(layer), **stacked) for layer, color in LAYERS.items() if used.get(layer)]


def by_body(samples: list[Data], key: str, whole: Callable[[list[float]], float] = sum) -> list[Data]:
    def values(names: list[str]) -> Points:
        def value(sample: Data) -> float | None:
            found = [v for name in names if (v := sample["bodies"].get(name, {}).get(key)) is not None]
            return round(whole(found), 4) if found else None

        return over(samples, value)

    names = list(samples[-1]["bodies"])
    if len(names) > SIDE_BY_SIDE:
        return [line("all bodies" if whole is sum else "worst body", COLORS[0], values(names))]
    return [line(name, color, values([name])) for name, color in zip(names, COLORS, strict=False)]


def error(samples: list[Data]) -> list[Data]:
    def percent(values: list[float]) -> float:
        return 100 * max(values)

    def budget(sample: Data) -> float | None:
        budgets = [each["error_budget"] for each in sample["bodies"].values() if each["error_budget"]]
        return round(100 * min(budgets), 4) if budgets else None

    limit = line("budget", "#f87171", over(samples, budget), lineStyle={"type": "dashed", "width": 1})
    return [*by_body(samples, "measured_error", percent), limit]


def money(samples: list[Data]) -> list[Data]:
    """Nothing for a brain that has no price."""
    if not samples[-1]["cost"]:
        return []
    return [
        line("spent", LAYERS["brain"], over(samples, lambda each: round(each["cost"] or 0, 5))),
        line("saved", LAYERS["exact"], over(samples, lambda each: round(each["money_saved"] or 0, 5))),
    ]


class Chart:
    """It is hidden while `series` gives nothing. `step` is the least between two marks on its axis."""

    def __init__(self, title: str, series: Callable[[list[Data]], list[Data]], step: float = 0) -> None:
        self._series = series
        with card(title) as self._card:
            self._chart = ui.echart(
                {
                    "animation": False,
                    "grid": {"left": 4, "right": 12, "top": 26, "bottom": 4, "containLabel": True},
                    "legend": {
                        "top": 0,
                        "left": 0,
                        "itemWidth": 8,
                        "itemGap": 5,
                        "padding": 0,
                        "icon": "circle",
                        "textStyle": _DIM,
                    },
                    # Drawn on the canvas, so that a body's name is never read as HTML.
                    "tooltip": {"trigger": "axis", "renderMode": "richText", "confine": True},
                    "xAxis": {"type": "time", "splitNumber": 3, "axisLabel": _DIM | {"hideOverlap": True}},
                    "yAxis": {
                        "splitNumber": 3,
                        "minInterval": step,
                        "axisLabel": _DIM,
                        "splitLine": {"lineStyle": {"color": "#222d3d"}},
                    },
                    "series": [],
                }
            ).classes("chart")

    def show(self, samples: list[Data]) -> None:
        series = self._series(samples)
        self._card.visible = bool(series)
        if series != self._chart.options["series"]:
            self._chart.options["series"] = series


def all_charts(counts_failures: Callable[[], bool]) -> list[Chart]:
    return [
        Chart("Decisions a second, by layer", by_layer),
        Chart("Brain calls so far", lambda samples: by_body(samples, "brain_calls"), 1),
        Chart("Measured error against the budget, %", error),
        Chart(
            "Failures so far", lambda samples: by_body(samples, "failures") if counts_failures() else [], 1
        ),
        Chart("Money so far, $", money),
    ]
