import contextlib
import random
import subprocess
import sys

import psutil
import pytest

from scp_body import AdaptiveMemory, InputError, PatternStore, SCPBody, ToolCall, tool
from scp_body.clock import SteppedClock


def situations(count, seed=0):
    rng = random.Random(seed)
    return [{name: rng.uniform(-1, 1) for name in "xyz"} for _ in range(count)]


def run(body, stream, teacher):
    """The share answered locally, and of that the share that was wrong."""
    local = wrong = 0
    for situation in stream:
        if answer := body.decide_locally(situation):
            local, wrong = (
                local + 1,
                wrong + (not body.local_memory.agree(answer.decision, teacher(situation))),
            )
        else:
            body.learn_from_brain(situation, teacher(situation))
            body.flush()
    return local / len(stream), wrong / max(local, 1)


def lockstep(cls=SCPBody, **options):
    return cls(clock=SteppedClock(), **options)


def slope(situation):
    return "up" if situation["x"] + 2 * situation["y"] > 0.3 else "down"


TEACHERS = {
    "linear": slope,
    "trees": lambda each: "a" if each["x"] > 0.2 and each["y"] < 0.4 else "b" if each["z"] > 0 else "c",
    "neighbours": lambda each: "in" if each["x"] ** 2 + each["y"] ** 2 < 0.5 else "out",
}


@pytest.mark.parametrize("family", TEACHERS)
def test_the_family_that_suits_the_teacher_is_chosen_and_keeps_the_budget(family):
    body = lockstep()
    local, wrong = run(body, situations(1500), TEACHERS[family])
    assert local > 0.8
    assert wrong <= 0.05
    assert body.stats()["memory"]["model"] == family


def test_numeric_arguments_are_interpolated_but_never_beyond_the_lessons():
    body = lockstep()
    local, wrong = run(body, situations(600), lambda each: ToolCall("steer", {"angle": each["x"] / 2}))
    assert local > 0.85
    assert wrong <= 0.05
    angles = [
        body.local_memory.lookup({"x": x, "y": 0.0, "z": 0.0}).decision.arguments["angle"] for x in (0.3, 1.1)
    ]
    assert angles[0] == pytest.approx(0.15, abs=0.01)
    assert angles[1] <= 0.5


def test_nothing_is_answered_far_from_every_lesson():
    body = lockstep()
    two_rooms = [each | {"z": each["z"] + 50 * (index % 2)} for index, each in enumerate(situations(500))]
    assert run(body, two_rooms, slope)[0] > 0.7
    assert body.local_memory.lookup({"x": 0.9, "y": 0.9, "z": 0.0})
    for far in ({"z": 25.0}, {"z": 500.0}, {"x": 5.0}):
        assert body.local_memory.lookup({"x": 0.9, "y": 0.9, "z": 0.0} | far) is None


def test_the_budget_holds_where_each_situation_is_close_to_the_last():
    rng, here, path = random.Random(5), dict.fromkeys("xyz", 0.0), []
    for _ in range(1500):
        here = {name: 0.99 * value + rng.gauss(0, 0.06) for name, value in here.items()}
        path.append(here)
    local, wrong = run(lockstep(), path, TEACHERS["neighbours"])
    assert local > 0.5
    assert wrong <= 0.05


def test_audits_find_a_change_of_mind_and_the_memory_recovers_also_after_a_restart(tmp_path):
    def flipped(situation):
        return {"up": "down", "down": "up"}[slope(situation)]

    clock = SteppedClock()
    with SCPBody(memory=tmp_path / "m.db", clock=clock) as body:
        run(body, situations(400), slope)
        clock.advance(1)
        run(body, situations(400, 1), flipped)
        assert body.stats()["memory"]["changes_of_mind"] == 1
    with SCPBody(memory=tmp_path / "m.db", clock=clock) as body:
        local, wrong = run(body, situations(400), flipped)
    assert local > 0.75
    assert wrong <= 0.05


@pytest.mark.parametrize("repeats", [False, True])
def test_a_teacher_with_no_pattern_is_not_replayed_and_stats_say_why(repeats):
    rng, body = random.Random(1), lockstep()
    stream = situations(10) * 200 if repeats else situations(300)
    assert run(body, stream, lambda situation: rng.choice("ab"))[0] <= (0.1 if repeats else 0.01)
    assert "contradicts itself" in " ".join(body.stats()["memory"]["why_few"])


@pytest.mark.parametrize(
    ("count", "budget", "stamp", "reason"),
    [
        (10, 0.05, None, "Too few lessons"),
        (330, 0.0001, None, "too tight"),
        (40, 0.05, str, "at never repeats"),
        (20, 0.05, float, "at only ever grows"),
    ],
)
def test_stats_say_why_little_is_answered(count, budget, stamp, reason):
    body = lockstep(error_budget=budget)
    run(
        body,
        [each | {"at": stamp(index)} if stamp else each for index, each in enumerate(situations(count))],
        slope,
    )
    assert reason in " ".join(body.stats()["memory"]["why_few"])


def test_a_rare_safe_tool_is_not_averaged_away():
    class Rover(SCPBody):
        @tool
        def go(self) -> None: ...

        @tool(safe=True)
        def stop(self) -> None: ...

    body, missed, needed = lockstep(Rover), 0, 0
    for situation in situations(4000):
        right = "stop" if situation["x"] + situation["y"] > 1.5 else "go"
        answer = body.decide_locally(situation)
        needed += right == "stop"
        missed += bool(answer) and right == "stop" != answer.decision
        if answer is None:
            body.learn_from_brain(situation, right)
    assert missed <= 0.05 * needed
    assert body.stats()["local_share"] > 0.8


