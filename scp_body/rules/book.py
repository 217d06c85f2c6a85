"""A set of rules in order of precedence, and the choice between those that disagree."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from scp_body.decision import Answer, Decision, Why, as_call
from scp_body.records import StoredRule
from scp_body.rules.parse import parse_rule
from scp_body.rules.rule import Rule, Scored
from scp_body.situation import Situation

if TYPE_CHECKING:
    from scp_body.rules.sieve import Sieve

HUMAN = "human"
"""The origin of a person's rule."""
SIFT_FROM = 12
"""The number of rules from which sifting them all is quicker than scoring each."""


class Entry:
    """A rule in a book. The lower `rank` wins: a person's, then the more confident, then the newer."""

    __slots__ = ("place", "rank", "rule", "stored")

    def __init__(self, stored: StoredRule, rule: Rule, arrival: int) -> None:
        self.stored = stored
        self.rule = rule
        self.rank = (stored.origin != HUMAN, -stored.confidence, -stored.created)
        self.place = (*self.rank, arrival)

    def answer(self, scored: Scored) -> Answer:
        stored = self.stored
        score = round(scored[1] * 1e9) / 1e9  # Quicker than `round` to nine digits.
        why = (self.rule.explanation, stored.origin, (), None, stored.id, score, scored[2])
        # A named tuple's own constructor would take a fifth of the whole evaluation.
        return _new(Answer, (scored[0], stored.confidence, "rule", _new(Why, why)))


_new = tuple.__new__
Match = tuple[Entry, Scored]


class RuleBook:
    """Rules of one kind of body. `tie` is the decision where equals disagree; by default there is none.

    Several threads may evaluate at once, but not while one changes the book.
    """

    def __init__(self, rules: Iterable[StoredRule] = (), *, tie: Decision | None = None) -> None:
        self.tie = tie
        self._arrivals = itertools.count()
        self._by_id = {rule.id: Entry(rule, parse_rule(rule.spec), next(self._arrivals)) for rule in rules}
        self._ranked = sorted(self._by_id.values(), key=_place)
        self._sieve: Sieve | None = None
        self._tidy()

    def __len__(self) -> int:
        return len(self._ranked)

    @property
    def hindmost(self) -> StoredRule:
        """The rule that yields to all others."""
        return self._ranked[-1].stored

    def put(self, stored: StoredRule, rule: Rule | None = None) -> None:
        """Add a rule, or replace the one with its id. `rule` saves parsing it again."""
        entry = Entry(stored, rule or parse_rule(stored.spec), next(self._arrivals))
        old = self._by_id.get(stored.id)
        if old and old.rule is not entry.rule:
            self.remove(stored.id)
            old = None
        source = self._take(old) if old else None
        target = bisect_left(self._ranked, entry.place, key=_place)
        self._ranked.insert(target, entry)
        self._by_id[stored.id] = entry
        if self._sieve is None:
            self._tidy()
        elif source is None:
            self._sieve.insert(target, entry.rule)
        elif source != target:
            self._sieve.move(source, target)

    def remove(self, rule_id: str) -> None:
        if entry := self._by_id.pop(rule_id, None):
            position = self._take(entry)
            if self._sieve:
                self._sieve.delete(position)
            self._tidy()

    def evaluate(self, situation: Situation) -> Answer | None:
        """The answer of the foremost rule that has one. None if no rule knows, or on a full tie."""
        if len(self._ranked) == 1:
            scored = self._ranked[0].rule.score(situation)
            return self._ranked[0].answer(scored) if scored and scored[0] is not None else None
        return choose(self.matches(situation, rivals_only=True), self.tie)

    def matches(self, situation: Situation, *, rivals_only: bool = False) -> Iterator[Match]:
        """The rules that answer, foremost first. `rivals_only` stops after those level with the first."""
        leader = None
        for position in self._positions(situation):
            entry = self._ranked[position]
            scored = entry.rule.score(situation)
            if scored and scored[0] is not None:
                if leader and entry.rank != leader:
                    return
                yield entry, scored
                if rivals_only:
                    leader = entry.rank
                    if position + 1 == len(self._ranked) or self._ranked[position + 1].rank != leader:
                        return

    def _positions(self, situation: Situation) -> Iterable[int]:
        if self._sieve is None:
            return range(len(self._ranked))
        return self._sieve.sift(situation)

    def _take(self, entry: Entry) -> int:
        position = bisect_left(self._ranked, entry.place, key=_place)
        del self._ranked[position]
        return position

    def _tidy(self) -> None:
        if len(self._ranked) < SIFT_FROM:
            self._sieve = None
        elif self._sieve is None or self._sieve.wasteful:
            from scp_body.rules.sieve import Sieve

            self._sieve = Sieve(entry.rule for entry in self._ranked)


def choose(matches: Iterable[Match], tie: Decision | None = None) -> Answer | None:
    """The first match's answer, unless one of the same rank disagrees with it."""
    answer, rank = None, None
    for entry, scored in matches:
        if answer is None:
            answer, rank = entry.answer(scored), entry.rank
        elif entry.rank != rank:
            break
        elif as_call(entry.answer(scored).decision) != as_call(answer.decision):
            if tie is None:
                return None
            note = f"a tie between rules {answer.why.rule} and {entry.stored.id}"
            return Answer(tie, answer.confidence, "rule", Why(note))
    return answer


def _place(entry: Entry) -> tuple[bool, float, float, int]:
    return entry.place
