"""The verbs, on a running space through its socket."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.bench import FAST, SLOW, Rover
from support.remote import until

from plexa_space.control import connect, history
from plexa_space.control.journal import KEPT, LatestByKey
from scp_body import InputError, ToolCall
from scp_body.brains.base import Thought
from scp_body.messages import Manifest
from scp_body.records import Lesson

NEAR = {"when": {"gap": "< 1"}, "then": "stop"}


def test_a_decision_from_memory_leads_to_its_lesson_and_the_prompt_that_taught_it(system):
    asked = system.decide(5.0)
    system.decide(1.0)
    recalled = system.decide(5.0)
    assert (asked["source"], recalled["source"]) == ("brain", "exact")
    for decision in (asked, recalled):
        why = system.call("why", id=decision["id"])
        assert [lesson["text"] for lesson in why["lessons"]] == [str(FAST)]
        assert (why["call"]["prompt"], why["call"]["reply"]) == ("gap is 5.0\nwhat now?", "drive on")
    assert system.call("why", id=why["lessons"][0]["id"])["call"] == why["call"]
    assert system.call("why", id=why["call"]["id"])["lessons"] == why["lessons"]


def test_a_brains_decision_that_left_no_lesson_still_shows_its_own_prompt(system):
    system.left.configure(bypass_cache=True)
    decisions = [system.decide(gap) for gap in (3.0, 4.0, 5.0)]
    prompts = [system.call("why", id=each["id"])["call"]["prompt"].split("\n")[0] for each in decisions]
    assert prompts == ["gap is 3.0", "gap is 4.0", "gap is 5.0"]


def test_a_taught_rule_leads_to_the_call_that_brought_it_and_its_confidence_can_be_followed(system):
    def teach(situation):
        rule = {"when": {"gap": "> 8"}, "then": FAST} if situation["gap"] == 9 else None
        return Thought(FAST, rule=rule, reply=f"at {situation['gap']}")

    system.space.set_brain(teach)
    for gap in (3.0, 9.0, 4.0):
        system.decide(gap)
    (rule,) = system.call("rules")["rules"]
    assert system.call("why", id=rule["id"])["call"]["reply"] == "at 9.0"
    system.space.rules.record_outcome(rule["id"], True)
    system.call("rule_changes")
    system.call("forget", ids=[rule["id"]], reason="too bold")
    new, *_, risen, removed = system.call("rule_changes", id=rule["id"])["changes"]
    assert new["before"] is None
    assert risen["confidence"] > risen["before"]
    assert (removed["confidence"], removed["text"]) == (None, "removed: too bold")


def test_a_persons_rule_reaches_every_body_and_shows_each_indicators_score(system):
    indicators = [
        {"variable": "gap", "condition": "< 1", "weight": 0.7},
        {"variable": "gap", "condition": "> 5", "weight": 0.2},
    ]
    taught = system.call("teach", rule={"indicators": indicators, "then": "stop"})
    until(lambda: system.right.decide_locally({"gap": 0.5}))
    why = system.call("why", id=system.decide(0.5)["id"])
    assert (why["rule"]["id"], why["call"]) == (taught["id"], None)
    assert [part["score"] for part in why["parts"]] == [0.7, 0.0]


def test_a_forgotten_lesson_leaves_every_body_and_why_says_so(system):
    decision = system.decide(5.0)
    (identity,) = until(system.right.local_memory.lesson_ids)
    with pytest.raises(InputError, match="nothing was forgotten"):
        system.call("forget", ids=[identity, "typo"])
    assert system.call("lessons")["total"] == 1
    assert system.call("forget", ids=[identity], reason="wrong")["forgotten"] == [identity]
    until(lambda: not system.left.local_memory.lesson_ids() and not system.right.local_memory.lesson_ids())
    assert system.call("why", id=decision["id"])["removed"][0]["reason"] == "wrong"
    assert system.call("forget", ids=[identity]) == {"forgotten": [], "twins": [], "already": [identity]}


def test_lessons_that_say_the_same_are_forgotten_together(system):
    for identity, task, gap, decision in (
        ("one", "now", 1.0, FAST), ("twin", "now", 1.0, FAST), ("mended", "now", 1.0, SLOW),
        ("elsewhere", "now", 2.0, FAST), ("resting", "before", 1.0, FAST),
    ):  # fmt: skip
        system.space.storage.put(Lesson(identity, task, {"gap": gap}, decision, "brain", 0.0))
    assert system.call("forget", ids=["one"])["twins"] == ["twin"]
    assert system.space.storage.ids(Lesson) == ["mended", "elsewhere", "resting"]


def test_corrections_to_the_file_reach_the_system_that_runs_on_it(system):
    system.decide(5.0)
    (identity,) = until(system.right.local_memory.lesson_ids)
    system.call("flush")
    with connect(memory=str(system.memory)) as stored:
        stored.call("forget", ids=[identity])
        stored.call("teach", rule=NEAR)
        with pytest.raises(OSError, match="needs a running system"):
            stored.call("stop")
    until(lambda: system.right.decide_locally({"gap": 0.5}) and not system.right.local_memory.lesson_ids())


def test_adopted_lessons_reach_the_running_bodies(system):
    system.decide(5.0)
    until(system.right.local_memory.lesson_ids)
    system.call("goal", goal="explore well")
    until(lambda: [task["lessons"] for task in system.call("tasks")["tasks"] if task["bodies"]] == [0])
    adopted = system.call("adopt")
    assert (adopted["adopted"], adopted["differences"][0]["after"]) == (1, "explore well")
    until(lambda: system.left.local_memory.lesson_ids() and system.right.local_memory.lesson_ids())


def test_pages_of_lessons_miss_and_repeat_none(system):
    for number in range(250):
        system.space.storage.put(Lesson(f"n{number}", "old", {"gap": math.inf}, SLOW, "brain", number // 10))
    pages = [system.call("lessons", task="old", offset=offset, limit=100) for offset in (0, 100, 200)]
    assert [each["id"] for page in pages for each in page["lessons"]] == [f"n{n}" for n in range(249, -1, -1)]
    assert (pages[0]["total"], pages[0]["lessons"][0]["situation"]) == (250, {"gap": None})


def test_a_call_passes_the_gate(system):
    assert system.call("invoke", body="left", tool="drive", arguments={"speed": 0.4})["value"] == "driving"
    refused = system.call("invoke", body="left", tool="drive", arguments={"speed": 4})
    assert refused["refusal"]["code"] == "bad_arguments"
    assert system.left.moves == [ToolCall("drive", {"speed": 0.4})]
    assert [each["text"] for each in system.call("decisions", refused=True)["decisions"]] == [
        "drive(speed=4)"
    ]


@pytest.mark.parametrize(
    ("word", "arguments", "moves"),
    [
        ("approve", None, [FAST]),
        ("deny", None, []),
        ("edit", {"speed": 0.2}, [SLOW]),
    ],
)
def test_a_waiting_call_is_approved_denied_or_edited(system, word, arguments, moves):
    system.space.require_approval("drive")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(system.call, "invoke", body="left", tool="drive", arguments=FAST.arguments)
        (waiting,) = until(lambda: system.call("waiting")["waiting"])
        assert 0 < waiting["left"] <= waiting["timeout"]
        system.call("approve", id=waiting["id"], word=word, arguments=arguments)
        assert pending.result()["ok"] == bool(moves)
    assert system.left.moves == moves


def test_a_call_still_waits_after_an_edit_that_its_tool_cannot_take(system):
    system.space.require_approval("drive")
    result = system.space.invoke("left", FAST)
    (waiting,) = until(lambda: system.call("waiting")["waiting"])
    with pytest.raises(InputError, match="speed is 7"):
        system.call("approve", id=waiting["id"], word="edit", arguments={"speed": 7})
    system.call("approve", id=waiting["id"], word="edit", arguments={"speed": 0.2})
    assert (result.result(30).ok, system.left.moves) == (True, [SLOW])


def test_a_person_s_rule_may_read_what_an_event_adds_to_the_situation(system):
    system.left.set_state(gap=5.0)
    system.left.emit("door", {"room": "cellar"})
    until(lambda: system.call("decisions", body="left")["decisions"])
    taught = system.call("teach", rule={"when": {"event": "== door", "room": "== cellar"}, "then": "stop"})

    def ruled():
        system.left.emit("door", {"room": "cellar"})
        return system.call("decisions", source="rule")["decisions"]

    assert until(ruled)[0]["why"].startswith(f"rule {taught['id']}")
    with pytest.raises(InputError, match="did you mean 'room'"):
        system.call("teach", rule={"when": {"rooom": "== cellar"}, "then": "stop"})


def test_a_person_s_rule_may_read_a_variable_that_only_the_lessons_show(system):
    system.left.set_state(gap=5.0)
    system.left.learn_from_brain({"slope": 0.1}, SLOW)
    system.left.learn_from_brain({"gap": 1.0}, SLOW)
    until(lambda: system.call("lessons")["total"] == 2)
    taught = system.call("teach", rule={"when": {"slope": "> 0.3"}, "then": "stop"})
    assert [each["id"] for each in system.call("rules")["rules"]] == [taught["id"]]


def test_a_person_s_rule_whose_weights_cannot_reach_its_threshold_is_refused(system):
    rule = {"indicators": [{"variable": "gap", "condition": "< 1", "weight": 0.3}], "then": "stop"}
    with pytest.raises(InputError, match=r"add up to 0\.3 and its threshold is 0\.5"):
        system.call("teach", rule=rule)
    assert not system.call("rules")["rules"]


def test_a_stop_names_a_body_that_has_not_confirmed_it(system, monkeypatch):
    monkeypatch.setattr("plexa_space.control.live.CONFIRM_WITHIN", 0.2)
    system.space.attach("deaf", lambda message: None)
    system.space.receive(Manifest("deaf", "Rover"))
    until(lambda: "deaf" in system.call("status")["bodies"])
    assert "deaf" in system.call("stop")["unconfirmed"]
    until(lambda: system.call("stop") == {"confirmed": ["left", "right"], "unconfirmed": ["deaf"]})


def test_a_read_that_hangs_holds_up_neither_the_bodies_nor_a_stop(system, monkeypatch):
    reading, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(system.space.storage, "count", lambda *_, **__: reading.set() or go_on.wait(60))
    with ThreadPoolExecutor() as pool:
        pool.submit(system.call, "lessons")
        try:
            assert reading.wait(30)
            assert system.decide(5.0)["source"] == "brain"
            assert system.call("stop")["confirmed"] == ["left", "right"]
        finally:
            go_on.set()


@pytest.mark.parametrize(
    ("verb", "arguments", "named"),
    [
        ("lesons", {}, "did you mean 'lessons'"),
        ("lessons", {"limt": 3}, "did you mean 'limit'"),
        ("lessons", {"limit": 10**6}, "1000"),
        ("lessons", {"task": "nope"}, "unknown task"),
        ("decisions", {"body": "lft"}, "did you mean 'left'"),
        ("trail", {"body": "lft"}, "did you mean 'left'"),
        ("why", {}, "id: Field required"),
        ("why", {"id": "nope"}, "'nope'"),
        ("goal", {"goal": " "}, "empty"),
        ("goal", {"goal": "x" * 300_000}, "limit"),
        ("approve", {"id": "nope"}, "unknown waiting call"),
        ("teach", {"rule": {"when": {"gapp": "< 1"}, "then": "stop"}}, "gap"),
        ("teach", {"rule": {"when": {"gap": "< 1"}, "then": "fly"}}, "fly"),
        ("teach", {"rule": NEAR, "kind": "rovr"}, "unknown kind"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_named(system, verb, arguments, named):
    with pytest.raises(InputError, match=named):
        system.call(verb, **arguments)


def test_a_body_that_joins_later_is_listed_with_its_tools_and_events(system):
    late = system.space.add_body(Rover("late", decision_hz=0))
    late.emit("bump", {"gap": 0.1})
    (event,) = until(lambda: system.call("events", body="late")["events"])
    assert (event["type"], event["payload"], event["priority"]) == ("bump", {"gap": 0.1}, "NORMAL")
    (body,) = system.call("bodies", body="late")["bodies"]
    assert {tool["name"] for tool in body["manifest"]["tools"]} == {"drive", "turn", "stop"}


def test_history_follows_the_totals(system):
    system.decide(5.0)
    last = until(lambda: [each for each in system.call("history")["samples"] if each["decisions"]])[-1]
    assert (last["brain_calls"] >= 1, last["bodies"]["left"]["decisions"]) == (True, 1)
    assert all(each["time"] > last["time"] for each in system.call("history", after=last["time"])["samples"])


def test_history_stays_bounded_and_keeps_its_start(monkeypatch):
    monkeypatch.setattr(history, "EVERY", 600)
    kept = history.History(dict, dict)
    for second in range(1, 100_001):
        kept.add({"time": second})
    kept.close()
    assert len(kept.since(0, 10**6)) <= 2 * history.KEPT
    times = [each["time"] for each in kept.since(0, 50)]
    assert (len(times), times[0], times[-1], times) == (50, 1, 100_000, sorted(set(times)))
    assert times[25] == pytest.approx(50_000, rel=0.1)


def test_the_rare_outlasts_the_common_and_a_cursor_repeats_nothing():
    latest = LatestByKey(KEPT)
    latest.add("rare", 0.0, "rare")
    for number in range(10 * KEPT):
        latest.add("common", 0.0, number)
    found, cursor = latest.newest(lambda key: True, 0, 10 * KEPT)
    assert [thing for _, _, thing in found] == ["rare", *range(9 * KEPT, 10 * KEPT)]
    latest.add("rare", 0.0, "new")
    assert [thing for _, _, thing in latest.newest(lambda key: True, cursor, 5)[0]] == ["new"]
