"""The command that an error gives for a missing part fits the way in which Plexa was installed."""

import json
import shlex
import sys

import pytest

from scp_body.installation import pip_advice


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    def install(**record):
        folder = tmp_path / "plexa_space-0.1.0.dist-info"
        folder.mkdir()
        (folder / "direct_url.json").write_text(json.dumps(record))
        monkeypatch.syspath_prepend(tmp_path)

    return install


def advice():
    words, command = pip_advice("ros", messages=True).split(": ", 1)
    assert shlex.split(command)[:4] == [sys.executable, "-m", "pip", "install"]
    return words, shlex.split(command)[4:]


@pytest.mark.parametrize("editable", [[], ["-e"]])
def test_a_clone_is_named_by_its_path(installed_from, tmp_path, editable):
    clone = tmp_path / "mon clône"
    clone.mkdir()
    installed_from(url=clone.as_uri(), dir_info={"editable": bool(editable)})
    wanted = [*editable, f"{clone}[ros]", "-c", f"{clone}/constraints-jazzy.txt", f"{clone}/scp_msgs"]
    assert advice() == ("run", wanted)


def test_a_repository_is_named_with_the_installed_commit(installed_from):
    installed_from(url="https://example.invalid/plexa.git", vcs_info={"vcs": "git", "commit_id": "1a2b"})
    url = "git+https://example.invalid/plexa.git@1a2b"
    assert advice() == ("run", [f"plexa_space[ros] @ {url}", f"scp_msgs @ {url}#subdirectory=scp_msgs"])


@pytest.mark.parametrize("kind", ["archive_info", "dir_info"])
def test_a_wheel_or_a_clone_that_is_gone_sends_the_user_to_a_clone(installed_from, tmp_path, kind):
    installed_from(url=(tmp_path / "gone").as_uri(), **{kind: {}})
    wanted = [".[ros]", "-c", "./constraints-jazzy.txt", "./scp_msgs"]
    assert advice() == ("run in a clone of Plexa", wanted)
