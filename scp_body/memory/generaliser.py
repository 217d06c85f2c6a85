"""The adaptive layer for one layout: its model, and what that answers."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scp_body.decision import Answer, Decision, Source, Why
from scp_body.memory.islands import bounded_rows
from scp_body.memory.model import Model, Prediction
from scp_body.memory.off_path import OffPath
from scp_body.memory.reading import Layout, Values
from scp_body.memory.refits import Refits, Terms
from scp_body.memory.scope import Scope, scope_of
from scp_body.memory.table import Entry

log = logging.getLogger("scp_body")
GUESS_FROM = 64
"""The newest lessons, among which a guess looks for the nearest while there is no model."""


class Generaliser:
    """A new model is taken up by `settle`, within the body's turn. `on_model` hears of each."""

    def __init__(self, layout: Layout, terms: Terms, on_model: Callable[[Generaliser], object]) -> None:
        self.layout = layout
        self.refits = Refits(layout, terms)
        self.off_path = OffPath()
        self.model: Model | None = None
        self.scope: Scope | None = None
        self._outdated = False
        """Whether the model holds a lesson that is gone. It then answers nothing."""
        self._on_trial: Scope | None = None
        """After a surprise, the model that gave it. Later fits would hide the cause."""
        self._members: set[str] = set()
        self._terms = terms
        self._on_model = on_model

    def answer(self, values: Values) -> Answer | None:
        """The model's answer, where its record supports the budget and a lesson is near."""
        self.refits.meet(values)
        if self.refits.under_way is not None or self._outdated or self.scope is None:
            self.settle()
        scope = self.scope
        if scope is None or self._outdated or not (found := scope.predict(values)):
            return None
        prediction, on_path = found
        return self._answer(scope.model, "adaptive", prediction) if self.off_path.permits(on_path) else None

    def guess(self, values: Values) -> Answer | None:
        """The model's answer whatever its record or, before there is a model, the nearest lesson's."""
        model, count = self.model, self.layout.numbers
        if self.layout.unusable(values):
            return None
        if model is not None and not self._outdated:
            return self._answer(model, "guess", model.predict(model.place_anyhow(values)))
        alike = [entry for entry in self.refits.newest(GUESS_FROM) if entry.values[count:] == values[count:]]
        if not alike:
            return None
        numbers = bounded_rows([*(each.values for each in alike), values], count)
        gaps = np.abs(numbers[:-1] - numbers[-1]) / np.maximum(np.ptp(numbers, axis=0), 1e-300)
        lesson = alike[int(gaps.sum(1).argmin())].lesson
        return Answer(lesson.decision, 0.0, "guess", Why("the nearest lesson", lesson.origin, (lesson.id,)))

    def test(self, values: Values, accepted: Sequence[Decision]) -> tuple[Answer, bool] | None:
        """Try a new lesson on the model on trial, or else on the current one.

        Gives what that would have answered, if anything, and whether this is ground that it was taught on.
        """
        for scope in filter(None, dict.fromkeys((self._on_trial, self.scope))):
            if not (found := scope.predict(values)):
                continue
            model, (prediction, on_path) = scope.model, found
            decision, answers = self._decision(model, prediction), on_path or self.off_path.earned
            if not on_path and scope is self.scope:
                self.off_path.record(model, values, self._terms.agreement.accepts(accepted, decision))
                self.off_path.review(self._terms.allowed)
            if answers:
                _, margin, _, _, distances = prediction
                answer = Answer(decision, 1 - model.risk_at(margin), "adaptive", Why())
                return answer, bool(distances.min() <= model.inside)
        return None

    def set_on_trial(self, surprised: bool) -> None:
        self._on_trial = (self._on_trial or self.scope) if surprised else None

    def drop(self, entry: Entry) -> None:
        self.refits.news += 1
        self._outdated = self._outdated or entry.lesson.id in self._members

    def start_afresh(self) -> None:
        """After a change of mind, the record is void, and the model may hold lessons that are."""
        self.off_path = OffPath()
        self._outdated = self._outdated or not self._terms.table.trusts(self._members)

    def settle(self) -> None:
        """Take up a finished fit, and start the next if it is due."""
        if fitted := self.refits.finished():
            model, change = fitted
            self._adopt(model)
            if change and not self._outdated:
                self._terms.on_change(change)
            self._on_model(self)
        if self.refits.due(self._outdated):
            if self.refits.start():
                self.settle()
            else:
                self._adopt(None)

    def apply_terms(self) -> None:
        model, terms = self.model, self._terms
        self.scope = scope_of(model, terms.allowed, terms.judged, terms.safe_tool) if model else None
        self.off_path.review(terms.allowed)

    @property
    def size(self) -> int:
        """About how many numbers the model and its `progress` hold."""
        return (len(self._members) + len(self.refits.met)) * len(self.layout.names)

    def progress(self) -> dict[str, Any]:
        """What `restore` needs beside the model."""
        fitted = len(self.layout.entries) - self.refits.news
        return {"met": list(self.refits.met), "lessons": fitted, "off_path": self.off_path.to_data()}

    def restore(self, data: dict[str, Any]) -> None:
        """Start from a stored model. It is only a cache, so one that does not work is fitted anew."""
        try:
            model, met = Model.from_data(data["model"]), list(map(tuple, data["met"]))
            model.predict(model.place_anyhow(next(iter(self.layout.entries))))
            self.off_path.load(data.get("off_path", {}))
            self.refits.news = max(0, len(self.layout.entries) - data["lessons"])
        except Exception as error:
            log.warning("a stored model could not be used, so it is fitted anew: %r", error)
            self._outdated = True
        else:
            self.refits.met.extend(met)
            self._adopt(model)

    def _adopt(self, model: Model | None) -> None:
        self.model, self._members = model, set(model.lessons if model else ())
        self._outdated = not self._terms.table.trusts(self._members)
        self.apply_terms()

    def _answer(self, model: Model, source: Source, prediction: Prediction) -> Answer:
        chosen, margin, _, _, distances = prediction
        index, distance = model.nearest(chosen, distances)
        entry = self._terms.table.find(model.lessons[index])
        assert entry, "a model that holds a lesson that is gone is outdated, and answers nothing"
        entry.hits += 1
        why = Why(model.description, entry.lesson.origin, (entry.lesson.id,), distance)
        return Answer(self._decision(model, prediction), 1 - model.risk_at(margin), source, why)

    def _decision(self, model: Model, prediction: Prediction) -> Decision:
        chosen, _, _, point, distances = prediction
        numbers, decision = model.numbers_for(chosen, point, distances), model.decisions[chosen]
        return decision if numbers is None else self._terms.agreement.with_numbers(decision, numbers)
