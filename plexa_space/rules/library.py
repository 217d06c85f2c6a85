"""Every rule, by kind of body and task, kept level with the storage."""

from __future__ import annotations

import hashlib
import heapq
import itertools
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from plexa_space.rules.kept import Kept, digest_of
from scp_body.clock import Clock
from scp_body.decision import Answer, Decision
from scp_body.errors import InputError
from scp_body.memory.evidence import Evidence
from scp_body.records import Record, Removal, StoredRule, new_id
from scp_body.rules import HUMAN, Rule, RuleBook, RuleError, parse_rule
from scp_body.rules.book import Match, choose
from scp_body.situation import Situation
from scp_body.storage import Storage

log = logging.getLogger("plexa_space")

ID_PREFIX = "r"
"""Begins a rule's id, and no lesson's."""
RETIRED, EVICTED = "retired: ", "evicted: "
"""How the reason of a removal begins, where no person made it."""
BARRED_FOR = 3600.0
"""Seconds before the brain may teach a retired rule again. It doubles at each retirement."""
Listener = Callable[[Sequence[Record]], object]


class Library:
    """Read it while holding `lock`, and change it within `changing`."""

    def __init__(self, storage: Storage, clock: Clock, tie: Decision | None, max_rules: int) -> None:
        self.lock = threading.Lock()
        self.listeners: tuple[Listener, ...] = ()
        self.kept: dict[str, Kept] = {}
        self.humans: dict[str, dict[str, Kept]] = {}
        self.latest_task: dict[str, str] = {}
        self.counts = dict.fromkeys(("retired", "evicted"), 0)
        self.tie = tie
        self._storage = storage
        self._clock = clock
        self._max_rules = max_rules
        self._books: dict[str, dict[str, RuleBook]] = {}
        self._by_digest: dict[str, Kept] = {}
        self._removed: dict[str, Removal] = {}
        self._changes: list[Record] = []

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock, and announce new rules and removals once it is free."""
        with self.lock:
            yield
            changes, self._changes = self._changes, []
        if changes:
            self.announce(changes)

    def announce(self, records: Sequence[Record]) -> None:
        for listener in self.listeners:
            listener(records)

    def evaluate(self, kind: str, task: str | None, situation: Situation) -> Answer | None:
        """The foremost rule's answer, whatever its record. With no task, under the kind's latest."""
        books = self._books.get(kind)
        if not books:
            return None
        if len(books) == 1 and "" in books:
            return books[""].evaluate(situation)
        task = self.latest_task.get(kind, "") if task is None else task
        return choose(self.matches(kind, task, situation), self.tie)

    def matches(self, kind: str, task: str, situation: Situation) -> Iterator[Match]:
        """The rules that answer, foremost first. The library must not change while this is read."""
        books = self._books.get(kind, {})
        found = [books[key].matches(situation) for key in dict.fromkeys(("", task)) if key in books]
        return found[0] if len(found) == 1 else heapq.merge(*found, key=lambda match: match[0].place)

    def find(self, kind: str, task: str, rule: Rule, origin: str) -> Kept | None:
        """The same rule, however it was spelled."""
        return self._by_digest.get(digest_of(kind, task, rule, origin))

    def has_removed(self, identity: str) -> bool:
        return identity in self._removed

    def store(self, kind: str, task: str, rule: Rule, origin: str) -> str:
        """Add a rule whatever its past. One that is here already keeps its record, and becomes the newest."""
        digest = digest_of(kind, task, rule, origin)
        old = self._by_digest.get(digest)
        if old is None:
            return self._add(ID_PREFIX + new_id()[1:], kind, task, rule, origin, digest)
        renewed = replace(old.stored, spec=rule.spec, created=self._clock.wall())
        self._enter(Kept(renewed, rule, digest), new=True)
        return old.stored.id

    def teach(self, kind: str, task: str, rule: Rule, origin: str) -> str:
        """Add a brain's rule. Its id follows from its meaning, so its earlier removals can be found."""
        digest, last, retirements = digest_of(kind, task, rule, origin), None, 0
        for attempt in itertools.count():
            identity = ID_PREFIX + hashlib.sha256(f"{digest}/{attempt}".encode()).hexdigest()[:15]
            if identity not in self._removed:
                break
            last = self._removed[identity]
            retirements += last.reason.startswith(RETIRED)
        if last and not last.reason.startswith(EVICTED):
            if not last.reason.startswith(RETIRED):
                raise InputError(f"this is rule {last.id}, which was removed ({last.reason})")
            if self._clock.wall() < last.time + BARRED_FOR * 2 ** (retirements - 1):
                raise InputError(f"this is rule {last.id}, which was just {last.reason}")
        return self._add(identity, kind, task, rule, origin, digest)

    def update(self, kept: Kept, fault: str) -> None:
        """Store a rule's changed record or, with a `fault`, retire it."""
        if fault:
            self.counts["retired"] += 1
            self.remove(kept.stored.id, RETIRED + fault)
        else:
            kept.restate()
            self._books[kept.stored.kind][kept.stored.task].put(kept.stored, kept.rule)
            self._storage.put(kept.stored)

    def remove(self, identity: str, reason: str) -> bool:
        if identity not in self.kept:
            return False
        self.strike(identity, self.kept[identity].stored.task, reason)
        return True

    def strike(self, identity: str, task: str, reason: str) -> None:
        """Remove a rule or a lesson for good."""
        removal = Removal(identity, task, reason, self._clock.wall())
        self._storage.put(removal)
        self._changes.append(removal)
        self.absorb(removal)

    def absorb(self, record: StoredRule | Removal) -> None:
        """Take in what is in the storage already. Of two records of a rule, the longer is kept."""
        old = self.kept.get(record.id)
        if isinstance(record, Removal):
            if old or record.id.startswith(ID_PREFIX):
                self._removed[record.id] = record
            if old:
                self._take_out(old)
        elif record.id not in self._removed:
            try:
                same = old and old.rule.spec == record.spec
                kept = Kept(record, old.rule if old and same else parse_rule(record.spec))
            except (RuleError, AttributeError, TypeError, ValueError) as error:
                log.error("rule %s in %s is not used: %s", record.id, self._storage.location, error)
                return
            if old is None or (record.created, kept.verdicts) >= (old.stored.created, old.verdicts):
                self._enter(kept, new=False)

    def _add(self, identity: str, kind: str, task: str, rule: Rule, origin: str, digest: str) -> str:
        book = self._books.get(kind, {}).get(task)
        peoples = 0 if task else len(self.humans.get(kind, ()))
        if origin != HUMAN and book and len(book) - peoples >= self._max_rules:
            self.counts["evicted"] += 1
            self.remove(book.hindmost.id, f"{EVICTED}the least confident of {self._max_rules} rules")
        confidence = 1.0 if origin == HUMAN else Evidence().confidence
        stored = StoredRule(identity, kind, task, rule.spec, origin, self._clock.wall(), confidence)
        self._enter(Kept(stored, rule, digest), new=True)
        return identity

    def _enter(self, kept: Kept, *, new: bool) -> None:
        stored, old = kept.stored, self.kept.get(kept.stored.id)
        if old and old.digest != kept.digest:
            self._take_out(old)
        self.kept[stored.id] = self._by_digest[kept.digest] = kept
        books = self._books.setdefault(stored.kind, {})
        if stored.task not in books:
            books[stored.task] = RuleBook(tie=self.tie)
        books[stored.task].put(stored, kept.rule)
        if kept.human:
            self.humans.setdefault(stored.kind, {})[stored.id] = kept
        if stored.task and old is None:
            self.latest_task[stored.kind] = stored.task
        if new:
            self._storage.put(stored)
            self._changes.append(stored)

    def _take_out(self, kept: Kept) -> None:
        stored = kept.stored
        del self.kept[stored.id]
        self.humans.get(stored.kind, {}).pop(stored.id, None)
        if self._by_digest.get(kept.digest) is kept:
            del self._by_digest[kept.digest]
        books = self._books[stored.kind]
        books[stored.task].remove(stored.id)
        if not books[stored.task]:
            del books[stored.task]
