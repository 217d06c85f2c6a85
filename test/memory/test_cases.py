"""What a cache gets wrong, under default settings."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scp_body import AdaptiveMemory, Feature, InputError, PatternStore, ToolCall
from scp_body.clock import SteppedClock
from scp_body.memory.agreement import Agreement
from scp_body.messages import ToolSpec


@pytest.fixture(params=[PatternStore, AdaptiveMemory])
def store(request):
    return request.param(clock=SteppedClock())


def decision(store, situation):
    answer = store.lookup(situation)
    return answer and answer.decision


def teach(store, situations, teacher):
    """Ask the teacher where the store has no answer. Returns the local answers, None where it asked."""
    answers = []
    for situation in situations:
        answers.append(decision(store, situation))
        if answers[-1] is None:
            store.learn(situation, teacher(situation))
    return answers


def gaps(count, seed=0):
    rng = random.Random(seed)
    return [{"gap": rng.uniform(0, 10), "speed": rng.uniform(0, 2)} for _ in range(count)]


def brake(situation):
    return "stop" if situation["gap"] < 2 + situation["speed"] else "go"


def test_a_mirrored_situation_or_an_unknown_boundary_gets_no_answer(store):
    store.learn({"angle": 0.08}, "left")
    store.learn({"distance": 5.1}, "go")
    store.learn({"distance": 4.0}, "stop")
    assert store.lookup({"angle": -0.08}) is store.lookup({"distance": 4.9}) is None


def test_units_and_offsets_make_no_difference():
    def answers(scale, offset):
        moved = [{name: value * scale + offset for name, value in each.items()} for each in gaps(300)]
        truth = dict(zip(map(str, moved), map(brake, gaps(300)), strict=True))
        return teach(AdaptiveMemory(clock=SteppedClock()), moved, lambda situation: truth[str(situation)])

    assert answers(1, 0) == answers(1000, 0) == answers(1, 1000)
    assert sum(map(bool, answers(1, 0))) > 200


@pytest.mark.parametrize(
    "change", [{"lit": False}, {"floor": "ice"}, {"floor": None}, {"floor": ...}, {"new": 1}]
)
def test_a_category_that_differs_is_null_or_is_missing_is_another_situation(change):
    memory, usual = AdaptiveMemory(clock=SteppedClock()), {"lit": True, "floor": "tile"}
    teach(memory, [each | usual for each in gaps(150)], brake)
    situation = {"gap": 8.0, "speed": 1.0} | usual
    assert "go" in (decision(memory, situation), decision(memory, situation))
    assert (
        memory.lookup({name: value for name, value in (situation | change).items() if value is not ...})
        is None
    )


def test_a_difference_inside_a_list_or_a_mapping_counts(store):
    store.learn({"scan": [1, 2, 3], "pose": {"x": 1, "tags": {"a": "b"}}}, "go")
    assert decision(store, {"pose": {"tags": {"a": "b"}, "x": 1.0}, "scan": np.array([1, 2, 3])}) == "go"
    for scan, tag in (([1, 2, 4], "b"), ([1, 2], "b"), ([1, 2, 3], "c")):
        assert store.lookup({"scan": scan, "pose": {"x": 1, "tags": {"a": tag}}}) is None


def test_true_one_and_the_text_one_are_three_values(store):
    for value, name in ((True, "boolean"), (1, "number"), ("1", "text")):
        store.learn({"a": value, "b": 2}, name)
    asked = [{"b": 2, "a": value} for value in (1.0, True, 1, "1", True, np.float32(1), np.True_)]
    expected = ["number", "boolean", "number", "text", "boolean", "number", "boolean"]
    assert [decision(store, situation) for situation in asked] == expected


def test_nan_is_never_learned_or_matched_and_is_named(store):
    teach(store, gaps(100), brake)
    with pytest.raises(ValueError, match=r"scan\[1\] is NaN"):
        store.learn({"scan": [1, math.nan]}, "go")
    assert store.lookup({"gap": math.nan, "speed": 1.0}) is None
    assert "gap was NaN" in store.stats()["why_few"][0]


def test_infinite_and_huge_numbers_match_exactly_and_break_no_fit(store):
    for gap in (math.inf, 1e308, 10**400):
        store.learn({"gap": gap, "speed": 1.0}, "coast")
    teach(store, gaps(100), brake)
    assert store.stats()["model"]
    assert "coast" in [decision(store, {"gap": math.inf, "speed": 1.0}) for _ in range(2)]
    assert store.lookup({"gap": 1e100, "speed": 1.0}) is None


def test_one_nearby_go_among_eight_stops_is_never_the_answer():
    store = PatternStore(features=[Feature("gap", resolution=0.5)])
    store.learn({"gap": 5.0}, "go")
    assert decision(store, {"gap": 5.4}) == "go"
    assert store.lookup({"gap": 5.6}) is None
    for step in range(8):
        store.learn({"gap": 5.1 + step / 50}, "stop")
    assert {decision(store, {"gap": gap / 1000}) for gap in range(4901, 5300, 20)} == {None, "stop"}


def test_one_lesson_answers_the_same_situation_and_says_why(store):
    lesson = store.learn({"gap": 1.5}, "stop", origin="ollama:llama3.2")
    answers = [store.lookup({"gap": 1.5}) for _ in range(12)]
    assert {(answer.decision, answer.source) for answer in answers} == {("stop", "exact")}
    assert (answers[0].why.lessons, answers[0].why.origin, answers[0].why.distance) == (
        (lesson,),
        "ollama:llama3.2",
        0,
    )


def test_numeric_arguments_agree_within_a_tenth_of_their_range():
    def push(side, force):
        return ToolCall("apply_force", {"direction": side, "magnitude": force})

    wide = ToolSpec(
        "apply_force", "", {"properties": {"magnitude": {"type": "number", "minimum": 0, "maximum": 10}}}
    )
    assert Agreement().agree(push("left", 0.40), push("left", 0.43))
    assert not Agreement().agree(push("left", 0.40), push("right", 0.40))
    assert not Agreement().agree(push("left", 0.40), push("left", 0.9))
    assert Agreement([wide]).agree(push("left", 0.40), push("left", 0.9))
    assert Agreement().agree("stop", ToolCall("stop"))
    assert not Agreement().agree(ToolCall("open", {"door": 101}), ToolCall("open", {"door": 102}))


@pytest.mark.parametrize("layer", ["similar", "adaptive"])
def test_a_neighbours_lesson_that_fails_three_times_is_blamed_and_gone(layer):
    features = [Feature(name, resolution=1.0) for name in ("gap", "speed")] if layer == "similar" else []
    memory, purged, here = (
        AdaptiveMemory(features=features, clock=SteppedClock()),
        [],
        {"gap": 7.0, "speed": 1.0},
    )
    memory.on("entry_purged", purged.append)
    teach(memory, gaps(150), brake)
    first = memory.lookup(here) or memory.lookup(here)
    assert first.source == layer
    for _ in range(3):
        memory.report(here, False)
        memory.lookup(here)
    assert [lesson.id for lesson in purged] == list(first.why.lessons)
    for situation in (here, purged[0].situation):
        assert all(
            answer.why.lessons != first.why.lessons
            for answer in filter(None, map(memory.lookup, [situation] * 3))
        )


def test_a_lesson_that_fails_two_times_in_three_stops_being_served(store):
    store.learn({"gap": 1}, "go")
    for success in [False, False, True] * 5:
        store.report({"gap": 1}, success)
    assert store.lookup({"gap": 1}) is None
    assert (store.stats()["invalidations"], store.stats()["total_failures"]) == (1, 6)


def test_a_full_store_takes_a_new_situation_and_keeps_the_useful():
    store = PatternStore(max_patterns=10, clock=SteppedClock())
    for number in range(50):
        store.learn({"room": f"r{number}"}, "go")
        assert "go" in (decision(store, {"room": "r0"}), decision(store, {"room": "r0"}))
    assert "go" in (decision(store, {"room": "r49"}), decision(store, {"room": "r49"}))
    assert (len(store), store.stats()["evictions"]) == (10, 40)


def test_audits_thin_out_and_never_end():
    memory = AdaptiveMemory(clock=SteppedClock())
    counts = []
    for part in range(2):
        teach(memory, gaps(5000, part), brake)
        counts.append(memory.stats()["audits"] - sum(counts))
    assert counts[0] > counts[1] > 5


@pytest.mark.parametrize(
    ("situation", "cause"),
    [
        ([1], "mapping"),
        ({"at": object()}, "at is"),
        ({1: 2}, "must be a string"),
        ({"scan": [0.0] * 5000}, "4,096"),
    ],
)
def test_what_is_no_situation_is_named(store, situation, cause):
    with pytest.raises(InputError, match=cause):
        store.lookup(situation)


values = st.recursive(
    st.none() | st.booleans() | st.sampled_from([0, 1, 1.0, 2.5, "1", "a"]),
    lambda inner: (
        st.lists(st.integers(0, 2), max_size=2) | st.dictionaries(st.sampled_from("xy"), inner, max_size=2)
    ),
    max_leaves=3,
)
situations = st.dictionaries(st.sampled_from("ab"), values, max_size=2)


def canonical(value):
    if isinstance(value, dict):
        return sorted((name, canonical(item)) for name, item in value.items())
    if isinstance(value, list):
        return ("list", [canonical(item) for item in value])
    return repr(float(value) if type(value) is int else value)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(situations, max_size=6), st.lists(situations, max_size=6))
def test_with_few_lessons_only_the_very_same_situation_is_answered(taught, others):
    store = PatternStore(clock=SteppedClock())
    for situation in taught:
        store.learn(situation, str(canonical(situation)))
    known = {str(canonical(situation)) for situation in taught}
    for situation in [*taught, *others]:
        name = str(canonical(situation))
        assert decision(store, dict(reversed(situation.items()))) == (name if name in known else None)
