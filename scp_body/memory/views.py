"""PatternStore and AdaptiveMemory: two views of one table of lessons, in a body or on their own."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from scp_body.clock import REAL_CLOCK, Clock
from scp_body.decision import Answer, Decision, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.memory import persistence
from scp_body.memory.evidence import check_budget, check_success
from scp_body.memory.local import LocalMemory
from scp_body.memory.options import Options
from scp_body.messages import Manifest
from scp_body.records import Lesson, StoredEvidence
from scp_body.situation import Feature, Situation
from scp_body.storage import Storage, open_storage
from scp_body.tools import Toolbox

V = TypeVar("V", bound="_View")
ALONE = "alone"
"""The task of a view that is in no body."""
CHUNK = 50
"""Lessons that are loaded between two chances for a tick."""


def options_of(*views: _View) -> Options:
    """The settings of views that share a memory. Where two give one, the later counts."""
    given = {key: value for view in views for key, value in view.options.items()}
    return Options(features=tuple(each for view in views for each in view.features), **given)


def _bring(
    lessons: Sequence[Lesson],
    evidence: Iterable[StoredEvidence],
    memory: LocalMemory,
    lock: AbstractContextManager[Any],
) -> None:
    """Add another memory's lessons, with what its evidence holds for and against them."""
    task = memory.shelf.task
    ids = {each.id: each.id if each.task == task else f"{each.id}@{task}" for each in lessons}
    for start in range(0, len(lessons), CHUNK):
        with lock:
            if memory.shelf.task != task:
                raise InputError("the goal or the task changed while lessons were being loaded")
            for each in lessons[start : start + CHUNK]:
                moved = each if each.task == task else replace(each, id=ids[each.id], task=task)
                memory.learn(moved, backlog=True)
        if memory.running:
            time.sleep(0.001)
    with lock:
        for stored in evidence:
            failing = {ids.get(each, each): record for each, record in stored.data.get("failing", {}).items()}
            memory.adopt_evidence(replace(stored, task=task, data={**stored.data, "failing": failing}))


class _View:
    """On its own a view has a table of its own. Given to a body, it brings its lessons and settings along."""

    EVENT = ""

    def __init__(
        self,
        memory: str | Path | None,
        features: Sequence[Feature],
        error_budget: float,
        clock: Clock,
        rng: random.Random | None,
        **options: Any,
    ) -> None:
        self.options = {key: value for key, value in options.items() if value is not None}
        Options(**self.options)
        self.features = tuple(features)
        self._near_only = isinstance(self, PatternStore)
        self._lock: AbstractContextManager[Any] = threading.RLock()
        self._setup = (memory, check_budget(error_budget), clock, rng)
        self._joined: LocalMemory | None = None
        self._own_storage: Storage | None = None
        self._listeners: list[Callable[[Lesson], object]] = []
        if memory is not None:
            self._open()

    def lookup(self, situation: Situation) -> Answer | None:
        """None means: ask the teacher, and `learn`. That is also how an audit is asked for."""
        with self._lock:
            memory = self._joined or self._open()
            answer = memory.lookup(situation, self._withhold, self._near_only)
        return answer if answer is None or type(answer.decision) is str else answer.for_caller()

    def learn(
        self,
        situation: Situation,
        decision: Decision,
        *,
        also_ok: Iterable[Decision] = (),
        origin: str = "brain",
    ) -> str:
        """Keep what a teacher said. Returns the lesson's id."""
        with self._lock:
            memory = self._joined or self._open()
            decision = decision_from_data(decision)
            Toolbox(()).check(decision)
            lesson = memory.new_lesson(situation, decision, also_ok, origin)
            memory.learn(lesson)
            return lesson.id

    def report(self, situation: Situation, success: bool) -> None:
        """Say how the last answer for this situation turned out."""
        with self._lock:
            (self._joined or self._open()).report(situation, check_success(success))

    def stats(self) -> dict[str, Any]:
        with self._lock:
            return (self._joined or self._open()).stats()

    def __len__(self) -> int:
        return len(self._joined.shelf.table) if self._joined else 0

    def on(self, event: str, listener: Callable[[Lesson], object]) -> None:
        """Have `listener` called with each lesson that fails out."""
        if event != self.EVENT:
            raise InputError(unknown("event", event, [self.EVENT]))
        self._listeners.append(listener)

    def save(self, path: str | Path | None = None) -> None:
        """Return when all is written to its own memory; with `path`, add its lessons to that file too."""
        self.flush()
        with self._lock:
            memory = self._joined or self._open()
            if path is None and self._own_storage and self._setup[0] is None:
                raise InputError("there is nowhere to save to; give a path, here or when the store is made")
            if path is None:
                return
            lessons, evidence = (
                memory.lessons(),
                persistence.evidence_of(memory.shelf, "copy", memory.clock.wall()),
            )
        with open_storage(path) as storage:
            for count, lesson in enumerate(lessons):
                storage.put(lesson)
                if not count % 10_000:
                    storage.flush()
            storage.put(evidence)

    def load(self, path: str | Path) -> None:
        """Add the lessons that `save` put in a file."""
        if "://" not in str(path) and not Path(path).is_file():
            raise InputError(f"{path}: no such file")
        with open_storage(path) as storage:
            lessons, evidence = storage.load(Lesson), storage.load(StoredEvidence, newest_first=True, limit=1)
        with self._lock:
            memory = self._joined or self._open()
        _bring(lessons, evidence, memory, self._lock)
        self.flush()

    def flush(self) -> None:
        """Wait for pending fits and writes."""
        if memory := self._joined:
            memory.flush(self._lock)
            memory.storage.flush()

    def close(self) -> None:
        if self._joined and self._own_storage:
            self._joined.close()
            self._own_storage.close()
            self._own_storage = None

    def __enter__(self: V) -> V:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def join(self, memory: LocalMemory, lock: AbstractContextManager[Any]) -> None:
        """Become a view of this memory, which is used under `lock`."""
        if before := self._joined:
            _bring(before.lessons(), [before.evidence()], memory, lock)
            self.close()
        self._joined, self._lock, self._withhold = memory, lock, memory.withhold
        memory.on_fail_out.append(self._emit)

    def _open(self) -> LocalMemory:
        location, budget, clock, rng = self._setup
        storage = open_storage(location, clock=clock)
        memory = LocalMemory(
            task=ALONE,
            manifest=Manifest(ALONE, ALONE),
            options=options_of(self),
            error_budget=budget,
            storage=storage,
            clock=clock,
            rng=rng,
        )
        self.join(memory, self._lock)
        self._own_storage = storage
        return memory

    def _emit(self, lesson: Lesson) -> None:
        for listener in self._listeners:
            listener(lesson)


