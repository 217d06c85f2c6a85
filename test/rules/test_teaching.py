"""Which of a brain's rules are kept, where they serve, and how they are held to the error budget."""

import random

import pytest
from support.rules import ROBOT, SERVICE, TASK, Desk, when

from plexa_space.rules.casebook import MAX_CASES
from plexa_space.rules.judge import DISPUTE_LASTS
from plexa_space.rules.library import BARRED_FOR
from scp_body import InputError, ToolCall
from scp_body.records import Lesson, Removal
from scp_body.storage import adopt, open_storage

GO = when("go", gap="> 1")
JACK = {"obstacle": "jack", "gap": 2.0}


def record(desk, name):
    kept = desk.memory.rules()[0].record.get(name, {"right": 0, "wrong": 0})
    return round(kept["right"]), round(kept["wrong"])


def retire(desk, identity):
    for _ in range(3):
        desk.ended({"gap": 5}, "go", False, identity)


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"when": {"gap": "> 1"}}, "no decision"),
        (when("fly", gap="> 1"), "unknown tool 'fly'"),
        (when("go", ToolCall("go", {"speed": 2}), gap="> 1"), "at most 1"),
        (when(gapp="> 1"), "did you mean 'gap'"),
        (when(**{"pose.z": "> 1"}), "unknown variable 'pose.z'"),
        (when(wet="== 1"), "wet is true or false"),
    ],
)
def test_a_rule_that_does_not_fit_the_body_is_refused(spec, reason):
    memory, situation = Desk(ROBOT).memory, {"pose": {"x": 1.0}, "wet": True}
    memory.check(ROBOT, when(**{"gap": "> 1", "pose.x": "> 0", "wet": True}), situation)
    with pytest.raises(InputError, match=reason):
        memory.check(ROBOT, spec, situation)


def test_a_rule_serves_at_once_under_its_own_task_and_twice_is_one_rule():
    desk = Desk(SERVICE)
    identity = desk.hear({"gap": 5}, "go", GO)
    assert desk.says(gap=9.9) == "go"
    assert desk.memory.answer(SERVICE, "another", {"gap": 5}) is None
    assert desk.hear({"gap": 6}, "go", when("go", gap=">1.0")) == identity
    assert len(desk.memory.rules()) == 1


def test_a_rule_that_contradicts_the_brain_is_refused_but_one_odd_answer_is_let_pass():
    desk = Desk(SERVICE)
    for gap in (2, 3, 4):
        desk.hear({"gap": gap}, "turn")
    with pytest.raises(InputError, match=r"3 of the 4 answers.*said turn, not go"):
        desk.hear({"gap": 9}, "go", GO)
    for gap in range(10):
        desk.hear({"gap": 5 + gap / 10}, "go")
    with pytest.raises(InputError, match="the answer that it came with"):
        desk.hear({"gap": 7}, "turn", when("go", gap="> 4.5"))
    desk.hear({"gap": 8}, "go", when("go", gap="> 4.5"))
    assert desk.says(gap=6) == "go"


def test_a_brain_that_often_reverses_itself_is_allowed_more_contradictions():
    steady, fickle = Desk(SERVICE), Desk(SERVICE)
    for n in range(40):
        situation, decision = {"gap": 2 + n / 10}, "turn" if n % 4 == 0 else "go"
        fickle.hear(situation, "stop")
        for desk in (steady, fickle):
            desk.hear(situation, decision)
    assert fickle.hear({"gap": 9}, "go", GO)
    with pytest.raises(InputError, match="contradicts"):
        steady.hear({"gap": 9}, "go", GO)


def test_near_arguments_and_accepted_alternatives_agree():
    desk = Desk(SERVICE)
    desk.hear({"gap": 5}, ToolCall("go", {"speed": 0.5}), when(ToolCall("go", {"speed": 0.55}), gap="> 1"))
    assert desk.hear({"gap": 6}, "turn", also_ok=[ToolCall("go", {"speed": 0.6})]) is None
    assert desk.hear({"gap": 7}, ToolCall("go", {"speed": 0.7})) == ToolCall("go", {"speed": 0.55})


def test_a_disagreement_counts_once_it_is_repeated_or_no_second_opinion_comes():
    desk = Desk(SERVICE)
    desk.hear({"gap": 5}, "go", GO)
    assert (desk.hear({"gap": 6}, "turn"), record(desk, "audits")) == ("go", (0, 0))
    assert (desk.hear({"gap": 6}, "go", second_opinion=True), record(desk, "audits")) == (None, (1, 0))
    desk.insist({"gap": 7}, "turn")
    assert record(desk, "audits") == (1, 1)
    desk.hear({"gap": 8}, "turn")
    desk.clock.advance(DISPUTE_LASTS + 1)
    assert (desk.says(gap=5), record(desk, "audits")) == (None, (1, 2))


