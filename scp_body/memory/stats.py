"""A memory's figures, and in plain words why it answers little."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from scp_body.memory.generaliser import Generaliser
from scp_body.memory.scope import lessons_needed
from scp_body.memory.shelf import Shelf

FEW = 0.5
"""The hit rate under which stats say why."""


def memory_stats(shelf: Shelf, budget: float) -> dict[str, Any]:
    auditor, counts = shelf.auditor, shelf.counts
    hits, misses, reports = (
        auditor.served - auditor.inherited,
        counts["misses"],
        counts["successes"] + counts["failures"],
    )
    hit_rate = hits / (hits + misses) if hits + misses else 0.0
    records = [*auditor.agreed.values(), auditor.outcomes]
    verdicts = sum(record.count for record in records)
    largest = max(shelf.generalisers.values(), key=lambda each: len(each.layout.entries), default=None)
    notes = [
        f"{key[4:]} was NaN in {times} situations, which are never matched."
        for key, times in counts.items()
        if key.startswith("nan:")
    ]
    confidences = [record.confidence for record in shelf.failing.values()]
    return {
        "lessons": len(shelf.table),
        "hits": hits,
        "misses": misses,
        "hit_rate": hit_rate,
        "audits": auditor.audits,
        **{key: counts[key] for key in ("explorations", "corrections", "invalidations", "evictions")},
        "changes_of_mind": shelf.terms.changes,
        "total_reports": reports,
        "total_successes": counts["successes"],
        "total_failures": counts["failures"],
        "average_success_rate": counts["successes"] / reports if reports else None,
        "average_confidence": shelf.confidence / hits if hits else None,
        "low_confidence_lessons": sum(confidence < 0.8 for confidence in confidences),
        "error_budget": budget,
        "measured_error": sum(record.wrong for record in records) / verdicts if verdicts else None,
        "verdicts": round(verdicts),
        "model": largest.model.family if largest and largest.model else "",
        "why_few": notes + (list(_reasons(shelf, largest, budget)) if hit_rate < FEW and misses else []),
    }


def _reasons(shelf: Shelf, largest: Generaliser | None, budget: float) -> Iterator[str]:
    if shelf.needed_lead > 1 or shelf.counts["slips"] > 0.15 * len(shelf.table) > 3:
        yield "The brain contradicts itself: it gives other answers for the same situation."
    if shelf.auditor.outcomes.refutes(budget):
        yield "Too many outcomes are failures for the error budget, so the brain is asked."
    if largest is None:
        yield "There are no lessons yet."
        return
    yield from _never_repeating(largest)
    count, model = len(largest.layout.entries), largest.model
    needed = lessons_needed(model, shelf.terms.allowed, shelf.terms.safe_tool)
    if (layouts := len(shelf.generalisers)) > 4 and count < len(shelf.table) / 4:
        yield f"Situations come with {layouts} different sets of features, which do not teach each other."
    if largest.refits.problem:
        yield largest.refits.problem
    elif count < needed:
        yield f"Too few lessons: {count}, and this budget needs {needed} before it answers new situations."
    elif model is None:
        yield "The first model is still being fitted."
    else:
        record = f"the best model is wrong on {model.error:.0%} of the lessons that it has not seen."
        if model.spent[0] > 0.35:
            yield f"A feature is missing, or the brain contradicts itself: {record}"
        elif model.independence < 0.7:
            yield "Situations keep moving on to new ground, far from every lesson."
        elif largest.scope is None or model.spent[len(model.spent) // 3] > budget:
            yield f"The budget is too tight for {count} lessons: {record}"
        else:
            yield f"There are still too few lessons: {record}"


def _never_repeating(generaliser: Generaliser) -> Iterator[str]:
    layout = generaliser.layout
    rows = list(itertools.islice(reversed(layout.entries), 32))
    for index, name in enumerate(layout.names[:64] if len(rows) >= 16 else ()):
        column = [row[index] for row in rows]
        if index >= layout.numbers and len(set(column)) == len(column):
            yield f"{name} never repeats, like an id or a timestamp; leave it out of the situation."
        elif index < layout.numbers and all(later > earlier for later, earlier in itertools.pairwise(column)):
            yield f"{name} only ever grows, like a timestamp; leave it out of the situation."
