"""Storing and loading what a memory has beyond its lessons, so that a restart is as skilled as before."""

from __future__ import annotations

import contextlib
import gc
import hashlib
import math
from collections.abc import Mapping
from typing import Any

from scp_body.clock import Clock
from scp_body.memory.evidence import Evidence
from scp_body.memory.fitting.workers import LONG_QUEUE, WORKER
from scp_body.memory.generaliser import Generaliser
from scp_body.memory.shelf import Shelf
from scp_body.records import Flag, Lesson, StoredEvidence
from scp_body.storage import Storage, StorageError

MODEL_FORMAT = 1
"""A model is only a cache of its lessons: one of another format is fitted anew."""
MANY = 2000
"""Lessons. The garbage collector takes a millisecond for each thousand, in which no tick can run."""
LARGE_MODEL = 40_000
"""Numbers. To encode more would hold up a tick even from another thread, so that waits for the close."""


def evidence_of(shelf: Shelf, body: str, time: float) -> StoredEvidence:
    failing = {
        identity: record.to_data() | {"doubted": entry.doubted}
        for identity, record in shelf.failing.items()
        if (entry := shelf.table.find(identity))
    }
    data = shelf.auditor.to_data() | {"changes": dict(shelf.changes.times), "failing": failing}
    return StoredEvidence(f"{shelf.task}/{body}", shelf.task, body, time, data)


class ModelSaver:
    """Stores fitted models as plain arrays, so that a restart answers at once."""

    def __init__(self, storage: Storage, clock: Clock) -> None:
        self._storage = storage
        self._clock = clock
        self._not_before = -math.inf

    def save_new(self, shelf: Shelf, generaliser: Generaliser) -> None:
        """After a fit. Each body of a crowd saving each model would take half of their process's time."""
        if not self._clock.lockstep and self._clock.now() >= self._not_before:
            self._not_before = self._clock.now() + 0.2 * max(0, WORKER.users - LONG_QUEUE)
            self.save(shelf, generaliser, off_tick=True)

    def save(self, shelf: Shelf, generaliser: Generaliser, *, off_tick: bool) -> None:
        if generaliser.model is None:
            return
        if off_tick and generaliser.size > LARGE_MODEL:
            return
        name, model, rest = _model_name(shelf, generaliser), generaliser.model, generaliser.progress()

        def put() -> None:
            flag = Flag(name, self._clock.wall(), rest | {"model": model.to_data()})
            if not self._storage.closed:  # Closing has saved the model itself.
                self._storage.put(flag)

        if off_tick:
            self._clock.spawn(put, lambda _: None)
        else:
            put()


def save_leads(shelf: Shelf, storage: Storage, body: str, time: float) -> None:
    """Store how often lessons were confirmed, where the teacher is so inconsistent that it counts."""
    if shelf.needed_lead > 1:
        leads = {
            identity: entry.lead for identity in shelf.confirmed if (entry := shelf.table.find(identity))
        }
        storage.put(Flag(f"leads/{shelf.task}/{body}", time, leads))


def _take_leads(shelf: Shelf, storage: Storage, body: str) -> None:
    """They are read once: after a crash, they would vouch for lessons that were contradicted since."""
    if flag := storage.get(Flag, f"leads/{shelf.task}/{body}"):
        storage.delete(Flag, flag.id)
        for identity, lead in flag.value.items():
            if entry := shelf.table.find(identity):
                entry.lead, shelf.confirmed[identity] = lead, None


def adopt_doubts(shelf: Shelf, data: Mapping[str, Any]) -> None:
    """Take in what stored evidence holds against lessons: changes of mind, and recent failures."""
    shelf.adopt_changes(data.get("changes", {}))
    for identity, record in data.get("failing", {}).items():
        if (entry := shelf.table.find(identity)) and entry.outcomes is None:
            entry.outcomes = shelf.failing[identity] = Evidence.from_data(record)
            entry.answer = None
            if record["doubted"]:
                shelf.doubt(entry)


def load(shelf: Shelf, storage: Storage, body: str) -> Shelf:
    """Fill a shelf. While the storage cannot be read it stays empty; the lessons then come as they return."""
    collecting = gc.isenabled()
    # Collecting again and again among so many new objects would take half of the time.
    gc.disable()
    try:
        with contextlib.suppress(StorageError):
            _fill(shelf, storage, body)
        hide_from_collector(shelf)
    finally:
        if collecting:
            gc.enable()
    return shelf


def hide_from_collector(shelf: Shelf) -> None:
    """Keep a ticking body's many lessons out of garbage collections. `Shelf.dismantle` frees them."""
    if shelf.terms.running and not shelf.terms.clock.lockstep and len(shelf.table) > MANY:
        gc.freeze()


def _fill(shelf: Shelf, storage: Storage, body: str) -> None:
    newest = storage.load(StoredEvidence, task=shelf.task, newest_first=True, limit=1)
    stored = storage.get(StoredEvidence, f"{shelf.task}/{body}") or next(iter(newest), None)
    shelf.insert_old(storage.load(Lesson, task=shelf.task))
    if stored:
        shelf.auditor.load(stored.data)
        adopt_doubts(shelf, stored.data)
        _take_leads(shelf, storage, body)
    for peers in newest:  # While this body was away, a peer may have found a change of mind.
        shelf.adopt_changes(peers.data.get("changes", {}))
    for generaliser in shelf.generalisers.values():
        if len(generaliser.layout.entries) > 1 and (
            flag := storage.get(Flag, _model_name(shelf, generaliser))
        ):
            generaliser.restore(flag.value)


def _model_name(shelf: Shelf, generaliser: Generaliser) -> str:
    layout = generaliser.layout
    about = f"{MODEL_FORMAT} {layout.id} {[feature.weight for feature in layout.features]}"
    return f"model/{shelf.task}/{hashlib.sha256(about.encode()).hexdigest()[:12]}"
