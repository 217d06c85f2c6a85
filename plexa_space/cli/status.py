"""`plexa status` and `plexa bodies`: how a system is doing, and what it is made of."""

from __future__ import annotations

from typing import Annotated

import typer

from plexa_space.cli.options import JsonOption, MemoryOption, SpaceOption, connected
from plexa_space.cli.terminal import report, say, table
from plexa_space.notation import Data, counted, share, signature, spelled


def status(space: SpaceOption = "", memory: MemoryOption = "", as_json: JsonOption = False) -> None:
    """Show how the running system is doing, or what a stored memory holds.

    The exit status is 1 if there is a problem, such as a latched stop or a silent body.

    \b
    Examples: plexa status
              plexa status --memory cartpole
    """
    with connected(space, memory) as client:
        found = client.call("status")
    report(
        found, as_json, _show_running if found["running"] else _show_stored, failed=bool(found["problems"])
    )


def bodies(
    body: Annotated[str, typer.Argument(help="Show this one's state and tools too.")] = "",
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """List the bodies, or show one with its state and tools.

    \b
    Examples: plexa bodies
              plexa bodies cartpole --json
    """
    with connected(space, memory) as client:
        found = client.call("bodies", body=body)

    def show(_: Data) -> None:
        if not client.running:
            table(("body", "lessons"), ((each["name"], each["lessons"]) for each in found["bodies"]))
            return
        _show_bodies({each["name"]: each for each in found["bodies"]})
        if body:
            _show_body(found["bodies"][0])

    report(found, as_json, show)


def show_tasks(found: Data, running: bool = False) -> None:
    heads = ["task", "kind", "lessons", "rules", "world", "teacher", "bodies", "goal"]
    rows = [
        [
            *(task[key] for key in ("id", "kind", "lessons", "rules")),
            "simulated" if task["simulated"] else "real",
            "scripted" if task["scripted"] else "brain",
            ", ".join(task["bodies"]) or ("resting" if running else "-"),
            task["goal"],
        ]
        for task in found["tasks"]
    ]
    table(heads, rows)


def _show_stored(found: Data) -> None:
    held = f"{counted(found['lessons'], 'lesson')}, {counted(found['rules'], 'rule')}"
    say(f"{found['storage']}: {held}, {found['removals']:,} forgotten", "")
    show_tasks(found)


def _show_running(found: Data) -> None:
    from scp_body.brains.tally import format_cost

    brain = found["brain"]
    money = f"spent {format_cost(brain.get('cost'))}, saved {format_cost(found['money_saved'])}"
    teacher = (
        "the scripted teacher, which is no LLM" if brain.get("scripted") else f"{brain.get('name')}; {money}"
    )
    layers = ", ".join(f"{source} {count:,}" for source, count in found["sources"].items())
    say(
        f"Space:      {found['name']}, running for {found['seconds']:.0f} s",
        f"Goal:       {found['goal'] or 'none'}",
        f"Brain:      {teacher if brain else 'none'}",
        f"Memory:     {found['storage']}",
        f"Decisions:  {found['decisions']:,}, {share(found['local_share'])} local"
        + (layers and f" ({layers})"),
        f"Calls:      {counted(found['brain_calls'], 'brain call')}, {counted(found['audits'], 'audit')}, "
        f"{found['refused']:,} refused by the gate",
        "",
    )
    _show_bodies(found["bodies"])
    notes = [f"Problem: {problem}" for problem in found["problems"]]
    if waiting := found["waiting_for_approval"]:
        notes.append(f"Waiting for approval: {counted(waiting, 'call')}. See `plexa approve`.")
    if notes:
        say("", *notes)


def _show_bodies(found: dict[str, Data]) -> None:
    def row(name: str, body: Data) -> list[object]:
        memory = body.get("memory", {})
        marks = [mark for mark in ("stopped", "fault", "shadow") if body.get(mark)]
        health = ", ".join(marks or ["ok"]) if body["presence"] == "present" else body["presence"]
        counts = (
            body["decisions"],
            share(body.get("local_share")),
            body["brain_calls"],
            body.get("failures", "-"),
        )
        error = f"{share(memory.get('measured_error'))} of {share(memory.get('error_budget'))}"
        return [
            name,
            body["kind"],
            health,
            f"{body['tick_hz']:.1f}",
            *counts,
            memory.get("lessons", "-"),
            error,
        ]

    heads = ("body", "kind", "health", "tick Hz", "decisions", "local", "brain calls", "failures", "lessons")
    table((*heads, "error of budget"), (row(*each) for each in found.items()))


def _show_body(body: Data) -> None:
    say("", f"Task:   {body.get('task', '-')}", f"State:  {spelled(body['state'])}")
    say(*(f"Problem: {problem}" for problem in body["problems"]))
    say(*(f"Asks the brain often: {reason}" for reason in body.get("memory", {}).get("why_few", ())))
    if (manifest := body["manifest"]) and manifest["tools"]:
        say("")
        table(
            ("tool", "description"),
            (
                (signature(tool), "(safe) " * (tool["name"] == manifest["safe_tool"]) + tool["description"])
                for tool in manifest["tools"]
            ),
        )
