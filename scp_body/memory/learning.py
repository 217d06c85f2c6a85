"""What a new lesson, an outcome or a removal does to the lessons of a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from scp_body.clock import Clock
from scp_body.decision import MEMORY_SOURCES, Answer, Decision
from scp_body.memory import trust
from scp_body.memory.evidence import Evidence
from scp_body.memory.reading import Layout, Values
from scp_body.memory.shelf import Shelf
from scp_body.memory.table import Entry
from scp_body.newest import Newest
from scp_body.records import Lesson, Removal
from scp_body.situation import Situation
from scp_body.storage import Storage

REMEMBERED = 4096
REPLACED = "took its place"
WORTH_DISPUTING = 0.75
"""The confidence from which a model's guess is put to the brain once more, though it was not served."""


class Learning:
    """A lesson that contradicts an answer counts at once, and is taken back if the brain then does.

    `on_removal` hears of each lesson that fails out or is replaced here.
    """

    def __init__(
        self, shelf: Shelf, storage: Storage, clock: Clock, on_removal: Callable[[Removal], object]
    ) -> None:
        self._shelf = shelf
        self._storage = storage
        self._clock = clock
        self._on_removal = on_removal
        self._done: Newest[str, None] = Newest(REMEMBERED)
        self._disputes: Newest[tuple[Layout, Values], tuple[str, Answer]] = Newest(REMEMBERED)

    def learn(
        self, lesson: Lesson, layout: Layout, values: Values, backlog: bool, second_opinion: bool
    ) -> Decision | None:
        """Test the layers on a lesson; then it confirms, replaces or joins the old ones."""
        shelf = self._shelf
        if lesson.id in self._done or lesson.id in shelf.table.by_id:
            return None
        if backlog:
            self._storage.put(lesson)
            shelf.insert_old([lesson])
            return None
        if lesson.audit:
            shelf.auditor.restart()
        dispute = self._disputes.pop((layout, values), None)
        if dispute and second_opinion:
            self._settle(lesson, layout, values, *dispute)
            return None
        answer, right = self._test(lesson, layout, values)
        self._keep(lesson, layout, values, right)
        if right or answer is None or "human" in (lesson.origin, answer.why.origin) or second_opinion:
            return None
        self._disputes[layout, values] = (lesson.id, answer)
        return answer.decision

    def check(self, lesson: Lesson, layout: Layout, values: Values) -> None:
        """Test the layers on an audit's answer that may not be kept. A lesson that it contradicts goes."""
        self._shelf.auditor.restart()
        old, (_, right) = layout.entries.get(values), self._test(lesson, layout, values)
        if old is not None and not right and old.lesson.origin != "human":
            self._retire(old, "an audit contradicted it")

    def judge(self, situation: Situation, answer: Answer, success: bool, budget: float) -> Lesson | None:
        """Take an outcome to the record, and to the lesson behind it. Returns that lesson if it fails out."""
        shelf = self._shelf
        shelf.counts["successes" if success else "failures"] += 1
        shelf.auditor.judged += answer.source in MEMORY_SOURCES
        shelf.auditor.outcomes.record(success)
        if shelf.setbacks:
            shelf.setbacks.record(shelf.read(situation), answer.decision, success)
        behind = answer.why.lessons[0] if answer.why.lessons else ""
        entry = shelf.table.find(behind) or shelf.table.by_twin.get(behind)
        if entry is None:
            return None
        entry.outcomes, entry.answer = entry.outcomes or Evidence(), None
        entry.outcomes.record(success)
        if not success and shelf.terms.running and answer.source == "brain" and entry.outcomes.count == 1:
            # The robot has just tried the brain's word, and it failed: ask again, do not repeat it.
            shelf.doubt(entry)
        shelf.note_record(entry)
        if success or not entry.outcomes.fails_out(budget, shelf.options.failure_threshold):
            return None
        shelf.setbacks.add(shelf.read(situation), answer.decision)
        shelf.counts["invalidations"] += 1
        self._retire(entry, "it kept failing")
        return entry.lesson

    def forget(self, removal: Removal) -> None:
        """Remove a lesson with its twins. Whoever listens hears of those that the removal does not name."""
        table = self._shelf.table
        self._done[removal.id] = None
        self._storage.put(removal)
        entry = table.find(removal.id)
        if entry is None:
            entry = table.by_twin.get(removal.id)
            # The lesson that took its place may have come first, and a person's word stands by itself.
            if entry is None or removal.reason.endswith(REPLACED) or entry.lesson.origin == "human":
                return
        self._shelf.remove(entry)
        for identity in (entry.lesson.id, *(entry.twins or ())):
            if identity != removal.id and removal.reason != f"lesson {identity} {REPLACED}":
                twin = replace(removal, id=identity)
                self._done[identity] = None
                self._storage.put(twin)
                self._on_removal(twin)

    def _retire(self, entry: Entry, reason: str) -> None:
        removal = Removal(entry.lesson.id, self._shelf.task, reason, self._clock.wall())
        self.forget(removal)
        self._on_removal(removal)

    def _test(self, lesson: Lesson, layout: Layout, values: Values) -> tuple[Answer | None, bool]:
        """Judge by a lesson what was known before it. Gives that answer, and whether it will do."""
        accepted = (lesson.decision, *lesson.also_ok)
        answer, known_ground = self._answer_before(layout, values, accepted)
        right = answer is None or self._shelf.agreement.accepts(accepted, answer.decision)
        if answer is not None and answer.source != "guess" and answer.why.origin != "human":
            trust.record_verdict(self._shelf, lesson, answer, right, known_ground)
        return answer, right

    def _answer_before(
        self, layout: Layout, values: Values, accepted: Sequence[Decision]
    ) -> tuple[Answer | None, bool]:
        """What would have been answered or else guessed here, and whether this is known ground."""
        shelf = self._shelf
        if old := layout.entries.get(values):
            return None if old.doubted else old.exact(), True
        if answer := shelf.similar(layout, values):
            return answer, True
        generaliser = shelf.generalisers.get(layout)
        if generaliser is None or generaliser.model is None:
            return None, False
        if tested := generaliser.test(values, accepted):
            return tested
        guess = generaliser.guess(values)
        return guess if guess and guess.confidence >= WORTH_DISPUTING else None, False

    def _keep(self, lesson: Lesson, layout: Layout, values: Values, expected: bool) -> None:
        shelf, old = self._shelf, layout.entries.get(values)
        if old is not None and not old.doubted and lesson.origin != "human":
            old.answer = None
            if old.lesson.origin != "human":
                trust.weigh(shelf, old, lesson, expected)
            if old.lead > 0:
                shelf.note_twin(old, lesson)
                self._done[lesson.id] = None
                return
        if old is not None:
            shelf.counts["corrections"] += not expected
            self._retire(old, f"lesson {lesson.id} {REPLACED}")
        shelf.make_room(1)
        self._storage.put(lesson)
        entry = shelf.insert(lesson, layout, values, 1 if expected else 3)
        if lesson.origin != "human" and shelf.setbacks.times((layout, values), lesson.decision) > 1:
            # Taught anew, it failed out anew. From now on it must first succeed as the brain's own word.
            shelf.doubt(entry)

    def _settle(self, lesson: Lesson, layout: Layout, values: Values, first: str, answer: Answer) -> None:
        """The second word stands. If it accepts the local answer, the first was the brain's own slip."""
        shelf, old = self._shelf, layout.entries.get(values)
        slipped = shelf.agreement.accepts((lesson.decision, *lesson.also_ok), answer.decision)
        if slipped:
            shelf.counts["slips"] += 1
            if answer.source != "guess":
                shelf.auditor.retract(answer.source, first)
        same = (
            old is not None
            and not lesson.also_ok
            and shelf.agreement.agree(old.lesson.decision, lesson.decision)
        )
        self._keep(lesson, layout, values, same)
