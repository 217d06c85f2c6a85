"""Each YAML or JSON example is read by the code that would read a user's copy of it."""

import json

import pytest
from support.pages import PAGES, block_with, blocks

from plexa_space import VerticalMemory
from plexa_space.adapter import find_adapter
from plexa_space.scenario import load_scenario
from scp_body.loading import parse_data
from scp_body.records import Lesson
from scp_body.storage import import_jsonl, open_storage

EXAMPLES = [
    pytest.param(page, block, id=f"{page}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "yaml", "json"), 1)
]


def check_scenario(data, folder):
    (folder / "safety.py").write_text(block_with("safety.md", "def slow_near_people"))
    whole = {"name": "example", "bodies": [{"adapter": "cartpole"}], **data}
    (folder / "scenario.yaml").write_text(json.dumps(whole))
    assert load_scenario(folder).bodies


def check_embodiment(page, folder):
    """A page's examples together make one embodiment."""
    whole = parse_data("".join(blocks(page, "yaml")), page)
    (folder / "embodiment.json").write_text(json.dumps({"name": "example", **whole}))
    assert find_adapter(str(folder)).embodiment.tools


def check_export(block, folder):
    (folder / "export.jsonl").write_text(block)
    with open_storage(folder / "memory.db") as storage:
        import_jsonl(storage, folder / "export.jsonl")
        assert storage.ids(Lesson) == ["a"]


@pytest.mark.parametrize(("page", "block"), EXAMPLES)
def test_an_example_is_valid(page, block, tmp_path):
    if "plexa_format" in block:
        check_export(block, tmp_path)
    elif "then" in (data := parse_data(block, page)):
        with VerticalMemory() as rules:
            assert rules.store("example", data)
    elif data.keys() & {"sensors", "actuators", "tools", "reflexes"}:
        check_embodiment(page, tmp_path)
    elif "mcpServers" in data:
        assert json.loads(block)["mcpServers"]["plexa"]["args"] == ["mcp"]
    else:
        check_scenario(data, tmp_path)
