import json

import pytest
from support.muscles import ROVER, Bench, message, scan

from plexa_space.adapter import SHIPPED, find_adapter
from scp_body.errors import InputError

UNBOUND = {
    "name": "pendulum",
    "version": "1.0.0",
    "actuators": [{"name": "force", "type": "continuous", "range": [-15, 15], "unit": "newton"}],
    "sensors": [{"name": "angle", "type": "scalar", "range": [-1.5, 1.5], "unit": "rad"}],
    "constraints": ["stay upright"],
}
PLAIN = '''
from scp_body import SCPBody, tool

class Pendulum(SCPBody):
    def __init__(self, **options):
        super().__init__(**options)
        self._motor = self._sensors = "my own"

    @tool
    def push(self, newtons: float) -> None:
        """Push."""
        self.set_actuators(force=newtons)

    @tool(safe=True)
    def hold(self) -> None:
        """Do nothing."""

    def tick(self):
        super().tick()
        self.set_state(angle=0.1)
'''


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1)).replace("_", "-")).write_text(text, encoding="utf-8")
    return str(folder)


def test_an_embodiment_with_no_topics_serves_a_plain_body(tmp_path):
    folder = write(
        tmp_path, embodiment_json=json.dumps(UNBOUND), muscle_py=PLAIN, system_prompt_md="Balance.\n"
    )
    body = Bench(build=find_adapter(folder).build).run(0.1).body
    body.invoke_tool("push", newtons=99)
    manifest = body.manifest
    assert (manifest.kind, manifest.prompt, manifest.constraints) == (
        "pendulum",
        "Balance.",
        ("stay upright",),
    )
    assert (manifest.features[0].range, body.situation()) == ((-1.5, 1.5), {"angle": 0.1})
    assert body.actuators["force"] == 15


def test_a_file_from_a_windows_editor_gives_the_same_task(tmp_path):
    def task(folder, save):
        files = {"embodiment_yaml": save(ROVER), "system_prompt_md": save("Go.\nSlowly.\n")}
        return find_adapter(write(tmp_path / folder, **files)).build().stats()["task"]

    assert task("a", str) == task("b", lambda text: "\ufeff" + text.replace("\n", "\r\n"))


def test_the_embodiments_settings_are_only_defaults(tmp_path):
    adapter = find_adapter(write(tmp_path, embodiment_yaml=ROVER + "settings: {decision_hz: 3, max_age: 9}"))
    settings = adapter.build("mine", max_age=2).settings
    assert (settings.decision_hz, settings.max_age) == (3, 2)


def test_a_users_folder_wins_over_a_shipped_name_but_an_unrelated_one_does_not(tmp_path):
    (tmp_path / "arm").mkdir()
    assert find_adapter("arm", tmp_path).folder == SHIPPED / "arm"
    write(tmp_path / "arm", embodiment_yaml=ROVER)
    assert find_adapter("arm", tmp_path).name == "rover"


def test_an_installed_packages_adapter_is_found_by_its_entry_point(tmp_path, monkeypatch):
    write(tmp_path / "acme_robots" / "rover", embodiment_yaml=ROVER)
    points = "[plexa.adapters]\nacme = acme_robots.rover\nlost = acme_robots.gone\n"
    info = tmp_path / "acme_robots-1.0.dist-info"
    info.mkdir()
    (info / "entry_points.txt").write_text(points)
    (info / "METADATA").write_text("Name: acme_robots\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert find_adapter("acme").name == "rover"
    with pytest.raises(InputError, match="no installed package"):
        find_adapter("lost")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "has no embodiment"),
        ({"embodiment_yaml": ROVER, "embodiment_json": "{}"}, "keep one"),
        ({"embodiment_yaml": ""}, "the file is empty"),
        ({"embodiment_yaml": ROVER, "muscle_py": "x = 1"}, "must hold one class"),
        ({"embodiment_yaml": ROVER, "muscle_py": "import nowhere"}, "muscle.py: ModuleNotFoundError"),
        ({"embodiment_json": json.dumps(UNBOUND)}, "needs a safe tool"),
        (
            {"embodiment_json": json.dumps(UNBOUND), "muscle_py": PLAIN.replace("self, **options", "self")},
            "options",
        ),
    ],
)
def test_a_broken_adapter_says_why(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        find_adapter(write(tmp_path, **files)).build()


def test_an_unknown_name_gets_the_likeliest_one():
    with pytest.raises(InputError, match="did you mean 'turtlebot3'"):
        find_adapter("turtlebot")


def test_the_turtlebot3_binding_is_short_and_has_no_muscle():
    adapter = find_adapter("turtlebot3")
    assert len(adapter.file.read_text().splitlines()) < 60
    assert not (adapter.folder / "muscle.py").exists()


def taught(name):
    adapter = find_adapter(name)
    return Bench(build=adapter.build, brain=adapter.teacher())


def test_the_turtlebot3_drives_when_the_way_is_clear_and_turns_when_not():
    bench, still = taught("turtlebot3"), {"x": 0.0, "y": 0.0, "z": 0.0}
    pose = {"position": still, "orientation": still | {"w": 1.0}}
    bench.feeds["odom"] = message(pose={"pose": pose}, twist={"twist": {"linear": still, "angular": still}})
    for distance, speed, turn in ((3.0, 0.2, 0), (0.5, 0, 0.8), (0.15, 0, 0)):
        bench.feeds["scan"] = scan(distance)
        assert bench.run(1).sent[-1].fields == {"twist": {"linear": {"x": speed}, "angular": {"z": turn}}}


def test_the_arm_holds_where_it_was_last_seen_and_sends_nothing_before_that():
    bench = taught("arm").run(0.5)
    assert bench.sent == []
    bench.feeds["joint_states"] = message(name=["joint2", "joint1"], position=[0.0, 0.4])
    assert bench.run(0.9).sent[-1].fields["points"] == [{"positions": [0.8, 0.8], "time_from_start": 1.0}]
    bench.feeds.clear()
    assert bench.run(0.5).sent[-1].fields["points"][0]["positions"] == [0.4, 0.0]
