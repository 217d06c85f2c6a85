"""Files and overrides as people save and type them, and what fuzzing has found."""

import json
import shutil

import pytest
from support.muscles import ROVER, Bench, embodiment
from typer.testing import CliRunner

from plexa_space.adapter import SHIPPED, find_adapter
from plexa_space.cli import build_app
from plexa_space.replay.tables import read_table
from plexa_space.scenario import load_scenario, parse_overrides
from scp_body import InputError, ToolCall
from scp_body.bindings import Muscle, load_embodiment
from scp_body.bindings.templates import Known, Template
from scp_body.loading import MAX_TEXT, parse_data, read_data, read_text
from scp_body.storage import jsonl
from scp_body.tools import Toolbox
from scp_body.transports import wire

KINDS = {
    "scenario.yaml": ("bodies: [{adapter: arm}]\ngoal: café\n", lambda path: load_scenario(path).goal),
    "embodiment.yaml": ("name: a\ndescription: café\n", load_embodiment),
    "embodiment.json": ('{"name": "a",\n\t"description": "café"}', load_embodiment),
    "system-prompt.md": ("Find\nthe café.\n", read_text),
    "rule.yaml": ("when: {gap: < 1e-3}\nthen: café\n", read_data),
    "log.csv": ("x,action\n1,café\n", lambda path: read_table(path, "action")),
    "log.jsonl": ('\n{"x": 1, "action": "café"}\n', lambda path: read_table(path, "action")),
    "export.jsonl": (
        '\n{"table":"flags","id":"a","time":1,"value":"café"}',
        lambda path: [*jsonl.read(path)],
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_file_reads_the_same_or_names_its_line(tmp_path, name):
    (text, read), path = KINDS[name], tmp_path / "mes données" / name
    path.parent.mkdir()

    def saved(content):
        path.write_bytes(content)
        return read(path)

    clean = saved(text.encode())
    assert "café" in repr(clean)
    assert saved(text.replace("\n", "\r\n").encode("utf-8-sig")) == clean
    assert saved(text.replace("\n", "\r").encode()) == clean
    for encoding, line in (("cp1252", 2), ("utf-16", 1), ("utf-16-be", 1)):
        with pytest.raises(InputError, match=f"{name}, line {line}: not UTF-8"):
            saved(text.encode(encoding))
    path.unlink()
    path.mkdir()
    with pytest.raises(InputError, match=name):
        read(path)


def test_yaml_keeps_words_times_and_dates_as_text():
    text = "{on: no, a: 010, b: 1:30, c: 1e-3, d: 2024-01-02, e: =, f: [1, 2,]}"
    assert parse_data(text, "") == {
        "on": "no",
        "a": 10,
        "b": "1:30",
        "c": 0.001,
        "d": "2024-01-02",
        "e": "=",
        "f": [1, 2],
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b: {x: 0,5}", "0.5 and not 0,5"),
        ("b: {x:1}", "a space after each colon"),
        ("b: >3", "in quotes"),
        ("b: != 3", "in quotes"),
        ("b: go: now", "a colon in quotes"),
        ('b: "C:\\Users"', "single quotes"),
        ("\tb: 1", "spaces in place of tabs"),
        ("b: \x92", "no printable"),
        ("b: 0x" + "f" * 5000, "1,000 digits"),
        ("b: !!binary aGk=", "tag binary"),
        ("[b]: 1", "a key must be a name"),
        ("b:\u00a0{x: 1, y: 2}", "no-break spaces"),
    ],
    ids=range(12),
)
def test_a_slip_in_yaml_gets_its_line_and_its_mend(line, cause):
    with pytest.raises(InputError, match=f"here, line 2: .*{cause}"):
        parse_data(f"a: [1]\n{line}\n", "here")


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12)),
        f"- &a {'x' * 5000}\n" + "- *a\n" * 1000,
        'a: "\\UFFFFFFFF"',
    ],
    ids=["merges", "aliases of a text", "no character"],
)
def test_yaml_that_cannot_be_built_is_refused(text):
    with pytest.raises(InputError, match=r"limit|cannot be read"):
        parse_data(text, "here")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "name: a\nsensors:\n- name: b\n- name: c\n  weight: 0,5", "line 5: sensors.1.weight"),
        ("a.yaml", "name: a\nsensors:\n  b: {}\n  c:\n    Unit: m", "line 5: .*did you mean 'unit'"),
        ("a.yaml", "name: a\nreflexes:\n  then: stop\n  when: 3", "line 4: reflexes.0.when"),
        ("a.yaml", "name: a\nsensors: [{name: b, weight: true}]", "line 2: .*not true or false"),
        ("a.json", '{\n\t"name": "a",\n\t"name": "b"}', "line 3: found duplicate key"),
        ("a.json", '{"name": "a",\n\t"hears": 1}', "line 2: hears"),
        ("a.json", '{\n"name": "a",}', "line 2: .*comma"),
    ],
    ids=range(7),
)
def test_a_wrong_value_gets_its_line(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}, {cause}"):
        load_embodiment(tmp_path / name)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("dashboard:=true", "give a number"),
        ("brain_settings.timeout:=true", "give a number"),
        ("goal.x:=left", "a dot reaches only inside"),
        ("memory:=off", "write none"),
        ("error_budget:=0,02", "'0,02'"),
    ],
)
def test_an_override_is_never_taken_for_something_else(override, cause):
    with pytest.raises(InputError, match=f"override: .*{cause}"):
        load_scenario("arm", parse_overrides([override]))


