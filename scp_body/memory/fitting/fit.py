"""One fit: the best model of the lessons, and whether the older ones contradict the newest."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace

import numpy as np
import sklearn

from scp_body.memory.fitting.contest import Contest
from scp_body.memory.fitting.job import Change, Fitted, Job
from scp_body.memory.fitting.points import FEWEST_FOR_CATEGORY
from scp_body.memory.islands import FARTHEST, Islands, close_gaps, find_islands, inhabited
from scp_body.memory.reading import Values
from scp_body.memory.scope import ALONG_A_PATH

NEWEST = 80
"""Lessons that are tested against the older ones. Each change of mind adds as many."""
MOST_NEWEST = 300
FEWEST_MISTAKES = 12
"""Among them, by a model of all lessons. With fewer, the test could show nothing."""
DEVIATIONS = 3.0


def fit(job: Job) -> Fitted:
    with warnings.catch_warnings(), sklearn.config_context(assume_finite=True):
        warnings.simplefilter("ignore")
        islands = find_islands(job.rows, job.numbers)
        contest = Contest(
            replace(job, rows=_placed(job.rows, job, islands), met=_placed(job.met, job, islands))
        )
        model = contest.model()
        model.islands = inhabited(islands, job.rows, FEWEST_FOR_CATEGORY)
        # Along a path, the newest lessons foretell each other for no better reason than that they are near.
        return model, _change_in(contest) if model.independence >= ALONG_A_PATH else None


def _placed(rows: list[Values], job: Job, islands: Islands) -> list[Values]:
    """Those that a model can place: all the lessons, but maybe not every situation that was met."""
    closed = (close_gaps(row, islands) for row in rows) if islands else rows
    return [
        row
        for row in closed
        if row is not None and all(abs(number) < FARTHEST for number in row[: job.numbers])
    ]


def _change_in(whole: Contest) -> Change | None:
    """Older lessons should never hurt. If the newest are told much better without them, they are outdated.

    This finds the change of mind that reaches the model through its questions before an audit meets it.
    """
    job = whole.job
    few, most = min(NEWEST * (1 + job.changes), MOST_NEWEST), min(int(0.7 * len(job.ids)), MOST_NEWEST)
    if len(job.ids) < 1.25 * few:
        return None
    # Once the newer lessons outvote the older, it is on those that the model is wrong.
    wrong = whole.winner.wrong
    outvoted = most > few and wrong[:-most].mean() > 2 * wrong[-most:].mean()
    return _change_before(whole, few) or (_change_before(whole, most) if outvoted else None)


def _change_before(whole: Contest, count: int) -> Change | None:
    job, best = whole.job, min(whole.records, key=lambda record: record.wrong[-count:].sum())
    wrong = best.wrong[-count:]
    if wrong.sum() < FEWEST_MISTAKES:
        return None
    ids, rows, accepted = job.ids[-count:], job.rows[-count:], job.accepted[-count:]
    newest = Contest(replace(job, ids=ids, rows=rows, accepted=accepted, met=[], family=""))
    wrong_alone = min((record.wrong for record in newest.records), key=np.sum)
    # To name the commonest decision takes no skill, and lessons may merely come in runs.
    uncommon = newest.classes.of != np.bincount(newest.classes.of).argmax()
    skilled = newest.classes.varying or _far_fewer(wrong_alone, uncommon)
    if not (skilled and _far_fewer(wrong_alone, wrong)):
        return None
    mended = wrong & ~wrong_alone
    taught, expected = whole.classes.of[-count:], best.candidate.held_out[-count:].argmax(1)
    confused = np.flatnonzero(np.bincount(np.r_[taught[mended], expected[mended]]) >= 3)
    # The change may lie a little way into the newest, so only their later half is sure to follow it.
    return Change(ids[count // 2 :], [whole.classes.decisions[each] for each in confused])


def _far_fewer(mistakes: np.ndarray, others: np.ndarray) -> bool:
    """Whether these are under half of the others' on the same lessons, and by more than chance (McNemar)."""
    saved = others.sum() - mistakes.sum()
    return bool(saved > mistakes.sum() and saved > DEVIATIONS * math.sqrt((mistakes != others).sum()))
