"""Random rules, random data, and a book against the plainest way of choosing."""

import json
import math
import random

from hypothesis import given
from hypothesis import strategies as st
from support.fuzz import fuzz, places
from support.rules import FRAUD, when

from scp_body.records import StoredRule
from scp_body.rules import RuleBook, RuleError, parse_rule

WORDS = (
    "<",
    ">",
    "=",
    "!",
    " ",
    " and ",
    "1",
    "0",
    ".",
    "-",
    "e",
    "9" * 30,
    "9" * 200,
    "true",
    "x",
    "'",
    "٣",
    "²",
)
TEXT = st.lists(st.sampled_from(WORDS), max_size=8).map("".join) | st.text(max_size=8)
SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | TEXT
DATA = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=4)
VALUES = (
    0,
    1,
    2,
    2.5,
    3,
    -1,
    2**53 + 1,
    10**400,
    math.inf,
    -math.inf,
    math.nan,
    True,
    False,
    "a",
    "b",
    "c",
    None,
)
CONDITIONS = (
    *("> 1", ">= 2.5", "< 0", "<= 3", "== 2", "!= 1", "> 0 and < 3", f"> {2**53}", "< 1.7e308"),
    *("true", "false", "== a", "!= b"),
)


def parse_or_refuse(spec, value):
    try:
        rule = parse_rule(spec)
    except RuleError:
        return
    again = parse_rule(json.loads(json.dumps(rule.spec, allow_nan=False)))
    situation = dict.fromkeys(rule.variables, value)
    assert again.meaning == rule.meaning
    assert again.score(situation) == rule.score(situation)
    assert rule.decide(situation) in (None, *rule.decisions)


@fuzz
@given(TEXT, DATA)
def test_any_text_is_a_condition_or_is_refused(text, value):
    for condition in (text, f"> {text}", f"== {text}"):
        parse_or_refuse(when(x=condition), value)
        indicator = {"variable": "x", "condition": condition, "weight": 1, "fuzzy": True}
        parse_or_refuse({"indicators": [indicator], "then": "go"}, value)


@fuzz
@given(st.integers(0, 1000), DATA, SCALARS)
def test_a_rule_with_any_part_changed_is_read_or_refused(index, junk, value):
    spec = json.loads(json.dumps({**FRAUD, "then": {"tool": "go", "arguments": {"speed": 1}}}))
    found = list(places(spec))
    container, key = found[index % len(found)]
    container[key] = junk
    parse_or_refuse(spec, value)


def random_rule(rng, identity):
    def names():
        return rng.sample(("x", "y", "p.z", "s[0]"), rng.randint(1, 2))

    spec = {"then": rng.choice("AB"), "otherwise": "C" if rng.random() < 0.1 else None}
    if rng.random() < 0.4:
        spec["when"] = {name: rng.choice(CONDITIONS) for name in names()}
    else:
        weight, some = rng.choice((0.1, 0.3, 0.7)), names()
        spec["threshold"] = rng.choice((0, 0.4, 0.6, 0.8))
        spec["indicators"] = [
            {
                "variable": name,
                "condition": rng.choice(CONDITIONS),
                "weight": weight,
                "fuzzy": rng.random() < 0.5,
            }
            for name in names()
        ]
        conditions = rng.choices(CONDITIONS, k=len(some))
        spec["compounds"] = [
            {"variables": some, "conditions": conditions, "weight": 0.1, "all": rng.random() < 0.5}
        ]
    origin = "human" if rng.random() < 0.05 else "brain"
    return StoredRule(identity, "kind", "", spec, origin, rng.randint(0, 3), rng.choice((0.5, 0.9)))


def plainly(rules, situation):
    said = [
        ((stored.origin == "human", stored.confidence, stored.created), decision)
        for stored, rule in rules
        if (decision := rule.decide(situation))
    ]
    best = {decision for rank, decision in said if rank == max(said)[0]}
    return best.pop() if len(best) == 1 else None


def test_a_changing_book_answers_as_if_every_rule_were_tried():
    answered = 0
    for seed in range(8):
        rng, book, rules = random.Random(seed), RuleBook(), {}
        for step in range(300):
            identity, chance = str(rng.randrange(60)), rng.random()
            if chance < (0.2 if step < 200 else 0.9):
                book.remove(identity)
                rules.pop(identity, None)
            else:
                stored = random_rule(rng, identity)
                reranked = identity in rules and chance > 0.7
                rules[identity] = stored, rules[identity][1] if reranked else parse_rule(stored.spec)
                book.put(*rules[identity])
            for _ in range(4):
                x, y, z, s = rng.choices(VALUES, k=4)
                situation = {"x": x, "y": y, "p": {"z": z}, "s": [s]}
                answer = book.evaluate(situation)
                assert (answer and answer.decision) == plainly(rules.values(), situation)
                answered += answer is not None
    assert answered > 2000