def test_a_slip_of_the_brain_is_put_to_it_once_more_and_does_not_count():
    clock, slips = SteppedClock(), random.Random(2)
    body = SCPBody(
        brain=lambda each: slips.choice(["up", "down"]) if slips.random() < 0.2 else slope(each), clock=clock
    )
    wrong = 0
    for situation in situations(1500):
        answer = body.decide(situation, timeout=0, fallback="wait")
        wrong += answer.source != "guess" and answer.decision != slope(situation)
        clock.advance(1)
    assert body.stats()["brain_calls"] < 600
    assert wrong <= 0.05 * body.stats()["local"]


def test_answers_that_keep_failing_are_not_served_though_the_brain_agrees():
    body, served = lockstep(), []
    for situation in situations(600):
        served.append(bool(body.decide_locally(situation)))
        if not served[-1]:
            body.learn_from_brain(situation, slope(situation))
        body.report(situation, len(served) < 200 or len(served) % 3 > 0)
    assert sum(served[100:200]) > 70
    assert sum(served[400:]) == 0


def test_a_persons_lesson_wins_over_the_brains():
    body = lockstep()
    body.learn_from_brain({"x": 1}, "go")
    body.learn_from_brain({"x": 1}, "stop", origin="human")
    body.learn_from_brain({"x": 1}, "go")
    assert {body.decide_locally({"x": 1}).decision for _ in range(200)} == {"stop"}


def test_a_restart_is_as_skilled_at_once_with_no_fit(tmp_path):
    with SCPBody(memory=tmp_path / "m.db") as body:
        run(body, situations(200), slope)
        before = [body.local_memory.lookup(situation) for situation in situations(50, 1)]
    with SCPBody(memory=tmp_path / "m.db") as body:
        assert [body.local_memory.lookup(situation) for situation in situations(50, 1)] == before
    assert sum(map(bool, before)) > 35


SCRIPT = """
import random, sys, psutil
from scp_body import AdaptiveMemory

print("once")
random.seed(0)
memory = AdaptiveMemory()
for _ in range(80):
    x = random.random()
    memory.learn({"x": x}, "low" if x < 0.5 else "high")
memory.flush()
print(memory.lookup({"x": 0.2}).decision, "sklearn" in sys.modules, psutil.Process().children()[0].pid)
"""


def test_a_script_needs_no_main_guard_fits_in_another_process_and_leaves_none_behind(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=120
    )
    *said, worker = done.stdout.split()
    assert (said, done.stderr) == (["once", "low", "False"], "")
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(worker))
        assert psutil.wait_procs([process], timeout=10)[0] or process.status() == "zombie"


def test_save_and_load_keep_values_and_types(tmp_path):
    store, call = PatternStore(), ToolCall("drive", {"speed": 0.5, "path": [1, 2]})
    store.learn({"a": 1, "scan": [1.5, 2]}, call)
    store.learn({"a": True}, "1")
    with pytest.raises(InputError, match="nowhere"):
        store.save()
    store.save(tmp_path / "store.db")
    loaded = PatternStore()
    loaded.load(tmp_path / "store.db")
    for again in (loaded, PatternStore(tmp_path / "store.db")):
        with again:
            assert again.lookup({"a": 1, "scan": [1.5, 2]}).decision == call
            assert (again.lookup({"a": True}).decision, again.lookup({"a": 1})) == ("1", None)


def test_views_given_to_a_body_bring_their_lessons_and_settings_and_share_one_table():
    store = PatternStore(feature_extractor=lambda each: {"near": each["gap"] < 5}, failure_threshold=1)
    store.learn({"gap": 1}, "stop")
    memory, gone = AdaptiveMemory(), []
    store.on("pattern_invalidated", gone.append)
    body = SCPBody(pattern_store=store, adaptive_memory=memory)
    assert body.decide_locally({"gap": 2}).decision == memory.lookup({"gap": 3}).decision == "stop"
    body.report({"gap": 2}, False)
    assert (len(gone), len(store), len(memory)) == (1, 0, 0)


def test_weights_thresholds_and_exploration_have_their_effect():
    unweighted = PatternStore(weights={"stamp": 0})
    unweighted.learn({"gap": 1, "stamp": 1}, "go")
    assert unweighted.lookup({"gap": 1, "stamp": 2}).decision == "go"
    curious = PatternStore(exploration_rate=0.5)
    curious.learn({"gap": 1}, "go")
    assert 70 < sum(curious.lookup({"gap": 1}) is None for _ in range(200)) < 135

    def answered(view):
        for situation in situations(150):
            view.learn(situation, slope(situation))
        return sum(map(bool, map(view.lookup, situations(100, 1))))

    clock = SteppedClock()
    assert answered(AdaptiveMemory(clock=clock)) > answered(AdaptiveMemory(threshold=0.9999, clock=clock))
    assert (
        answered(PatternStore(similarity_threshold=0.8, clock=clock))
        > answered(PatternStore(clock=clock))
        > 0
    )
    with pytest.raises(InputError, match="k is 0"):
        PatternStore(k=0)


def test_an_outcome_that_comes_thousands_of_decisions_later_still_counts():
    body = lockstep()
    run(body, situations(300), slope)
    first = {"x": 0.5, "y": 0.5, "z": 0.0}
    assert (body.decide_locally(first) or body.decide_locally(first)).source == "adaptive"
    run(body, situations(3000, 1), slope)
    body.report(first, False)
    assert body.stats()["memory"]["total_failures"] == 1
