"""All that is known for one task: its lessons, the layers over them, and their record."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from scp_body.clock import Clock
from scp_body.decision import Answer, Decision
from scp_body.errors import InputError
from scp_body.memory.agreement import Agreement
from scp_body.memory.auditor import SURPRISES_FOR_CHANGE, Auditor, Surprise
from scp_body.memory.evidence import Evidence
from scp_body.memory.generaliser import Generaliser, Terms
from scp_body.memory.options import Options
from scp_body.memory.reading import Layout, Reader, Values
from scp_body.memory.setbacks import Setbacks
from scp_body.memory.similar import Neighbourhood
from scp_body.memory.table import Entry, Table
from scp_body.messages import ToolSpec
from scp_body.records import Lesson
from scp_body.situation import Feature

MOST_ALLOWED = 0.3
CROWDING = 3.0
"""How many times more often an answer that gets no outcome is taken to be wrong than the others."""
MOST_FAILING = 64
SURE = 0.9
"""The confidence from which a contradiction is a surprise."""
LONGEST_LEAD = 16
TRUSTED_LEAD = 4
"""A lesson with this lead was no slip, however often the brain slips."""


class Shelf:
    """`needed_lead` is how often the brain must have confirmed a lesson before it is replayed."""

    def __init__(
        self,
        task: str,
        declared: tuple[Sequence[Feature], Sequence[ToolSpec], str],
        options: Options,
        clock: Clock,
        rng: random.Random,
        on_model: Callable[[Shelf, Generaliser], object],
    ) -> None:
        features, tools, safe_tool = declared
        self.task = task
        self.options = options
        self.reader = Reader(features, options.weights)
        self.table = Table()
        self.agreement = Agreement(tools)
        self.setbacks = Setbacks(self.agreement)
        self.auditor = Auditor(clock, rng)
        self.terms = Terms(self.table, self.agreement, clock, rng, safe_tool, 0.0)
        self.generalisers: dict[Layout, Generaliser] = {}
        self.changes: dict[str, float] = {}
        """By label, the time before which its lessons are doubted."""
        self.counts: Counter[str] = Counter()
        self.hits = 0
        self.confidence = 0.0
        """The sum over all hits."""
        self.failing: dict[str, Evidence] = {}
        """The records of the lessons that have lately failed, which outlive a restart."""
        self.needed_lead = 1.0
        self.closed_layers: set[str] = set()
        self._neighbourhoods: dict[Layout, Neighbourhood] = {}
        self._on_model = on_model

    def inexact(self, layout: Layout, values: Values) -> Answer | None:
        """The answer of the layers beyond the exact one, unless it has failed out in this very situation."""
        answer = self._inexact(layout, values)
        return (
            None if answer and self.setbacks and self.setbacks.times((layout, values), answer[0]) else answer
        )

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
        entry = Entry(lesson, layout, values)
        self.table.add(entry)
        if layout not in self.generalisers:
            self.generalisers[layout] = Generaliser(
                layout, self.terms, lambda each: self._on_model(self, each)
            )
            if near := Neighbourhood(layout):
                self._neighbourhoods[layout] = near
        self.generalisers[layout].add(entry, weight)
        if layout in self._neighbourhoods:
            self._neighbourhoods[layout].add(entry)
        if type(lesson.decision) is not str:
            self.agreement.note(lesson.decision)
        if self.changes and lesson.origin != "human":
            entry.doubted = lesson.created < self.changes.get(self.label(lesson.decision), -math.inf)
        return entry

    def insert_old(self, lessons: Iterable[Lesson]) -> None:
        """Lessons that test no layer. Of two for one situation, a person's or the newer stays."""
        read, extract, by_id = self.reader.read, self.options.feature_extractor, self.table.by_id
        for lesson in lessons:
            try:
                layout, values = read(extract(lesson.situation) if extract else lesson.situation)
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
        entry.doubted = True
        self.generalisers[entry.layout].drop(entry)

    def note_record(self, entry: Entry) -> None:
        self.failing.pop(entry.lesson.id, None)
        if entry.outcomes and entry.outcomes.wrong > 0.5:
            self.failing[entry.lesson.id] = entry.outcomes
            if len(self.failing) > MOST_FAILING:
                del self.failing[next(iter(self.failing))]

    def make_room(self, more: int) -> None:
        """An evicted lesson stays in the storage."""
        while len(self.table) + more > self.options.capacity:
            self.counts["evictions"] += 1
            self.remove(self.table.least_useful())

    def label(self, decision: Decision) -> str:
        return str(self.agreement.split(decision)[0])

    def test(self, lesson: Lesson, answer: Answer, known_ground: bool) -> None:
        """Judge a layer's answer by a lesson that it has not seen."""
        right = self.agreement.accepts((lesson.decision, *lesson.also_ok), answer.decision)
        surprise = None
        # A brain that is known to contradict itself surprises nobody.
        if not right and answer.confidence >= SURE and self.needed_lead == 1 and lesson.origin != "human":
            labels = (self.label(answer.decision), self.label(lesson.decision))
            surprise = Surprise(lesson.id, lesson.created, labels, known_ground)
        if surprises := self.auditor.verdict(answer.source, surprise, right):
            self._change_mind(surprises)

    def weigh(self, entry: Entry, lesson: Lesson, confirms: bool) -> None:
        """Move an entry's lead by a new lesson for its situation. At 0, the lesson is to take its place."""
        if confirms:
            entry.lead, entry.against = min(entry.lead + 1, LONGEST_LEAD), 0
        elif self.needed_lead == 1:
            entry.lead = 0
        elif entry.against or entry.lead >= min(self.needed_lead, TRUSTED_LEAD):
            # A slip, or a change of mind? It is not replayed until the next words have told.
            entry.lead, entry.against = max(1, int(min(entry.lead, self.needed_lead)) - 1), entry.against + 1
            if entry.against >= SURPRISES_FOR_CHANGE:
                entry.lead = 0
                labels = (self.label(entry.lesson.decision), self.label(lesson.decision))
                self._change_mind([Surprise(lesson.id, lesson.created, labels, True)])
        else:
            entry.lead -= 1

    def review(self, budget: float) -> None:
        """Work out again what each layer may do, from the budget and the record."""
        auditor, terms = self.auditor, self.terms
        exact, outcomes = auditor.agreed["exact"], auditor.outcomes
        self.needed_lead = _lead_for(exact, budget) if exact.refutes(budget) else 1
        failing = outcomes.refutes(budget) and auditor.coverage > 0.5
        self.closed_layers = {"similar", "adaptive"} if failing or auditor.surprises > 1 else set()
        for generaliser in self.generalisers.values():
            trial = generaliser.on_trial or (generaliser.model, generaliser.least_margin)
            generaliser.on_trial = trial if auditor.surprises else None
        # Answers with an outcome are judged by it, and what they do not spend is left for the others.
        covered = auditor.coverage if outcomes.supports(budget) else 0.0
        left = budget - covered * (outcomes.error or 0.0)
        unjudged = min(1.0, CROWDING * (1 - covered))
        allowed = max(budget, min(MOST_ALLOWED, left / max(unjudged, 0.01)))
        if auditor.agreed["similar"].refutes(allowed):
            self.closed_layers.add("similar")
        if (adaptive := auditor.agreed["adaptive"]).refutes(allowed):
            allowed *= allowed / adaptive.bound(-1.0)
        if abs(allowed - terms.allowed) > 0.02 * allowed or terms.judged != (covered > 0.5):
            terms.allowed, terms.judged = allowed, covered > 0.5
            for generaliser in self.generalisers.values():
                generaliser.apply_terms()

    def _change_mind(self, surprises: list[Surprise]) -> None:
        """The teacher has changed its mind about these labels: what it said of them before counts no more."""
        labels: set[Hashable] = {label for surprise in surprises for label in surprise.labels}
        self.counts["changes_of_mind"] += 1
        self.changes |= dict.fromkeys(map(str, labels), surprises[0].created)
        news = {surprise.lesson for surprise in surprises}
        for entry in self.table:
            lesson = entry.lesson
            older = lesson.created <= surprises[0].created and lesson.id not in news
            if (
                older
                and lesson.origin != "human"
                and not entry.doubted
                and self.label(lesson.decision) in labels
            ):
                self.doubt(entry)
        for layer in ("similar", "adaptive"):
            self.auditor.agreed[layer] = Evidence()


def _precedence(lesson: Lesson) -> tuple[bool, float]:
    return lesson.origin == "human", lesson.created


def _lead_for(record: Evidence, budget: float) -> float:
    """Each further confirmation multiplies the odds that a lesson is what the brain usually says."""
    error = record.bound(1.0)
    if error >= 0.4 or not budget:
        return math.inf
    return max(2, math.ceil(math.log(budget) / math.log(error / (1 - error))))
