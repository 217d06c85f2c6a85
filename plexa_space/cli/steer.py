"""`plexa stop`, `release`, `goal`, `approve` and `invoke`: a person's word to a running system."""

from __future__ import annotations

from typing import Annotated

import typer

from plexa_space.cli.options import BodyOption, JsonOption, SpaceOption, connected
from plexa_space.cli.terminal import report, say, table
from plexa_space.notation import Data, spelled
from scp_body.errors import InputError
from scp_body.written_call import parse_call

BodyArgument = Annotated[str, typer.Argument(metavar="[BODY]", help="Only this body; the same as --body.")]


def stop(
    named: BodyArgument = "",
    reason: Annotated[str, typer.Option(help="For the trail, and for whoever finds it stopped.")] = "",
    body: BodyOption = "",
    space: SpaceOption = "",
    as_json: JsonOption = False,
) -> None:
    """Latch the emergency stop. It holds, also through a restart, until `plexa release`.

    The exit status is 1 unless every body has confirmed it.

    \b
    Example: plexa stop --reason "someone is in the cell"
    """
    with connected(space) as client:
        _confirmed(client.call("stop", reason=reason, body=_one(named, body)), "Stopped", as_json)


def release(
    named: BodyArgument = "", body: BodyOption = "", space: SpaceOption = "", as_json: JsonOption = False
) -> None:
    """Release the emergency stop. The bodies move again at once.

    The exit status is 1 unless every body has confirmed it.

    \b
    Example: plexa release
    """
    with connected(space) as client:
        _confirmed(client.call("release", body=_one(named, body)), "Released", as_json)


def _one(named: str, body: str) -> str:
    if named and body and named != body:
        raise InputError(f"both {named} and {body} are named; name one body, or none for all")
    return named or body


def _confirmed(found: Data, done: str, as_json: bool) -> None:
    def show(_: Data) -> None:
        say(f"{done}: {', '.join(found['confirmed']) or 'the space, where no body has answered'}.")
        if found["unconfirmed"]:
            say(f"NOT confirmed by: {', '.join(found['unconfirmed'])}. See `plexa status`.")

    report(found, as_json, show, failed=bool(found["unconfirmed"]) or not found["confirmed"])


def goal(
    text: Annotated[str | None, typer.Argument(metavar="[GOAL]", help="The new goal.")] = None,
    space: SpaceOption = "",
    as_json: JsonOption = False,
) -> None:
    """Show the goal, or change it. What was learned for the old goal rests until that comes back.

    \b
    Example: plexa goal "Keep to the left of the corridor."
    """
    with connected(space) as client:
        report(client.call("goal", goal=text), as_json, lambda found: say(found["goal"]))


def approve(
    identity: Annotated[str, typer.Argument(metavar="[ID]", help="Without it, list what waits.")] = "",
    deny: Annotated[bool, typer.Option("--deny", help="Refuse the call.")] = False,
    edit: Annotated[
        str, typer.Option(metavar="CALL", help="Run this instead. It passes the gate again.")
    ] = "",
    reason: Annotated[str, typer.Option(help="Why it is denied.")] = "",
    space: SpaceOption = "",
    as_json: JsonOption = False,
) -> None:
    """List the calls that wait for a person, or approve, deny or edit one.

    \b
    Examples: plexa approve
              plexa approve 5f0c2a91d3b4e677-12 --edit 'drive(speed=0.2)'
    """
    if deny and edit:
        raise InputError("give --deny or --edit, not both")
    if (deny or edit) and not identity:
        raise InputError("name the waiting call by its id; `plexa approve` lists them")
    tool, arguments = parse_call(edit) if edit else (None, None)
    word = "deny" if deny else "edit" if edit else "approve"
    with connected(space) as client:
        if not identity:
            report(client.call("waiting"), as_json, _show_waiting)
            return
        found = client.call("approve", id=identity, word=word, tool=tool, arguments=arguments, reason=reason)
    done = "Denied" if deny else f"Passed to the gate of {found['body']}"
    report(found, as_json, lambda _: say(f"{done}: {found['text']}"))


def _show_waiting(found: Data) -> None:
    rows = [
        (
            each["id"],
            each["body"],
            each["text"],
            each["source"],
            f"{each['left']:.0f} s",
            spelled(each["situation"]),
        )
        for each in found["waiting"]
    ]
    if rows:
        table(("id", "body", "call", "from", "left", "situation"), rows)
    else:
        say("No call waits for approval.")


def invoke(
    body: Annotated[str, typer.Argument(metavar="BODY")],
    call: Annotated[str, typer.Argument(metavar="CALL", help="TOOL, or 'TOOL(NAME=VALUE, ...)'.")],
    wait: Annotated[float, typer.Option(min=0, max=120, help="Seconds to wait for the result.")] = 30.0,
    space: SpaceOption = "",
    as_json: JsonOption = False,
) -> None:
    """Call a body's tool, through its gate. The exit status is 1 if it is refused, or not done in time.

    \b
    Example: plexa invoke cartpole 'apply_force(direction=left, magnitude=0.3)'
    """
    tool, arguments = parse_call(call)
    with connected(space) as client:
        found = client.call("invoke", body=body, tool=tool, arguments=arguments, wait=wait)
    if found["shadowed"]:
        line = f"Not run: the call passed the gate, but {body} is in shadow mode."
    elif found["ok"]:
        line = "Done." if found["value"] is None else f"Done: {spelled(found['value'])}"
    elif found["done"]:
        line = f"Refused ({found['refusal']['code']}): {found['refusal']['reason']}"
    else:
        line = f"No result in {wait:g} s. The call may be running, or waiting for approval."
    report(found, as_json, lambda _: say(line), failed=not found["ok"])
