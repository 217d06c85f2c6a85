"""Situations that follow each other closely, as a robot's do."""

import random

import numpy as np

from scp_body import SCPBody
from scp_body.clock import SteppedClock


def path(seed, steps):
    rng, here = np.random.default_rng(seed), np.zeros(4)
    for _ in range(steps):
        here = 0.99 * here + rng.normal(0, 0.14, 4)
        yield dict(zip("abcd", here.tolist(), strict=True))


def follow(body, situations, teacher):
    local = wrong = count = 0
    for count, situation in enumerate(situations, 1):  # noqa: B007
        if answer := body.decide_locally(situation):
            local, wrong = local + 1, wrong + (answer.decision != teacher(situation))
        else:
            body.learn_from_brain(situation, teacher(situation))
    return local / count, wrong / max(local, 1)


def plane(situation):
    return "left" if situation["a"] - 0.6 * situation["c"] > 0.2 else "right"


def test_a_model_that_proves_right_beside_the_path_answers_there_also_after_a_restart(tmp_path):
    options = {"error_budget": 0.02, "memory": tmp_path / "path.db"}
    with SCPBody(clock=SteppedClock(), **options) as body:
        early, _ = follow(body, path(1, 100), plane)
        follow(body, path(2, 1500), plane)
    with SCPBody(clock=SteppedClock(), **options) as body:
        restarted, _ = follow(body, path(3, 60), plane)
        late, wrong = follow(body, path(4, 1000), plane)
    assert early < 0.5
    assert min(restarted, late) > 0.8
    assert wrong <= 0.02


def test_audits_thin_out_again_after_a_surprise_on_ground_that_is_left_behind():
    rng = random.Random(0)

    def around(centre, count):
        return ({name: centre + rng.uniform(-1, 1) for name in "ac"} for _ in range(count))

    with SCPBody(clock=SteppedClock()) as body:
        follow(body, around(0, 600), plane)
        body.learn_from_brain({"a": 0.9, "c": -0.5}, "right")
        assert body.local_memory.shelf.auditor.surprises == 1
        follow(body, around(4, 1500), lambda each: "left" if each["a"] > 4 else "right")
        before = body.stats()["audits"]
        local, _ = follow(body, around(4, 1000), lambda each: "left" if each["a"] > 4 else "right")
        assert body.stats()["audits"] - before < 30
        assert local > 0.8
