"""LocalMemory: what a body asks before it escalates. Calls must come one at a time."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from scp_body.clock import REAL_CLOCK, Clock, pass_on
from scp_body.decision import Answer, Decision, ToolCall, copy_of, decision_from_data
from scp_body.errors import InputError
from scp_body.memory import persistence, trust
from scp_body.memory.evidence import check_budget
from scp_body.memory.fitting.workers import WORKER
from scp_body.memory.learning import Learning
from scp_body.memory.options import Options
from scp_body.memory.reading import Layout, Values
from scp_body.memory.shelf import Shelf
from scp_body.memory.stats import memory_stats
from scp_body.messages import Manifest
from scp_body.records import Lesson, Removal, StoredEvidence, new_id
from scp_body.situation import Situation, same, snapshot
from scp_body.storage import Storage

OnAudit = Callable[[Situation, Answer], "Answer | None"]
"""Has the brain check an answer. Returns the answer if it is to be used meanwhile."""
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
        manifest: Manifest,
        options: Options,
        error_budget: float,
        storage: Storage,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
    ) -> None:
        self.manifest = manifest
        """What the body is. A change takes effect at the next `set_task`."""
        self.storage = storage
        self.clock = clock
        self.on_removal: Callable[[Removal], object] = lambda _: None
        """Called when a lesson fails out or is replaced here."""
        self.on_fail_out: list[Callable[[Lesson], object]] = []
        self._options = options
        self._rng = rng or random.Random(0)
        self._budget = check_budget(error_budget)
        self._running = self._closed = False
        self._withheld: Situation | None = None
        self._loading: Future[Shelf] | None = None
        self._meanwhile: deque[Callable[[], object]] = deque()
        self._models = persistence.ModelSaver(storage, clock)
        self._take_up(persistence.load(self._new_shelf(task), storage, manifest.body))
        WORKER.users += 1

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
        self._running = running
        self.shelf.set_running(running)
        persistence.hide_from_collector(self.shelf)

    def lookup(
        self, situation: Situation, on_audit: OnAudit | None = None, near_only: bool = False
    ) -> Answer | None:
        """The first layer's answer that the record supports. `near_only` is the PatternStore's view."""
        if self._loading is not None:
            self._take_loaded()
        shelf, options = self.shelf, self._options
        auditor = shelf.auditor
        features = options.feature_extractor(situation) if options.feature_extractor else situation
        # Most situations are laid out like the last, and equal values then mean the same situation.
        layout, get, size = shelf.reader.last
        try:
            entry = layout.entries.get(get(features)) if len(features) == size else None
        except (LookupError, TypeError):
            entry = None
        if entry is None or entry.ambiguous:
            layout, values = shelf.reader.read(features)
            entry = layout.entries.get(values)
        if entry is None:
            if (answer := shelf.inexact(layout, values, near_only)) is None:
                shelf.note_miss(layout.unusable(values))
                return None
        elif entry.doubted or (entry.lead < shelf.needed_lead and entry.lesson.origin != "human"):
            shelf.note_miss()
            return None
        else:
            entry.hits += 1
            if entry.hits == CONFIRM_AT and not auditor.agreed["exact"].supports(self._budget):
                auditor.due_at = auditor.served
            answer = entry.answer or entry.exact()
        auditor.served += 1
        shelf.confidence += answer.confidence
        may_audit = auditor.served > auditor.due_at or options.exploration_rate
        if may_audit and on_audit and self._audits(answer):
            return on_audit(situation, answer)
        return answer

    def withhold(self, situation: Situation, _: Answer) -> None:
        """An `on_audit` for callers who ask the teacher themselves: their next lesson here is the audit."""
        self._withheld = situation

    def new_lesson(
        self, situation: Situation, decision: Decision, also_ok: Iterable[Decision], origin: str
    ) -> Lesson:
        """What such a caller's teacher said, as a lesson of the current task."""
        if isinstance(also_ok, (str, ToolCall, Mapping)):
            raise InputError(f"also_ok is {also_ok!r:.60}; give a list of decisions")
        withheld, self._withheld = self._withheld, None
        return Lesson(
            id=new_id(),
            task=self.shelf.task,
            situation=snapshot(situation),
            decision=copy_of(decision),
            origin=origin,
            created=self.clock.wall(),
            also_ok=tuple(copy_of(decision_from_data(each)) for each in also_ok),
            audit=withheld is not None and same(situation, withheld),
            body=self.manifest.body,
        )

    def guess(self, situation: Situation) -> Answer | None:
        """The best there is, outside the budget."""
        layout, values = self._read(situation)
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
        layout, values = self.check_learnable(lesson)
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

    def check_learnable(self, lesson: Lesson) -> tuple[Layout, Values]:
        """A lesson's layout and values. Raises InputError if its situation cannot be learned."""
        layout, values = self._read(lesson.situation)
        if name := layout.unusable(values):
            raise InputError(
                f"{name} is NaN, so this situation cannot be learned; give None for a missing value"
            )
        return layout, values

    def check(self, lesson: Lesson) -> None:
        """Count the answer to an audit as a verdict, without keeping it."""
        layout, values = self._read(lesson.situation)
        if self._loading is None and not layout.unusable(values):
            self._learning.check(lesson, layout, values)
            self._review()

    def report(self, situation: Situation, success: bool) -> None:
        place = self._read(situation)
        if answer := self.shelf.last_answer(*place):
            self.judge(situation, answer, success)

    def judge(self, situation: Situation, answer: Answer, success: bool) -> None:
        """Take an answer's outcome to the record, and to the lesson behind it."""
        if failed := self._learning.judge(situation, answer, success, self._budget):
            for listener in self.on_fail_out:
                listener(failed)
        reports = self.shelf.counts["successes"] + self.shelf.counts["failures"]
        if not success or not reports % 8:
            self._review()
        if not success or not reports % SAVE_EVERY:
            self.storage.put(self.evidence())

    def forget(self, removals: Iterable[Removal]) -> None:
        """Remove lessons for good: from the table, the storage and the model."""
        for removal in removals:
            self._learning.forget(removal)
            if self._loading is not None:
                self._meanwhile.append(partial(self.forget, [removal]))

    def agree(self, one: Decision, other: Decision) -> bool:
        return self.shelf.agreement.agree(one, other)

    def lesson_ids(self) -> list[str]:
        return list(self.shelf.table.by_id)

    def lessons(self) -> list[Lesson]:
        return [entry.lesson for entry in self.shelf.table]

    def evidence(self) -> StoredEvidence:
        return persistence.evidence_of(self.shelf, self.manifest.body, self.clock.wall())

    def adopt_evidence(self, stored: StoredEvidence) -> None:
        """Share another's doubts about lessons, and start from its record unless this one's is longer."""
        if self._loading is not None:
            self._meanwhile.append(partial(self.adopt_evidence, stored))
        elif stored.task == self.shelf.task:
            persistence.adopt_doubts(self.shelf, stored.data)
            if stored.data.get("served", 0) > self.shelf.auditor.served:
                self.shelf.auditor.load(stored.data)
            self._review()

    def set_task(self, task: str) -> None:
        """Let this task's lessons rest, and take up another's. Nothing is answered while they load."""
        self._save()
        resting = self.shelf
        self._take_up(self._new_shelf(task))
        if len(resting.table) > persistence.MANY:
            self.clock.spawn(resting.dismantle, lambda _: None)
        load = partial(persistence.load, self._new_shelf(task), self.storage, self.manifest.body)
        loading = self._loading = Future()
        if self.clock.lockstep:
            loading.set_result(load())
        else:
            self.clock.spawn(load, partial(pass_on, loading))
        self._take_loaded(0.0 if self._running else 2.0)

    def stats(self) -> dict[str, Any]:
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
                futures: list[Any] = [self._loading, *(each.refits.under_way for each in generalisers)]
                pending = list(filter(None, futures))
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

    def _audits(self, answer: Answer) -> bool:
        """Whether the brain should check an answer that is about to be used."""
        auditor, exploration = self.shelf.auditor, self._options.exploration_rate
        if exploration and self._rng.random() < exploration:
            self.shelf.counts["explorations"] += 1
            return True
        return auditor.served > auditor.due_at and answer.why.origin != "human" and auditor.due(self._running)

    def _read(self, situation: Situation) -> tuple[Layout, Values]:
        self._take_loaded()
        return self.shelf.read(situation)

    def _new_shelf(self, task: str) -> Shelf:
        shelf = Shelf(task, self.manifest, self._options, self.clock, self._rng, self._models.save_new)
        shelf.set_running(self._running)
        return shelf

    def _take_up(self, shelf: Shelf) -> None:
        self.shelf = shelf
        shelf.set_running(self._running)
        shelf.terms.on_change = partial(trust.take_change, shelf)
        self._learning = Learning(shelf, self.storage, self.clock, lambda removal: self.on_removal(removal))
        self._review()

    def _take_loaded(self, patience: float = 0.0) -> None:
        if self._loading is None or not wait([self._loading], patience).done:
            return
        loaded, self._loading = self._loading, None
        self._take_up(loaded.result())
        while self._meanwhile:
            self._meanwhile.popleft()()

    def _review(self) -> None:
        trust.review(self.shelf, self._budget)

    def _save(self) -> None:
        if self._loading is None and len(self.shelf.table):
            self.storage.put(self.evidence())
            persistence.save_leads(self.shelf, self.storage, self.manifest.body, self.clock.wall())
            for generaliser in self.shelf.generalisers.values():
                self._models.save(self.shelf, generaliser, off_tick=self._running and not self._closed)
