"""Decision streams. `digits` and `breast_cancer` are the UCI data sets that scikit-learn ships."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from scp_body import ToolCall

Stream = list[tuple[dict[str, Any], Any]]


def _stream(numbers: np.ndarray, decisions: Any) -> Stream:
    situations = [
        {f"f{column}": value for column, value in enumerate(row)} for row in numbers.round(6).tolist()
    ]
    named = [each if isinstance(each, (str, ToolCall)) else f"act_{int(each)}" for each in decisions]
    return list(zip(situations, named, strict=True))


def _public(name: str, rng: np.random.Generator, length: int) -> Stream:
    from sklearn import datasets

    found = getattr(datasets, f"load_{name}")()
    order = rng.permutation(len(found.target))[:length]
    return _stream(found.data[order], found.target[order])


def _limits(numbers: np.ndarray) -> np.ndarray:
    return np.array([0 if a < 0.2 else 3 if b >= 0.5 else 1 if c < 0.5 else 2 for a, b, c in numbers[:, :3]])


def linear(rng: np.random.Generator, length: int) -> Stream:
    """Four levels of one weighted sum."""
    numbers = rng.normal(size=(length, 4))
    push = numbers.dot([0.3, 0.5, 2.0, 0.8])
    return _stream(numbers, (push[:, None] >= [-1.5, 0.0, 1.5]).sum(1))


def thresholds(rng: np.random.Generator, length: int) -> Stream:
    """Limits on three features of eight."""
    numbers = rng.uniform(size=(length, 8))
    return _stream(numbers, _limits(numbers))


def drift(rng: np.random.Generator, length: int) -> Stream:
    """The same, but from the middle on two answers change places."""
    numbers = rng.uniform(size=(length, 8))
    answers = _limits(numbers)
    swapped = np.isin(answers, (1, 2)) & (np.arange(length) >= length // 2)
    return _stream(numbers, np.where(swapped, 3 - answers, answers))


def coin(rng: np.random.Generator, length: int) -> Stream:
    """Nothing to learn."""
    return _stream(rng.uniform(size=(length, 4)), rng.integers(2, size=length))


def rings(rng: np.random.Generator, length: int) -> Stream:
    """Curved boundaries, and two features that mean nothing."""
    numbers = rng.uniform(-1, 1, size=(length, 4))
    return _stream(numbers, np.digitize(np.hypot(numbers[:, 0], numbers[:, 1]), [0.45, 0.85]))


def waves(rng: np.random.Generator, length: int) -> Stream:
    """A boundary that winds."""
    numbers = rng.uniform(-1, 1, size=(length, 2))
    return _stream(numbers, numbers[:, 1] > 0.5 * np.sin(6 * numbers[:, 0]))


def wander(rng: np.random.Generator, length: int) -> Stream:
    """A robot's sensors: each situation is close to the last, and new ground keeps coming."""
    numbers = np.zeros((length, 5))
    for step in range(1, length):
        numbers[step] = 0.997 * numbers[step - 1] + rng.normal(0, 0.07, 5)
    front, left, right, speed, _ = numbers.T
    return _stream(numbers, np.where(front - 0.3 * speed**2 > -0.3, 0, np.where(left > right, 1, 2)))


def patrol(rng: np.random.Generator, length: int) -> Stream:
    """A robot that keeps to the same ground, with straight boundaries between three decisions."""
    numbers = np.zeros((length, 4))
    for step in range(1, length):
        numbers[step] = 0.99 * numbers[step - 1] + rng.normal(0, 0.14, 4)
    return _stream(numbers, np.digitize(numbers.dot(rng.normal(size=4)), [-0.8, 0.8]))


def no_return(rng: np.random.Generator, length: int) -> Stream:
    """Limits on three ranges, each of which is infinite one time in four."""
    numbers = np.where(rng.random((length, 3)) < 0.25, np.inf, rng.uniform(size=(length, 3)))
    return _stream(numbers, _limits(numbers))


def categories(rng: np.random.Generator, length: int) -> Stream:
    """Each kind of obstacle, some of them rare, has a distance of its own at which to brake."""
    kinds = ["wall", "box", "cone", "person", "dog", "cart"]
    brake_at, stream = dict(zip(kinds, rng.uniform(1, 9, len(kinds)), strict=True)), []
    for kind in rng.choice(kinds, length, p=[0.4, 0.3, 0.15, 0.1, 0.03, 0.02]).tolist():
        gap, wet, shift = rng.uniform(0, 10), bool(rng.random() < 0.3), str(rng.choice(["day", "night"]))
        decision = "brake" if gap < brake_at[kind] + wet else "go"
        stream.append(({"kind": kind, "gap": gap, "wet": wet, "shift": shift}, decision))
    return stream


def steering(rng: np.random.Generator, length: int) -> Stream:
    """A tool call whose argument is a smooth function of the situation."""
    numbers = rng.uniform(-1, 1, size=(length, 3))
    angles = np.tanh(2 * numbers[:, 0] + numbers[:, 1] * numbers[:, 2])
    return _stream(numbers, [ToolCall("steer", {"angle": angle}) for angle in angles.round(3).tolist()])


def rare_stop(rng: np.random.Generator, length: int) -> Stream:
    """The safe tool is right in 3% of the situations: below a limit, in a corner or past a slope."""
    numbers = rng.uniform(size=(length, 4))
    danger = [numbers[:, 0], numbers[:, [0, 2]].max(1), numbers[:, 0] + 0.5 * numbers[:, 3]][rng.integers(3)]
    turn = np.where(numbers[:, 1] < 0.5, "left", "right")
    return _stream(numbers, np.where(danger < np.quantile(danger, 0.03), "stop", turn).tolist())


STREAMS: dict[str, Callable[[np.random.Generator, int], Stream]] = {
    "digits": partial(_public, "digits"),
    "breast_cancer": partial(_public, "breast_cancer"),
    **{
        make.__name__: make
        for make in (
            linear,
            thresholds,
            drift,
            coin,
            rings,
            waves,
            wander,
            patrol,
            no_return,
            categories,
            steering,
        )
    },
}
