"""`plexa memory`: see what was learned, ask why, and correct it."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plexa_space.cli import memory_views as views
from plexa_space.cli.options import JsonOption, MemoryOption, SpaceOption, connected
from plexa_space.cli.status import show_tasks
from plexa_space.cli.terminal import report, say
from plexa_space.notation import Data, counted, typed_rule
from scp_body.errors import InputError

if TYPE_CHECKING:
    from plexa_space.control import Client

ABOUT = """See what was learned, ask why, and correct it, while running or in a stored memory.

Example: plexa memory list --memory cartpole
"""
FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A JSON Lines file.")]


def list_(
    task: Annotated[
        str, typer.Option(metavar="ID", help="Only this task, or that of this running body.")
    ] = "",
    origin: Annotated[str, typer.Option(metavar="NAME", help="Only from this brain, or from `human`.")] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=1000, help="How many of each.")] = 20,
    offset: Annotated[int, typer.Option(min=0, help="How many of the newest to pass over.")] = 0,
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """List the rules and the lessons, the newest first.

    \b
    Example: plexa memory list --memory cartpole.db -n 50 --offset 50
    """
    with connected(space, memory) as client:
        pages = {
            verb: client.call(verb, task=task, origin=origin, limit=limit, offset=offset)
            for verb in ("rules", "lessons")
        }
    found = {verb: page[verb] for verb, page in pages.items()}
    report(found | {f"total_{verb}": page["total"] for verb, page in pages.items()}, as_json, views.show_list)


def tasks(space: SpaceOption = "", memory: MemoryOption = "", as_json: JsonOption = False) -> None:
    """List the tasks, the last used first. Lessons and taught rules serve only their own task.

    \b
    Example: plexa memory tasks --memory cartpole
    """
    with connected(space, memory) as client:
        report(client.call("tasks"), as_json, lambda found: show_tasks(found, client.running))


def why(
    identity: Annotated[str, typer.Argument(metavar="ID", help="From `plexa logs` or `plexa memory list`.")],
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """Show what stands behind a decision, lesson, rule or trail entry, down to the prompt and the reply.

    \b
    Example: plexa memory why 9be1c07a52d4f310
    """
    with connected(space, memory) as client:
        report(client.call("why", id=identity), as_json, views.show_why)


def teach(
    rule: Annotated[
        str, typer.Argument(help="A YAML or JSON file, `-` for standard input, or '{...}'.")
    ] = "",
    when: Annotated[
        list[str] | None, typer.Option(metavar="CONDITION", help="Repeat it: all must hold.")
    ] = None,
    then: Annotated[str, typer.Option(metavar="CALL", help="A label, TOOL or 'TOOL(NAME=VALUE, ...)'.")] = "",
    otherwise: Annotated[str, typer.Option(metavar="CALL", help="For when the conditions do not hold.")] = "",
    reason: Annotated[str, typer.Option(help="Shown as the why of its decisions.")] = "",
    kind: Annotated[
        str, typer.Option(help="The kind of body, or a running body's name, if there are several.")
    ] = "",
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """Teach a rule. It comes right after the reflexes, before all that was learned, until it is forgotten.

    \b
    Examples: plexa memory teach --when 'gap < 0.3' --then stop
              plexa memory teach rule.yaml --kind rover --memory rover.db
    """
    if bool(rule) == bool(when and then) or (rule and (when or then or otherwise)):
        raise InputError("give either a rule's file, or --when CONDITION and --then CALL")
    spec = _read_rule(rule) if rule else typed_rule(when or [], then, otherwise)
    with connected(space, memory) as client:
        found = client.call("teach", rule=spec | ({"explanation": reason} if reason else {}), kind=kind)
    report(
        found, as_json, lambda _: say(f"Taught rule {found['id']} to every {found['kind']}: {found['text']}")
    )


def _read_rule(rule: str) -> Data:
    from scp_body.loading import MAX_TEXT, parse_data, path_in, read_data

    if rule == "-":
        piped = sys.stdin.buffer.read(4 * MAX_TEXT + 8)  # More than the limit, in any script.
        spec = parse_data(piped.decode("utf-8-sig", "surrogateescape"), "the rule")
    elif rule.lstrip().startswith("{"):
        spec = parse_data(rule, "the rule")
    else:
        spec = read_data(path_in(Path(), rule))
    if not isinstance(spec, dict):
        raise InputError(f"{rule}: a rule is a mapping, such as {{when: {{gap: < 0.3}}, then: stop}}")
    return spec


def forget(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Of lessons or rules.")],
    reason: Annotated[str, typer.Option(help="For the trail.")] = "",
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """Remove lessons or rules for good, from the memory and from every body.

    \b
    Example: plexa memory forget 9be1c07a52d4f310 --reason "it drove into the shelf"
    """
    with connected(space, memory) as client:
        found = client.call("forget", ids=ids, reason=reason)
    lines = [f"Forgot {each}." for each in found["forgotten"]] + [
        f"{each} was forgotten before." for each in found["already"]
    ]
    lines += [f"Forgot {each}, which said the same in the same situation." for each in found["twins"]]
    report(found, as_json, lambda _: say(*lines))


def adopt(
    source: Annotated[str, typer.Option("--from", metavar="TASK", help="By default, the most alike.")] = "",
    target: Annotated[str, typer.Option("--to", metavar="TASK", help="By default, the one last used.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what differs.")] = False,
    space: SpaceOption = "",
    memory: MemoryOption = "",
    as_json: JsonOption = False,
) -> None:
    """Carry resting lessons and taught rules over to a changed task, and show what has changed.

    As from simulation to the real robot, or after a typo in the prompt was mended. They are copied,
    and must earn trust again. The changed task must have run once.

    \b
    Example: plexa memory adopt --memory rover.db --dry-run
    """
    with connected(space, memory) as client:
        found = client.call("adopt", source=source, target=target, dry_run=True)
        if not dry_run:
            with _beside(client) as worker:
                found = worker.call("adopt", source=found["source"], target=found["target"])
    report(found, as_json, views.show_adoption)


def export(
    file: FileArgument, space: SpaceOption = "", memory: MemoryOption = "", as_json: JsonOption = False
) -> None:
    """Write the whole memory to a file.

    \b
    Example: plexa memory export backup.jsonl --memory cartpole
    """
    with connected(space, memory) as client, _beside(client) as worker:
        found = worker.call("export", path=str(_absolute(file)))
    report(found, as_json, lambda _: say(f"Wrote {counted(found['records'], 'record')} to {file}."))


def import_(
    file: FileArgument, space: SpaceOption = "", memory: MemoryOption = "", as_json: JsonOption = False
) -> None:
    """Add the records of an exported file, all or none. What was forgotten stays forgotten.

    \b
    Example: plexa memory import backup.jsonl --memory postgresql://robot@db/fleet
    """
    path = _absolute(file)
    if not path.is_file():
        raise InputError(f"{file}: there is no such file")
    with connected(space, memory, create=True) as client, _beside(client) as worker:
        found = worker.call("import", path=str(path))
    report(found, as_json, lambda _: say(f"Read {counted(found['records'], 'record')} from {file}."))


def _absolute(file: Path) -> Path:
    """The system that opens it may have another working folder."""
    from scp_body.loading import path_in

    if str(file) == "-":
        raise InputError("`-` is no file here; name one, such as memory.jsonl")
    return path_in(None, str(file))


@contextlib.contextmanager
def _beside(client: Client) -> Iterator[Client]:
    """Heavy work on a running system's file is done in this process, where it holds up no tick."""
    from plexa_space.control.local import SocketClient

    if isinstance(client, SocketClient) and Path(client.card.storage).is_file():
        client.call("flush")
        with connected("", client.card.storage) as stored:
            yield stored
    else:
        yield client


COMMANDS: tuple[Callable[..., None], ...] = (list_, tasks, why, teach, forget, adopt, export, import_)
