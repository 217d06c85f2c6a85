"""Judging decisions: once, as they end, and never for a state that was bad already."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from scp_body.decision import MEMORY_SOURCES, Answer, ToolCall, as_call
from scp_body.loop.context import Context
from scp_body.loop.knowledge import Knowledge
from scp_body.records import Outcome
from scp_body.situation import Situation, same


@dataclass(slots=True, eq=False)
class Standing:
    """A decision that was made. It is `open` until it is judged, or found to have no outcome.

    One that has `ended` with no verdict stays open to the user's own report.
    """

    id: str
    task: str
    situation: Situation
    answer: Answer
    open: bool = True
    given_in: Situation | None = None
    """The state when it was handed to a caller, who has not run it yet."""
    was_bad: bool = False
    ended: bool = False
    cancel: Callable[[], object] | None = None
    """How to cancel its tool, while an async one runs."""

    @property
    def call(self) -> ToolCall:
        return as_call(self.answer.decision)


class Outcomes:
    """Takes each outcome to the lesson or rule behind the decision."""

    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        self._context = context
        self._knowledge = knowledge
        self._recent: deque[Standing] = deque(maxlen=256)
        self.note = self._recent.appendleft

    def evaluate(self) -> bool | None:
        hooks = self._context.hooks
        try:
            verdict = hooks.evaluate_outcome(hooks.state)
        except Exception as error:
            self._context.warn(f"evaluate_outcome raised {error!r}", error)
            return None
        return None if verdict is None else bool(verdict)

    def conclude(self, standing: Standing, *, cut_short: bool = False) -> None:
        """Judge a decision by the state. One that a reflex cut short has earned no credit."""
        if standing.ended:
            return
        standing.ended = True
        if standing.open and (success := self.evaluate()) is not None:
            if not (cut_short if success else standing.was_bad):
                self.record(standing, success)
            standing.open = False
        elif cut_short:
            standing.open = False

    def report(self, situation: Situation, success: bool) -> None:
        """The user's own word on the last decision for this situation.

        Where that has had its word, it is on the last one that a caller was given and has not reported.
        """
        theirs = (each for each in self._recent if same(each.situation, situation))
        last = next(theirs, None)
        if last is None:
            self._knowledge.memory.report(situation, success)
        elif last.open:
            self.record(last, success)
        elif earlier := next((each for each in theirs if each.open and each.given_in is not None), None):
            self.record(earlier, success)

    def claim(self, call: ToolCall) -> Standing | None:
        """The answer that a caller was last given, if this call is that answer being run.

        From then on only the run is open to a report: if it is refused, there is no outcome.
        """
        last = self._recent[0] if self._recent else None
        if last is None or last.given_in is None:
            return None
        if last.call.tool != call.tool or not same(last.call.arguments, call.arguments):
            return None
        self._recent[0] = replace(last, open=False, given_in=None)
        return last

    def note_refused(self, situation: Situation, answer: Answer) -> None:
        """Keep a report on this situation from blaming an answer that never ran."""
        self.note(Standing("", self._knowledge.task.id, situation, answer, open=False))

    def record(self, standing: Standing, success: bool) -> None:
        if not standing.open:
            return
        standing.open = False
        context, answer = self._context, standing.answer
        context.tally.counts["successes" if success else "failed_outcomes"] += 1
        from_lesson = answer.source in MEMORY_SOURCES or (answer.source == "brain" and answer.why.lessons)
        if from_lesson and standing.task == self._knowledge.task.id:
            self._knowledge.memory.judge(standing.situation, answer, success)
        outcome = Outcome(
            id=standing.id,
            task=standing.task,
            body=context.manifest.body,
            time=context.clock.wall(),
            situation=standing.situation,
            decision=answer.decision,
            source=answer.source,
            success=success,
            rule=answer.why.rule,
        )
        context.storage.put(outcome)
        if not success or outcome.rule:
            context.send(outcome)
