"""The bodies in a space's own process, and the threads that tick them."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

from plexa_space.hub import Hub
from plexa_space.members import LOST_AFTER
from scp_body.body import SCPBody
from scp_body.errors import InputError
from scp_body.guardrails import Guardrail
from scp_body.messages import Status
from scp_body.running import PATIENCE, Ticker

log = logging.getLogger("plexa_space")
STATUS_WITHIN = 0.1
"""Seconds to wait for a tick to end, before a body's last status will do."""


class LocalBodies:
    """Nothing here waits for ever on a body whose tick hangs."""

    def __init__(self, hub: Hub, error_budget: float) -> None:
        self.by_name: dict[str, SCPBody] = {}
        self.idle = threading.Event()
        """Set while the bodies are not being ticked from here."""
        self.idle.set()
        self._hub = hub
        self._error_budget = error_budget
        self._guardrails: list[Guardrail] = []
        self._tickers: dict[str, Ticker] = {}
        self._began = 0.0
        self._lock = threading.RLock()

    def all(self) -> list[SCPBody]:
        return list(self.by_name.values())

    def add(self, body: SCPBody) -> None:
        hub = self._hub
        if not isinstance(body, SCPBody):
            raise InputError(f"{body!r:.60} is no body; give an instance of a subclass of SCPBody")
        with self._lock:
            if hub.roster.present(body.name):
                raise InputError(f"there is a body named {body.name!r} already; give this one another name")
            for guardrail in self._guardrails:
                body.add_guardrail(guardrail)
            own = body.settings
            if "error_budget" not in own.model_fields_set and own.error_budget != self._error_budget:
                body.configure(error_budget=self._error_budget)
            hub.attach(body.name, body.receive, lambda: (dict(body.state), body.clock.now()))
            body.connect(lambda message: hub.mailbox.post(hub.receive, message))
            with hub.mailbox:
                # It must hear of a stop, and of what needs approval, before it can act.
                hub.mailbox.drain()
            hub.mailbox.post(hub.receive, body.status())  # One that never ticks sends none.
            self.by_name[body.name] = body
            if not self.idle.is_set():
                self._tickers[body.name] = Ticker(body)

    def remove(self, name: str) -> None:
        with self._lock:
            ticker, body = self._tickers.pop(name, None), self.by_name.pop(name, None)
        if ticker:
            ticker.stop()
        for each in _not_hung([body] if body else []):
            each.disconnect()

    def add_guardrail(self, guardrail: Guardrail) -> None:
        with self._lock:
            self._guardrails.append(guardrail)
            for body in self.all():
                body.add_guardrail(guardrail)

    def start(self) -> bool:
        """Give each body a thread, and wait for its first tick. False if they have one already."""
        with self._lock:
            if not self.idle.is_set():
                return False
            self.idle.clear()
            self._began = self._hub.clock.now()
            self._tickers = {body.name: Ticker(body) for body in self.all()}
            tickers = list(self._tickers.values())
        for ticker in tickers:
            ticker.started.wait(1.0)
        return True

    def stop(self) -> None:
        Ticker.stop(*self._tickers.values())
        self.idle.set()

    def shut_gates(self) -> None:
        for body in self.all():
            body.shut_gate()

    def close(self) -> None:
        """Each is closed, also if another's closing raises."""
        self.stop()
        with ExitStack() as closing:
            for body in reversed(_not_hung(self.all())):
                closing.callback(body.close)

    def statuses(self) -> dict[str, Status]:
        """Those that are newer, or truer, than the last that the bodies sent."""
        found, deadline = {}, time.monotonic() + STATUS_WITHIN
        for body in self.all():
            ticker = self._tickers.get(body.name)
            if (ticker is None or ticker.ended) and body.responds_within(_left(deadline)):
                found[body.name] = body.status()
            elif status := self._overdue(body):
                found[body.name] = status
        return found

    def _overdue(self, body: SCPBody) -> Status | None:
        """A body whose tick hangs cannot say so itself, and its last status would show it well."""
        member = self._hub.roster.get(body.name)
        if member is None or member.status is None or member.left:
            return None
        silence = self._hub.clock.now() - max(member.heard, self._began)
        if silence < LOST_AFTER + 1 / body.settings.tick_hz or body.responds_within(0):
            return None
        hung = {"fault": f"its tick has hung for {silence:.0f} s", "tick_hz": 0.0}
        return replace(member.status, stats={**member.status.stats, **hung})


def _not_hung(bodies: list[SCPBody]) -> list[SCPBody]:
    """The others get their gates shut, so that they hold if their ticks ever end."""
    found, deadline = [], time.monotonic() + PATIENCE
    for body in bodies:
        if body.responds_within(_left(deadline)):
            found.append(body)
        else:
            body.shut_gate()
            log.error("%s hangs within a tick, so it could not be brought to rest", body.name)
    return found


def _left(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())
