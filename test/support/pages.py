"""The README and the manual, as tests read them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, *languages):
    """The page's fenced blocks in these languages, in order."""
    return [block for language, block in FENCE.findall(text(page)) if language in languages]


def block_with(page, words):
    (block,) = (block for _, block in FENCE.findall(text(page)) if words in block)
    return block


def commands(page):
    """The words of each command in the page's `sh` and `console` blocks."""
    lines = []
    for language, block in FENCE.findall(text(page)):
        pattern = {"sh": r"^(.+)", "console": r"^\$ (.+)"}.get(language)
        lines += re.findall(pattern, block.replace("\\\n", ""), re.M) if pattern else []
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def spans(page):
    """What stands between single backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCE.sub("", text(page)))]
