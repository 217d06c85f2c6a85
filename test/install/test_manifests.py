"""The package.xml files, held against setup.py and the imports."""

import re
import runpy
from pathlib import Path
from unittest.mock import patch

import pytest
from catkin_pkg.package import parse_package

ROOT = Path(__file__).parents[2]
ROSDEP_NAMES = {
    "catkin-pkg": "catkin-pkg-modules",
    "pillow": "pil",
    "pyyaml": "yaml",
    "scikit-learn": "sklearn",
}
"""Where rosdep's name for a package is not pip's."""


@pytest.fixture
def declared(monkeypatch):
    """The arguments of `setup`."""
    monkeypatch.chdir(ROOT)
    with patch("setuptools.setup") as setup:
        runpy.run_path("setup.py")
    return setup.call_args.kwargs


def names(requirements):
    return {re.match(r"[\w.-]+", each)[0] for each in requirements}


def python_packages(dependencies):
    keys = (re.fullmatch(r"python3-(.*?)(-pip)?", each.name) for each in dependencies)
    return {key[1] for key in keys if key}


@pytest.mark.parametrize("folder", [".", "scp_msgs"])
def test_a_manifest_is_valid_and_has_the_projects_version(folder, declared):
    warnings = []
    package = parse_package(ROOT / folder, warnings=warnings)
    assert warnings == []
    assert (package.package_format, package.version) == (3, declared["version"])


def test_the_manifest_accounts_for_each_requirement_and_no_other(declared):
    package, extras = parse_package(ROOT), declared["extras_require"]
    without_key = set(
        re.search(r"rosdep has no key for:(.*?)-->", Path("package.xml").read_text(), re.S)[1].split()
    )
    to_run, to_test = names([*declared["install_requires"], *extras["all"]]), names(extras["dev"])
    assert without_key <= to_run | to_test
    for required, listed in ((to_run, package.exec_depends), (to_test, package.test_depends)):
        assert {ROSDEP_NAMES.get(name, name) for name in required - without_key} == python_packages(listed)


def test_the_manifest_names_each_ros_package_that_is_imported_or_installed(declared):
    sources = [
        file for folder in ("scp_body", "plexa_space", "launch") for file in Path(folder).rglob("*.py")
    ]
    pattern = r"^\s*(?:from|import) (\w+_(?:msgs|srvs|interfaces)|rclpy|rosidl_\w+|ament_\w+|launch\w*)\b"
    imported = {name for file in sources for name in re.findall(pattern, file.read_text("utf-8"), re.M)}
    wheels = {
        name.removeprefix("ros-").replace("-", "_") for name in names(declared["extras_require"]["ros"])
    }
    assert "rclpy" in imported & wheels
    assert imported | wheels <= {each.name for each in parse_package(ROOT).exec_depends}
