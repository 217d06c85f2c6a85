"""The adaptive layer for one layout: when to fit, and when the model may answer."""

from __future__ import annotations

import copy
import logging
import math
import random
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scp_body.clock import Clock, pass_on
from scp_body.decision import Answer, Decision, Source, Why
from scp_body.memory.agreement import Agreement
from scp_body.memory.fitting.job import Job
from scp_body.memory.fitting.workers import WORKER
from scp_body.memory.model import Model
from scp_body.memory.reading import Layout, Values
from scp_body.memory.table import Entry, Table

log = logging.getLogger("scp_body")
MOST_LESSONS = 600
"""In one fit: the newest half of these, and a spread of the older ones."""
MET = 384
FIRST_FIT = 4
FEWEST_LESSONS = 20
CAUTION = 60
ALONG_A_PATH = 0.8
"""The independence under which lessons are taken to follow a path."""
RETRY_AFTER = 10.0


@dataclass(slots=True)
class Terms:
    """What all layouts share. `allowed` is the share of answers that the brain may disagree with.

    It is the error budget, plus what answers that are judged by outcomes leave over. A `running`
    body fits early, since it needs guesses.
    """

    table: Table
    agreement: Agreement
    clock: Clock
    rng: random.Random
    safe_tool: str
    allowed: float
    judged: bool = False
    running: bool = False


