"""All that is known for one task: its lessons, the layers over them, and their record."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping

from scp_body.clock import Clock
from scp_body.decision import Answer
from scp_body.errors import InputError
from scp_body.memory.agreement import Agreement
from scp_body.memory.auditor import Auditor
from scp_body.memory.changes import Changes
from scp_body.memory.evidence import Evidence
from scp_body.memory.generaliser import Generaliser
from scp_body.memory.options import Options
from scp_body.memory.reading import Layout, Reader, Values
from scp_body.memory.refits import Terms
from scp_body.memory.setbacks import Setbacks
from scp_body.memory.similar import Neighbourhood
from scp_body.memory.table import Entry, Table
from scp_body.messages import Manifest
from scp_body.newest import Newest
from scp_body.records import Lesson
from scp_body.situation import Situation

MOST_FAILING = 64
MOST_CONFIRMED = 10_000
REPORTABLE, REPORTABLE_TICKING = 10_000, 256
"""How many of the last answers from a model or a neighbour a report can still find."""


class Shelf:
    """`needed_lead` is how often the brain must have confirmed a lesson before it is replayed."""

    def __init__(
        self,
        task: str,
        manifest: Manifest,
        options: Options,
        clock: Clock,
        rng: random.Random,
        on_model: Callable[[Shelf, Generaliser], object],
    ) -> None:
        self.task = task
        self.options = options
        self.reader = Reader((*manifest.features, *options.features), options.weights)
        self.table = Table()
        self.agreement = Agreement(manifest.tools)
        self.setbacks = Setbacks(self.agreement)
        self.auditor = Auditor(clock, rng)
        self.terms = Terms(self.table, self.agreement, clock, manifest.safe_tool, 0.0)
        self.generalisers: dict[Layout, Generaliser] = {}
        self.changes = Changes(self.agreement)
        self.counts: Counter[str] = Counter()
        self.confidence = 0.0
        """The sum over the answers served since this start."""
        self.failing: Newest[str, Evidence] = Newest(MOST_FAILING)
        """The records of the lessons that have lately failed, which outlive a restart."""
        self.confirmed: Newest[str, None] = Newest(MOST_CONFIRMED)
        """The ids of lessons that the brain has confirmed. Their leads outlive a restart."""
        self.needed_lead = 1.0
        self.closed_layers: set[str] = set()
        self._served: Newest[Hashable, Answer] = Newest(REPORTABLE)
        self._neighbourhoods: dict[Layout, Neighbourhood] = {}
        self._on_model = on_model

    def read(self, situation: Situation) -> tuple[Layout, Values]:
        extract = self.options.feature_extractor
        return self.reader.read(extract(situation) if extract else situation)

    def inexact(self, layout: Layout, values: Values, near_only: bool) -> Answer | None:
        """The answer of the layers beyond the exact one, unless it has failed out in this very situation."""
        answer = self._inexact(layout, values)
        if answer is None or (self.setbacks and self.setbacks.times((layout, values), answer.decision)):
            return None
        if near_only and answer.source == "adaptive":
            if (answer.why.distance or 0.0) > 1 - self.options.similarity_threshold:
                return None
            answer = answer._replace(source="similar")
        self._served[_place(layout, values)] = answer
        return answer

    def last_answer(self, layout: Layout, values: Values) -> Answer | None:
        """What a report on this situation is about: its own lesson, or else what was last served in it."""
        entry = layout.entries.get(values)
        return entry.exact() if entry else self._served.get(_place(layout, values))

    def set_running(self, running: bool) -> None:
        self.terms.running = running
        self._served.size = REPORTABLE_TICKING if running else REPORTABLE

    def note_miss(self, nan_feature: str = "") -> None:
        self.counts["misses"] += 1
        if nan_feature:
            self.counts[f"nan:{nan_feature}"] += 1

    def _inexact(self, layout: Layout, values: Values) -> Answer | None:
        generaliser = self.generalisers.get(layout)
        if generaliser is None:
            return None
        if (
            self._neighbourhoods
            and "similar" not in self.closed_layers
            and (answer := self.similar(layout, values))
        ):
            return answer
        answer = generaliser.answer(values)
        if answer is None or answer.confidence < self.options.threshold or "adaptive" in self.closed_layers:
            return None
        return answer

    def similar(self, layout: Layout, values: Values) -> Answer | None:
        near = self._neighbourhoods.get(layout)
        return (
            near.answer(values, self.options.k, self.agreement)
            if near and not layout.unusable(values)
            else None
        )

    def insert(self, lesson: Lesson, layout: Layout, values: Values, weight: int = 1) -> Entry:
        entry = Entry(lesson, layout, values, self.changes)
        self.table.add(entry)
        if layout not in self.generalisers:
            self.generalisers[layout] = Generaliser(
                layout, self.terms, lambda each: self._on_model(self, each)
            )
            if near := Neighbourhood(layout):
                self._neighbourhoods[layout] = near
        self.generalisers[layout].refits.add(entry, weight)
        if layout in self._neighbourhoods:
            self._neighbourhoods[layout].add(entry)
        if type(lesson.decision) is not str:
            self.agreement.note(lesson.decision)
        return entry

    def insert_old(self, lessons: Iterable[Lesson]) -> None:
        """Lessons that test no layer. Of two for one situation, a person's or the newer stays."""
        by_id = self.table.by_id
        for lesson in lessons:
            try:
                layout, values = self.read(lesson.situation)
            except (InputError, LookupError):
                self.counts["unreadable"] += 1
                continue
            if lesson.id in by_id or lesson.id in self.table.by_twin:
                continue
            old = layout.entries.get(values)
            if old is None:
                self.insert(lesson, layout, values)
            elif _precedence(old.lesson) > _precedence(lesson):
                self.note_twin(old, lesson)
            else:
                self.remove(old)
                entry = self.insert(lesson, layout, values)
                if self.note_twin(entry, old.lesson):
                    self.table.add_twins(entry, old.twins or ())
        self.make_room(0)

    def note_twin(self, entry: Entry, lesson: Lesson) -> bool:
        """A lesson for an entry's situation is not kept. If it says the same, it shares the entry's fate."""
        if same := self.agreement.agree(entry.lesson.decision, lesson.decision):
            self.table.add_twins(entry, [lesson.id])
        return same

    def remove(self, entry: Entry) -> None:
        self.table.remove(entry)
        self.failing.pop(entry.lesson.id, None)
        self.generalisers[entry.layout].drop(entry)
        if entry.layout in self._neighbourhoods:
            self._neighbourhoods[entry.layout].remove(entry)

    def doubt(self, entry: Entry) -> None:
        entry.doubt()
        self.generalisers[entry.layout].drop(entry)

    def adopt_changes(self, times: Mapping[str, float]) -> None:
        """Take in the changes of mind that an earlier run, or a peer, has found."""
        if self.changes.adopt(times):
            for generaliser in self.generalisers.values():
                generaliser.start_afresh()

    def note_record(self, entry: Entry) -> None:
        self.failing.pop(entry.lesson.id, None)
        if entry.outcomes and entry.outcomes.wrong > 0.5:
            self.failing[entry.lesson.id] = entry.outcomes

    def make_room(self, more: int) -> None:
        """An evicted lesson stays in the storage."""
        while len(self.table) + more > self.options.capacity:
            self.counts["evictions"] += 1
            entry = self.table.least_useful()
            self.generalisers[entry.layout].refits.news += 1
            if entry.layout in self._neighbourhoods:
                self._neighbourhoods[entry.layout].remove(entry)
            if oldest := self.table.evict(entry):
                self.remove(oldest)

    def dismantle(self) -> None:
        """Free a shelf that is out of use one lesson at a time, so that no tick waits for all of it."""
        self.generalisers.clear()
        self._neighbourhoods.clear()
        while self.table.by_id:
            self.table.remove(next(iter(self.table)))

    def spans(self) -> dict[str, float]:
        """By feature, the width of its range among the lessons; for a list, that of its widest item."""
        spans: dict[str, float] = {}
        for layout, generaliser in self.generalisers.items():
            scales = generaliser.model.arrays["scale"].tolist() if generaliser.model else ()
            for each, scale in zip(layout.names, scales, strict=False):
                if scale and 1 / scale > spans.get(name := each.partition("[")[0], 0.0):
                    spans[name] = 1 / scale
        return spans


def _precedence(lesson: Lesson) -> tuple[bool, float]:
    return lesson.origin == "human", lesson.created


def _place(layout: Layout, values: Values) -> Hashable:
    """What tells one situation from another. A wide one is not kept whole."""
    return layout, values if len(values) <= 32 else hash(values)
