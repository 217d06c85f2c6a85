"""`plexa logs`: the audit trail, and a running system's decisions and events."""

from __future__ import annotations

import contextlib
import json
import time
from typing import TYPE_CHECKING, Annotated

import typer

from plexa_space.cli.options import BodyOption, JsonOption, MemoryOption, SpaceOption, connected
from plexa_space.cli.terminal import clock_time, report, say
from plexa_space.notation import Data, spelled
from scp_body.errors import InputError, unknown

if TYPE_CHECKING:
    from plexa_space.control import Client

KINDS = ("brain_call", "refusal", "approval", "correction", "command", "goal", "stop", "decision", "event")
_LIVE_VERBS = {"decision": "decisions", "event": "events"}
POLL_EVERY = 0.2
FIRST_DECISIONS_WITHIN = 2.0
"""Seconds. Over ROS, bodies publish their decisions only once somebody has asked for them."""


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
    if kind and kind not in KINDS:
        raise InputError(unknown("kind", kind, KINDS))
    with connected(space, memory) as client:
        entries, cursor = _last(client, kind, body, lines)
        if not follow:
            report({"entries": entries}, as_json, lambda _: say(*(_line(each, kind) for each in entries)))
            return
        from plexa_space.control.client import MAX_PAGE

        with contextlib.suppress(KeyboardInterrupt):
            while True:
                say(*(json.dumps(each) if as_json else _line(each, kind) for each in entries))
                if len(entries) < MAX_PAGE:
                    time.sleep(POLL_EVERY)
                page = _page(client, kind, body, MAX_PAGE, after=cursor)
                entries, cursor = page["entries"], page["cursor"]


def _page(client: Client, kind: str, body: str, limit: int, after: object = None) -> Data:
    """What came after a cursor, or else the latest. Every kind has its list under `entries`."""
    if verb := _LIVE_VERBS.get(kind):
        page = client.call(verb, body=body, limit=limit, after=after)
        return page | {"entries": page[verb]}
    return client.call("trail", kind=kind, body=body, limit=limit, after=after)


def _last(client: Client, kind: str, body: str, lines: int) -> tuple[list[Data], object]:
    """The last entries, and the cursor after them. It waits for decisions that nobody had asked for."""
    page = _page(client, kind, body, lines)
    if page.get("catching_up"):
        deadline, cursor = time.monotonic() + FIRST_DECISIONS_WITHIN, page["cursor"]
        while (
            time.monotonic() < deadline and len(_page(client, kind, body, lines, cursor)["entries"]) < lines
        ):
            time.sleep(POLL_EVERY)
        page = _page(client, kind, body, lines)
    return page["entries"], page["cursor"]


def _line(entry: Data, kind: str) -> str:
    if kind == "event":
        label, text = entry["priority"], f"{entry['type']} {spelled(entry['payload'])}"
    elif kind == "decision":
        refusal = entry["refusal"] and f" refused: {entry['refusal']['reason']}"
        label, text = entry["source"], f"{entry['text']}{refusal or ''}  [{entry['id']}]"
    else:
        label, text = entry["kind"], f"{entry['text']}  [{entry['id']}]"
    return f"{clock_time(entry['time'])}  {label:<10}  {entry['body'] or '-'}  {text}"
