from pathlib import Path

import pytest

from plexa_space.assembly import build_body, memory_location, place_bodies
from plexa_space.scenario import load_scenario, parse_overrides
from plexa_space.shipped import scenario_files
from scp_body import InputError
from scp_body.loading import MAX_TEXT

PLAIN = "name: demo\ngoal: on\nerror_budget: 1e-3\nbodies:\n  - adapter: cartpole\n    max_age: 2\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        path = tmp_path / "mes scénarios" / "demo.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return load_scenario(path, parse_overrides(overrides))

    return load


@pytest.mark.parametrize("name", scenario_files())
def test_every_shipped_scenario_builds_its_bodies(name):
    scenario = load_scenario(name)
    with build_body(scenario, place_bodies(scenario)[0], memory=None) as body:
        assert body.manifest.tools


@pytest.mark.parametrize(
    "text",
    [PLAIN, "\ufeff" + PLAIN.replace("\n", "\r\n"), f"---\n# mine\n{PLAIN}brain: Scripted\nmemory:\n\n"],
)
def test_a_scenario_as_people_save_it_reads_right(load, text):
    scenario = load(text)
    assert (scenario.goal, scenario.error_budget, scenario.memory) == ("on", 0.001, "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "gaol: x\n", "unknown key 'gaol' .did you mean 'goal'.*valid: .*brain"),
        (PLAIN + "    wile_waiting: hold\n", "bodies.0: unknown key 'wile_waiting'.*while_waiting"),
        (PLAIN + "    while_waiting: wait\n", "bodies.0.while_waiting: .*'hold', 'keep' or 'best_guess'"),
        (PLAIN + "brain: olama:llama3.2\n", "brain.*ollama"),
        (PLAIN + "goal: twice\n", "line 7.*duplicate key.*goal"),
        (PLAIN.replace("1e-3", "5"), "error_budget.*less than 1"),
        (PLAIN.replace("  - adapter", "\t- adapter"), "line 5"),
        (PLAIN + "  - name: nothing\n", "either `adapter` or `url`"),
        ("", "empty"),
        ("a: " + "[" * 100_000, "nested deeper"),
        ("#" * (MAX_TEXT + 1), "longer than"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)), "values"),
        ("a: !!python/object/apply:os.getcwd []\n", "tag python/object.* is not read"),
    ],
    ids=range(13),
)
def test_a_wrong_scenario_gets_its_file_key_and_valid_choices(load, text, cause):
    with pytest.raises(InputError, match=rf"demo\.yaml.*{cause}"):
        load(text)


def test_an_override_wins_over_the_file_and_its_text_stays_text(load):
    scenario = load(
        PLAIN,
        "max_age:=9",
        "goal:=yes: [go] #1",
        "needs_approval:=reset,apply_force",
        "brain_settings.timeout:=3",
    )
    given_settings = scenario.settings_for(scenario.bodies[0])
    assert given_settings == {"error_budget": 0.001, "max_age": 9, "needs_approval": ("reset", "apply_force")}
    assert (scenario.goal, scenario.brain_settings.timeout) == ("yes: [go] #1", 3)
    for wrong, cause in (("budget:=1", "did you mean 'error_budget'"), ("viewer=true", "name:=value")):
        with pytest.raises(InputError, match=cause):
            load(PLAIN, wrong)


def test_a_path_is_relative_to_where_it_was_written(load):
    in_file = load(PLAIN + "memory: a.db\n")
    assert memory_location(in_file) == in_file.path.parent / "a.db"
    assert memory_location(load(PLAIN, "memory:=a.db")) == Path.cwd() / "a.db"


def test_a_password_in_a_wrong_scenario_is_not_shown(load):
    with pytest.raises(InputError) as error:
        load(PLAIN + "memory: postgresql://me:hunter2@db/a\nmemory: postgresql://me:hunter2@db/b\n")
    assert "hunter2" not in str(error.value)


def test_several_bodies_get_names_of_their_own(load):
    assert [each.name for each in place_bodies(load(PLAIN, "count:=2"))] == ["cartpole_1", "cartpole_2"]
    with pytest.raises(InputError, match="2 are named 'cartpole'"):
        place_bodies(load(PLAIN + "  - adapter: cartpole\n"))
