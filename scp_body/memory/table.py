"""The one table of lessons that both layers answer from."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Iterable, Iterator

from scp_body.decision import Answer, Why
from scp_body.memory.changes import Changes
from scp_body.memory.evidence import Evidence
from scp_body.memory.reading import Layout, Values
from scp_body.records import Lesson

EVICTION_CHOICES = 8
MOST_EVICTED = 1024
"""Evicted lessons that a model may still rest on. Otherwise a full table would outdate each model at once."""


class Entry:
    """A lesson in the table.

    `lead` is how many more times the brain has confirmed it than contradicted it. A `doubted` one
    is from before the teacher changed its mind, or failed when first tried: it is kept, but neither
    served nor learned from. `against` counts contradictions in a row since it was trusted. `twins` are
    the ids of other lessons that said the same here, which the storage and other bodies may hold.
    """

    __slots__ = (
        "_changes", "_checked", "_doubted", "against", "ambiguous", "answer", "hits", "layout", "lead",
        "lesson", "outcomes", "twins", "values",
    )  # fmt: skip

    def __init__(self, lesson: Lesson, layout: Layout, values: Values, changes: Changes) -> None:
        self.lesson = lesson
        self.layout = layout
        self.values = values
        self.ambiguous = True
        """Whether a value may equal one of another type, as 1 does True. Found out at first use."""
        self.hits = self.against = 0
        self.lead = 1
        self.outcomes: Evidence | None = None
        self.answer: Answer | None = None
        self.twins: list[str] | None = None
        self._changes, self._checked = changes, changes.count
        self._doubted = changes.count > 0 and changes.follow(lesson)

    @property
    def doubted(self) -> bool:
        if self._checked < self._changes.count:
            count = self._changes.count  # First, since a fit's thread asks too.
            if self._changes.outdate(self.lesson, self._checked):
                self._doubted = True
            self._checked = count
        return self._doubted

    def doubt(self) -> None:
        self._doubted = True

    @property
    def confidence(self) -> float:
        return (self.outcomes or Evidence(self.lead - 1.0)).confidence

    def exact(self) -> Answer:
        lesson, self.ambiguous = self.lesson, 0 in self.values or 1 in self.values
        why = Why("the same situation", lesson.origin, (lesson.id,), 0.0)
        self.answer = Answer(lesson.decision, self.confidence, "exact", why)
        return self.answer


class Table:
    """Entries by id and, in their layout, by values. One situation has one entry.

    An `evicted` one answers nothing itself, but can be blamed and removed while a model may rest on it.
    """

    def __init__(self) -> None:
        self.by_id: OrderedDict[str, Entry] = OrderedDict()
        self.by_twin: dict[str, Entry] = {}
        self.evicted: OrderedDict[str, Entry] = OrderedDict()

    def __len__(self) -> int:
        return len(self.by_id)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.by_id.values())

    def find(self, lesson: str) -> Entry | None:
        return self.by_id.get(lesson) or self.evicted.get(lesson)

    def add(self, entry: Entry) -> None:
        if earlier := self.evicted.get(entry.lesson.id):
            self.remove(earlier)
        self.by_id[entry.lesson.id] = entry.layout.entries[entry.values] = entry

    def remove(self, entry: Entry) -> None:
        if self.evicted.pop(entry.lesson.id, None) is None:
            del self.by_id[entry.lesson.id], entry.layout.entries[entry.values]
        for identity in entry.twins or ():
            self.by_twin.pop(identity, None)

    def evict(self, entry: Entry) -> Entry | None:
        """Returns the one that was evicted longest ago, if that is now to be removed."""
        del self.by_id[entry.lesson.id], entry.layout.entries[entry.values]
        self.evicted[entry.lesson.id] = entry
        return next(iter(self.evicted.values())) if len(self.evicted) > MOST_EVICTED else None

    def add_twins(self, entry: Entry, ids: Iterable[str]) -> None:
        entry.twins = entry.twins or []
        for identity in ids:
            if identity not in self.by_twin:
                self.by_twin[identity] = entry
                entry.twins.append(identity)

    def serves(self, entry: Entry) -> bool:
        """Whether an entry is still here, and not in doubt."""
        return not entry.doubted and self.by_id.get(entry.lesson.id) is entry

    def trusts(self, lessons: Iterable[str]) -> bool:
        return all((entry := self.find(each)) and not entry.doubted for each in lessons)

    def least_useful(self) -> Entry:
        """The least used of a few old entries. Use fades, and a person's lessons go last."""
        choices = list(itertools.islice(self, EVICTION_CHOICES))
        least = min(
            choices, key=lambda entry: (entry.lesson.origin == "human", not entry.doubted, entry.hits)
        )
        for entry in choices:
            if entry.hits or entry.lesson.origin == "human":
                entry.hits //= 2
                self.by_id.move_to_end(entry.lesson.id)
        return least
