"""Each parser reads any input or refuses it with a reason, and agrees with a reference where there is one."""

import csv
import io
import json
import math
import operator
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fuzz import damaged, data, fuzz, may_refuse, texts
from support.muscles import Bench, message
from support.questions import ARM, GOOD, LEFT_DATA, question

from plexa_space.adapter import SHIPPED
from plexa_space.assembly import memory_location, place_bodies
from plexa_space.replay.cells import read_columns
from plexa_space.replay.tables import read_table
from plexa_space.scenario import Scenario, load_scenario, parse_overrides
from scp_body import PatternStore, ToolCall
from scp_body.bindings import Embodiment
from scp_body.bindings.fields import put, steps_of
from scp_body.bindings.templates import Known, Template
from scp_body.brains import BodyView, split_spec
from scp_body.brains.prompt import build_prompt
from scp_body.brains.reply import read_reply
from scp_body.brains.vetting import vet
from scp_body.errors import InputError
from scp_body.json_text import parse_json, parse_message
from scp_body.loading import parse_data, read_data, validate
from scp_body.messages import Manifest
from scp_body.rules import Condition
from scp_body.situation import flatten, same, snapshot
from scp_body.storage import import_jsonl, jsonl, open_storage
from scp_body.storage.location import resolve
from scp_body.tools import Toolbox
from scp_body.transports import wire
from scp_body.written_call import parse_call

