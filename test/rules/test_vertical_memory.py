import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.rules import FRAUD, when

from plexa_space import VerticalMemory
from scp_body import InputError
from scp_body.clock import SteppedClock
from scp_body.records import Removal, StoredRule, TrailEntry
from scp_body.storage import open_storage

X = {"x": 1}


def account(age, requests, vpn):
    return {"account_age_hours": age, "requests_per_hour": requests, "is_vpn": vpn}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def clock():
    return SteppedClock()


@pytest.fixture
def memory(clock):
    with VerticalMemory(clock=clock) as memory:
        yield memory


def test_one_fraud_rule_judges_four_people_and_says_why(memory):
    identity = memory.store("guard", FRAUD)
    people = [(2, 50, True), (4320, 3, False), (12, 9, False), (8760, 2, True)]
    answers = [memory.evaluate("guard", account(*person)) for person in people]
    assert [answer.score for answer in answers] == [1.2, 0, 0.5, 0.2]
    assert [answer.decision for answer in answers] == ["block", "allow", "allow", "allow"]
    assert (answers[0].source, answers[0].why.rule, answers[0].why.origin) == ("rule", identity, "brain")
    assert [score for _, score in answers[2].why.parts] == pytest.approx([0.3, 0.2, 0, 0])


def test_no_answer_under_the_threshold_for_another_kind_or_when_bypassed(memory):
    memory.store("guard", {**FRAUD, "otherwise": None})
    assert memory.evaluate("guard", account(2, 50, True)).decision == "block"
    assert memory.evaluate("guard", account(900, 1, False)) is None
    assert memory.evaluate("other", account(2, 50, True)) is None
    assert memory.evaluate("guard", account(2, 50, True), bypass_cache=True) is None
    assert json.loads(json.dumps(memory.stats())).items() >= {"rules": 1, "hits": 1, "misses": 2}.items()


def test_an_unknown_variable_is_refused_at_once():
    memory = VerticalMemory(allowed_variables=["account_age_hours", "is_vpn"])
    with pytest.raises(ValueError, match=r"'requests_per_hour'.*valid: account_age_hours, is_vpn"):
        memory.store("guard", FRAUD)
    assert memory.rules() == []


def test_the_more_confident_wins_then_the_newer_and_a_full_tie_gives_no_answer(memory, clock):
    first = memory.store("k", when("A", x="> 0"))
    memory.store("k", when("B", x="< 5"))
    assert memory.evaluate("k", X) is None
    clock.advance(1)
    memory.store("k", when("C", x="== 1"))
    assert memory.evaluate("k", X).decision == "C"
    memory.record_outcome(first, True)
    assert memory.evaluate("k", X).decision == "A"


def test_a_user_may_name_the_decision_for_ties(clock):
    memory = VerticalMemory(clock=clock, tie="review")
    memory.store("k", when("A", x="> 0"))
    memory.store("k", when("B", x="> 0"), task="t")
    assert memory.evaluate("k", X).decision == "review"
    assert memory.evaluate("k", X, task="another").decision == "A"


def test_the_same_rule_stored_again_is_one_rule_and_the_newest(memory, clock):
    first = memory.store("k", when("A", x="> 0"), origin="human")
    for decision in "BA":
        clock.advance(1)
        last = memory.store("k", when(decision, x=">0.0"), origin="human")
    assert (last, len(memory.rules("k")), memory.evaluate("k", X).decision) == (first, 2, "A")


