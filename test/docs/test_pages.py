import re
import subprocess
import sys
from pathlib import Path

import pytest

from plexa_space.scenario import load_scenario

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SELF_CONTAINED = ["README.md", "docs/concepts.md", "docs/safety.md", "docs/error-budget.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize("page", SELF_CONTAINED)
def test_the_python_on_a_page_runs(page, tmp_path):
    snippets = blocks(page, "python")
    assert snippets
    for snippet in snippets:
        done = subprocess.run(
            [sys.executable, "-c", snippet], cwd=tmp_path, capture_output=True, text=True, timeout=100
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout


def test_the_settings_page_is_current_and_its_scenario_loads(tmp_path):
    written = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "scripts" / "settings_page.py"])
    assert written == (ROOT / "docs" / "settings.md").read_bytes(), (
        "run scripts/settings_page.py > docs/settings.md"
    )
    (tmp_path / "scenario.yaml").write_text(blocks("docs/settings.md", "yaml")[0])
    assert load_scenario(tmp_path).error_budget == 0.02


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_files_that_the_architecture_names_exist():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`((?:scp_body|plexa_space)/[\w/.]*)`", text)
    assert len(named) > 15
    assert [path for path in named if not (ROOT / path).exists()] == []
