"""The rule language: conditions on a situation, weighted rules, and the choice between rules."""

from scp_body.rules.book import HUMAN, RuleBook
from scp_body.rules.condition import Condition, When
from scp_body.rules.parse import RuleError, parse_rule
from scp_body.rules.rule import Rule

__all__ = ["HUMAN", "Condition", "Rule", "RuleBook", "RuleError", "When", "parse_rule"]
