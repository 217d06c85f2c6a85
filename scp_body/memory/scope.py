"""Where a model may answer, under the error budget. docs/error-budget.md derives these rules."""

from __future__ import annotations

import math
from dataclasses import dataclass

from scp_body.memory.model import Model, Prediction
from scp_body.memory.reading import Values

FEWEST_LESSONS = 20
CAUTION = 60
"""Lessons. A model of this many may spend half of the budget."""
ALONG_A_PATH = 0.8
"""The independence under which lessons are taken to follow a path."""


@dataclass(frozen=True, slots=True, eq=False)
class Scope:
    """A model, and the bounds on its answers.

    An answer leads the next decision by `margin`, and the safe tool by `safe_margin`. One that
    keeps to the path has a lesson within `radius`, a squared distance, and its own nearest lesson
    within `closeness` times the distance to that of any other decision.
    """

    model: Model
    margin: float
    safe_margin: float
    radius: float
    closeness: float

    def predict(self, values: Values) -> tuple[Prediction, bool] | None:
        """The model's prediction if it is sure and near a lesson, and whether it keeps to the path."""
        model = self.model
        if (placed := model.place(values)) is None:
            return None
        prediction = model.predict(placed)
        chosen, margin, over_safe, _, distances = prediction
        if margin < self.margin or over_safe < self.safe_margin:
            return None
        nearest = distances.item(distances.argmin())
        if nearest > model.radius or (model.categories and not model.has_seen(chosen, values)):
            return None
        on_path = nearest <= self.radius and (
            self.closeness == math.inf or model.is_closer(chosen, distances, self.closeness)
        )
        return prediction, on_path


def scope_of(model: Model, allowed: float, judged: bool, safe_tool: str) -> Scope | None:
    """None if no answer keeps within the share `allowed`. `judged` says that most answers get outcomes."""
    lessons = len(model.lessons)
    if lessons < lessons_needed(model, allowed, safe_tool):
        return None
    # A short record misjudges more, so it may spend less.
    spendable = allowed * lessons / (lessons + CAUTION)
    # And the fewer independent lessons it has, the less it can tell a small risk from a large one.
    worst_risk = spendable * max(1.0, lessons / 12) ** model.independence**2
    margin, safe_margin = model.least_margins(spendable, 0.5 if judged else min(0.3, worst_risk))
    if margin == math.inf:
        return None
    # Lessons along one path say little of the ground beside it: the tighter the budget, the less.
    radius = model.radius * model.independence ** -(0.55 * math.log(max(allowed, 1e-4)))
    # Nor do they show where a boundary runs, so an answer must then lie on its own lessons' side.
    along_a_path = model.independence < ALONG_A_PATH and not judged
    return Scope(model, margin, safe_margin, radius, 1.8 * allowed ** (1 / 3) if along_a_path else math.inf)


def lessons_needed(model: Model | None, allowed: float, safe_tool: str) -> int:
    """Before any answer. A safe tool, or any second decision, that no lesson has may only be rare."""
    allowed = max(allowed, 1e-6)
    one_decision = model is not None and len(model.decisions) == 1 and "bias0" not in model.arrays
    for_budget = min((1.5 if one_decision else 0.6) / allowed, 300)
    for_safe_tool = min(4 / allowed, 150) if safe_tool and (model is None or model.safe < 0) else 0
    return math.ceil(max(FEWEST_LESSONS, for_budget, for_safe_tool))
