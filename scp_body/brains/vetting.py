"""No reply leaves a brain unchecked. An invalid one is sent back with the reason."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from scp_body.brains.base import BodyView, Brain, BrainError, Question, Thought
from scp_body.brains.tally import Tally
from scp_body.decision import Decision, ToolCall, as_call, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.tools import Toolbox

REPAIRS = 2


class Exchange:
    """One question's turns with a brain. `requests` counts what was really sent."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.requests = 0


class VettedBrain(Brain):
    """A brain whose replies are checked, repaired and counted here. A subclass gets the replies."""

    def __init__(self, name: str, *, priced: bool) -> None:
        self.name = name
        self._tally = Tally(priced)
        self._problem = ""

    @abstractmethod
    def _converse(self, exchange: Exchange) -> Callable[[], Thought]:
        """A function that gets the next reply. It raises InputError for one that is worth sending back."""

    def ask(self, question: Question) -> Thought:
        exchange = Exchange(question)
        try:
            thought = self._settle(question, self._converse(exchange))
        except BrainError as error:
            reason = self._scrub(str(error))
            self._problem = f"{self.name}: {reason}"
            self._tally.add(questions=1, unanswered=1)
            raise BrainError(error.code, reason, exchange.requests, error.retry_after) from error.__cause__
        finally:
            question.correction = ""
        self._problem = ""
        self._tally.add(questions=1)
        return replace(thought, origin=thought.origin or self.name, requests=exchange.requests)

    def stats(self) -> dict[str, Any]:
        return {**super().stats(), **self._tally.stats(), "problem": self._problem}

    def _scrub(self, text: str) -> str:
        """The text without this brain's keys."""
        return text

    def _settle(self, question: Question, next_reply: Callable[[], Thought]) -> Thought:
        """The first valid reply or, failing that, the last whose only fault was its rule."""
        standing: Thought | None = None
        for _ in range(1 + REPAIRS):
            try:
                thought = vet(next_reply(), question)
            except InputError as error:
                self._tally.add(errors=1)
                question.correction = self._scrub(str(error))
                continue
            except BrainError:
                if standing is None:
                    raise
                break
            if not thought.rule_refused:
                return (
                    replace(thought, rule_refused=standing.rule_refused)
                    if standing and not thought.rule
                    else thought
                )
            standing = thought
            question.correction = f"the rule was refused: {thought.rule_refused}"
        if standing is None:
            raise BrainError("bad_reply", f"no valid reply in {1 + REPAIRS} tries: {question.correction}")
        return standing


def vet(thought: Thought, question: Question) -> Thought:
    """The thought with only what may be acted on. Raises InputError if its decision or a call is invalid.

    One invalid call spoils the reply, since half of a plan for several bodies may be worse than none.
    """
    asker = question.asker
    calls = tuple(_calls(thought, question))
    if asker is None:
        if thought.decision is not None:
            raise InputError("no body asked for a decision; give calls, each with its body")
        return replace(thought, calls=calls, also_ok=(), rule=None)
    name = asker.manifest.body
    own = [call for body, call in calls if body == name]
    given = own[0] if thought.decision is None and own else thought.decision
    calls = tuple((body, call) for body, call in calls if body != name)
    if given is None:
        watches = not asker.manifest.tools and any(view.manifest.tools for view in question.others_unmarked)
        if not calls and not watches:  # A camera's event may call for nothing at all.
            raise InputError(f"the reply has no decision for {name}")
        return replace(thought, calls=calls, also_ok=(), rule=None)
    decision = _decision(given, asker)
    if any(call != as_call(decision) for call in own):
        raise InputError(f"{name} takes one decision; calls are for the other bodies")
    rule = thought.rule if question.check_rule else None
    refused = "" if rule is None else _fault(rule, question)
    return replace(
        thought,
        decision=decision,
        also_ok=_alternatives(thought, decision, asker),
        calls=calls,
        rule=None if refused else rule,
        rule_refused=refused,
    )


def _decision(given: object, view: BodyView) -> Decision:
    decision = decision_from_data(given)
    if not as_call(decision).tool.strip(". \t\r\n"):
        raise InputError(f"the decision {given!r:.60} is blank")
    Toolbox(view.manifest.tools).check(decision)
    return decision


def _calls(thought: Thought, question: Question) -> Iterator[tuple[str, ToolCall]]:
    if not thought.calls:
        return
    views = {view.manifest.body: view for view in (*question.others_unmarked, question.asker) if view}
    for item in thought.calls:
        if not (isinstance(item, (tuple, list)) and len(item) == 2 and isinstance(item[0], str)):
            raise InputError(f"{item!r:.80} is not a call; give a body's name and a tool call")
        body, call = item
        if body not in views:
            raise InputError(unknown("body", body, views))
        if not views[body].manifest.tools and views[body] is not question.asker:
            raise InputError(f"{body} has no tools to call")
        yield body, as_call(_decision(call, views[body]))


def _alternatives(thought: Thought, decision: Decision, asker: BodyView) -> tuple[Decision, ...]:
    """The valid ones, once each. Dropping one is safe: it can only make the body ask more."""
    kept = {as_call(decision): decision}
    offered = thought.also_ok if isinstance(thought.also_ok, (tuple, list)) else (thought.also_ok,)
    for given in offered:
        try:
            other = _decision(given, asker)
        except InputError:
            continue
        kept.setdefault(as_call(other), other)
    return tuple(kept.values())[1:]


def _fault(rule: object, question: Question) -> str:
    if not isinstance(rule, Mapping):
        return f"a rule is an object with indicators, a threshold and `then`, not {rule!r:.60}"
    try:
        if question.check_rule:
            question.check_rule(rule)
    except InputError as error:
        return str(error) or "it is not valid"
    return ""