@pytest.mark.parametrize("taught", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_persons_rule_wins_among_many_and_is_never_evicted_or_retired(clock, taught):
    memory = VerticalMemory(clock=clock, max_rules=taught)
    own = memory.store("k", when("mine", x="> 0"), origin="human")
    proven = memory.store("k", when("theirs", x="> -0.5"))
    memory.record_outcome(proven, True)
    for n in range(taught + 49):
        clock.advance(1)
        memory.store("k", when("theirs", x=f"> {-1 - n}"))
    for _ in range(20):
        memory.record_outcome(own, False)
    assert memory.evaluate("k", X).decision == "mine"
    assert [rule.id for rule in memory.rules()[:2]] == [own, proven]
    assert (memory.stats()["evicted"], memory.storage.count(StoredRule)) == (50, taught + 1)


def test_confidence_follows_outcomes_and_a_rule_that_keeps_failing_is_retired(memory):
    heard, seen = [], []
    memory.listen(lambda changes: heard.extend((type(change), len(memory.rules())) for change in changes))
    memory.store("k", when(x="> 0"))
    for success in (True, False, False, False):
        answer = memory.evaluate("k", X)
        seen.append(answer.confidence)
        memory.record_outcome(answer, success)
    assert seen[1] > seen[0] > seen[2] > seen[3]
    assert memory.evaluate("k", X) is None
    assert heard == [(StoredRule, 1), (Removal, 0)]
    assert "kept failing" in memory.storage.get(Removal, answer.why.rule).reason
    memory.record_outcome(answer, False)
    assert memory.stats()["retired"] == 1


@pytest.mark.parametrize(("every", "left"), [(3, 0), (50, 1)])
def test_a_rule_is_retired_only_if_its_failures_are_over_budget(memory, every, left):
    identity = memory.store("k", when(x="> 0"))
    for n in range(1, 1000):
        memory.record_outcome(identity, n % every != 0)
    assert len(memory.rules()) == left


def test_a_guardrail_replaces_a_decision_and_the_rule_is_not_blamed(memory):
    memory.store("k", when("block", x="> 0"))
    memory.add_guardrail(lambda situation, decision: "allow" if situation["x"] > 5 else None)
    answer = memory.evaluate("k", {"x": 6})
    memory.record_outcome(answer, False)
    assert answer.decision == "allow"
    assert memory.evaluate("k", X)[:2] == ("block", answer.confidence)


@pytest.mark.parametrize("guardrail", [lambda *_: False, lambda *_: 1 / 0, lambda *_: 7])
def test_a_guardrail_that_forbids_raises_or_is_unclear_refuses_and_is_reported(memory, guardrail, caplog):
    memory.store("k", when(x="> 0"), origin="human")
    memory.add_guardrail(guardrail)
    assert memory.evaluate("k", X) is None
    assert memory.storage.count(TrailEntry, kind="refusal") == memory.stats()["forbidden"] == 1
    assert "refused go" in caplog.text


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda memory: memory.store("", FRAUD), "kind is ''"),
        (lambda memory: memory.store(FRAUD, "guard"), "kind is"),
        (lambda memory: memory.evaluate("k", [1]), "a mapping"),
        (lambda memory: memory.record_outcome("nothing", True), "no rule has the id"),
        (lambda memory: memory.record_outcome(None, True), "neither"),
        (lambda memory: memory.record_outcome("r", "no"), "True or False"),
        (lambda memory: memory.add_guardrail("allow"), "a function"),
        (lambda memory: memory.close() or memory.store("k", FRAUD), "closed"),
        (lambda _: VerticalMemory(allowed_variables="age"), "a list of names"),
        (lambda _: VerticalMemory(error_budget=5), "error_budget"),
        (lambda _: VerticalMemory(max_rules=0), "max_rules"),
    ],
)
def test_bad_input_is_named(memory, call, reason):
    with pytest.raises(InputError, match=reason):
        call(memory)


def test_rules_their_records_and_their_removal_outlast_a_restart(tmp_path):
    with VerticalMemory(tmp_path / "rules.db") as memory:
        memory.record_outcome(memory.store("guard", FRAUD), True)
        failing, gone = memory.store("k", when(x="> 0")), memory.store("k", when(x="> 5"))
        memory.record_outcome(failing, False)
        memory.record_outcome(failing, False)
        assert (memory.forget(gone), memory.forget(gone)) == (True, False)
        before = memory.rules()
    with VerticalMemory(tmp_path / "rules.db") as memory:
        assert memory.rules() == before
        memory.record_outcome(failing, False)
        assert [rule.kind for rule in memory.rules()] == ["guard"]


def test_two_memories_on_one_file_hear_of_each_other(tmp_path):
    with VerticalMemory(tmp_path / "rules.db") as one, VerticalMemory(tmp_path / "rules.db") as other:
        identity = one.store("k", when(x="> 0"))
        eventually(lambda: other.evaluate("k", X))
        other.forget(identity)
        eventually(lambda: not one.rules())


def test_a_storage_that_cannot_be_read_at_the_start_is_read_later(tmp_path):
    with VerticalMemory(tmp_path / "rules.db") as memory:
        memory.store("k", when(x="> 0"))
    holder = sqlite3.connect(tmp_path / "rules.db")
    holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;")
    with VerticalMemory(tmp_path / "rules.db") as memory:
        memory.store("other", when(x="> 0"))
        assert len(memory.rules()) == 1
        holder.close()
        eventually(lambda: len(memory.rules()) == 2)


def test_a_given_storage_stays_open_and_a_damaged_rule_in_it_is_left_out(caplog):
    with open_storage(None) as storage:
        storage.put(StoredRule("bad", "k", "", {"then": "go"}, "brain", 0.0, 0.9))
        storage.put(StoredRule("good", "k", "", when(x="> 0"), "brain", 0.0, 0.9))
        with VerticalMemory(storage) as memory:
            assert [rule.id for rule in memory.rules()] == ["good"]
        assert "rule bad" in caplog.text
        assert storage.count(StoredRule) == 2


def test_threads_store_judge_and_forget_at_once(memory):
    def work(worker):
        for n in range(60):
            key = worker * 100 + n
            identity = memory.store("k", when(f"d{key}", x=key))
            memory.record_outcome(identity, True)
            assert memory.evaluate("k", {"x": key}).decision == f"d{key}"
            assert n % 2 or memory.forget(identity)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(memory.rules()) == memory.storage.count(StoredRule) == 120
