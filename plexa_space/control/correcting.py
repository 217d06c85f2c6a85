"""The verbs that change the memory. A stored one is changed through a space with no bodies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from plexa_space.control.shapes import Data, rule_text
from plexa_space.control.tasks import Tasks, differences, latest_by_kind
from plexa_space.rules.vetting import learned_variables
from scp_body.errors import InputError, unknown
from scp_body.messages import Manifest, ToolSpec
from scp_body.records import Lesson, Removal, StoredRule, Task
from scp_body.situation import Feature
from scp_body.storage import Storage, adopt, export_jsonl, import_jsonl

if TYPE_CHECKING:
    from plexa_space.space import Space


class Correcting:
    """Each returns when the change is in the storage."""

    VERBS = ("teach", "forget", "adopt", "export", "import_", "flush")

    def __init__(self, storage: Storage, tasks: Tasks, space: Callable[[], Space]) -> None:
        self._storage = storage
        self._tasks = tasks
        self._space = space

    def teach(self, rule: Data, kind: str = "") -> Data:
        """Give a kind of body a person's rule. `kind` may be a body's name. With one kind, it is that."""
        space = self._space()
        present = {manifest.body: manifest.kind for manifest in space.manifests()}
        latest = latest_by_kind(self._tasks.all())
        known = {*present.values(), *latest, *self._storage.count_by(StoredRule, "kind")}
        if not kind:
            likely = sorted(set(present.values()) or known)
            if len(likely) != 1:
                raise InputError(
                    f"say which kind of body the rule is for: {', '.join(likely) or 'none is known'}"
                )
            kind = likely[0]
        elif kind not in known:
            kind = present.get(kind, kind)
        if known and kind not in known:
            raise InputError(unknown("kind of body", kind, known))
        if kind in latest and kind not in present.values():
            task = latest[kind]
            space.rules.check(_manifest_of(task), rule, learned_variables(self._storage, task.id))
        identity = space.teach(kind, rule)
        self._storage.flush()
        return {"id": identity, "kind": kind, "text": rule_text(rule)}

    def forget(self, ids: Annotated[list[str], Field(min_length=1)], reason: str = "") -> Data:
        """Remove lessons and rules for good. With an unknown id among them, none is removed.

        A lesson's `twins` go with it: those of its task that say the same in the same situation.
        """
        gone = set(self._storage.ids(Removal, ids=ids))
        forgotten = [identity for identity in dict.fromkeys(ids) if identity not in gone]
        twins = self._space().forget(forgotten, reason or "a person removed it")
        self._storage.flush()
        return {"forgotten": forgotten, "twins": twins, "already": sorted(gone)}

    def adopt(self, source: str = "", target: str = "", dry_run: bool = False) -> Data:
        """Copy one task's lessons and taught rules to another, and say how the two differ."""
        old, new = self._tasks.pair(source, target)
        counts = {
            "lessons": self._storage.count(Lesson, task=old.id),
            "rules": self._storage.count(StoredRule, task=old.id),
        }
        adopted = 0
        if not dry_run:
            with self._spreading():
                adopted = adopt(self._storage, old.id, new.id)
            self._note(f"task {new.id} adopted {adopted} lessons and rules from {old.id}")
        found = {"source": old.id, "target": new.id, "kind": new.kind, "differences": differences(old, new)}
        return found | counts | {"adopted": adopted, "dry_run": dry_run}

    def export(self, path: str) -> Data:
        """Write the whole memory to a JSON Lines file."""
        return {"path": path, "records": export_jsonl(self._storage, path)}

    def import_(self, path: str) -> Data:
        """Add the records of an exported file, all or none."""
        with self._spreading():
            count = import_jsonl(self._storage, path)
        self._note(f"imported {count} records from {path}")
        return {"path": path, "records": count}

    def flush(self) -> Data:
        """Wait until all that the space has learned is in the storage."""
        self._storage.flush()
        return {}

    def _note(self, text: str) -> None:
        self._space().note("correction", text)
        self._storage.flush()

    @contextmanager
    def _spreading(self) -> Iterator[None]:
        """A space hears by itself only of what others write to its storage."""
        space, storage = self._space(), self._storage
        kinds = (StoredRule, Removal, Lesson) if space.manifests() else (StoredRule, Removal)
        before = {kind: set(storage.ids(kind)) for kind in kinds}
        yield
        for kind, held in before.items():
            if new := [identity for identity in storage.ids(kind) if identity not in held]:
                space.rules.absorb(storage.load(kind, ids=new))


def _manifest_of(task: Task) -> Manifest:
    tools = tuple(ToolSpec(name, **tool) for name, tool in task.tools.items())
    return Manifest(task.kind, task.kind, tools=tools, features=tuple(map(Feature, task.features)))
