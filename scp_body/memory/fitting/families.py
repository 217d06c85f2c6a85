"""The kinds of model. Each is scored on lessons that it was not fitted to."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from scp_body.memory.model import FARTHEST_MARGIN, tree_scores

Arrays = dict[str, np.ndarray]
ABSENT = -1e3
"""The score of a class that a fold never saw."""
RIDGE = 0.03
MOST_LEAVES = 48


@dataclass(frozen=True, slots=True)
class Candidate:
    """`held_out` has each class's score for each lesson, from a fit without that lesson's fold."""

    family: str
    arrays: Arrays
    held_out: np.ndarray
    scores: Callable[[np.ndarray], np.ndarray]
    stretch: np.ndarray


def folds_of(count: int, folds: int) -> np.ndarray:
    """Lessons that came together are alike, so each fold is made of whole runs of them."""
    return np.arange(count) // max(1, count // 30) % folds


def _crossed(
    fit: Callable[[np.ndarray, np.ndarray], Arrays],
    score: Callable[[Arrays, np.ndarray], np.ndarray],
    points: np.ndarray,
    classes: np.ndarray,
) -> tuple[Arrays, np.ndarray]:
    folds, held_out = folds_of(len(points), 5), np.zeros((len(points), classes.max() + 1))
    for fold in np.unique(folds):
        out = folds == fold
        held_out[out] = score(fit(points[~out], classes[~out]), points[out])
    return fit(points, classes), held_out


def linear(points: np.ndarray, classes: np.ndarray, stretch: np.ndarray) -> Candidate:
    """Few features against many lessons can bear a sharp boundary; many features need a soft one."""
    count, width = classes.max() + 1, points.shape[1]
    sharpness = float(np.clip(4 * (len(points) / width) ** 2, 10, 10_000))

    def fit(points: np.ndarray, classes: np.ndarray) -> Arrays:
        weights, bias, present = np.zeros((width, count)), np.full(count, ABSENT), np.unique(classes)
        bias[present] = 0.0
        if len(present) > 1:
            solver = "newton-cg" if width * count <= 64 else "lbfgs"
            found = LogisticRegression(C=sharpness, solver=solver, max_iter=50, tol=1e-4).fit(
                points * stretch, classes
            )
            given = present[-len(found.coef_) :]
            weights[:, given], bias[given] = (found.coef_ * stretch).T, found.intercept_
        return {"weights": weights, "bias": bias}

    def score(arrays: Arrays, points: np.ndarray) -> np.ndarray:
        return points @ arrays["weights"] + arrays["bias"]

    arrays, held_out = _crossed(fit, score, points, classes)
    return Candidate("linear", arrays, held_out, lambda points: score(arrays, points), stretch)


def trees(points: np.ndarray, classes: np.ndarray, stretch: np.ndarray) -> tuple[Candidate, np.ndarray]:
    """A tree's leaves as boxes, so that a margin is a distance. Also gives how much each feature mattered."""
    count, width = classes.max() + 1, points.shape[1]
    importance = np.zeros(width)

    def fit(points: np.ndarray, classes: np.ndarray) -> Arrays:
        found = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=MOST_LEAVES, random_state=0).fit(
            points, classes
        )
        importance[:] += found.feature_importances_
        tree, nowhere = found.tree_, np.full(width, 1e3)
        boxes = [(absent, nowhere, nowhere) for absent in range(count) if absent not in found.classes_]
        stack = [(0, -nowhere, nowhere)]
        while stack:
            node, low, high = stack.pop()
            if tree.children_left[node] < 0:
                boxes.append((found.classes_[tree.value[node].argmax()], low, high))
                continue
            below, above = high.copy(), low.copy()
            below[tree.feature[node]] = above[tree.feature[node]] = tree.threshold[node]
            stack += [(tree.children_left[node], low, below), (tree.children_right[node], above, high)]
        boxes += [(lost, nowhere, nowhere) for lost in set(found.classes_) - {box[0] for box in boxes}]
        boxes.sort(key=lambda box: box[0])
        owners, lows, highs = map(np.array, zip(*boxes, strict=True))
        used = np.unique(tree.feature[tree.feature >= 0]) if tree.node_count > 1 else np.array([0])
        return {
            "used": used,
            "low": lows[:, used],
            "high": highs[:, used],
            "starts": np.searchsorted(owners, np.arange(count)),
        }

    def score(arrays: Arrays, points: np.ndarray) -> np.ndarray:
        return np.where((scores := tree_scores(arrays, points)) <= -FARTHEST_MARGIN, ABSENT, scores)

    arrays, held_out = _crossed(fit, score, points, classes)
    return Candidate(
        "trees", arrays, held_out, lambda points: tree_scores(arrays, points), stretch
    ), importance


def smooth(
    squared: np.ndarray, targets: np.ndarray, sharpnesses: tuple[float, ...]
) -> tuple[float, np.ndarray, np.ndarray]:
    """Kernel ridge regression: its decay by squared distance, its weights, and its held-out predictions."""
    typical = np.median(squared[squared > 0]) if squared.any() else 1.0
    folds, best = folds_of(len(squared), 30), (math.inf, 0.0, targets, targets)
    for sharpness in sharpnesses:
        decay = -sharpness / typical
        inverse = _inverse(np.exp(decay * squared) + RIDGE * np.eye(len(squared)))
        weights, missed = inverse @ targets, np.zeros_like(targets)
        for fold in np.unique(folds):
            out = np.flatnonzero(folds == fold)
            missed[out] = np.linalg.solve(inverse[np.ix_(out, out)], weights[out])
        if (loss := (missed**2).sum()) > best[0]:
            break
        best = (loss, decay, weights, targets - missed)
    return best[1:]


def _inverse(kernel: np.ndarray) -> np.ndarray:
    """Of a positive definite matrix, which takes half the time of a general one."""
    lower = lapack.dpotri(lapack.dpotrf(kernel, lower=True)[0], lower=True)[0]
    return lower + np.tril(lower, -1).T


def neighbours(points: np.ndarray, classes: np.ndarray, stretch: np.ndarray) -> Candidate:
    """Each lesson speaks for its class, the less the further away it is."""
    anchors = points * stretch
    decay, weights, held_out = smooth(
        cdist(anchors, anchors, "sqeuclidean"), np.eye(classes.max() + 1)[classes], (0.5, 2, 8, 32, 128)
    )

    def scores(points: np.ndarray) -> np.ndarray:
        return np.exp(decay * cdist(points * stretch, anchors, "sqeuclidean")) @ weights

    return Candidate("neighbours", {"decay": np.array(decay), "weights": weights}, held_out, scores, stretch)
