"""Export and import."""

from pathlib import Path

import pytest
from support.stored import ONE_OF_EACH, contents, lesson

from scp_body.errors import InputError
from scp_body.records import Flag, Lesson, Removal
from scp_body.storage import export_jsonl, import_jsonl

SAMPLE = (Path(__file__).parent / "format_1.jsonl").read_bytes()
LESSON = b'{"table":"lessons","id":"x","task":"t","situation":{},"decision":"a","origin":"human","created":1}'


def test_a_memory_goes_whole_from_sqlite_to_postgres_and_back(tmp_path, postgres_url, opened):
    first = source = opened(tmp_path / "first.db")
    for record in (*ONE_OF_EACH, *(lesson(number, created=1.0) for number in range(600, 1, -1))):
        first.put(record)
    for location in (postgres_url, None, tmp_path / "last.db"):
        target = opened(location)
        assert export_jsonl(source, tmp_path / "all.jsonl") == 608
        for _ in range(2):
            assert import_jsonl(target, tmp_path / "all.jsonl") == 608
        assert contents(target) == contents(first)
        source = target


def test_a_bad_file_names_the_line_and_imports_nothing(storage, tmp_path):
    (tmp_path / "bad.jsonl").write_bytes(SAMPLE + LESSON[:40])
    with pytest.raises(InputError, match=r"bad\.jsonl, line 11: not JSON"):
        import_jsonl(storage, tmp_path / "bad.jsonl")
    assert contents(storage) == ()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"[1]", "one JSON object"),
        (b"[" * 100_000, "nested deeper"),
        (b"\xff\xfe{", "UTF-8"),
        (b'{"plexa_format":99}', "newer Plexa"),
        (b'{"table":"lessons","id":"x"}', "needs task, situation, decision, origin, created$"),
        (LESSON.replace(b"lessons", b"lesson"), "did you mean 'lessons'"),
        (LESSON.replace(b"origin", b"orign"), "did you mean 'origin'"),
        (LESSON.replace(b":1", b':"now"'), "Lesson.created: 'now' is not a number"),
        (LESSON.replace(b"{}", b"[]"), r"Lesson.situation: \[\] is not a mapping"),
        (LESSON.replace(b"{}", b'{"$plexa":"x"}'), "no wrapped"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_the_cause_is_named(opened, tmp_path, line, message):
    (tmp_path / "bad.jsonl").write_bytes(LESSON + b"\n" + line)
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        import_jsonl(opened(None), tmp_path / "bad.jsonl")


def test_a_file_saved_on_windows_imports(opened, tmp_path):
    (tmp_path / "windows.jsonl").write_bytes(b"\xef\xbb\xbf" + SAMPLE.replace(b"\n", b"\r\n\r\n"))
    storage = opened(None)
    import_jsonl(storage, tmp_path / "windows.jsonl")
    assert contents(storage) == ONE_OF_EACH


def test_an_old_export_undoes_no_removal_and_no_later_stop(storage, tmp_path):
    (tmp_path / "old.jsonl").write_bytes(SAMPLE + LESSON + b"\n" + LESSON)
    storage.put(Removal("l1", "t", "wrong", 9.0))
    storage.put(Flag("estop/cart", 9.0, "later"))
    import_jsonl(storage, tmp_path / "old.jsonl")
    assert storage.ids(Lesson) == ["x"]
    assert storage.get(Flag, "estop/cart").value == "later"


def test_an_export_never_overwrites_a_database(tmp_path, opened):
    storage, other = opened(tmp_path / "memory.db"), opened(tmp_path / "other.db")
    other.put(lesson(1))
    other.close()
    for name in ("memory.db", "other.db"):
        with pytest.raises(InputError, match="name a JSON Lines file"):
            export_jsonl(storage, tmp_path / name)
    assert opened(tmp_path / "other.db").ids(Lesson) == ["l1"]


def test_a_missing_or_empty_file_is_named(opened, tmp_path):
    (tmp_path / "empty.jsonl").touch()
    with pytest.raises(InputError, match=r"empty\.jsonl is empty"):
        import_jsonl(opened(None), tmp_path / "empty.jsonl")
    with pytest.raises(InputError, match=r"none\.jsonl: No such file"):
        import_jsonl(opened(None), tmp_path / "none.jsonl")
