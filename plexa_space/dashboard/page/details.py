"""The side panel: why something was decided, or what a body is made of."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

from nicegui import ui

from plexa_space.dashboard.feed import Data, Feed
from plexa_space.dashboard.page import corrections
from plexa_space.dashboard.page.parts import LAYERS, attempt, box, button, clock, cut, small_button
from plexa_space.notation import signature, spelled

LONGEST = 50_000
"""Characters of a prompt or a reply that are shown."""
VARIABLES = 60


class Details:
    """`changed` is called after a correction."""

    def __init__(self, feed: Feed, changed: Callable[[], Awaitable[None]]) -> None:
        self._feed = feed
        self._changed = changed
        self._panel = box("details stack")
        self.close()

    def close(self) -> None:
        self._panel.visible = False

    async def why(self, identity: str) -> None:
        if not (found := await attempt(self._feed, "why", id=identity)):
            return
        decision, entry, outcome = found["decision"], found["entry"], found["outcome"]
        with self._open("Why" if decision else found["what"].capitalize()):
            if decision:
                _decision(decision)
            if entry:
                ui.label(entry["text"]).classes("big")
                ui.label(_dotted(entry["kind"], entry["body"], clock(entry["time"]))).classes("dim")
            if outcome:
                verdict = "succeeded" if outcome["success"] else "failed"
                ui.label(f"It {verdict}.").classes("good" if outcome["success"] else "bad")
            for removal in found["removed"]:
                ui.label(f"Forgotten at {clock(removal['time'])}: {removal['reason']}").classes("bad")
            _facts("Situation", found["situation"])
            if found["rule"]:
                self._rule(found)
            if found["lessons"]:
                self._lessons(found)
            if found["call"]:
                _call(found["call"])
            if decision:
                button(
                    "Teach a rule instead",
                    lambda: corrections.teach(self._feed, self._changed, decision["body"]),
                )

    async def body(self, name: str) -> None:
        async def stop() -> None:
            done = await attempt(self._feed, "stop", body=name, reason="a person stopped it in the dashboard")
            if done and done["unconfirmed"]:
                ui.notify(f"{name} has not confirmed the stop", type="negative")

        if not (found := await attempt(self._feed, "bodies", body=name)):
            return
        body = found["bodies"][0]
        with self._open("Body"):
            ui.label(name).classes("big")
            with box("line"):
                button("Stop this body", stop, "negative")
                button("Release it", lambda: corrections.release(self._feed, name))
            for problem in body["problems"]:
                ui.label(problem).classes("bad")
            for reason in body.get("memory", {}).get("why_few", ()):
                ui.label(f"Asks the brain often: {reason}").classes("warn")
            _facts("State", body["state"])
            ui.label("Tools").classes("title")
            for tool in (body["manifest"] or {}).get("tools", ()):
                with box("inset"):
                    ui.label(signature(tool)).classes("code")
                    safe = tool["name"] == body["manifest"]["safe_tool"]
                    ui.label("The safe tool. " * safe + tool["description"]).classes("dim")
            _facts("Memory", {k: v for k, v in body.get("memory", {}).items() if k != "why_few"})

    def _open(self, title: str) -> ui.element:
        self._panel.clear()
        self._panel.visible = True
        with self._panel, box("line"):
            ui.label(title).classes("title grow")
            small_button("Close", self.close)
        return self._panel

    def _rule(self, found: Data) -> None:
        rule = found["rule"]
        ui.label("Rule").classes("title")
        with self._record(rule, f"confidence {rule['confidence']:.2f}"):
            ui.label(rule["spec"].get("explanation", ""))
            for part in found["parts"]:
                _bar(part["label"], part["score"])
            if found["score"] is not None and (threshold := rule["spec"].get("threshold")) is not None:
                _bar(f"Total, against a threshold of {threshold:g}", found["score"])

    def _lessons(self, found: Data) -> None:
        far = "" if found["distance"] is None else f"nearest at distance {found['distance']:.3g}"
        ui.label(_dotted("Lessons", far)).classes("title")
        for lesson in found["lessons"]:
            with self._record(lesson, "an audit" * bool(lesson["audit"])):
                ui.label(spelled(lesson["situation"], 400)).classes("code dim")

    def _record(self, record: Data, note: str) -> ui.element:
        async def forgotten() -> None:
            self.close()
            await self._changed()

        with box("inset") as made:
            with box("line"):
                ui.label(record["text"]).classes("code grow")
                small_button("Forget", lambda: corrections.forget(self._feed, record, forgotten))
            taught = f"taught by {record['origin']} at {clock(record['created'])}"
            ui.label(_dotted(taught, note, record["id"])).classes("dim small")
        return made


def _dotted(*words: str) -> str:
    return " · ".join(filter(None, words))


def _decision(decision: Data) -> None:
    ui.label(decision["text"]).classes("code big")
    with box("line"):
        ui.label(decision["source"]).classes("pill").style(f"color: {LAYERS.get(decision['source'], '')}")
        sure = "" if decision["confidence"] is None else f"confidence {decision['confidence']:.2f}"
        took = f"{decision['latency'] * 1e3:,.2f} ms"
        ui.label(_dotted(decision["body"], clock(decision["time"]), sure, took)).classes("dim")
    ui.label(cut(decision["why"], 400)).classes("dim")
    if decision["refusal"]:
        ui.label(f"Refused by the gate: {decision['refusal']['reason']}").classes("bad")
    if decision["shadowed"]:
        ui.label("In shadow: nothing moved.").classes("warn")


def _facts(title: str, values: Mapping[str, object] | None) -> None:
    if not values:
        return
    ui.label(title).classes("title")
    with box("facts code inset"):
        for name, value in list(values.items())[:VARIABLES]:
            ui.label(cut(name)).classes("dim")
            ui.label(spelled(value, 1000))
        if len(values) > VARIABLES:
            ui.label(f"and {len(values) - VARIABLES} more").classes("dim")


def _bar(label: str, score: float | None) -> None:
    with box("line score"):
        ui.label(label).classes("code grow")
        ui.label(spelled(score))
    ui.linear_progress(score or 0, show_value=False, color="deep-purple-3").props("rounded")


def _call(call: Data) -> None:
    ui.label(_dotted("Brain call", call.get("brain", ""), clock(call["time"]))).classes("title")
    ui.label(call.get("reason") or call["text"])
    for part in ("prompt", "reply"):
        if call.get(part):
            ui.label(part).classes("title")
            ui.label(cut(str(call[part]), LONGEST)).classes("code inset transcript")
