"""From a model's record on unseen lessons to its chance of being wrong at each margin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# risk(margin) = floor + (1 - floor) * sigmoid(start - fall * margin), averaged over this grid by
# how well each point of it explains the record. The floor is error that no margin foretells.
_START = np.linspace(-5, 2, 12)[:, None, None, None]
_FALL = np.r_[0, np.geomspace(0.2, 60, 16)][None, :, None, None]
_FLOOR = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5])[None, None, :, None]
_PRIOR = np.log([0.45, 0.15, 0.12, 0.1, 0.08, 0.05, 0.05])[None, None, :] - (_START[..., 0] + 0.3) ** 2 / 4
STEPS = 48


@dataclass(frozen=True, slots=True)
class Curve:
    """At each of `margins`: the `risk`, the `share` of situations at or above it, and their `total` risk."""

    margins: np.ndarray
    risk: np.ndarray
    share: np.ndarray
    total: np.ndarray


def calibrate(margins: np.ndarray, wrong: np.ndarray, met: np.ndarray, weight: float) -> Curve:
    """Fit the risk to the lessons' held-out margins, and weigh it by those of the situations `met`.

    `weight` is how much one lesson counts, up to 1.
    """
    known = np.r_[margins, met]
    steps = np.unique(
        np.r_[
            0.0,
            np.quantile(margins, np.linspace(0, 1, STEPS // 2)),
            np.quantile(met, np.linspace(0, 1, STEPS)),
        ]
    )
    unit = np.median(margins) or known.mean() or 1.0
    bins: np.ndarray = np.digitize(known, steps) - 1
    usual = np.maximum(
        steps, np.bincount(bins, known, len(steps)) / np.maximum(np.bincount(bins, None, len(steps)), 1)
    )
    risk = _FLOOR + (1 - _FLOOR) / (1 + np.exp(np.minimum(_FALL * usual / unit - _START, 40)))
    wrongs, rights = (np.bincount(bins[: len(margins)], weights, len(steps)) for weights in (wrong, ~wrong))
    likelihood = weight * (np.log(risk) @ wrongs + np.log1p(-risk) @ rights) + _PRIOR
    belief = np.exp(likelihood - likelihood.max())
    mean = np.tensordot(belief / belief.sum(), risk, 3)
    mass = np.bincount(bins[len(margins) :], minlength=len(steps)) / len(met)
    return Curve(steps, mean, np.cumsum(mass[::-1])[::-1], np.cumsum((mass * mean)[::-1])[::-1])
