"""What the pages point at exists."""

import re
import subprocess
import sys

import pytest
from support.pages import FENCE, PAGES, ROOT, spans, text


def anchors(file):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", file.read_text(encoding="utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked)


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if page != "README.md" and f"(docs/{page}" not in text("README.md")] == []


def test_the_files_that_pages_name_exist():
    folders = "scp_body|plexa_space|benchmarks|config|examples|scripts|test|.ci"
    named = {
        span for page in PAGES for span in spans(page) if re.fullmatch(rf"({folders})/[a-z\d_/.]*", span)
    }
    assert len(named) > 15
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_block_is_in_a_language_that_is_checked():
    languages = {language for page in PAGES for language, _ in FENCE.findall(text(page))}
    assert languages <= {"", "python", "yaml", "json", "sh", "console"}


def test_the_settings_page_is_current():
    written = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "scripts" / "settings_page.py"])
    assert written == PAGES["settings.md"].read_bytes(), "run scripts/settings_page.py > docs/settings.md"
