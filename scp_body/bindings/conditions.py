"""Reflexes, outcomes and events that the embodiment states as conditions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from scp_body.bindings.embodiment import DeclaredEvent, Embodiment
from scp_body.bindings.sensors import Sensors
from scp_body.decision import Decision, decision_from_data
from scp_body.errors import InputError, unknown
from scp_body.rules import When
from scp_body.situation import Situation


class Conditions:
    """With `open_ended`, a muscle's code may add variables to those of the sensors."""

    def __init__(self, embodiment: Embodiment, sensors: Sensors, open_ended: bool) -> None:
        self._feeds = {name: feed for name, feed in sensors.feeds.items() if feed.sensor.use != "muscle"}
        self._open_ended = open_ended
        self.reflexes = [
            (self._when("reflexes", each.when), decision_from_data(each.then)) for each in embodiment.reflexes
        ]
        self._success = [self._when("outcomes", each) for each in embodiment.outcomes.success]
        self._failure = [self._when("outcomes", each) for each in embodiment.outcomes.failure]
        self._events = [(each, self._when("events", each.when)) for each in embodiment.events]
        self._holding: set[int] = set()
        for limit in embodiment.limits:
            self._when("limits", limit.forbid_when)

    def reflex(self, situation: Situation) -> Decision | None:
        """The first that holds."""
        for when, decision in self.reflexes:
            if when(situation):
                return decision
        return None

    def blind_reflex(self, situation: Situation) -> str:
        """A reflex that cannot be told protects nothing, so it is a fault unless its sensor is optional."""
        for when, _ in self.reflexes:
            if when(situation) is None and not any(
                self._may_be_absent(name, situation) for name in when.variables
            ):
                return f"the reflex on {when} cannot be told: a value is missing or of another type"
        return ""

    def outcome(self, state: Situation) -> bool | None:
        if any(when(state) for when in self._failure):
            return False
        return True if any(when(state) for when in self._success) else None

    def begun(self, state: Situation) -> Iterator[DeclaredEvent]:
        """The events whose conditions hold, and did not at the last look."""
        for index, (event, when) in enumerate(self._events):
            if not when(state):
                self._holding.discard(index)
            elif index not in self._holding:
                self._holding.add(index)
                yield event

    def _may_be_absent(self, variable: str, situation: Situation) -> bool:
        feed = self._feeds.get(variable.partition(".")[0])
        return feed is not None and feed.spare and situation.get(feed.name) is None

    def _when(self, where: str, conditions: Mapping[str, Any]) -> When:
        known = {feature.name for feed in self._feeds.values() for feature in feed.features()}
        try:
            when = When(conditions)
            for variable in when.variables:
                feed = self._feeds.get(variable.partition(".")[0])
                if variable not in known and (not self._open_ended or (feed and feed.sensor.topic)):
                    raise InputError(unknown("variable", variable, known))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        return when
