"""How far a task's lessons and layers are trusted, given what the brain and the outcomes have said."""

from __future__ import annotations

import math

from scp_body.decision import Answer
from scp_body.memory.auditor import SURPRISES_FOR_CHANGE, Surprise
from scp_body.memory.evidence import Evidence
from scp_body.memory.fitting.job import Change
from scp_body.memory.shelf import Shelf
from scp_body.memory.table import Entry
from scp_body.records import Lesson

MOST_ALLOWED = 0.3
CROWDING = 3.0
"""How many times more often an answer that gets no outcome is taken to be wrong than the others."""
SURE = 0.9
"""The confidence from which a contradiction is a surprise."""
LONGEST_LEAD = 16
TRUSTED_LEAD = 4
"""A lesson with this lead was no slip, however often the brain slips."""


def record_verdict(shelf: Shelf, lesson: Lesson, answer: Answer, right: bool, known_ground: bool) -> None:
    """A lesson that a layer had not seen shows whether its answer there was right."""
    surprise = None
    # A brain that is known to contradict itself surprises nobody.
    if not right and answer.confidence >= SURE and shelf.needed_lead == 1 and lesson.origin != "human":
        labels = (shelf.changes.label(answer.decision), shelf.changes.label(lesson.decision))
        surprise = Surprise(lesson.id, lesson.created, labels, known_ground)
    if surprises := shelf.auditor.verdict(answer.source, surprise, right):
        changed = {label for each in surprises for label in each.labels}
        _change_mind(shelf, changed, surprises[0].created, {each.lesson for each in surprises})


def weigh(shelf: Shelf, entry: Entry, lesson: Lesson, confirms: bool) -> None:
    """Move an entry's lead by a new lesson for its situation. At 0, the lesson is to take its place."""
    needed = shelf.needed_lead
    if confirms:
        entry.lead, entry.against = min(entry.lead + 1, LONGEST_LEAD), 0
        shelf.confirmed[entry.lesson.id] = None
    elif needed == 1:
        entry.lead = 0
    elif entry.against or entry.lead >= min(needed, TRUSTED_LEAD):
        # A slip, or a change of mind? It is not replayed until the next words have told.
        entry.lead, entry.against = max(1, int(min(entry.lead, needed)) - 1), entry.against + 1
        if entry.against >= SURPRISES_FOR_CHANGE:
            entry.lead = 0
            labels = {shelf.changes.label(entry.lesson.decision), shelf.changes.label(lesson.decision)}
            _change_mind(shelf, labels, lesson.created, {lesson.id})
    else:
        entry.lead -= 1


def review(shelf: Shelf, budget: float) -> None:
    """Work out again what each layer may do, from the budget and the record."""
    auditor, terms = shelf.auditor, shelf.terms
    exact, outcomes, surprises = auditor.agreed["exact"], auditor.outcomes, auditor.surprises
    shelf.needed_lead = _lead_for(exact, budget) if exact.refutes(budget) else 1
    failing = outcomes.refutes(budget) and auditor.coverage > 0.5
    shelf.closed_layers = {"similar", "adaptive"} if failing or surprises > 1 else set()
    for generaliser in shelf.generalisers.values():
        generaliser.set_on_trial(surprises > 0)
    # Answers with an outcome are judged by it, and what they do not spend is left for the others.
    covered = auditor.coverage if outcomes.supports(budget) else 0.0
    left = budget - covered * (outcomes.error or 0.0)
    unjudged = min(1.0, CROWDING * (1 - covered))
    allowed = max(budget, min(MOST_ALLOWED, left / max(unjudged, 0.01)))
    if auditor.agreed["similar"].refutes(allowed):
        shelf.closed_layers.add("similar")
    if (adaptive := auditor.agreed["adaptive"]).refutes(allowed):
        allowed *= allowed / adaptive.bound(-1.0)
    if abs(allowed - terms.allowed) > 0.02 * allowed or terms.judged != (covered > 0.5):
        terms.allowed, terms.judged = allowed, covered > 0.5
        for generaliser in shelf.generalisers.values():
            generaliser.apply_terms()


def take_change(shelf: Shelf, change: Change) -> None:
    """A fit has found a change of mind."""
    since = min(entry.lesson.created for entry in map(shelf.table.find, change.since) if entry)
    _change_mind(shelf, set(map(shelf.changes.label, change.decisions)), since, set(change.since))


def _change_mind(shelf: Shelf, labels: set[str], since: float, news: set[str]) -> None:
    """What the teacher said of these labels up to the time `since` counts no more, but for the `news`."""
    shelf.terms.changes += 1
    shelf.changes.add(labels, since, news)
    for layer in ("similar", "adaptive"):
        shelf.auditor.agreed[layer] = Evidence()
    for generaliser in shelf.generalisers.values():
        generaliser.start_afresh()


def _lead_for(record: Evidence, budget: float) -> float:
    """Each further confirmation multiplies the odds that a lesson is what the brain usually says."""
    error = record.bound(1.0)
    if error >= 0.4 or not budget:
        return math.inf
    return max(2, math.ceil(math.log(budget) / math.log(error / (1 - error))))
