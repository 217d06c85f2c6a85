"""The dialogs in which a person corrects the system."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nicegui import ui

from plexa_space.dashboard.feed import Data, Feed
from plexa_space.dashboard.page.parts import Form, attempt, cut, field
from plexa_space.notation import counted, signature, typed_rule
from scp_body.errors import InputError
from scp_body.loading import parse_data
from scp_body.written_call import parse_call


def change_goal(feed: Feed) -> None:
    async def submit() -> str:
        await feed.call("goal", goal=goal.value)
        return "The goal is changed."

    with Form("Change the goal", "Change", submit).fields:
        goal = field("Goal", feed.last.status.get("goal", ""), lines=True).props("autofocus")
        ui.label("What was learned for the present goal rests until you change it back.").classes("dim")


def release(feed: Feed, body: str = "") -> None:
    async def submit() -> str:
        if missing := (await feed.call("release", body=body))["unconfirmed"]:
            raise InputError(f"Not confirmed by {', '.join(missing)}.")
        return "Released."

    with Form("Release the stop", "Release now", submit).fields:
        ui.label(f"{body or 'Every body'} may move again at once.")


def in_full(call: Data) -> str:
    """With no number rounded: a person approves, and edits, exactly what would run."""
    return f"{call['tool']}({', '.join(f'{name}={value!r}' for name, value in call['arguments'].items())})"


def edit(feed: Feed, request: Data) -> None:
    async def submit() -> str:
        tool, arguments = parse_call(call.value)
        done = await feed.call("approve", id=request["id"], word="edit", tool=tool, arguments=arguments)
        return f"Sent to the gate: {done['text']}"

    form = Form("Edit the action", "Approve as edited", submit)
    with form.fields:
        call = field("Call", in_full(request["call"])).props("autofocus").on("keydown.enter", form.send)
        ui.label(f"It still passes {request['body']}'s limits and guardrails.").classes("dim")


def forget(feed: Feed, record: Data, then: Callable[[], Any]) -> None:
    async def submit() -> str:
        done = await feed.call("forget", ids=[record["id"]], reason=reason.value)
        await then()
        return "Forgotten" + (f", with {counted(len(done['twins']), 'twin')}." if done["twins"] else ".")

    with Form("Forget this?", "Forget for good", submit).fields:
        ui.label(cut(record["text"])).classes("code")
        ui.label("It leaves the memory and every body.").classes("dim")
        reason = field("Reason", hint="for the trail")


async def teach(feed: Feed, then: Callable[[], Any], body: str = "") -> None:
    """The form starts at the kind of `body`."""

    async def submit() -> str:
        if whole.value.strip():
            rule = parse_data(whole.value, "the rule")
        elif when.value.strip() and call.value.strip():
            rule = typed_rule([when.value], call.value, "")
        else:
            raise InputError("Fill in When and Then, or give a whole rule.")
        if reason.value and isinstance(rule, dict):
            rule["explanation"] = reason.value
        done = await feed.call("teach", rule=rule, kind=kind.value)
        await then()
        return f"Taught to every {done['kind']}: {done['text']}"

    def describe() -> None:
        about = next((each for each in bodies if each.get("kind") == kind.value and each["manifest"]), None)
        if about:
            manifest = about["manifest"]
            variables = [each["name"] for each in manifest["features"]] or list(about["state"])
            tools = map(signature, manifest["tools"])
            known.text = cut(f"Variables: {', '.join(variables)}\nTools: {'  '.join(tools)}", 2000)

    if not (found := await attempt(feed, "bodies")):
        return
    bodies = found["bodies"]
    kinds = [each["kind"] for each in (*bodies, *feed.last.status.get("tasks", [])) if each.get("kind")]
    first = next((each.get("kind") for each in bodies if each["name"] == body), None)
    with Form("Teach a rule", "Teach", submit).fields:
        ui.label("It comes right after the reflexes, before all that was learned.").classes("dim")
        kind = ui.select(sorted(set(kinds)), label="Kind of body", value=first or next(iter(kinds), None))
        kind.props("outlined dense").on_value_change(describe)
        when = field("When", hint="gap < 0.3 and speed > 1")
        call = field("Then", hint="drive(speed=0.2)")
        reason = field("Reason", hint="shown as the why of its decisions")
        known = ui.label().classes("code dim")
        with ui.expansion("A weighted rule").props("dense"):
            whole = field("Whole rule in YAML or JSON", hint="{indicators: [...], then: stop}", lines=True)
    describe()
