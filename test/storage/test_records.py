"""One interface: each test runs in memory, on SQLite and on Postgres."""

import math
import threading
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.stored import ONE_OF_EACH, contents, lesson, outcome

from scp_body.clock import SteppedClock
from scp_body.decision import ToolCall
from scp_body.errors import InputError
from scp_body.records import (
    Flag,
    Lesson,
    Outcome,
    Removal,
    Spend,
    StoredEvidence,
    StoredRule,
    Task,
    TrailEntry,
)
from scp_body.storage import StorageError, adopt

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["NaN", "$plexa"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.text(max_size=3) | st.sampled_from(["$plexa", "tool", "value"]), inner, max_size=3
        )
        | st.builds(ToolCall, st.just("push"), st.dictionaries(st.just("a"), inner))
    ),
    max_leaves=6,
)


def test_every_kind_of_record_comes_back_as_it_was(storage):
    for record in ONE_OF_EACH:
        storage.put(record)
    assert repr(contents(storage)) == repr(ONE_OF_EACH)


def test_values_keep_their_types(storage):
    values = [1, "1", True, 1.0, None, [1, "1", True], ToolCall("push", {"n": 1}), {"tool": "x"}, 2**70, -0.0]
    for number, value in enumerate(values):
        storage.put(Flag(str(number), 0.0, value))
    storage.put(lesson(1, decision="1", also_ok=(ToolCall("1"),)))
    assert repr([flag.value for flag in storage.load(Flag)]) == repr(values)
    assert storage.load(Lesson) == [lesson(1, decision="1", also_ok=(ToolCall("1"),))]


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(VALUES, st.floats(allow_nan=False, allow_infinity=False).map(lambda time: time + 0.0))
def test_any_value_comes_back_the_same(storage, value, time):
    record = lesson(1, situation={"v": value}, decision=ToolCall("push", {"v": value}), created=time)
    storage.put(record)
    assert repr(storage.get(Lesson, "l1")) == repr(record)


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from("'\"\\;%s?$-/*\n{}é☃"), min_size=1))
def test_text_stays_text(storage, text):
    storage.put(Flag(text, 1.0, text))
    assert storage.get(Flag, text) == Flag(text, 1.0, text)
    storage.delete(Flag, text)
    assert storage.count(Flag) == 0


def test_numbers_are_exact_to_the_last_bit(storage):
    bits = np.frombuffer(np.random.default_rng(0).bytes(8 * 1000), np.float64)
    costs = [5e-324, 1.7976931348623157e308, 2.0**53, 0.0, -math.inf, *bits[np.isfinite(bits)].tolist()]
    for number, cost in enumerate(costs):
        storage.put(Spend(str(number), 1.0, "brain", 2**63 - 1, 0, cost, 0.0))
    assert [spend.cost for spend in storage.load(Spend)] == costs


def test_numpy_values_and_odd_numbers_are_stored_as_plain_data(storage):
    situation = {"a": np.float32("nan"), "b": np.array([1.5, np.inf]), "c": np.bool_(True), "d": np.int64(2)}
    storage.put(
        outcome(1, situation=MappingProxyType(situation), success=np.bool_(False), time=np.float32(1))
    )
    storage.put(Spend("s", 1, "b", np.int64(1), 2, math.inf, math.nan))
    assert repr(storage.get(Outcome, "o1").situation) == "{'a': nan, 'b': [1.5, inf], 'c': True, 'd': 2}"
    assert repr(storage.get(Spend, "s")) == repr(Spend("s", 1.0, "b", 1, 2, math.inf, math.nan))


def test_changing_a_situation_after_the_put_changes_nothing(storage):
    scan = np.zeros(2)
    storage.put(outcome(1, situation={"scan": scan}))
    scan += 1
    assert storage.get(Outcome, "o1").situation == {"scan": [0.0, 0.0]}


def test_one_bad_record_loses_no_other(storage):
    circular = {}
    circular["self"] = circular
    bad = [{"situation": {"x": object()}}, {"situation": circular}, {"created": math.nan}, {"task": None}]
    for number, fields in enumerate([{}, *bad, {"situation": {"x": "." * 17_000_000}}, {"decision": 3}, {}]):
        storage.put(lesson(number, **fields))
    assert storage.ids(Lesson) == ["l0", "l7"]
    assert storage.health().dropped == 6
    assert "Lesson.decision: 3 is not a decision" in storage.health().sentence


