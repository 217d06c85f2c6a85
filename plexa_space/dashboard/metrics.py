"""A system's status as Prometheus metrics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from plexa_space.control import Client
from scp_body.errors import InputError

OF_SPACE = (
    (Gauge, "waiting_for_approval", "waiting_for_approval", "Calls that wait for a person."),
    (Counter, "spent_dollars", "cost", "What the brain has cost."),
    (Gauge, "saved_dollars", "money_saved", "What local answers would have cost at the mean price."),
)
OF_BODY = (
    (Gauge, "body_present", "present", "Whether the body is heard from."),
    (Gauge, "body_stopped", "stopped", "Whether its emergency stop is latched."),
    (Gauge, "body_fault", "fault", "Whether it reports a fault."),
    (Gauge, "tick_hertz", "tick_hz", "Ticks a second."),
    (Counter, "local_answers", "local", "Decisions that needed no brain, without guesses."),
    (Counter, "brain_calls", "brain_calls", "Questions to the brain, with audits."),
    (Counter, "audits", "audits", "Local answers that were put to the brain."),
    (Counter, "refusals", "refused", "Calls that the gate refused."),
    (Counter, "failures", "failures", "Falls, collisions and resets in a simulated world."),
    (Gauge, "lessons", "lessons", "Lessons that the body holds."),
    (Gauge, "measured_error_ratio", "measured_error", "The share of judged local answers that were wrong."),
    (Gauge, "error_budget_ratio", "error_budget", "The share of local answers that may be wrong."),
)


@dataclass(frozen=True)
class Metrics(Collector):
    """Asks at each scrape. A figure that is unknown is left out, rather than given as 0."""

    client: Client

    def collect(self) -> Iterator[Metric]:
        try:
            status = self.client.call("status")
        except (InputError, OSError):
            status = {"running": False}
        yield Gauge("plexa_up", "Whether a running space answered.", float(status["running"]))
        if not status["running"]:
            return
        for kind, name, key, meaning in OF_SPACE:
            if (value := (status["brain"] | status).get(key)) is not None:
                yield kind(f"plexa_{name}", meaning, value)
        bodies = {
            name: body.get("memory", {})
            | body
            | {key: bool(body.get(key)) for key in ("stopped", "fault")}
            | {"present": body["presence"] == "present"}
            for name, body in status["bodies"].items()
        }
        for kind, name, key, meaning in OF_BODY:
            family = kind(f"plexa_{name}", meaning, labels=["body"])
            for body, figures in bodies.items():
                if figures.get(key) is not None:
                    family.add_metric([body], float(figures[key]))
            yield family
        decisions = Counter("plexa_decisions", "Decisions by layer.", labels=["body", "source"])
        for body, figures in bodies.items():
            for source, count in figures.get("sources", {}).items():
                decisions.add_metric([body, source], count)
        yield decisions
