"""Plexa as pip installs it, used from outside the checkout. Its dependencies are those of this Python."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PACKAGES = ("scp_body", "plexa_space")
LITTER = ("__pycache__", "*.db", "*.db-*")


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_sources(clone):
    for folder in (*PACKAGES, "config", "launch", "resource"):
        shutil.copytree(ROOT / folder, clone / folder, ignore=shutil.ignore_patterns(*LITTER))
    for file in ("setup.py", "setup.cfg", "pyproject.toml", "package.xml"):
        shutil.copy(ROOT / file, clone)
    return clone


def site_packages(prefix):
    return next(prefix.glob("lib/python*/site-packages"))


def install(prefix, *what):
    venv.create(prefix, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", prefix / "bin" / "python", "install", "--no-deps", *what)
    # Python does not follow the .pth files in a folder added this way, so the checkout stays hidden.
    (site_packages(prefix) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return prefix


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "mes robots é"
    clone = copy_sources(folder / "clone")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, clone)
    shutil.rmtree(clone)
    return install(folder / "venv", *folder.glob("*.whl"))


def files(folder):
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file for file in found if file.suffix != ".pyc" and not any(map(file.match, LITTER))}


def test_the_wheel_has_every_file(from_wheel, tmp_path):
    installed = site_packages(from_wheel)
    assert files(installed / "scp_body") == files(ROOT / "scp_body")
    scenarios = {"config" / file for file in files(ROOT / "config")}
    assert files(installed / "plexa_space") == files(ROOT / "plexa_space") | scenarios
    where = run(
        from_wheel / "bin" / "python", "-c", "import scp_body; print(scp_body.__file__)", cwd=tmp_path
    )
    assert Path(where.strip()).is_relative_to(installed)


@pytest.mark.parametrize("verb", ["eval --runs 1", pytest.param("run", marks=pytest.mark.ros)])
def test_the_wheel_runs_the_cart_pole(from_wheel, tmp_path, verb):
    pytest.importorskip("mujoco")
    arguments = [*verb.split(), "cartpole", "viewer:=false", "--seconds", "8", "--json"]
    result = json.loads(run(from_wheel / "bin" / "plexa", *arguments, cwd=tmp_path))
    assert result.get("runs", [result])[0]["brain_calls"] > 0


def assert_ros2_would_find_it(prefix):
    assert (prefix / "share/ament_index/resource_index/packages/plexa_space").exists()
    assert files(prefix / "share/plexa_space/launch") == files(ROOT / "launch")
    assert os.access(prefix / "bin/plexa_plan", os.X_OK)


def test_the_wheel_is_a_ros_package(from_wheel):
    assert_ros2_would_find_it(from_wheel)


def test_an_editable_install_is_a_ros_package(tmp_path):
    assert_ros2_would_find_it(install(tmp_path / "venv", "-e", copy_sources(tmp_path / "clone")))