def test_an_override_reaches_any_depth_and_can_empty_a_list():
    scenario = load_scenario("arm", parse_overrides(["world_settings.a.b:=010", "guardrails:=", "rqt:=on"]))
    assert (scenario.world_settings, scenario.guardrails, scenario.rqt) == ({"a": {"b": 10}}, (), True)


def test_any_file_name_gives_a_scenario_its_name(tmp_path):
    (tmp_path / "rover (2).yaml").write_text("bodies: [{adapter: arm}]")
    assert load_scenario(tmp_path / "rover (2).yaml").name == "rover _2_"


@pytest.mark.parametrize("reference", ["~nobody/a", "x" * 5000, "a\0b"], ids=range(3))
def test_what_can_be_no_path_is_refused(reference):
    for find in (load_scenario, find_adapter):
        with pytest.raises(InputError, match=r"is no (path|file|folder)"):
            find(reference)


@pytest.mark.parametrize(
    "name", ["System-Prompt.md", "system_prompt.md", "system-prompt.md.txt", "Muscle.py"]
)
def test_a_file_that_is_nearly_named_right_is_not_passed_over(tmp_path, name):
    shutil.copy(SHIPPED / "arm" / "embodiment.yaml", tmp_path)
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=f"{name} is not read under that name"):
        find_adapter(str(tmp_path)).build()


def test_a_rule_on_standard_input_is_never_cut_short():
    rule = "when: {gap: < 1}\nthen: go\n" + "#\n" * MAX_TEXT + "otherwise: stop\n"
    assert "longer than" in str(
        CliRunner().invoke(build_app(), ["memory", "teach", "-"], input=rule).exception
    )


def test_a_badly_indented_block_of_text_gets_its_line():
    with pytest.raises(InputError, match="here, line 4: more indented"):
        parse_data("goal: |\n \n\n   Go.\n", "here")


@pytest.mark.parametrize("choice", [{"a": 1}, None, "\ud800"], ids=range(3))
def test_an_arguments_choices_are_plain_values(choice):
    tool = {"name": "go", "parameters": {"a": {"enum": ["left", choice]}}, "set": {"speed": 0}}
    with pytest.raises(InputError, match="give a number, text, true or false"):
        embodiment(tools=[tool])


def test_a_table_in_json_has_rows_for_numbers_and_flags():
    rows = json.loads('{"$a": {"1": "one", "true": "yes"}}')
    template = Template(rows, {"a": Known((1, True))})
    assert [template.fill({"a": value}) for value in (1, 1.0, True)] == ["one", "one", "yes"]


@pytest.mark.parametrize("text", ["min($a)", "cos($a, 1)", "$a + 1e999", "$a # 2", "$a\0"])
def test_a_template_that_could_never_be_filled_is_refused_at_once(text):
    with pytest.raises(InputError, match="not understood"):
        Template(text, {"a": Known()})


def test_a_stop_goes_ahead_where_its_arithmetic_fails():
    text = ROVER.replace("safe: true", "safe: true, set: {speed: 0 / $scan.front}")
    bench = Bench(embodiment(text))
    bench.feeds["scan"].ranges = [0.0] * 360
    with bench.run().body as body:
        body.invoke_tool("drive", {"speed": 0.5})
        body.invoke_tool("stop")
        assert bench.speeds[-2:] == [0.5, 0.0]


def test_actuators_that_overlap_or_take_a_huge_number_are_refused():
    speed = {
        "name": "speed",
        "topic": "a",
        "type": "geometry_msgs/Twist",
        "field": "linear.x",
        "range": [0, 1],
    }
    with pytest.raises(InputError, match="another actuator sets"):
        Muscle(embodiment=embodiment(actuators=[speed, speed | {"name": "all", "field": "linear"}]))
    with pytest.raises(InputError, match="finite numbers"):
        Muscle(embodiment=embodiment(ROVER.replace("$speed", "9" * 400)))


@pytest.mark.parametrize("facts", [{"description": True}, {"pattern": "("}, {"max": 10**400}], ids=range(3))
def test_a_remote_contract_that_could_not_be_used_is_refused(facts):
    with pytest.raises(InputError, match=r"tools\.go\.parameters\.a\."):
        wire.read_discovery({"tools": {"go": {"parameters": {"a": facts}}}})


def test_arguments_that_hold_themselves_are_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(InputError, match="nested deeper"):
        Toolbox(()).check(ToolCall("go", {"a": loop}))
