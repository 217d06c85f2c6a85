"""Interpolating numeric arguments within one class: a plane, and bends in it where they help."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from scp_body.memory.fitting.families import Arrays, folds_of, smooth

FEWEST_FOR_BENDS = 12


def _plane(points: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that sit at a limit say only "at least this", so they do not tilt the plane."""
    slope, bias = np.zeros((points.shape[1], numbers.shape[1])), np.zeros(numbers.shape[1])
    for column, values in enumerate(numbers.T):
        limits = [end for end in (values.min(), values.max()) if (values == end).sum() > 1]
        free = ~np.isin(values, limits)
        free = free if free.sum() > points.shape[1] + 1 else np.ones(len(values), bool)
        centre, mean = points[free].mean(0), values[free].mean()
        centred = points[free] - centre
        ridge = 1e-5 if free.sum() > points.shape[1] + 1 else 1e-2
        gram = centred.T @ centred + ridge * np.eye(len(centre))
        slope[:, column] = np.linalg.solve(gram, centred.T @ (values[free] - mean))
        bias[column] = mean - centre @ slope[:, column]
    return slope, bias


def interpolate(points: np.ndarray, numbers: np.ndarray, stretch: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """The arrays for one class, and for each of its lessons the numbers from a fit without its fold."""
    folds, held_out = folds_of(len(points), 10), np.zeros_like(numbers)
    for fold in np.unique(folds):
        out = folds == fold
        slope, bias = _plane(points[~out], numbers[~out])
        held_out[out] = points[out] @ slope + bias
    slope, bias = _plane(points, numbers)
    bounds = np.array([numbers.min(0), numbers.max(0)])
    arrays, held_out = {"slope": slope, "bias": bias, "bounds": bounds}, held_out.clip(*bounds)
    if len(points) >= FEWEST_FOR_BENDS:
        mean, anchors = numbers.mean(0), points * stretch
        decay, bends, bent = smooth(cdist(anchors, anchors, "sqeuclidean"), numbers - mean, (0.25, 1, 4, 16))
        bent = (bent + mean).clip(*bounds)
        if abs(bent - numbers).mean() < abs(held_out - numbers).mean():
            return {
                "slope": slope * 0,
                "bias": mean,
                "bounds": bounds,
                "bends": bends,
                "decay": np.array(decay),
            }, bent
    return arrays, held_out