class PatternStore(_View):
    """Answers for the same situation, or a similar one.

    Similar is within each feature's declared resolution, where the `k` nearest lessons vote; or,
    where the evidence supports an answer, within `1 - similarity_threshold` of the ranges of a lesson.
    `feature_extractor` picks what counts from a situation, and `weights` scale features; 0 leaves
    one out. `exploration_rate` is a share of answers withheld beyond the audits.
    """

    EVENT = "pattern_invalidated"

    def __init__(
        self,
        memory: str | Path | None = None,
        *,
        features: Sequence[Feature] = (),
        feature_extractor: Callable[[Situation], Situation] | None = None,
        weights: Mapping[str, float] | None = None,
        k: int | None = None,
        similarity_threshold: float | None = None,
        exploration_rate: float | None = None,
        max_patterns: int | None = None,
        failure_threshold: int | None = None,
        error_budget: float = 0.05,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
    ) -> None:
        super().__init__(
            memory, features, error_budget, clock, rng, feature_extractor=feature_extractor, weights=weights,
            k=k, similarity_threshold=similarity_threshold, exploration_rate=exploration_rate,
            capacity=max_patterns, failure_threshold=failure_threshold,
        )  # fmt: skip


class AdaptiveMemory(_View):
    """Answers for new situations too, where a model's record supports the error budget.

    `threshold` is the least confidence of such an answer. The other settings are PatternStore's.
    """

    EVENT = "entry_purged"

    def __init__(
        self,
        memory: str | Path | None = None,
        *,
        features: Sequence[Feature] = (),
        feature_extractor: Callable[[Situation], Situation] | None = None,
        weights: Mapping[str, float] | None = None,
        k: int | None = None,
        threshold: float | None = None,
        max_history: int | None = None,
        failure_threshold: int | None = None,
        error_budget: float = 0.05,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
    ) -> None:
        super().__init__(
            memory, features, error_budget, clock, rng, feature_extractor=feature_extractor, weights=weights,
            k=k, threshold=threshold, capacity=max_history, failure_threshold=failure_threshold,
        )  # fmt: skip
