import json

import pytest

from plexa_space.replay.feed import Row
from plexa_space.replay.tables import MAX_LINE, read_table
from scp_body import InputError, ToolCall

CLEAN = "gap,floor,lit,action\n1.5,tile,true,go\n1200.25,café rug,false,stop\n"
ROWS = [
    Row({"gap": 1.5, "floor": "tile", "lit": True}, "go"),
    Row({"gap": 1200.25, "floor": "café rug", "lit": False}, "stop"),
]


@pytest.fixture
def read(tmp_path):
    def read(content, *ignore, name="log.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, "action", ignore)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,,\n"),
        "Drive log, second floor\n\n" + CLEAN,
        "sep=;\ngap;floor;lit;ACTION\n1,5;Tile;TRUE;go\n1.200,25;Café rug;FALSE;stop\n",
        CLEAN.replace("1200.25", '"1,200.25"').replace("1.5", "15E-1"),
        CLEAN + "2,tile,true,\n",
        CLEAN.replace("tile,", '"tile" , ').replace("1200.25", "1 200.25"),
        "```csv\n" + CLEAN.replace("1.5", "\uff11.\uff15") + "```\n",
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("x,action\n", "{0},{1}\n"),
        ("", '{{"x": {0}, "action": {1}}}\n'),
        ("", '{{"x": {0}, "action": "{1}"}}\n'),
    ],
)
def test_a_column_of_many_fractions_is_a_quantity_and_one_of_codes_is_not(read, head, line):
    def last(values):
        return read(head + "".join(line.format(*each) for each in enumerate(values)))[-1].decision

    assert last(step / 4 for step in range(40)) == ToolCall("action", {"value": 9.75})
    assert last(range(40)) == "39"
    assert last(step % 4 / 4 for step in range(40)) == "0.75"


def test_decisions_that_differ_only_in_case_or_spelling_of_a_number_are_one(read):
    assert [row.decision for row in read("x,action\n1,Go\n2,GO \n3,1\n4,1.0\n")] == ["Go", "Go", "1", "1"]


def test_several_numbers_in_one_cell_are_not_run_together(read):
    rows = read('x,action\n1 2,go\n"(1, 2)",go\n( 12 ),go\n12-,go\n')
    assert [row.situation["x"] for row in rows] == ["1 2", "(1, 2)", -12, -12]


def test_json_lines_that_were_made_from_csv_read_the_same(read):
    names, *rows = (line.split(",") for line in CLEAN.splitlines())
    assert read("\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows)) == ROWS


def test_json_lines_keep_types_nesting_and_tool_calls(read):
    call = {"tool": "drive", "arguments": {"speed": 0.5}}
    line = json.dumps({"at": 1, "pose": {"x": "1"}, "scan": [1, 2], "action": call})
    expected = Row({"pose": {"x": "1"}, "scan": [1, 2]}, ToolCall("drive", {"speed": 0.5}))
    assert read(f"{line}\n\n{line}\n", "AT", name="log.jsonl") == [expected] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("action", "acton"), "did you mean 'acton'.*valid: acton, floor, gap, lit"),
        ("x;action\n1,234;go\n", "line 2, column x: '1,234' could be 1234 or 1.234"),
        (CLEAN + "1,5,tile,true,go\n", "line 4 has 5 cells"),
        (CLEAN + "1\n", "line 4 has 1 cells"),
        ("x,x,action\n1,2,go\n", "2 columns are named 'x'"),
        ("action\ngo\n", "no column is left"),
        ("", "empty"),
        ("x,action\n", "no row"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ('{"x": 1, "action": "go"}\n{"x": \n', "line 2"),
        ('{"x": 1, "action": [1]}\n', "line 1.*not a decision"),
        ('{"x":' * 5000, "line 1"),
        ("x" * (MAX_LINE + 1), "limit"),
        ('action,note\ngo,"fine\nstop,late\n', "line 2: .*must end with one"),
        ('{"x": 1, "x": 2, "action": "go"}\n', "line 1: found duplicate key 'x'"),
        ('{"x": 1, "action": "go",}\n', "line 1: .*comma"),
        ("x," * 5000 + "action\n", "line 1: .*4,096 columns"),
    ],
    ids=range(17),
)
def test_what_cannot_be_read_is_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