def test_on_actuators_a_rule_serves_only_near_agreeing_answers_until_audits_bear_it_out():
    desk = Desk(ROBOT)
    identity = desk.hear({"gap": 1.5}, "go", when("go", "stop", gap="> 1"))
    for _ in range(50):
        desk.ended({"gap": 1.5}, "go", True, identity)
    assert [desk.says(gap=gap) for gap in (2.4, 2.6, 9, 0.9)] == ["go", None, None, None]
    for n in range(25):
        desk.hear({"gap": 2 + n / 10}, "go")
    assert desk.says(gap=9) == "go"


def test_one_missed_stop_takes_back_a_rules_reach_however_good_its_record():
    desk = Desk(ROBOT)
    desk.hear({"gap": 2, "person": False}, "go", GO)
    for n in range(200):
        desk.hear({"gap": 2 + n / 100, "person": False}, "go")
    desk.insist({"gap": 3, "person": True}, "stop")
    assert desk.says(gap=3.1, person=False) == "go"
    assert desk.says(gap=3.1, person=True) is desk.says(gap=9, person=False) is None
    desk.insist({"gap": 2, "person": True}, "stop")
    assert desk.says(gap=3.1, person=False) is None
    with pytest.raises(InputError, match="misses stop"):
        desk.hear({"gap": 3, "person": False}, "go", when("go", gap="> 1.5"))
    assert desk.hear({"gap": 3, "person": False}, "go", when("go", gap="> 1.5", person=False))


def test_a_persons_rule_serves_anywhere_and_the_brain_does_not_judge_it():
    desk = Desk(ROBOT)
    desk.memory.store(ROBOT.kind, GO, origin="human", task="another")
    assert not any(desk.hear({"gap": gap}, "stop") for gap in range(2, 9))
    answer = desk.memory.answer(ROBOT, TASK, {"gap": 9})
    assert (answer.decision, len(desk.memory.human_rules(ROBOT.kind))) == ("go", 1)
    assert not any(desk.memory.judge.audit_due(answer) for _ in range(500))


def test_a_retired_rule_comes_back_only_later_and_one_that_a_person_removed_never():
    storage = open_storage(None)
    desk = Desk(SERVICE, storage)
    first = desk.hear({"gap": 5}, "go", GO)
    retire(desk, first)
    desk = Desk(SERVICE, storage)
    with pytest.raises(InputError, match="retired"):
        desk.hear({"gap": 5}, "go", GO)
    desk.clock.advance(BARRED_FOR + 1)
    second = desk.hear({"gap": 5}, "go", GO)
    assert second != first and desk.memory.forget(second, reason="too bold")
    desk.clock.advance(100 * BARRED_FOR)
    with pytest.raises(InputError, match="too bold"):
        desk.hear({"gap": 5}, "go", GO)


def test_a_failed_first_guess_gives_way_to_its_correction_for_good():
    storage = open_storage(None)
    desk = Desk(ROBOT, storage)
    for lesson, decision in (("guess", "go"), ("fix", "turn")):
        situation = {**JACK, "gap": len(lesson)}
        storage.put(Lesson(lesson, TASK, situation, decision, "teacher", 0.0, body=ROBOT.body))
        desk.hear(situation, decision, when(decision, obstacle="== jack"), lesson=lesson)
        assert desk.says(**JACK) == decision
        if decision == "go":
            desk.ended(JACK, "go", False)
            assert desk.says(**JACK) is None
    assert storage.ids(Lesson) == ["fix"]
    assert storage.count(Removal) == 2

    desk = Desk(ROBOT, storage)
    assert [failure.decision for failure in desk.memory.judge.failures(TASK)] == ["go"]
    assert not any(desk.hear({**JACK, "gap": gap}, "go") for gap in range(6, 10))
    assert desk.says(**JACK) == "turn"


def test_after_a_failure_a_young_rule_serves_again_if_the_brain_stands_by_it():
    desk = Desk(ROBOT)
    identity = desk.hear({"gap": 5}, "go", GO)
    desk.ended({"gap": 5}, "turn", False, identity)
    desk.ended({"gap": 5}, "go", False, source="reflex")
    assert record(desk, "outcomes") == (0, 0)
    desk.ended({"gap": 5}, "go", False, identity)
    assert desk.says(gap=5) is None
    desk.hear({"gap": 5}, "go")
    assert desk.says(gap=5) == "go"


