"""`plexa logs`: the audit trail, and a running system's decisions and events."""

from __future__ import annotations

import contextlib
import json
import time
from typing import Annotated

import typer

from plexa_space.cli.common import JsonOption
from plexa_space.cli.terminal import (
    BodyOption,
    Data,
    MemoryOption,
    SpaceOption,
    clock_time,
    connected,
    report,
    say,
    spelled,
)
from scp_body.errors import InputError, unknown

KINDS = ("brain_call", "refusal", "approval", "correction", "command", "goal", "stop", "decision", "event")
_LIVE = {"decision": "decisions", "event": "events"}
POLL_EVERY = 0.2
FIRST_DECISIONS_WITHIN = 2.0
"""Seconds. Over ROS, bodies publish their decisions only once somebody has asked for them."""


def register(app: typer.Typer) -> None:
    app.command()(logs)


def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing until Ctrl-C.")] = False,
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, max=1000, help="How many of the last.")] = 20,
    kind: Annotated[
        str, typer.Option("--kind", metavar="KIND", help=f"Only one of: {', '.join(KINDS)}.")
    ] = "",
    body: BodyOption = "",
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """Show the audit trail: brain calls, refusals, approvals, corrections and stops.

    Decisions and events are not on the trail; a running system shows them with --kind. An id in
    brackets is for `plexa memory why`. With --follow, --json prints one object for each line.

    \b
    Examples: plexa logs --follow
              plexa logs --kind decision --body cartpole -n 5
    """
    from plexa_space.control.client import MAX_PAGE

    if kind and kind not in KINDS:
        raise InputError(unknown("kind", kind, KINDS))
    verb, key = (_LIVE[kind],) * 2 if kind in _LIVE else ("trail", "entries")
    filters = {"body": body} | ({} if kind in _LIVE else {"kind": kind})
    with connected(space, memory) as client, contextlib.suppress(*[KeyboardInterrupt] * follow):
        page = client.call(verb, limit=lines, **filters)
        if kind == "decision" and page["catching_up"]:
            deadline = time.monotonic() + FIRST_DECISIONS_WITHIN
            while (
                time.monotonic() < deadline
                and len(client.call(verb, after=page["cursor"], limit=lines, **filters)[key]) < lines
            ):
                time.sleep(POLL_EVERY)
            page = client.call(verb, limit=lines, **filters)
        if not follow:
            report({"entries": page[key]}, as_json, lambda _: say(*(_line(each, kind) for each in page[key])))
        while follow:
            say(*(json.dumps(each) if as_json else _line(each, kind) for each in page[key]))
            if len(page[key]) < MAX_PAGE:
                time.sleep(POLL_EVERY)
            page = client.call(verb, after=page["cursor"], limit=MAX_PAGE, **filters)


def _line(entry: Data, kind: str) -> str:
    if kind == "event":
        label, text = entry["priority"], f"{entry['type']} {spelled(entry['payload'])}"
    elif kind == "decision":
        refusal = entry["refusal"] and f" refused: {entry['refusal']['reason']}"
        label, text = entry["source"], f"{entry['text']}{refusal or ''}  [{entry['id']}]"
    else:
        label, text = entry["kind"], f"{entry['text']}  [{entry['id']}]"
    return f"{clock_time(entry['time'])}  {label:<10}  {entry['body'] or '-'}  {text}"
