"""Try each family, and keep the one whose record would answer most within the budget."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from scp_body.memory.fitting import families
from scp_body.memory.fitting.arguments import interpolate
from scp_body.memory.fitting.calibration import Curve, calibrate
from scp_body.memory.fitting.families import Arrays, Candidate
from scp_body.memory.fitting.job import Job
from scp_body.memory.fitting.points import Classes, Scaling
from scp_body.memory.model import Model

RADIUS = 1.5
"""How far from every lesson a situation may be, against how far lessons are from those of other folds."""


@dataclass(frozen=True, slots=True)
class Record:
    """How a candidate did on lessons that it had not seen. `heads` are its arrays for numeric arguments."""

    candidate: Candidate
    heads: Arrays
    wrong: np.ndarray
    curve: Curve
    safe_margins: np.ndarray
    safe_spent: np.ndarray
    worth: float


class Contest:
    """`records` say how each family did on the lessons of a job, and `winner` is the one to keep."""

    def __init__(self, job: Job) -> None:
        self.job, self.scaling, self.classes = job, Scaling(job), Classes(job)
        self.points = self.scaling.points(job.rows)
        self.weight = _spacing(self.points * self.scaling.weights)[1] ** 2
        # A situation that became a lesson would flatter the model, so it counts as held out.
        taught = {row: index for index, row in enumerate(job.rows)}
        self.met_lessons = (
            [taught[row] for row in job.met if row in taught] if job.met else list(range(len(job.rows)))
        )
        self.met = self.scaling.points([row for row in job.met if row not in taught])
        self.records: list[Record] = []
        heads_for: dict[int, tuple[Arrays, np.ndarray]] = {}
        for each in self._candidates():
            if id(each.stretch) not in heads_for:
                heads_for[id(each.stretch)] = self._heads(each.stretch)
            self.records.append(self._record(each, *heads_for[id(each.stretch)]))
        self.winner = max(self.records, key=lambda record: record.worth)

    def model(self) -> Model:
        job, scaling, classes, points, record = self.job, self.scaling, self.classes, self.points, self.winner
        candidate, curve = record.candidate, record.curve
        apart, independence = _spacing(points * candidate.stretch)
        order = np.argsort(classes.of, kind="stable")
        arrays = {
            **candidate.arrays,
            **record.heads,
            "centre": scaling.centre,
            "scale": scaling.scale,
            "reach": scaling.reach,
            "stretch": candidate.stretch,
            "anchors": (points * candidate.stretch)[order],
            "anchor_starts": np.searchsorted(classes.of[order], np.arange(len(classes) + 1)),
        }
        if candidate.family == "neighbours":
            arrays["weights"] = arrays["weights"][order]
        return Model(
            family=candidate.family,
            lessons=[job.ids[index] for index in order],
            decisions=classes.decisions,
            safe=classes.safe,
            error=float(record.wrong.mean()),
            categories=[
                [
                    (value, column, np.unique(classes.of[points[:, column] > 0]).tolist())
                    for value, column in columns.items()
                ]
                for columns in scaling.columns
            ],
            radius=float(RADIUS * np.quantile(apart, 0.98)) ** 2 + 1e-9,
            inside=float(independence * np.quantile(apart, 0.75)) ** 2 + 1e-9,
            independence=float(independence),
            margins=curve.margins.tolist(),
            risk=curve.risk.tolist(),
            spent=_spent(curve).tolist(),
            safe_margins=record.safe_margins.tolist(),
            safe_spent=record.safe_spent.tolist(),
            arrays=arrays,
        )

    def _candidates(self) -> list[Candidate]:
        points, classes, stretch = self.points, self.classes.of, self.scaling.weights
        family = self.job.family if len(self.classes) > 1 else "linear"
        found = [families.linear(points, classes, stretch)] if family in ("", "linear") else []
        if family == "linear":
            return found
        tree, importance = families.trees(points, classes, stretch)
        if family == "trees":
            return [tree]
        found += [tree, families.neighbours(points, classes, stretch)]
        if len(stretch) > 2 and importance.any():
            # Features that the trees had little use for would only blur who is whose neighbour.
            focused = stretch * np.maximum(importance / importance.max(), 0.05)
            found.append(families.neighbours(points, classes, focused))
        return found

    def _heads(self, stretch: np.ndarray) -> tuple[Arrays, np.ndarray]:
        """The arrays for numeric arguments, and whether each class's answer would do for each lesson."""
        job, classes = self.job, self.classes
        arrays: Arrays = {}
        fine = np.zeros((len(job.rows), len(classes)), bool)
        fine[np.arange(len(fine)), classes.of] = True
        flexible = [
            index
            for index, accepted in enumerate(job.accepted)
            if len(accepted) > 1 or classes.numbers[index]
        ]
        for number, decision in enumerate(classes.decisions):
            if number not in classes.varying:
                fine[flexible, number] = [
                    job.agreement.accepts(job.accepted[index], decision) for index in flexible
                ]
                continue
            own = np.flatnonzero(classes.of == number)
            head, held_out = interpolate(
                self.points[own], np.array([classes.numbers[index] for index in own], float), stretch
            )
            arrays |= {f"{name}{number}": array for name, array in head.items()}
            guesses = (self.points @ head["slope"] + head["bias"]).clip(*head["bounds"])
            guesses[own] = held_out
            for index in {*own, *(index for index in flexible if len(job.accepted[index]) > 1)}:
                guess = job.agreement.with_numbers(decision, guesses[index].tolist())
                fine[index, number] = job.agreement.accepts(job.accepted[index], guess)
        return arrays, fine

    def _record(self, candidate: Candidate, heads: Arrays, fine: np.ndarray) -> Record:
        held_out, safe = candidate.held_out, self.classes.safe
        met = np.vstack([candidate.scores(self.met), held_out[self.met_lessons]])
        chosen = held_out.argmax(1)
        wrong = ~fine[np.arange(len(fine)), chosen]
        curve = calibrate(_margins(held_out), wrong, _margins(met), self.weight)
        answered = _margins(met) >= min(curve.margins[_spent(curve) <= self.job.budget], default=np.inf)
        safe_margins, safe_spent = np.zeros(1), np.zeros(1)
        other, met_other = chosen != safe, met.argmax(1) != safe
        if safe >= 0 and other.any() and met_other.any():
            missed = (wrong & (self.classes.of == safe))[other]
            over_safe = np.where(met_other, _margins(met, safe), np.inf)
            misses = calibrate(_margins(held_out[other], safe), missed, over_safe[met_other], self.weight)
            needed = 1 - met_other.mean() + met_other.mean() * misses.total[0]
            safe_margins, safe_spent = misses.margins, met_other.mean() * misses.total / needed
            answered &= over_safe >= min(safe_margins[safe_spent <= self.job.budget], default=np.inf)
        worth = answered.mean() - 2 * curve.total[0]
        return Record(candidate, heads, wrong, curve, safe_margins, safe_spent, worth)


