"""Rules that a brain or a person has taught, for all bodies of a kind and across runs."""

from __future__ import annotations

import logging
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from plexa_space.rules.judge import Judge
from plexa_space.rules.library import Library, Listener
from plexa_space.rules.restoring import recall
from plexa_space.rules.vetting import vet
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.decision import Answer, Decision, decision_from_data
from scp_body.errors import InputError
from scp_body.guardrails import Guardrail, consult
from scp_body.memory.evidence import check_budget
from scp_body.messages import Manifest, Refusal
from scp_body.records import Record, Removal, StoredRule, TrailEntry, new_id
from scp_body.rules import HUMAN, parse_rule
from scp_body.rules.variable import Variable, plain
from scp_body.situation import Situation
from scp_body.storage import Storage, StorageError, open_storage

log = logging.getLogger("plexa_space")
_REPLACED = "a guardrail put this in place of"
"""Begins the note that `Answer.replaced_by` leaves."""


class VerticalMemory:
    """Safe from any thread. Only opening, `flush` and `close` wait for the storage.

    `location` is a file, a Postgres URL or an open Storage; with none, rules stay in memory.
    `tie` is the decision where equal rules disagree. Past `max_rules` taught rules for one kind and
    task, the least confident makes room.
    """

    def __init__(
        self,
        location: str | Path | Storage | None = None,
        *,
        allowed_variables: Iterable[str] | None = None,
        error_budget: float = 0.05,
        clock: Clock = REAL_CLOCK,
        rng: random.Random | None = None,
        tie: Decision | None = None,
        max_rules: int = 20_000,
    ) -> None:
        budget = check_budget(error_budget)
        if isinstance(allowed_variables, str):
            raise InputError(f"allowed_variables is {allowed_variables!r}; it must be a list of names")
        if type(max_rules) is not int or max_rules < 1:
            raise InputError(f"max_rules is {max_rules!r}; it must be a whole number of at least 1")
        self.allowed_variables = (
            None if allowed_variables is None else frozenset(Variable(n).name for n in allowed_variables)
        )
        tie = None if tie is None else decision_from_data(tie)
        self.storage = location if isinstance(location, Storage) else open_storage(location, clock=clock)
        self._owns_storage = self.storage is not location
        self._clock = clock
        self._library = Library(self.storage, clock, tie, max_rules)
        self._lock = self._library.lock
        self.judge = Judge(self._library, budget, self.allowed_variables, clock, rng or random.Random())
        """What a space tells of the brain's answers and of outcomes."""
        self._guardrails: tuple[Guardrail, ...] = ()
        self._counts = dict.fromkeys(("replaced", "forbidden"), 0)
        self._hits = self._misses = 0
        self._closed = missed_start = False
        try:
            self.absorb(recall(self.storage))
        except StorageError:
            missed_start = True
        self._unwatch = self.storage.watch(self.absorb, from_start=missed_start)

    def __enter__(self) -> VerticalMemory:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def store(self, kind: str, spec: Mapping[str, Any], *, origin: str = "brain", task: str = "") -> str:
        """Keep a rule for a kind of body, and return its id. With no `task` it serves under every one.

        With `origin="human"` it is a person's: it comes before all taught rules, and is never retired.
        """
        for name, value in (("kind", kind), ("origin", origin), ("task", task or "any")):
            if not (isinstance(value, str) and value.strip() and value.isprintable()):
                raise InputError(f"{name} is {value!r:.60}; it must be a name")
        self._check_open()
        rule = parse_rule(spec, self.allowed_variables)
        with self._library.changing():
            return self._library.store(kind, "" if origin == HUMAN else task or "", rule, origin)

    def evaluate(
        self, kind: str, situation: Situation, *, bypass_cache: bool = False, task: str | None = None
    ) -> Answer | None:
        """The foremost rule's answer, or None where no rule knows or a guardrail refuses.

        Rules that a brain taught in a space are those of `task`: by default, the kind's latest.
        """
        if type(situation) is not dict and not isinstance(situation, Mapping):
            raise InputError(f"a situation is a mapping from names to values, not {situation!r:.60}")
        if bypass_cache:
            return None
        with self._lock:
            answer = self._library.evaluate(kind, task, situation)
            if answer is None:
                self._misses += 1
                return None
            self._hits += 1
        return self._guard(situation, answer) if self._guardrails else answer

    def add_guardrail(self, guardrail: Guardrail) -> None:
        """Put every answer of a rule to `guardrail(situation, decision)`.

        It returns None to let it pass, False to refuse it, or another decision.
        """
        if not callable(guardrail):
            raise InputError(f"a guardrail is a function(situation, decision), not {guardrail!r:.60}")
        with self._lock:
            self._guardrails += (guardrail,)

    def record_outcome(self, rule: str | Answer, success: bool) -> None:
        """Say how a rule's answer ended. Give the answer or the rule's id; the rule may have gone."""
        if not isinstance(plain(success), bool):
            raise InputError(f"success is {success!r:.60}; it must be True or False")
        if not isinstance(rule, (str, Answer)):
            raise InputError(f"{rule!r:.60} is neither an answer nor the id of a rule")
        if isinstance(rule, Answer) and (not rule.why.rule or rule.why.note.startswith(_REPLACED)):
            return
        self._check_open()
        self.judge.record_outcome(rule if isinstance(rule, str) else rule.why.rule, bool(success))

    def forget(self, rule_id: str, reason: str = "a person removed it") -> bool:
        """Remove a rule, here and wherever it was copied. Returns whether there was one."""
        self._check_open()
        with self._library.changing():
            return self._library.remove(rule_id, reason)

    def rules(self, kind: str | None = None) -> list[StoredRule]:
        """The rules of one kind or of all, under every task, the oldest first."""
        with self._lock:
            found = [kept.stored for kept in self._library.kept.values()]
        return sorted((rule for rule in found if kind in (None, rule.kind)), key=lambda rule: rule.created)

    def stats(self) -> dict[str, int]:
        with self._lock:
            library = self._library
            return {
                "rules": len(library.kept),
                "human": sum(map(len, library.humans.values())),
                "hits": self._hits,
                "misses": self._misses,
                **self.judge.counts,
                **self._counts,
                **library.counts,
            }

    def flush(self) -> None:
        self.storage.flush()

    def close(self) -> None:
        """Write what is pending. A storage that was given stays open."""
        if not self._closed:
            self._closed = True
            self._unwatch()
            (self.storage.close if self._owns_storage else self.storage.flush)()

    # The rest is what a space calls.

    def check(self, manifest: Manifest, spec: object, situation: Situation | None = None) -> None:
        """Raise InputError unless the rule is well formed, and fits the body's tools and variables."""
        vet(manifest, spec, situation, self.allowed_variables)

    def answer(
        self, manifest: Manifest, task: str, situation: Situation, budget: float = 1.0
    ) -> Answer | None:
        """Like `evaluate`, but None where the error budget, or a stricter `budget`, calls for the brain."""
        answer = self.judge.answer(manifest, task, situation, budget)
        with self._lock:
            self._hits += answer is not None
            self._misses += answer is None
        return self._guard(situation, answer) if answer and self._guardrails else answer

    def human_rules(self, kind: str) -> tuple[StoredRule, ...]:
        with self._lock:
            return tuple(kept.stored for kept in self._library.humans.get(kind, {}).values())

    def listen(self, listener: Listener) -> Callable[[], None]:
        """Have `listener` hear of new rules, of removals and of all that is absorbed. Returns a way to stop.

        It is called on the thread that made the change.
        """
        library = self._library

        def unlisten() -> None:
            with self._lock:
                library.listeners = tuple(each for each in library.listeners if each is not listener)

        with self._lock:
            library.listeners += (listener,)
        return unlisten

    def absorb(self, records: Sequence[Record]) -> None:
        """Take in records that are in the storage already. What others write comes here by itself."""
        for record in records:
            if isinstance(record, (StoredRule, Removal)):
                with self._lock:
                    self._library.absorb(record)
        self.judge.absorb(records)
        self._library.announce(records)

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("this VerticalMemory is closed, so the change would be lost")

    def _guard(self, situation: Situation, answer: Answer) -> Answer | None:
        word = consult(self._guardrails, situation, answer.decision)
        if word is answer.decision:
            return answer
        with self._lock:
            self._counts["forbidden" if isinstance(word, Refusal) else "replaced"] += 1
            forbidden = self._counts["forbidden"]
        if not isinstance(word, Refusal):
            return answer.replaced_by(word)
        text = f"refused {answer.decision} from rule {answer.why.rule}: {word.reason}"
        self.storage.put(TrailEntry(new_id(), self._clock.wall(), "refusal", "", text))
        if forbidden.bit_count() == 1:
            log.warning("%s (%d refused so far)", text, forbidden)
        return None
