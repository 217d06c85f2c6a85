"""What a new lesson does: it tests the layers, and then confirms, replaces or joins the old ones."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scp_body.decision import Answer, Decision
from scp_body.memory.reading import Layout, Values
from scp_body.memory.table import Entry
from scp_body.records import Lesson, Removal

if TYPE_CHECKING:
    from scp_body.memory.local import LocalMemory

REMEMBERED = 4096
REPLACED = "took its place"
WORTH_DISPUTING = 0.75
"""The confidence from which a model's guess is put to the brain once more, though it was not served."""


class Learning:
    """A lesson that contradicts an answer counts at once, and is taken back if the brain then does."""

    def __init__(self, memory: LocalMemory) -> None:
        self._memory = memory
        self._done: dict[str, None] = {}
        self._disputes: dict[tuple[Layout, Values], tuple[str, Answer]] = {}

    def learn(
        self, lesson: Lesson, layout: Layout, values: Values, backlog: bool, second_opinion: bool
    ) -> Decision | None:
        memory, shelf = self._memory, self._memory.shelf
        if lesson.id in self._done or lesson.id in shelf.table.by_id:
            return None
        if backlog:
            memory.storage.put(lesson)
            shelf.insert_old([lesson])
            return None
        if lesson.audit:
            shelf.auditor.restart()
        old, dispute = layout.entries.get(values), self._disputes.pop((layout, values), None)
        if dispute and second_opinion:
            self._settle(lesson, layout, values, *dispute)
            return None
        answer, known_ground = self._answer_before(layout, values, old)
        right = answer is None or shelf.agreement.accepts((lesson.decision, *lesson.also_ok), answer.decision)
        if answer is not None and answer.source != "guess" and answer.why.origin != "human":
            shelf.test(lesson, answer, known_ground)
        self._keep(lesson, layout, values, right)
        if right or answer is None or "human" in (lesson.origin, answer.why.origin) or second_opinion:
            return None
        self._disputes[layout, values] = (lesson.id, answer)
        _trim(self._disputes)
        return answer.decision

    def retire(self, entry: Entry, reason: str) -> None:
        memory = self._memory
        removal = Removal(entry.lesson.id, memory.shelf.task, reason, memory.clock.wall())
        self.forget(removal)
        if memory.on_removal:
            memory.on_removal(removal)

    def forget(self, removal: Removal) -> None:
        """Remove a lesson with its twins. Whoever listens hears of those that the removal does not name."""
        memory, table = self._memory, self._memory.shelf.table
        self._note_done(removal.id)
        memory.storage.put(removal)
        entry = table.by_id.get(removal.id)
        if entry is None:
            entry = table.by_twin.get(removal.id)
            # The lesson that took its place may have come first, and a person's word stands by itself.
            if entry is None or removal.reason.endswith(REPLACED) or entry.lesson.origin == "human":
                return
        memory.shelf.remove(entry)
        for identity in (entry.lesson.id, *(entry.twins or ())):
            if identity != removal.id and removal.reason != f"lesson {identity} {REPLACED}":
                twin = replace(removal, id=identity)
                self._note_done(identity)
                memory.storage.put(twin)
                if memory.on_removal:
                    memory.on_removal(twin)

    def _answer_before(self, layout: Layout, values: Values, old: Entry | None) -> tuple[Answer | None, bool]:
        """What would have been answered or else guessed here, and whether this is known ground."""
        shelf = self._memory.shelf
        if old is not None:
            return None if old.doubted else old.exact(), True
        if answer := shelf.similar(layout, values):
            return answer, True
        generaliser = shelf.generalisers.get(layout)
        if generaliser is None or generaliser.model is None:
            return None, False
        if claim := generaliser.claim(values):
            return claim
        guess = generaliser.guess(values)
        return guess if guess and guess.confidence >= WORTH_DISPUTING else None, False

    def _keep(self, lesson: Lesson, layout: Layout, values: Values, expected: bool) -> None:
        shelf, old = self._memory.shelf, layout.entries.get(values)
        if old is not None and not old.doubted and lesson.origin != "human":
            old.answer = None
            if old.lesson.origin != "human":
                shelf.weigh(old, lesson, expected)
            if old.lead > 0:
                shelf.note_twin(old, lesson)
                self._note_done(lesson.id)
                return
        if old is not None:
            shelf.counts["corrections"] += not expected
            self.retire(old, f"lesson {lesson.id} {REPLACED}")
        shelf.make_room(1)
        self._memory.storage.put(lesson)
        entry = shelf.insert(lesson, layout, values, 1 if expected else 3)
        if lesson.origin != "human" and shelf.setbacks.times((layout, values), lesson.decision) > 1:
            # Taught anew, it failed out anew. From now on it must first succeed as the brain's own word.
            shelf.doubt(entry)

    def _settle(self, lesson: Lesson, layout: Layout, values: Values, first: str, answer: Answer) -> None:
        """The second word stands. If it accepts the local answer, the first was the brain's own slip."""
        shelf, old = self._memory.shelf, layout.entries.get(values)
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

    def _note_done(self, identity: str) -> None:
        self._done[identity] = None
        _trim(self._done)


def _trim(recent: dict[Any, Any]) -> None:
    if len(recent) > REMEMBERED:
        del recent[next(iter(recent))]