FINITE = st.floats(allow_nan=False, allow_infinity=False)
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | FINITE | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
JSON = texts(*'{}[]:,"\\ \n-.e01a', '"a"', '"a":', "true", "null", "NaN", "\\ud800", "\\u0000", "1e999")
YAML = texts(
    *"a1:-[]{},&*!?|>%'\"\\#\n\t. =~\0\x85\u2028",
    *(": ", "- ", "\n  ", "<<: ", "&a ", "*a ", "---", "!!int ", "!!map ", "!!bool ", "!!float ", "!!seq "),
    *("2001-13-01", "0x", "0o", "_", "%YAML 1.1\n", "%YAML 1.3\n", "%TAG ! ", "\\U", "F" * 8),
    most=16,
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    def write(name, text):
        path = tmp_path_factory.getbasetemp() / name
        path.write_text(text, encoding="utf-8", errors="replace")
        return path

    return write


@fuzz
@given(YAML)
def test_any_yaml_is_plain_data_or_is_refused(text):
    with may_refuse("here"):
        json.dumps(parse_data(text, "here"))


@fuzz
@given(JSON)
def test_json_is_read_as_the_standard_library_reads_it(text):
    for parse in (parse_json, lambda text: parse_message(text, 1000)):
        with may_refuse():
            read = parse(text)
            assert repr(read) == repr(json.loads(text))


@fuzz
@given(PLAIN)
def test_data_comes_back_from_json_from_yaml_and_from_a_written_call(value):
    text = json.dumps(value)
    assert repr(parse_json(text)) == repr(parse_message(text, 10**6)) == repr(value)
    assert same(parse_data(text, "here"), value)
    assert parse_call(f"go(a={value!r})") == ("go", {"a": value})


@fuzz
@given(texts("go(", "a=", "b=", *"()[]{},:'\"-+*1j.\\\0\n#", "0x", "true", "None", "b'", "...", "\ud800"))
def test_any_text_is_a_call_in_plain_types_or_is_refused(text):
    with may_refuse("call"):
        json.dumps(parse_call(text))
    with may_refuse("call"):
        json.dumps(parse_call(f"go(a={text})"))


SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SIGNS |= {"==": operator.eq, "!=": operator.ne}
NUMBERS = st.sampled_from([0, 1, 1.0, -1, 0.5, 1e-7, 2**53 + 1]) | FINITE


@fuzz
@given(st.lists(st.tuples(st.sampled_from(sorted(SIGNS)), NUMBERS), min_size=1, max_size=4), NUMBERS)
def test_a_condition_holds_where_python_says_so(comparisons, value):
    holds = all(SIGNS[sign](value, bound) for sign, bound in comparisons)
    try:
        condition = Condition("x", " and ".join(f"{sign} {bound}" for sign, bound in comparisons))
    except InputError as error:
        assert "no value meets" in str(error)
        assert not holds
    else:
        assert condition.degree({"x": value}) == holds


ARITHMETIC = st.recursive(
    st.sampled_from(["$a", "$b", "$list[1]", "0", "2", "0.5", "1e308"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} + {}", "{} - {}", "({}) * {}", "{} / {}", "-{}", "abs({})", "min({}, {})"]),
        inner,
        inner,
    ),
    max_leaves=6,
)
VALUES = {"a": 3.0, "b": -0.25, "list": [1.0, 7.0], "part": {"x": 1.0}, "word": "left"}


def filled(template):
    return Template(template, dict.fromkeys(VALUES, Known())).fill(VALUES)


@fuzz
@given(ARITHMETIC)
def test_a_template_works_out_as_python_does(text):
    with may_refuse("cannot be worked out"):
        value = filled(f"$a * ({text})")
        assert value == eval(f"a * ({text.replace('$', '')})", dict(VALUES))


@fuzz
@given(
    texts(*(f"${name}" for name in VALUES), *"$()[].,+-*/ 01x'#\0\n", "min(", "cos(", "1e999", "9" * 90),
    data("$a", "$word", "left", "$list", "$list[5]", "1"),
)
def test_any_template_gives_finite_values_or_is_refused(text, template):
    for each in (text, f"$a + {text}", template, {"$word": template}):
        with may_refuse():
            json.dumps(filled(each), allow_nan=False)


@fuzz
@given(texts("a", "b1", ".", "[", "]", "[2]", "[010]", "_", "-", "٣", " ", "\n", most=6))
def test_a_value_is_found_where_its_path_put_it(path):
    with may_refuse("is not a field"):
        steps = steps_of(path)
        found = put({}, steps, 7)
        for step in steps:
            found = found[step]
        assert found == 7


ROBOT = read_data(SHIPPED / "turtlebot3" / "embodiment.yaml")
ROBOT["tools"] += read_data(SHIPPED / "starter" / "embodiment.yaml")["tools"][:1]
ROBOT["tools"][-1] |= {"name": "creep", "lasts": "$speed"}
ROBOT["events"] = [{"name": "near", "when": {"scan.front": "< 1"}, "priority": "high"}]
ODOMETRY = message(
    pose={
        "pose": {"position": {"x": 0.0, "y": 0.0}, "orientation": {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}}
    },
    twist={"twist": {"linear": {"x": 0.0}, "angular": {"z": 0.0}}},
)


@fuzz
@given(
    damaged(ROBOT, "joint", "goal", "rest", "keep", "linear", "linear[0]", "linear.x.y", "optional", "ranges")
)
def test_an_embodiment_with_any_part_changed_can_stop_or_is_refused(declared):
    with may_refuse():
        bench = Bench(validate(Embodiment, declared, "here"), memory=None)
        with bench.body as body:
            bench.feeds["odom"] = ODOMETRY
            bench.run()
            json.dumps(body.stop_commands(), allow_nan=False)


SCENARIO = {"name": "a", "world_settings": {"b": 1}, "bodies": [{"adapter": "arm", "remote": {"timeout": 1}}]}
SETTING_WORDS = (*Scenario.model_fields, "url", "~nobody", "none", "postgresql://[", "python:a:b", "..", "/")


@fuzz
@given(damaged(SCENARIO, *SETTING_WORDS))
def test_a_scenario_with_any_part_changed_is_read_or_refused(file, declared):
    with may_refuse():
        scenario = load_scenario(file("scenario.yaml", json.dumps(declared, indent=1)))
        resolve(memory_location(scenario))
        assert place_bodies(scenario)


@fuzz
@given(st.sampled_from(sorted(Scenario.model_fields)), texts(".", "timeout", "a", "0", most=3), YAML)
def test_any_override_is_taken_or_refused(key, inner, value):
    with may_refuse("override"):
        scenario = load_scenario("arm", parse_overrides([f"{key}{inner}:={value}"]))
        assert key != "goal" or scenario.goal == value


@fuzz
@given(texts("ollama", "PYTHON", "postgresql://", "~", "nobody", *":/@ .[%\0\udc80", "password=", "a.db"))
def test_any_text_names_a_brain_and_a_memory_or_is_refused(text):
    with may_refuse("brain"):
        assert all(split_spec(text))
    with may_refuse():
        place = resolve(text)
        assert place.is_absolute() if isinstance(place, Path) else place.startswith("postgresql://")


ASKED = question(others=[BodyView(ARM, {"busy": False})], rules=True)
FORM = build_prompt(ASKED, 4000).form
TEST = {"variable": "angle", "op": "<", "value": 0}
REPLY = GOOD | {
    "also_ok": ["hold"],
    "calls": [{"body": "arm", "tool": "grab", "arguments": {"item": 3, "gently": True}}],
    "rule": {
        "indicators": [TEST | {"weight": 1}],
        "compounds": [{"tests": [dict(TEST)], "match": "all", "weight": 1}],
        "then": json.loads(json.dumps(LEFT_DATA)),
    },
}
PROSE = texts(
    *(
        "{",
        "}",
        '"decision":',
        '"hold"',
        "hold",
        "apply_force(",
        "direction=",
        "left",
        ",magnitude=",
        ".5",
        ")",
    ),
    *("<think>", "</think>", "```", " ", "\n", "[", "]", '"', "\0", "\ud800", json.dumps(GOOD)),
)


@fuzz
@given(damaged(REPLY, "name", "function", "plexa_reply", "{}", "[1]", "1e99", "hold()", "²"), PROSE)
def test_any_reply_gives_a_valid_call_or_is_refused(reply, prose):
    for text, calls in (
        (json.dumps(reply), ()),
        (prose, ()),
        ("", [("plexa_reply", reply)]),
        ("", [("hold", prose)]),
    ):
        with may_refuse():
            thought = vet(read_reply(text, calls, FORM), ASKED)
            assert thought.calls or thought.decision.tool in ("apply_force", "hold")
            json.dumps([thought.decision and thought.decision.arguments, thought.rule], allow_nan=False)


DISCOVERY = json.loads(wire.dump(wire.write_discovery(FORM.asker)))
DISCOVERY["tools"]["go-to"] = {
    "parameters": {
        "type": "object",
        "required": ["at"],
        "properties": {"at": {"type": "array", "items": {"anyOf": [{"type": "number", "min": 0}]}}},
    }
}
KEYWORDS = (
    "pattern",
    "(",
    "const",
    "multipleOf",
    "prefixItems",
    "additionalProperties",
    "$ref",
    "default",
    "description",
    "maxLength",
    "properties",
    "items",
)


@fuzz
@given(damaged(DISCOVERY, *KEYWORDS), data("direction", "left", "magnitude", "at"))
def test_any_discovery_gives_contracts_that_can_be_used_or_is_refused(sent, value):
    try:
        found = wire.read_discovery(sent)
    except InputError:
        return
    manifest = Manifest("far", "far", tools=found.tools, **found.attributes)
    assert wire.read_discovery(json.loads(json.dumps(wire.write_discovery(manifest)))).wire_names
    with may_refuse():
        form = build_prompt(question(manifest), 4000).form
        for spec in found.tools:
            arguments = dict.fromkeys(spec.parameters["properties"], value)
            with may_refuse():
                Toolbox(found.tools).check(read_reply("", [(spec.name, arguments)], form).decision)


REPORT = {
    "type": "semantic_event",
    "event": {"type": "hit", "priority": "high", "queued_for": 3, "state": {}},
}


@fuzz
@given(damaged(REPORT, "world_state", "world", "state", "data", "payload", "name", "parameters", "tool"))
def test_any_message_is_a_report_or_a_call_or_is_refused(sent):
    with may_refuse():
        assert 0 <= float(wire.read_report(sent).age) < math.inf
    for read in (wire.read_state, wire.read_call):
        with may_refuse():
            wire.dump(read(parse_message(json.dumps(sent), 10**6)))


@fuzz
@given(texts(*',;\t|"\n\r{}:.-%()e10x\0 #', "action", "1,000", "x,action\n", '{"action":', '"x":', most=30))
def test_any_text_is_a_table_or_is_refused(file, text):
    path = file("log.csv", text)
    with may_refuse(str(path)):
        assert all(row.decision for row in read_table(path, "action"))


@fuzz
@given(
    st.lists(st.tuples(FINITE, st.sampled_from(["go", 'say "a, b"', "a;b|c", "two\nlines"])), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_comes_back_as_the_csv_module_wrote_it(file, rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "action"), *rows])
    assert read_table(file("log.csv", text.getvalue()), "action") == [({"x": x}, said) for x, said in rows]


@fuzz
@given(texts(*"0123.,-+e %()$'", "000", most=8))
def test_a_cell_that_python_reads_as_a_number_is_that_number(cell):
    with may_refuse("could be"):
        ((value,),) = read_columns(["x"], [[cell]], [1], ".")
        try:
            number = float(cell)
        except ValueError:
            return
        assert value == number


EXPORT = [json.loads(line) for line in (Path(__file__).parents[1] / "storage/format_1.jsonl").open("rb")]


@fuzz
@given(damaged(EXPORT, "deleted", "call", "mapping", "nan"))
def test_an_export_with_any_part_changed_is_stored_whole_or_refused(file, records):
    path = file("memory.jsonl", "\n".join(map(json.dumps, records)))
    with may_refuse(f"{path}, line"), open_storage(None) as storage:
        import_jsonl(storage, path)
        assert all(table.decode([row]) for table, _, row in jsonl.read(path) if row)


@fuzz
@given(st.dictionaries(st.sampled_from(["a", "b", "a.b", "a[0]", ""]), data("a", "b", "a.b"), max_size=3))
def test_any_situation_is_found_again_or_is_refused(situation):
    with may_refuse():
        assert repr(flatten(snapshot(situation))) == repr(flatten(flatten(situation)))
        store = PatternStore()
        store.learn(situation, ToolCall("go"))
        assert store.lookup(snapshot(situation)).decision == ToolCall("go")
