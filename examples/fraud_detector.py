"""Judge accounts: the brain teaches a rule, and the rule judges the rest.

python examples/fraud_detector.py --accounts 100000
python examples/fraud_detector.py accounts.jsonl --verdicts verdicts.jsonl
"""

from __future__ import annotations

import json
import os
import random
from collections.abc import Iterator
from contextlib import suppress

import common
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plexa_space import Space
from scp_body import Decision, InputError, SCPBody, Situation, ToolCall, tool
from scp_body.brains import Question, Thought
from scp_body.decision import as_call
from scp_body.errors import explain

YEAR = 8760
POLICY = f"""Add up an account's risk: 0.3 if account_age_hours < 24, 0.3 if requests_per_hour > 10,
0.2 if is_vpn, and 0.4 more if it is both that young and on a VPN. Block at 0.6 or above, or with
three or more chargebacks. Never block an account older than {YEAR} hours. Teach a weighted rule."""


class Account(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    account_age_hours: float = Field(ge=0)
    requests_per_hour: float = Field(ge=0)
    is_vpn: bool
    chargebacks: int = Field(0, ge=0)


class Guard(SCPBody):
    prompt = POLICY

    @tool
    def allow(self) -> None:
        """Let the account in."""

    @tool
    def block(self) -> None:
        """Keep the account out."""


def spare_old_accounts(account: Situation, decision: Decision) -> Decision | None:
    """A guardrail has the last word over every rule, lesson and brain."""
    return "allow" if account["account_age_hours"] > YEAR and decision == ToolCall("block") else None


def risky(account: Situation) -> bool:
    young, busy, vpn = account["account_age_hours"] < 24, account["requests_per_hour"] > 10, account["is_vpn"]
    return bool(3 * young + 3 * busy + 2 * vpn + 4 * (young and vpn) >= 6)


def policy(account: Situation) -> str:
    suspect = risky(account) or account["chargebacks"] >= 3
    return "block" if suspect and account["account_age_hours"] <= YEAR else "allow"


class Teacher:
    """Errs as an LLM does: its first rule invents a variable, and no rule of its knows of chargebacks."""

    age = "days_since_creation"

    def __call__(self, account: Situation, question: Question) -> Thought:
        if question.correction:
            print(f"rule sent back: {question.correction}")
            self.age = "account_age_hours"
        rule = {
            "indicators": [
                {"variable": self.age, "condition": "< 24", "weight": 0.3},
                {"variable": "requests_per_hour", "condition": "> 10", "weight": 0.3},
                {"variable": "is_vpn", "condition": "true", "weight": 0.2},
            ],
            "compounds": [{"variables": [self.age, "is_vpn"], "conditions": ["< 24", "true"], "weight": 0.4}],
            "threshold": 0.6,
            "then": "block",
            "otherwise": "allow",
        }
        fits = risky(account) == (policy(account) == "block")
        return Thought(policy(account), rule=rule if fits and question.check_rule else None)


def made_up(count: int, rng: random.Random) -> Iterator[Situation]:
    for _ in range(count):
        bot = rng.random() < 0.1
        yield {
            "account_age_hours": round(rng.lognormvariate(2.5 if bot else 7, 1.5), 1),
            "requests_per_hour": round(rng.lognormvariate(3 if bot else 1, 1), 1),
            "is_vpn": rng.random() < (0.7 if bot else 0.1),
            "chargebacks": int(rng.expovariate(1.8)),
        }


def read(path: str) -> Iterator[Situation]:
    with open(path, encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield Account.model_validate_json(line).model_dump()
            except ValidationError as error:
                raise InputError(f"{path}, line {number}: {explain(error)}") from None


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("file", nargs="?", help="accounts, one JSON object a line")
    parser.add_argument("--accounts", type=int, default=10_000, help="how many to make up, with no file")
    parser.add_argument("--verdicts", help="a new file for each verdict and its reason")
    options = parser.parse_args()
    accounts = read(options.file) if options.file else made_up(options.accounts, random.Random(options.seed))
    brain, budget, mistakes = common.brain_for(options.brain, Teacher()), options.error_budget, 0
    with (
        Space(
            "fraud", goal="Keep fraud out.", brain=brain, memory=options.memory, error_budget=budget
        ) as space,
        open(options.verdicts or os.devnull, "x" if options.verdicts else "w", encoding="utf-8") as verdicts,
    ):
        guard = space.add_body(Guard(error_budget=budget, guardrails=[spare_old_accounts]))
        with suppress(KeyboardInterrupt):
            for account in accounts:
                answer = guard.decide(account, timeout=60, fallback="allow")
                verdict = as_call(answer.decision).tool
                mistakes += verdict != policy(account)
                if options.verdicts:
                    print(json.dumps({**account, "verdict": verdict, "why": str(answer.why)}), file=verdicts)
        common.report(guard, brain, mistakes)


if __name__ == "__main__":
    common.run(main)