class Generaliser:
    """A fit runs off the tick. Its model is taken up by `settle`, within the body's turn."""

    def __init__(self, layout: Layout, terms: Terms, on_model: Callable[[Generaliser], object]) -> None:
        self.layout = layout
        self.model: Model | None = None
        self.outdated = False
        """Whether the model holds a lesson that is gone. It then only guesses."""
        self.least_margin = self._least_safe_margin = math.inf
        self.on_trial: tuple[Model | None, float] | None = None
        """After a surprise, the model that gave it and its least margin. Later fits would hide the cause."""
        self.met: deque[Values] = deque(maxlen=MET)
        self.fitting: Future[Model] | None = None
        self.problem = ""
        self._terms = terms
        self._on_model = on_model
        self._entries: list[Entry] = []
        self._members: set[str] = set()
        self._radius, self._closeness = 0.0, math.inf
        self._news = self._looks = 0
        self._not_before = -math.inf

    def add(self, entry: Entry, weight: int = 1) -> None:
        """Count a lesson towards the next fit. A surprising one weighs more."""
        self._entries.append(entry)
        self._news += weight

    def drop(self, entry: Entry) -> None:
        self._news += 1
        self.outdated = self.outdated or entry.lesson.id in self._members

    def answer(self, values: Values) -> Answer | None:
        """The model's answer, where its record supports the budget and a lesson is near."""
        self._looks += 1
        if self._looks <= MET or not self._looks % 4:
            self.met.append(values)
        if self.fitting is not None or self.outdated:
            self.settle()
        model = self.model
        if model is None or self.outdated or self.least_margin == math.inf or not model.within(values):
            return None
        chosen, margin, over_safe, point, distances = model.predict(values)
        if margin < self.least_margin or over_safe < self._least_safe_margin:
            return None
        if distances.item(distances.argmin()) > self._radius or (
            model.categories and not model.has_seen(chosen, values)
        ):
            return None
        if self._closeness < math.inf and not model.is_closer(chosen, distances, self._closeness):
            return None
        return self._answer(model, "adaptive", chosen, margin, point, distances)

    def claim(self, values: Values) -> tuple[Answer, bool] | None:
        """What the model that is on trial would answer, and whether that is on known ground."""
        model, least = self.on_trial or (self.model, self.least_margin)
        if model is None or not model.within(values):
            return None
        chosen, margin, _, point, distances = model.predict(values)
        if margin < least or (nearest := distances.min()) > self._radius:
            return None
        answer = Answer(
            self._decision(model, chosen, point, distances), 1 - model.risk_at(margin), "adaptive", Why()
        )
        return answer, bool(nearest <= model.inside)

    def set_on_trial(self, surprised: bool) -> None:
        self.on_trial = (self.on_trial or (self.model, self.least_margin)) if surprised else None

    def guess(self, values: Values) -> Answer | None:
        """The model's answer whatever its record or, before there is a model, the nearest lesson's."""
        model, count = self.model, self.layout.numbers
        if not all(map(math.isfinite, values[:count])):
            return None
        if model is not None and not self.outdated:
            chosen, margin, _, point, distances = model.predict(values)
            return self._answer(model, "guess", chosen, margin, point, distances)
        alike = [
            entry for entry in self._usable(self._entries[-64:]) if entry.values[count:] == values[count:]
        ]
        if not alike:
            return None
        numbers = np.array([entry.values[:count] for entry in alike] + [values[:count]], float)
        gaps = np.abs(numbers[:-1] - numbers[-1]) / np.maximum(np.ptp(numbers, axis=0), 1e-300)
        lesson = alike[int(gaps.sum(1).argmin())].lesson
        return Answer(lesson.decision, 0.0, "guess", Why("the nearest lesson", lesson.origin, (lesson.id,)))

    def settle(self) -> None:
        """Take up a finished fit, and start the next if there is enough news for one."""
        if self.fitting is not None:
            if not self.fitting.done():
                return
            fitting, self.fitting = self.fitting, None
            if error := fitting.exception():
                self.problem = f"The last fit failed: {error!r}"
                self._not_before, self._news = self._terms.clock.now() + RETRY_AFTER, len(self._entries)
                log.warning(self.problem)
            else:
                self.problem = ""
                self.adopt(fitting.result())
                self._on_model(self)
        known = len(self.layout.entries)
        due = self.outdated or self._news >= max(
            2 if self._terms.running else 3, min(known, 20 * MOST_LESSONS) // 14
        )
        if (
            due
            and known >= (FIRST_FIT if self._terms.running else FEWEST_LESSONS)
            and self._terms.clock.now() >= self._not_before
        ):
            self._start()

    def adopt(self, model: Model) -> None:
        self.model, self._members = model, set(model.lessons)
        self.outdated = not self._trusts(model.lessons)
        self.apply_terms()

    def restore(self, data: dict[str, Any]) -> None:
        """Start from the model, and the situations met, that were stored. It is only a cache."""
        try:
            self.met.extend(map(tuple, data["met"]))
            model = Model.from_data(data["model"])
            model.predict(
                next(each.values for each in self._entries if _finite(each.values[: self.layout.numbers]))
            )
            self.adopt(model)
            self._news = max(0, len(self.layout.entries) - data["lessons"])
        except Exception as error:
            log.warning("a stored model could not be used, so it is fitted anew: %r", error)
            self.met.clear()
            self.model, self._members, self.outdated = None, set(), True
        self._looks = len(self.met)

    def progress(self) -> dict[str, Any]:
        """What `restore` needs beside the model."""
        return {"met": list(self.met), "lessons": len(self.layout.entries) - self._news}

    def apply_terms(self) -> None:
        model, terms = self.model, self._terms
        if model is None:
            return
        # A short record misjudges more, so it may spend less.
        allowed = terms.allowed * len(model.lessons) / (len(model.lessons) + CAUTION)
        # And the fewer independent lessons it has, the less it can tell a small risk from a large one.
        worst = allowed * max(1.0, len(model.lessons) / 12) ** model.independence**2
        worst = 0.5 if terms.judged else min(0.3, worst)
        self.least_margin, self._least_safe_margin = model.least_margins(allowed, worst)
        # Lessons along one path say little of the ground beside it: the tighter the budget, the less.
        self._radius = model.radius * model.independence ** -(0.55 * math.log(max(terms.allowed, 1e-4)))
        # Nor do they show where a boundary runs, so an answer must then lie on its own lessons' side.
        along_a_path = model.independence < ALONG_A_PATH and not terms.judged
        self._closeness = 1.8 * terms.allowed ** (1 / 3) if along_a_path else math.inf
        if len(model.lessons) < self.lessons_needed:
            self.least_margin = math.inf

    @property
    def lessons_needed(self) -> int:
        """Before any answer. A safe tool, or any second decision, that no lesson has may only be rare."""
        allowed, model = max(self._terms.allowed, 1e-6), self.model
        unseen_safe = self._terms.safe_tool and (model is None or model.safe < 0)
        monotone = model is not None and len(model.decisions) == 1 and "bias0" not in model.arrays
        return math.ceil(
            max(
                FEWEST_LESSONS,
                min((1.5 if monotone else 0.6) / allowed, MOST_LESSONS / 2),
                min(4 / allowed, 150) if unseen_safe else 0,
            )
        )

    def _answer(
        self,
        model: Model,
        source: Source,
        chosen: int,
        margin: float,
        point: np.ndarray,
        distances: np.ndarray,
    ) -> Answer:
        decision = self._decision(model, chosen, point, distances)
        index, distance = model.nearest(chosen, distances)
        entry = self._terms.table.by_id[model.lessons[index]]
        entry.hits += 1
        why = Why(
            f"a {model.family} model of {len(model.lessons)} lessons",
            entry.lesson.origin,
            (entry.lesson.id,),
            distance,
        )
        return Answer(decision, 1 - model.risk_at(margin), source, why)

    def _decision(self, model: Model, chosen: int, point: np.ndarray, distances: np.ndarray) -> Decision:
        numbers, decision = model.numbers_for(chosen, point, distances), model.decisions[chosen]
        return decision if numbers is None else self._terms.agreement.with_numbers(decision, numbers)

    def _usable(self, entries: list[Entry]) -> list[Entry]:
        holds = self._terms.table.holds
        return [entry for entry in entries if not entry.doubted and holds(entry)]

    def _trusts(self, lessons: list[str]) -> bool:
        return all((entry := self._terms.table.by_id.get(each)) and not entry.doubted for each in lessons)

    def _start(self) -> None:
        terms, count = self._terms, self.layout.numbers
        if len(self._entries) > 2 * len(self.layout.entries) + MOST_LESSONS:
            self._entries = self._usable(self._entries)
        older, newer = self._entries[: -MOST_LESSONS // 2], self._entries[-MOST_LESSONS // 2 :]
        if len(older) > MOST_LESSONS // 2:
            older = [older[index * len(older) * 2 // MOST_LESSONS] for index in range(MOST_LESSONS // 2)]
        entries = [entry for entry in self._usable(older + newer) if _finite(entry.values[:count])]
        self._news = 0
        if len(entries) < FIRST_FIT:
            self.model, self.outdated, self._members = None, False, set()
            return
        facts = (
            [feature.weight for feature in self.layout.features],
            copy.deepcopy(terms.agreement),
            terms.safe_tool,
            terms.allowed,
        )
        met = list(self.met)

        def job() -> Job:
            lessons = [entry.lesson for entry in entries]
            accepted = [(lesson.decision, *lesson.also_ok) for lesson in lessons]
            usable = [values for values in met if _finite(values[:count])]
            return Job(
                [each.id for each in lessons],
                [entry.values for entry in entries],
                accepted,
                usable,
                count,
                *facts,
            )

        fitting = self.fitting = Future()
        if terms.clock.lockstep:
            from scp_body.memory.fitting.fit import fit

            fitting.set_result(fit(job()))
            self.settle()
        else:
            terms.clock.spawn(lambda: WORKER.fit(job(), self._trusts), partial(pass_on, fitting))


def _finite(numbers: Values) -> bool:
    return all(-1e150 < number < 1e150 for number in numbers)