def test_a_log_can_tell_of_any_value(storage):
    storage.put(
        TrailEntry("e", 1.0, "refusal", "cart", "a\0b\ud800", {"got": len, "raw": b"\xff", "s": "\ud800"})
    )
    entry = storage.get(TrailEntry, "e")
    assert entry.text == "a\ufffdb\ufffd"
    assert entry.detail == {"got": repr(len), "raw": repr(b"\xff"), "s": "\ufffd"}


def test_the_same_id_replaces_and_keeps_its_place(storage):
    for number in (3, 1, 2):
        storage.put(lesson(number, created=0.0))
    storage.flush()
    storage.put(lesson(3, created=0.0, decision="right"))
    assert [(x.id, x.decision) for x in storage.load(Lesson)] == [
        ("l3", "right"),
        ("l1", "left"),
        ("l2", "left"),
    ]


def test_a_removal_is_for_good_and_a_deletion_is_not(storage):
    rule = ONE_OF_EACH[2]
    for record in (lesson(1), lesson(2), rule):
        storage.put(record)
    storage.flush()
    storage.put(Removal("l1", "t", "wrong", 1.0))
    storage.put(Removal(rule.id, "t", "wrong", 1.0))
    storage.delete(Lesson, "l2")
    assert storage.count(Lesson) == storage.count(StoredRule) == 0
    for record in (lesson(1), lesson(2), rule):
        storage.put(record)
    assert (storage.ids(Lesson), storage.ids(StoredRule)) == (["l2"], [])
    with pytest.raises(InputError, match="for good"):
        storage.delete(Removal, "l1")


def test_filters_and_pages(storage):
    for number in reversed(range(600)):
        storage.put(lesson(number, task="ab"[number % 2], audit=number < 3))
    pages = [storage.load(Lesson, limit=260, offset=offset) for offset in (0, 260, 520, 780)]
    assert [x.created for page in pages for x in page] == list(range(600))
    assert storage.ids(Lesson, task="a", newest_first=True, limit=2, offset=1) == ["l596", "l594"]
    assert storage.ids(Lesson, since=598) == ["l598", "l599"]
    assert storage.ids(Lesson, audit=True, task=["a", "c"]) == ["l0", "l2"]
    assert storage.ids(Lesson, ids=["l5", "l4", "l5", "'; --"]) == ["l4", "l5"]
    assert storage.count(Lesson, ids=(f"l{n}" for n in range(40_000))) == 600
    assert storage.load(Lesson, ids=[]) == storage.load(Lesson, limit=0) == []
    assert storage.count(Lesson, task="none") == 0
    assert storage.count_by(Lesson, "audit") == {False: 597, True: 3}
    assert storage.get(Lesson, "none") is None


@pytest.mark.parametrize(
    ("kind", "filters", "message"),
    [
        (Lesson, {"tsak": "t"}, "did you mean 'task'"),
        (Lesson, {"task": 3}, "Lesson.task: 3 is not a string"),
        (Lesson, {"limit": -1}, "limit is -1"),
        (Lesson, {"offset": "1; DROP"}, "offset is '1; DROP'"),
        (Task, {"since": 1.0}, "has no time"),
        (dict, {}, "valid: Flag, Lesson"),
    ],
)
def test_a_bad_filter_is_named(opened, kind, filters, message):
    with pytest.raises(InputError, match=message):
        opened(None).load(kind, **filters)


