"""A body's own brain, in the place where a space would be."""

from __future__ import annotations

from scp_body.brains.base import Brain, Question, Thought
from scp_body.consult.consultant import Consultant
from scp_body.consult.recent import Recent
from scp_body.loop.engine import Engine
from scp_body.messages import Escalation, Event, FromBody, Refusal, Reply
from scp_body.records import Outcome, TrailEntry


class Standalone:
    """A link that answers a body's escalations from one brain, within the body's own turns."""

    def __init__(self, engine: Engine, brain: Brain) -> None:
        self.brain = brain
        self._engine = engine
        self._context = engine.context
        self._recent = Recent()
        self._consultant = Consultant(self, self._context.clock, self._context.mailbox)
        self._consultant.brain = brain

    def __call__(self, message: FromBody) -> None:
        if isinstance(message, Escalation) and not self._consultant.is_repeat(message):
            self._consultant.submit(message)
        elif isinstance(message, Event):
            self._recent.add(message, self._context.clock.now())
        elif isinstance(message, Outcome) and not message.success:
            self._recent.failures.append(message)

    def question_for(self, escalation: Escalation) -> Question | Reply:
        context, task = self._context, self._engine.knowledge.task
        if escalation.task != task.id:
            return Reply("", "", refusal=Refusal("stale", "the goal or the task has changed"))
        view = self._recent.view(context.manifest, dict(context.hooks.state), context.clock.now())
        return Question(task.goal, view, escalation.situation, disputed=escalation.disputed)

    def heard(self, escalation: Escalation, question: Question, thought: Thought, reply: Reply) -> Reply:
        if question.asker:
            self._recent.heard(question.asker)
        return reply

    def deliver(self, escalation: Escalation, reply: Reply) -> None:
        self._context.mailbox.post(self._engine.receive, reply)

    def record(self, entry: TrailEntry) -> None:
        self._context.storage.put(entry)

    def close(self) -> None:
        self._context.mailbox.post(self._consultant.close)