def _spacing(anchors: np.ndarray) -> tuple[np.ndarray, float]:
    """Each lesson's distance to the nearest of another fold, and how independent lessons are, up to 1.

    A robot's situations follow each other closely. Its lessons then tell less than their number says,
    and its mistakes come in runs.
    """
    folds, distances = families.folds_of(len(anchors), 10), cdist(anchors, anchors)
    np.fill_diagonal(distances, np.inf)
    apart = np.where(folds[:, None] == folds, np.inf, distances).min(1)
    return apart, min(1.0, 1.1 * distances.min(1).mean() / apart.mean()) if apart.any() else 1.0


def _spent(curve: Curve) -> np.ndarray:
    return np.divide(curve.total, curve.share, out=curve.risk.copy(), where=curve.share > 0)


def _margins(scores: np.ndarray, against: int | None = None) -> np.ndarray:
    """How far the best class is ahead of the next, or of a given one.

    A lone class has a margin of 1. A lead over classes that a fold never saw counts as a usual one.
    """
    if scores.shape[1] == 1:
        return np.ones(len(scores))
    ranked = np.sort(scores, 1)
    other = ranked[:, -2] if against is None else scores[:, against]
    margins = ranked[:, -1] - other
    seen = other > families.ABSENT / 2
    return np.where(seen, margins, np.median(margins[seen]) if seen.any() else 1.0)
