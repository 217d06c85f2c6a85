import io
import shutil
import subprocess
import sys
import time

import pytest
from imageio_ffmpeg import count_frames_and_secs
from PIL import Image, ImageChops

from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.lockstep import evaluate
from plexa_space.sim.views import View, offscreen_backend

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(offscreen_backend() == "egl", reason="drawing needs a display or libosmesa6"),
]


def record(file, name="cartpole", **options):
    return list(evaluate(load_scenario(name, {"record": str(file)}), seconds=1, seed=1, **options))


def test_a_gif_shows_every_run_in_motion_and_changes_no_figure(tmp_path):
    file = tmp_path / "my race.GIF"
    assert record(file, "race", runs=2) == list(evaluate(load_scenario("race"), runs=2, seconds=1, seed=1))
    with Image.open(file) as gif:
        assert gif.n_frames == pytest.approx(20, abs=1)
        first = gif.convert("RGB")
        gif.seek(9)
        assert ImageChops.difference(first, gif.convert("RGB")).crop((0, 100, 640, 360)).getbbox()


@pytest.mark.parametrize("kind", ["mp4", "webm"])
def test_a_video_lasts_as_long_as_the_run(tmp_path, kind):
    record(tmp_path / f"run.{kind}", runs=1)
    assert count_frames_and_secs(tmp_path / f"run.{kind}")[0] == pytest.approx(20, abs=1)


def test_a_recording_that_fails_says_why_and_leaves_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "no_such_backend")
    (file := tmp_path / "run.gif").write_text("older")
    with pytest.raises(OSError, match="cannot draw here"):
        record(file, runs=1)
    assert file.read_text() == "older"


def test_a_view_that_falls_behind_drops_frames_and_never_holds_up_the_world():
    world, frames = build_world(load_scenario("cartpole"), 1), []
    view = View("frames", 60, on_frame=frames.append)
    deadline = time.monotonic() + 60
    while not frames and time.monotonic() < deadline:
        world.step()
        view.show(world)
    view.close()
    assert Image.open(io.BytesIO(frames[0])).size == (640, 360)
    assert world.steps > 10 * len(frames) and not view.problem


def test_the_viewer_opens_on_a_display_and_takes_shots():
    if not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run")
    script = """
from plexa_space.scenario import load_scenario
from plexa_space.sim.loading import build_world
from plexa_space.sim.views import View
world, view = build_world(load_scenario("cartpole"), 1), View("window", 60, patient=True)
for _ in range(10):
    world.step()
    view.show(world)
print("ended" if view.ended else "open", view.problem)
view.close()
"""
    done = subprocess.run(["xvfb-run", "-a", sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout.split() == [b"open"], done.stderr