def test_an_adopted_rule_must_earn_trust_again():
    storage = open_storage(None)
    desk = Desk(ROBOT, storage)
    for n in range(30):
        desk.hear({"gap": 2 + n / 10}, "go", GO)
    adopt(storage, TASK, "new")
    memory = Desk(ROBOT, storage).memory
    assert memory.answer(ROBOT, TASK, {"gap": 9}).decision == "go"
    assert memory.answer(ROBOT, "new", {"gap": 9}) is None


def run(manifest, boundary, noise, seed, count=4000):
    """A rule with its boundary at 5, against a brain that has it at `boundary` and errs by `noise`."""
    rng, desk = random.Random(seed), Desk(manifest)

    def truth(situation):
        return "go" if situation["gap"] > boundary else "turn"

    def brain(situation):
        return truth(situation) if rng.random() >= noise else {"go": "turn", "turn": "go"}[truth(situation)]

    desk.hear({"gap": 9.9}, "go", when("go", "turn", gap="> 5"))
    local = wrong = 0
    for _ in range(count):
        situation = {"gap": rng.uniform(0, 10)}
        if decision := desk.decide(situation, brain):
            local += 1
            wrong += decision != truth(situation)
    return desk, local / count, wrong / count


@pytest.mark.parametrize("manifest", [SERVICE, ROBOT], ids=["service", "robot"])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_right_rule_goes_on_serving_with_few_audits_even_if_the_brain_is_inconsistent(manifest, noise):
    for seed in range(2):
        desk, local, _ = run(manifest, 5, noise, seed)
        assert local > 0.95
        assert 30 < desk.calls < 300


def test_a_rule_a_little_over_budget_does_not_serve_on_for_want_of_proof():
    assert max(run(SERVICE, 5.8, 0.1, seed)[2] for seed in range(4)) < 0.05


def test_a_lucky_run_does_not_bring_back_a_rule_that_is_just_over_budget():
    desk = Desk(SERVICE)
    desk.hear({"gap": 5}, "go", GO)
    for number in range(100):  # 6 disagreements, and then they pause.
        desk.insist({"gap": 2 + number / 1000}, "turn" if number % 16 == 15 else "go")
    for number in range(60):
        desk.hear({"gap": 3 + number / 1000}, "go")
    assert desk.says(gap=5) is None
    for number in range(200):
        desk.insist({"gap": 4 + number / 1000}, "turn" if number % 14 == 13 else "go")
    assert desk.memory.rules() == []


def test_a_resting_rule_serves_again_once_it_is_clearly_within_budget():
    desk = Desk(SERVICE)
    desk.hear({"gap": 5}, "go", GO)
    for number, decision in enumerate(["turn", "go", "turn"]):
        desk.insist({"gap": 2 + number}, decision)
    assert desk.says(gap=5) is None
    for number in range(120):
        desk.hear({"gap": 6 + number / 1000}, "go")
    assert desk.says(gap=5) == "go"


@pytest.mark.parametrize("boundary", [7, 9])
def test_a_wrong_rule_is_stopped_within_the_budget(boundary):
    for seed in range(3):
        desk, _, wrong = run(SERVICE, boundary, 0, seed, count=2000)
        assert wrong < 0.05
        assert desk.memory.rules() == []


def test_a_new_rule_is_audited_less_where_outcomes_will_judge_it():
    desk = Desk(SERVICE)
    desk.hear({"gap": 5}, "go", GO)
    answer = desk.memory.answer(SERVICE, TASK, {"gap": 5})
    without = sum(desk.memory.judge.audit_due(answer) for _ in range(4000))
    desk.ended({"gap": 0}, "turn", True)
    assert 0 < sum(desk.memory.judge.audit_due(answer) for _ in range(4000)) < without / 2


def test_audits_thin_out_but_never_end_and_what_is_remembered_is_bounded():
    desk = Desk(SERVICE)
    desk.hear({"gap": 5}, "go", GO)
    answer = desk.memory.answer(SERVICE, TASK, {"gap": 5})
    at_first = sum(desk.memory.judge.audit_due(answer) for _ in range(4000))
    for n in range(1000):
        desk.hear({"gap": 2 + n / 1000}, "go", lesson=str(n))
    assert 0 < sum(desk.memory.judge.audit_due(answer) for _ in range(4000)) < at_first / 5
    book = desk.memory.judge.casebooks[TASK]
    assert len(book.cases) == len(book.lessons) == MAX_CASES