def test_following_a_log_goes_on_past_500_lines_and_past_its_limit(anywhere, opened):
    storage, seen = opened(anywhere, keep_logs=500), []
    _, cursor = storage.tail(Outcome)
    for start in range(0, 1600, 400):
        for number in range(start, start + 400):
            storage.put(outcome(number, time=float(-number // 7)))
        for _ in range(3):
            entries, cursor = storage.tail(Outcome, cursor, limit=300)
            seen += entries
    assert [entry.id for entry in seen] == [f"o{number}" for number in range(1600)]
    assert storage.tail(Outcome, limit=2) == (seen[-2:], cursor)


def test_logs_are_trimmed_by_size_and_lessons_never(anywhere, opened):
    storage = opened(anywhere, keep_logs=20)
    for number in range(50):
        storage.put(outcome(number))
        storage.put(lesson(number))
    assert storage.ids(Outcome) == [f"o{number}" for number in range(30, 50)]
    for number in range(50, 60):
        storage.put(outcome(number, situation={"scan": "." * 9500}))
    assert storage.ids(Outcome) == ["o58", "o59"]
    assert storage.count(Lesson) == 50


def test_many_threads_may_put_and_read(storage):
    seen = []

    def work(start):
        for number in range(start, start + 300):
            storage.put(lesson(number))
            storage.put(outcome(number))
            if number % 100 == 0:
                seen.append(storage.get(Outcome, f"o{number}"))

    threads = [threading.Thread(target=work, args=(start,)) for start in range(0, 1200, 300)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(seen) == 12 and all(seen)
    assert storage.count(Lesson) == storage.count(Outcome) == 1200


def test_lockstep_starts_no_thread(anywhere, opened):
    before, clock = set(threading.enumerate()), SteppedClock()
    storage = opened(anywhere, clock=clock)
    storage.watch(print)
    storage.put(outcome(1))
    storage.put(lesson(1))
    clock.advance(1.0)
    assert storage.health().backlog == 0
    storage.put(lesson(2))
    assert storage.ids(Lesson) == ["l1", "l2"]
    assert set(threading.enumerate()) <= before


def test_lockstep_drops_nothing_while_time_stands_still(tmp_path, opened):
    storage = opened(tmp_path / "memory.db", clock=SteppedClock(), backlog_bytes=3_000_000)
    for number in range(2000):
        storage.put(outcome(number))
    assert storage.count(Outcome) == 2000


def test_a_closed_storage_says_so(storage):
    storage.close()
    storage.close()
    storage.put(lesson(1))
    assert "after the close" in storage.health().sentence
    with pytest.raises(StorageError, match="closed"):
        storage.load(Lesson)


def test_adopting_copies_once_in_either_direction_and_respects_removals(storage):
    taught = ONE_OF_EACH[2]
    for record in (lesson(1), lesson(2), taught, replace(taught, id="mine", task="", origin="human")):
        storage.put(record)
    assert adopt(storage, "t", "u") == 3
    assert storage.load(Lesson, task="u") == [lesson(n, id=f"l{n}@u", task="u") for n in (1, 2)]
    assert storage.count_by(StoredRule, "task") == {"": 1, "t": 1, "u": 1}
    storage.put(Removal("l1@u", "", "wrong here", 1.0))
    storage.put(Removal("l2", "", "wrong there", 1.0))
    assert adopt(storage, "t", "u") == adopt(storage, "u", "t") == adopt(storage, "t", "t") == 0
    assert storage.ids(Lesson) == ["l1", "l2@u"]


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.floats(allow_nan=False) | st.floats(-1e-3, 1e-3))
def test_the_lessons_like_one_include_all_with_its_situation(storage, number):
    one = lesson(1, situation={"pose": {"x": number}, "speed": 1.0})
    storage.put(one)
    storage.put(lesson(2, situation={"speed": 1, "pose": {"x": number}}))
    assert set(storage.ids_like(one)) == {"l1", "l2"}


def test_the_lessons_like_one_leave_most_others_out(storage):
    lessons = [lesson(number, situation={"x": 1 / (number + 7.5)}) for number in range(50)]
    for each in lessons:
        storage.put(each)
    assert storage.ids_like(lessons[3]) == ["l3"]


def test_adopting_leaves_out_what_the_teacher_has_changed_its_mind_about(storage):
    for record in (lesson(1), lesson(2, decision="right"), lesson(3, origin="human"), lesson(9)):
        storage.put(record)
    storage.put(StoredEvidence("t/cart", "t", "cart", 9.0, {"changes": {"left": 5.0}}))
    adopt(storage, "t", "u")
    assert storage.ids(Lesson, task="u") == ["l2@u", "l3@u", "l9@u"]
