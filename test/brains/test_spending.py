"""Prices, and caps that hold through restarts."""

import sys
import time

import pytest
from support.providers import HANG, KEY, Fail, Say
from support.questions import GOOD, LEFT, failure, question

from scp_body.brains import format_cost, money_saved
from scp_body.brains.ledger import DAY, REFRESH
from scp_body.clock import SteppedClock
from scp_body.records import Spend
from scp_body.storage import StorageError, open_storage

needs_table = pytest.mark.skipif(sys.version_info < (3, 11), reason="genai-prices needs Python 3.11")
DOLLAR = Say(GOOD, usage=(500_000, 500_000))
PRICED = {"input_price": 1, "output_price": 1}


@needs_table
def test_the_table_prices_each_provider(provider, serve, build):
    brain = build(serve(provider, GOOD).spec)
    brain.ask(question())
    cost = brain.stats()["cost"]
    assert cost == 0 if provider == "ollama" else 1e-4 < cost < 1e-2


@needs_table
def test_cached_tokens_are_counted_and_cost_less(serve, build):
    server = serve("anthropic", Say(GOOD, usage=(1000, 0)), Say(GOOD, usage=(0, 0), cached=1000))
    brains = [build(server.spec), build(server.spec)]
    for brain in brains:
        brain.ask(question())
    fresh, cached = (brain.stats() for brain in brains)
    assert fresh["input_tokens"] == cached["input_tokens"] == 1000
    assert 0 < cached["cost"] < fresh["cost"] / 2


def test_the_users_prices_win_and_give_the_money_saved(serve, build):
    storage = open_storage(None)
    server = serve("openai", Fail(500), GOOD)
    brain = build(server.spec, storage, input_price=2, output_price=10)
    brain.ask(question())
    assert brain.stats()["cost"] == pytest.approx(0.003)
    assert money_saved(brain.stats(), 1000) == pytest.approx(3.0)
    spends = storage.load(Spend)
    assert [(spend.input_tokens, spend.error) for spend in spends] == [(0, "down"), (1000, "")]
    assert KEY not in repr(spends)


@pytest.mark.parametrize(("name", "model"), [("openai", "mystery"), ("ollama", "gpt-oss:120b-cloud")])
def test_an_unknown_price_is_unknown_and_still_capped_by_default(name, model, serve, build):
    server = serve(name, DOLLAR, model=model)
    brain = build(server.spec)
    assert brain.stats()["cost"] is None
    brain.ask(question())
    stats = brain.stats()
    assert (stats["cost"], stats["cost_per_call"], money_saved(stats, 10)) == (None, None, None)
    assert "price is unknown" in str(failure(build_again(brain, build, server)))


def build_again(brain, build, server, **settings):
    brain.close()
    return build(server.spec, **settings)


def test_costs_read_well():
    shown = [format_cost(cost) for cost in (None, 0.0, 1e-6, 0.0123, 1234.5)]
    assert shown == ["unknown", "$0.00", "<$0.0001", "$0.0123", "$1,234.50"]


def test_missing_usage_is_estimated_and_says_so(serve, build):
    brain = build(serve("together", Say(GOOD, usage=None)).spec, **PRICED)
    brain.ask(question())
    assert brain.stats()["cost"] > 0
    assert brain.stats()["estimated_calls"] == 1


def test_the_spending_cap_stops_calls_says_so_and_lifts_after_a_day(serve, build, clock):
    server = serve("ollama", DOLLAR)
    brain = build(server.spec, clock=clock, **PRICED)
    for _ in range(5):
        brain.ask(question())
    clock.time += DAY - 1
    error = failure(brain)
    assert (error.code, error.requests, error.retry_after, len(server.requests)) == ("capped", 0, 1, 5)
    assert "spending cap of $5.00" in brain.stats()["problem"]
    assert "spending cap" in brain.check()[0]
    clock.time += 1
    assert brain.ask(question()).decision == LEFT


@pytest.mark.parametrize("memory", ["file", "in memory", "none", "unreadable", "lockstep"])
def test_the_spending_cap_holds_through_restarts(memory, serve, build, tmp_path):
    server = serve("ollama", DOLLAR)

    def unreadable(*_, **__):
        raise StorageError("the database is away")

    for start in range(3):
        with open_storage(tmp_path / "memory.db" if memory in ("file", "unreadable") else None) as storage:
            if memory == "unreadable":
                storage.load = unreadable
            clock = {"clock": SteppedClock()} if memory == "lockstep" else {}
            brain = build(
                server.spec, None if memory == "none" else storage, spend_per_day=2, **PRICED, **clock
            )
            assert brain.ask(question()) if start < 2 else failure(brain).code == "capped"
            brain.close()
    assert len(server.requests) == 2


def test_a_closed_brain_answers_again_within_the_same_cap(provider, serve, build):
    brain = build(serve(provider, DOLLAR).spec, spend_per_day=2, **PRICED)
    for _ in range(2):
        assert brain.ask(question()).decision == LEFT
        brain.close()
    assert failure(brain).code == "capped"


def test_simulated_days_do_not_lift_the_cap(serve, build):
    clock = SteppedClock()
    brain = build(serve("ollama", DOLLAR).spec, clock=clock, spend_per_day=1, **PRICED)
    brain.ask(question())
    clock.advance(2 * DAY)
    assert failure(brain).code == "capped"


def test_brains_that_share_a_memory_share_the_cap(serve, build, clock, tmp_path):
    server = serve("ollama", DOLLAR, GOOD)
    with open_storage(tmp_path / "memory.db") as storage:
        first, second = (build(server.spec, storage, clock, spend_per_day=1, **PRICED) for _ in range(2))
        first.ask(question())
        clock.time += REFRESH
        second.ask(question())
        deadline = time.monotonic() + 20
        while not second.stats()["problem"] and time.monotonic() < deadline:
            time.sleep(0.01)
        assert failure(second).code == "capped"


def test_a_request_that_timed_out_counts_at_its_worst(serve, build, clock):
    brain = build(serve("ollama", HANG).spec, clock=clock, timeout=0.2, spend_per_day=0.002, **PRICED)
    assert failure(brain).code == "timeout"
    clock.time += 60
    assert failure(brain).code == "capped"


def test_the_cap_on_calls_holds_through_a_restart_and_lifts(serve, build, clock):
    server = serve("ollama", GOOD)
    settings = {"clock": clock, "calls_per_minute": 2, **PRICED}
    brain = build(server.spec, **settings)
    for _ in range(2):
        brain.ask(question())
        clock.time += 10
    brain = build_again(brain, build, server, **settings)
    error = failure(brain)
    assert (error.code, error.retry_after) == ("capped", 40)
    clock.time += 40
    assert brain.ask(question()).decision == LEFT


def test_by_default_calls_are_capped_only_where_they_may_cost(serve, build, clock):
    server = serve("ollama", GOOD)
    free, paid = build(server.spec, clock=clock), build(server.spec, clock=clock, **PRICED)
    for _ in range(120):
        free.ask(question())
        paid.ask(question())
    assert free.ask(question()).decision == LEFT
    assert "120 calls a minute" in str(failure(paid))
