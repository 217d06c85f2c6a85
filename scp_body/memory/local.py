"""LocalMemory: what a body asks before it escalates. Calls must come one at a time."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from scp_body.clock import REAL_CLOCK, Clock
from scp_body.decision import MEMORY_SOURCES, Answer, Decision
from scp_body.errors import InputError
from scp_body.memory import keeping
from scp_body.memory.evidence import Evidence, check_budget
from scp_body.memory.fitting.workers import LONG_QUEUE, WORKER
from scp_body.memory.learning import Learning
from scp_body.memory.options import Options
from scp_body.memory.reading import Layout, Values
from scp_body.memory.shelf import Shelf
from scp_body.memory.stats import memory_stats
from scp_body.messages import ToolSpec
from scp_body.records import Lesson, Removal, StoredEvidence
from scp_body.situation import Feature, Situation
from scp_body.storage import Storage, open_storage

if TYPE_CHECKING:
    from scp_body.memory.views import AdaptiveMemory, PatternStore

CONFIRM_AT = 16
"""Until the brain has shown that it repeats itself, a lesson that is used this often is audited."""
SAVE_EVERY = 64
"""Outcomes between two saves of the evidence."""


class LocalMemory:
    """The lessons of one body under its current task. It uses `storage`, and does not close it."""

    def __init__(
        self,
        *,
        task: str,
        body: str,
        features: Sequence[Feature] = (),
        tools: Sequence[ToolSpec] = (),
        safe_tool: str = "",
        error_budget: float = 0.05,
        storage: Storage | None = None,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
        pattern_store: PatternStore | None = None,
        adaptive_memory: AdaptiveMemory | None = None,
    ) -> None:
        from scp_body.memory import views

        self.body = body
        self.storage = storage or open_storage(None, clock=clock)
        self.clock = clock
        self.on_removal: Callable[[Removal], object] | None = None
        """Called when a lesson fails out or is replaced here."""
        self.pattern_store = views.PatternStore() if pattern_store is None else pattern_store
        self.adaptive_memory = views.AdaptiveMemory() if adaptive_memory is None else adaptive_memory
        given = (self.adaptive_memory, self.pattern_store)
        self.options = Options(**{key: value for view in given for key, value in view.options.items()})
        self.rng = rng or random.Random(0)
        self._budget = check_budget(error_budget)
        self._running = self._closed = False
        self._declared: tuple[Sequence[Feature], Sequence[ToolSpec], str] = (
            (*features, *(each for view in given for each in view.features)),
            tools,
            safe_tool,
        )
        self._served: deque[tuple[Layout, Values, Answer]] = deque(maxlen=256)
        self._loading: Future[Shelf] | None = None
        self._meanwhile: list[Callable[[], object]] = []
        self._save_model_from = float("-inf")
        self._learning = Learning(self)
        self.shelf = keeping.load(self._new_shelf(task), self.storage, body)
        self._review()
        WORKER.users += 1
        for view in given:
            view.join(self)

    @property
    def error_budget(self) -> float:
        return self._budget

    @error_budget.setter
    def error_budget(self, budget: float) -> None:
        self._budget = check_budget(budget)
        self._review()

    @property
    def loading(self) -> bool:
        """Whether the task's stored lessons are still on their way."""
        return self._loading is not None

    @property
    def running(self) -> bool:
        """Whether the body ticks: then it fits early, for guesses, and its audits are spaced in time."""
        return self._running

    @running.setter
    def running(self, running: bool) -> None:
        self._running = self.shelf.terms.eager = running

    def lookup(self, situation: Situation, near_only: bool = False) -> Answer | None:
        """The first layer's answer that the record supports. `near_only` is the PatternStore's view."""
        if self._loading is not None:
            self._take_loaded()
        shelf = self.shelf
        if extract := self.options.feature_extractor:
            situation = extract(situation)
        # Most situations are laid out like the last, and equal values then mean the same situation.
        layout, get, size = shelf.reader.last
        try:
            entry = layout.entries.get(get(situation)) if len(situation) == size else None
        except (LookupError, TypeError):
            entry = None
        if entry is None or entry.ambiguous:
            layout, values = shelf.reader.read(situation)
            entry = layout.entries.get(values)
        if entry is None:
            answer = shelf.inexact(layout, values)
            if near_only and answer is not None and answer.source == "adaptive":
                near = (answer.why.distance or 0.0) <= 1 - self.options.similarity_threshold
                answer = answer._replace(source="similar") if near else None
            if answer is None:
                shelf.counts["misses"] += 1
                if name := layout.unusable(values):
                    shelf.counts[f"nan:{name}"] += 1
                return None
            self._served.append((layout, values, answer))
        elif entry.doubted or (entry.lead < shelf.needed_lead and entry.lesson.origin != "human"):
            shelf.counts["misses"] += 1
            return None
        else:
            entry.hits += 1
            if entry.hits == CONFIRM_AT and not shelf.auditor.agreed["exact"].supports(self._budget):
                shelf.auditor.countdown = 0
            answer = entry.answer or entry.exact()
        shelf.hits += 1
        shelf.confidence += answer[1]
        return answer

    def audit_due(self, situation: Situation, answer: Answer) -> bool:
        """Count an answer that is about to be used, and say whether the brain should check it."""
        auditor = self.shelf.auditor
        auditor.served += 1
        auditor.countdown -= 1
        if self.options.exploration_rate and self.rng.random() < self.options.exploration_rate:
            self.shelf.counts["explorations"] += 1
            return True
        return auditor.countdown < 0 and answer.why.origin != "human" and auditor.due(self._running)

    def guess(self, situation: Situation) -> Answer | None:
        """The best there is, outside the budget."""
        layout, values = self.read(situation)
        generaliser = self.shelf.generalisers.get(layout)
        return generaliser.guess(values) if generaliser else None

    def learn(
        self, lesson: Lesson, *, backlog: bool = False, second_opinion: bool = False
    ) -> Decision | None:
        """Test the layers on a lesson, then keep it. Returns an answer to put to the brain once more.

        A lesson from a `backlog` is old and tests nothing. A `second_opinion` is the reply to such an answer.
        """
        if self._closed and not backlog:
            raise InputError("this memory is closed, so the lesson would be lost")
        layout, values = self.read(lesson.situation)
        if name := layout.unusable(values):
            raise InputError(
                f"{name} is NaN, so this situation cannot be learned; give None for a missing value"
            )
        if self._loading is not None:
            self.storage.put(lesson)
            self._meanwhile.append(
                lambda: lesson.task == self.shelf.task and self.learn(lesson, backlog=True)
            )
            return None
        disputed = self._learning.learn(lesson, layout, values, backlog, second_opinion)
        self._review()
        if generaliser := self.shelf.generalisers.get(layout):
            generaliser.settle()
        if not backlog:
            self.storage.put(self.evidence())
        return disputed

    def report(self, situation: Situation, success: bool) -> None:
        """Judge the answer last served for this situation or, with none, its own lesson."""
        layout, values = self.read(situation)
        served = next(
            (each for each in reversed(self._served) if each[0] is layout and each[1] == values), None
        )
        entry = layout.entries.get(values)
        if answer := entry.exact() if entry else served and served[2]:
            self.judge(situation, answer, success)

    def judge(self, situation: Situation, answer: Answer, success: bool) -> None:
        """Take an answer's outcome to the record, and to the lesson behind it."""
        shelf = self.shelf
        auditor, entry = shelf.auditor, shelf.table.by_id.get(next(iter(answer.why.lessons), ""))
        shelf.counts["successes" if success else "failures"] += 1
        auditor.judged += answer.source in MEMORY_SOURCES
        auditor.outcomes.record(success)
        if shelf.setbacks:
            shelf.setbacks.record(self.read(situation), answer.decision, success)
        if entry is not None:
            entry.outcomes, entry.answer = entry.outcomes or Evidence(), None
            entry.outcomes.record(success)
            if not success and self._running and answer.source == "brain" and entry.outcomes.count == 1:
                # The robot has just tried the brain's word, and it failed: ask again, do not repeat it.
                shelf.doubt(entry)
            shelf.note_record(entry)
            if not success and entry.outcomes.fails_out(self._budget, self.options.failure_threshold):
                shelf.setbacks.add(self.read(situation), answer.decision)
                self._learning.retire(entry, "it kept failing")
                self.pattern_store.emit(entry.lesson)
                self.adaptive_memory.emit(entry.lesson)
                shelf.counts["invalidations"] += 1
        reports = shelf.counts["successes"] + shelf.counts["failures"]
        if not success or not reports % 8:
            self._review()
        if not success or not reports % SAVE_EVERY:
            self.storage.put(self.evidence())

    def forget(self, removals: Iterable[Removal]) -> None:
        """Remove lessons for good: from the table, the storage and the model."""
        for removal in removals:
            self._learning.forget(removal)
            if self._loading is not None:
                self._meanwhile.append(lambda removal=removal: self._learning.forget(removal))  # type: ignore[misc]

    def read(self, situation: Situation) -> tuple[Layout, Values]:
        if self._loading is not None:
            self._take_loaded()
        extract = self.options.feature_extractor
        return self.shelf.reader.read(extract(situation) if extract else situation)

    def agree(self, one: Decision, other: Decision) -> bool:
        return self.shelf.agreement.agree(one, other)

    def span(self, name: str) -> float | None:
        """The width of a feature's range among the lessons; for a list, that of its widest item."""
        spans = [
            1 / scale
            for layout, generaliser in self.shelf.generalisers.items()
            if generaliser.model
            for each, scale in zip(layout.names, generaliser.model.arrays["scale"].tolist(), strict=False)
            if scale and each.partition("[")[0] == name
        ]
        return max(spans, default=None)

    def lesson_ids(self) -> list[str]:
        return list(self.shelf.table.by_id)

    def lessons(self, ids: Iterable[str] | None = None) -> list[Lesson]:
        by_id = self.shelf.table.by_id
        return [by_id[identity].lesson for identity in (by_id if ids is None else ids) if identity in by_id]

    def evidence(self) -> StoredEvidence:
        return keeping.evidence_of(self.shelf, self.body, self.clock.wall())

    def adopt_evidence(self, stored: StoredEvidence) -> None:
        """Start from the fleet's record, unless this body's own is longer."""
        if stored.task == self.shelf.task and stored.data.get("served", 0) > self.shelf.auditor.served:
            self.shelf.auditor.load(stored.data)
            self._review()

    def declare(self, features: Sequence[Feature], tools: Sequence[ToolSpec], safe_tool: str) -> None:
        """What the body is from the next `set_task` on."""
        self._declared = (features, tools, safe_tool)

    def set_task(self, task: str) -> None:
        """Let this task's lessons rest, and take up another's. Nothing is answered while they load."""
        self._save()
        self._served.clear()
        self.shelf, coming = self._new_shelf(task), self._new_shelf(task)
        loading = self._loading = Future()
        if self.clock.lockstep:
            loading.set_result(keeping.load(coming, self.storage, self.body))
        else:
            self.clock.spawn(
                lambda: keeping.load(coming, self.storage, self.body),
                lambda done: loading.set_result(done.result()),
            )
        self._take_loaded(0.0 if self._running else 2.0)

    def stats(self) -> dict[str, Any]:
        if self._loading is not None:
            self._take_loaded()
        return memory_stats(self.shelf, self._budget)

    def flush(self, lock: AbstractContextManager[Any] | None = None) -> None:
        """Wait for pending fits. `lock` is the caller's own, which is not held while waiting."""
        while True:
            with lock or nullcontext():
                self._take_loaded()
                generalisers = self.shelf.generalisers.values()
                for generaliser in generalisers:
                    generaliser.settle()
                pending: list[Any] = [
                    *filter(None, [self._loading, *(each.fitting for each in generalisers)])
                ]
            if not pending:
                return
            wait(pending)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._save()
            WORKER.users -= 1
            if not WORKER.users:
                WORKER.end()

    def _new_shelf(self, task: str) -> Shelf:
        def on_model(shelf: Shelf, generaliser: Any) -> None:
            if not self.clock.lockstep and self.clock.now() >= self._save_model_from:
                # Each body of a crowd saving each model would take half of their process's time.
                self._save_model_from = self.clock.now() + 0.2 * max(0, WORKER.users - LONG_QUEUE)
                keeping.save_model(shelf, generaliser, self.storage, self.clock, off_tick=True)

        shelf = Shelf(task, self._declared, self.options, self.clock, self.rng, on_model)
        shelf.terms.eager = self._running
        return shelf

    def _take_loaded(self, patience: float = 0.0) -> None:
        if self._loading is None or not wait([self._loading], patience).done:
            return
        self.shelf, self._loading = self._loading.result(), None
        self.shelf.terms.eager = self._running
        self._review()
        while self._meanwhile:
            self._meanwhile.pop(0)()

    def _review(self) -> None:
        self.shelf.review(self._budget)

    def _save(self) -> None:
        if self._loading is None and len(self.shelf.table):
            self.storage.put(self.evidence())
            off_tick = self._running and not self._closed
            for generaliser in self.shelf.generalisers.values():
                keeping.save_model(self.shelf, generaliser, self.storage, self.clock, off_tick=off_tick)
