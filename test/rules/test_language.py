import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.rules import FRAUD, when

from scp_body import InputError, ToolCall
from scp_body.rules import RuleError, When, parse_rule


def weighted(*indicators, **more):
    keys = ("variable", "condition", "weight", "fuzzy")
    return {"indicators": [dict(zip(keys, each, strict=False)) for each in indicators], "then": "go", **more}


@pytest.mark.parametrize(
    ("condition", "holds", "fails"),
    [
        ("== 5", [5, 5.0, np.float32(5), np.int64(5)], [4.999]),
        ("= 5", [5], [6]),
        ("> 1 and < 3", [1.001, 2], [1, 3]),
        (">=-2.5e-1", [-0.25, math.inf, 10**400], [-0.26]),
        ("<= .5", [0.5], [0.51]),
        ("!= 0", [1, -1e-300], [0, -0.0]),
        ("TRUE", [True, np.True_], [False]),
        ("!= true", [False], [True]),
        ("== wall", ["wall"], ["Wall", ""]),
        ("!= 'traffic cone'", ["traffic"], ["traffic cone"]),
        ("== '5'", ["5"], ["5.0"]),
        (3, [3.0], [2]),
        (False, [False], [True]),
    ],
)
def test_conditions_are_understood(condition, holds, fails):
    test = When({"x": condition})
    assert [test({"x": value}) for value in holds + fails] == [True] * len(holds) + [False] * len(fails)


@pytest.mark.parametrize(
    "condition",
    [
        *("", "5", "wall", "< five", "=> 5", "< 5 or > 9", "> 1 and", "1 < x < 3", "> 3 and < 1", "< nan"),
        *("== 1e999", "< 5; x", "< 2 + 2", "== 5 and == wall", "> 1" + " and > 1" * 99, "== len('a')"),
        *(None, math.nan, [1], {"<": 1}),
    ],
)
def test_any_other_condition_is_refused(condition):
    with pytest.raises(RuleError):
        parse_rule(when(x=condition))


def test_a_condition_is_never_run_as_code(tmp_path):
    with pytest.raises(RuleError, match="not a condition"):
        parse_rule(when(x=f"== open({str(tmp_path / 'made')!r}, 'w')"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("situation", [{}, *({"x": x} for x in (math.nan, np.nan, None, "1", True, [1]))])
def test_a_missing_or_unusable_value_gives_no_answer_even_with_an_otherwise(situation):
    assert parse_rule(when("go", "stop", x="!= 0")).decide(situation) is None


def test_weights_that_add_up_to_the_threshold_fire():
    rule = parse_rule(weighted(("a", "true", 0.7), ("b", "true", 0.1), threshold=0.8))
    assert rule.decide({"a": True, "b": True}) == "go"
    assert rule.decide({"a": True, "b": False}) is None


@pytest.mark.parametrize(
    ("condition", "value", "share"),
    [
        ("> 10", 11, 1),
        ("> 10", 9, 2 / 3),
        ("> 10", 7, 0),
        ("< -10", -8.5, 0.5),
        ("> 0", -1, 2 / 3),
        ("== 10", 11.5, 0.5),
    ],
)
def test_a_fuzzy_indicator_gives_credit_within_its_margin(condition, value, share):
    assert parse_rule(weighted(("x", condition, 0.6, True))).score({"x": value})[1] == pytest.approx(
        0.6 * share
    )


@pytest.mark.parametrize(
    ("flags", "scores"),
    [
        ({}, [0, 0, 0.4]),
        ({"all": True}, [0, 0, 0.4]),
        ({"all": False}, [0, 0.4, 0.4]),
        ({"any": True}, [0, 0.4, 0.4]),
    ],
)
def test_a_compound_needs_all_or_any_and_counts_once(flags, scores):
    compound = {"variables": ["a", "b"], "conditions": ["> 0", "> 0"], "weight": 0.4, **flags}
    rule = parse_rule({"compounds": [compound], "then": "go"})
    assert [rule.score({"a": a, "b": b})[1] for a, b in ((0, 0), (0, 1), (1, 1))] == scores


def test_variables_reach_into_mappings_and_lists():
    test = When({"pose.x": "> 1", "scan[1]": "< 2", "scan[-1]": "== 9"})
    assert test({"pose": {"x": 2}, "scan": np.array([5, 1, 9])}) is True
    assert test({"pose.x": 2, "scan": [5, 1, 9]}) is True
    assert test({"pose": {"x": 2}, "scan": []}) is None


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("go", "must be a mapping"),
        ({"when": {"x": "> 1"}}, "no decision"),
        ({"then": "go"}, "tests nothing"),
        ({**FRAUD, "treshold": 1}, "did you mean 'threshold'"),
        ({**FRAUD, "threshold": 1.5}, "threshold is 1.5"),
        ({**FRAUD, "when": {"x": "> 1"}}, "not both"),
        (weighted(("x", "> 1", -0.1)), r"indicators\[0\]: weight is -0.1"),
        (weighted(("x", "> 1", math.nan)), "weight is nan"),
        (weighted(*[("x", "> 1", 0.1)] * 257), "the most is 256"),
        (when(ToolCall("go", {"speed": math.inf}), x="> 1"), "finite"),
        (when(" ", x="> 1"), "blank"),
        ({"compounds": [{"variables": ["a"], "conditions": [], "weight": 1}], "then": "go"}, "one for each"),
    ],
)
def test_a_bad_rule_is_refused_with_the_reason(spec, reason):
    with pytest.raises(InputError, match=reason):
        parse_rule(spec)


def test_spelling_order_and_explanation_do_not_change_a_rules_meaning():
    one = when(ToolCall("go", {"a": 1, "b": 2}), x="> 1 and < 3", y="== wall", z=True)
    other = when(ToolCall("go", {"b": 2.0, "a": 1}), z="true", y="='wall'", x="<3.0 AND >1")
    assert parse_rule(one).meaning == parse_rule({**other, "explanation": "why"}).meaning
    different = ("> 1", ">= 1", "== 1", "!= 1", "true", "== '1'", "== True_")
    assert len({parse_rule(when(x=condition)).meaning for condition in different}) == len(different)


def test_a_rule_is_a_copy_that_survives_json():
    spec = json.loads(json.dumps(FRAUD))
    rule = parse_rule(spec)
    spec["indicators"][0]["weight"] = 1
    assert parse_rule(json.loads(json.dumps(rule.spec))).meaning == parse_rule(FRAUD).meaning


def test_the_examples_in_the_manual_work():
    page = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    exec(blocks["python"], {})
    rule = parse_rule(yaml.safe_load(blocks["yaml"]))
    assert rule.decide({"obstacle": "cone", "distance": 1}) == ToolCall("drive", {"speed": 0.3})
