"""Rules, manifests and a hand-driven space for the tests of VerticalMemory."""

import random

from plexa_space import VerticalMemory
from plexa_space.rules.casebook import Case
from scp_body.clock import SteppedClock
from scp_body.messages import Manifest, ToolSpec
from scp_body.records import Outcome, new_id
from scp_body.situation import Feature

FRAUD = {
    "indicators": [
        {"variable": "account_age_hours", "weight": 0.3, "condition": "< 24"},
        {"variable": "requests_per_hour", "weight": 0.3, "condition": "> 10", "fuzzy": True},
        {"variable": "is_vpn", "weight": 0.2, "condition": "true"},
    ],
    "compounds": [
        {"variables": ["account_age_hours", "is_vpn"], "conditions": ["< 24", "true"], "weight": 0.4}
    ],
    "threshold": 0.6,
    "then": "block",
    "otherwise": "allow",
}
_SPEED = {"type": "object", "properties": {"speed": {"type": "number", "minimum": 0, "maximum": 1}}}
_TOOLS = (ToolSpec("go", parameters=_SPEED), ToolSpec("turn"), ToolSpec("stop"))
ROBOT = Manifest("robot", "rover", tools=_TOOLS, features=(Feature("gap", (0, 10)),), safe_tool="stop")
SERVICE = Manifest("service", "guard", tools=_TOOLS, features=(Feature("gap", (0, 10)),))
TASK = "task"


def when(then="go", otherwise=None, **conditions):
    return {"when": conditions, "then": then, "otherwise": otherwise}


class Desk:
    """Calls a VerticalMemory in the order that a space does, for one body."""

    def __init__(self, manifest, location=None, **options):
        self.manifest, self.clock, self.calls = manifest, SteppedClock(), 0
        self.memory = VerticalMemory(location, clock=self.clock, rng=random.Random(0), **options)

    def hear(self, situation, decision, rule=None, also_ok=(), lesson="", second_opinion=False):
        """The brain's reply. Returns the id of its rule or, with none, the disputed decision."""
        self.calls += 1
        self.clock.advance(0.01)
        case = Case(situation, decision, tuple(also_ok), lesson)
        disputed = self.memory.judge.observe(self.manifest, TASK, case, second_opinion=second_opinion)
        return self.memory.judge.teach(self.manifest, TASK, rule, "teacher") if rule else disputed

    def insist(self, situation, decision):
        """The brain's reply, and the same again if that is disputed."""
        if self.hear(situation, decision):
            self.hear(situation, decision, second_opinion=True)

    def says(self, **situation):
        answer = self.memory.answer(self.manifest, TASK, situation)
        return answer and answer.decision

    def ended(self, situation, decision, success, rule="", source=None):
        facts = (situation, decision, source or ("rule" if rule else "brain"), success, rule)
        outcome = Outcome(new_id(), TASK, self.manifest.body, self.clock.wall(), *facts)
        self.memory.storage.put(outcome)
        self.memory.judge.observe_outcome(self.manifest, outcome)

    def decide(self, situation, brain):
        """A rule's decision, audited when due; or None, once the brain has been asked."""
        answer = self.memory.answer(self.manifest, TASK, situation)
        if (answer is None or self.memory.judge.audit_due(answer)) and self.hear(situation, brain(situation)):
            self.hear(situation, brain(situation), second_opinion=True)
        return answer and answer.decision
