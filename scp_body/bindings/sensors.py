"""A body's sensors: the newest message of each, its value, and whether it can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from scp_body.bindings.embodiment import Sensor
from scp_body.bindings.geometry import towards
from scp_body.bindings.reductions import NotInMessage, reduction_of
from scp_body.errors import InputError, unknown
from scp_body.situation import Feature


class Feed:
    """One sensor. Ages are by the body's own steady clock, so a driver's clock may be anywhere."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor = sensor
        self.name = sensor.name
        try:
            self.read, self.parts = reduction_of(sensor)
            for key in ("range", "unit"):
                given = getattr(sensor, key)
                for part in given.keys() - set(self.parts) if isinstance(given, dict) else ():
                    raise InputError(f"{key}: {unknown('part', part, self.parts)}")
        except InputError as error:
            raise InputError(f"sensor {sensor.name}: {error}") from None
        self.timeout = math.inf if isinstance(sensor.timeout, str) else sensor.timeout
        self.spare = sensor.spare
        self.fresh_until = -math.inf
        self.stamp: tuple[int, int] | None = None
        self.silence = f"nothing has come on {sensor.topic}"

    def take(self, message: Any, now: float) -> Any:
        """The value in a message, or None. A stamp that stands still does not make it any fresher."""
        try:
            value = self.read(message)
        except NotInMessage as error:
            self.silence = f"{self.sensor.topic}: {error}"
            return None
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            self.silence, self.fresh_until, self.stamp = f"{self.sensor.topic}: {error}", -math.inf, None
            return None
        time = getattr(getattr(message, "header", None), "stamp", None)
        stamp = None if time is None else (time.sec, time.nanosec)
        if stamp is None or stamp != self.stamp or stamp == (0, 0):
            self.fresh_until, self.stamp, self.silence = now + self.timeout, stamp, ""
        elif not self.silence:
            self.silence = f"the stamp on {self.sensor.topic} has stood still for {self.timeout:g} s"
        return value

    def why_stale(self) -> str:
        return self.silence or f"nothing has come on {self.sensor.topic} for {self.timeout:g} s"

    def features(self) -> list[Feature]:
        sensor = self.sensor

        def of(given: Any, part: str, default: Any) -> Any:
            return given.get(part, default) if isinstance(given, dict) else given

        return [
            Feature(
                f"{sensor.name}.{part}".rstrip("."),
                of(sensor.range, part, None),
                sensor.resolution,
                sensor.weight,
                of(sensor.unit, part, ""),
                sensor.description,
            )
            for part in self.parts or ("",)
        ]


class Sensors:
    """`values` holds what is fresh, by name. `fault` says why a needed sensor is not there, or is ""."""

    def __init__(self, sensors: Sequence[Sensor]) -> None:
        self.values: dict[str, Any] = {}
        self.fault = ""
        self.feeds = {sensor.name: Feed(sensor) for sensor in sensors}
        bound = (feed for feed in self.feeds.values() if feed.sensor.topic)
        self._bound = sorted(bound, key=lambda feed: bool(feed.sensor.goal))
        self._newest: dict[str, Any] = {}
        self._by_topic: dict[str, list[Feed]] = {}
        for feed in self._bound:
            self._by_topic.setdefault(feed.sensor.topic, []).append(feed)
            if feed.sensor.goal and isinstance(feed.sensor.goal, str):
                places = [each.name for each in self._bound if {"x", "y"} <= set(each.parts)]
                if feed.sensor.goal not in places:
                    what = "sensor with `field: [x, y]`"
                    raise InputError(f"sensor {feed.name}: goal: {unknown(what, feed.sensor.goal, places)}")
        self.refresh(0.0)

    def deliver(self, topic: str, message: Any, now: float) -> None:
        for feed in self._by_topic.get(topic, ()):
            if (value := feed.take(message, now)) is not None:
                self._newest[feed.name] = value

    def refresh(self, now: float) -> None:
        values, fault = self.values, ""
        for feed in self._bound:
            value = self._newest[feed.name] if now <= feed.fresh_until else None
            if value is not None and feed.sensor.goal:
                value = self._towards(feed.sensor.goal, value)
            if value is not None:
                values[feed.name] = value
            elif feed.spare:
                values[feed.name] = feed.sensor.default
            else:
                values.pop(feed.name, None)
                why = feed.why_stale() if now > feed.fresh_until else f"there is no {feed.sensor.goal}"
                fault = fault or f"sensor {feed.name}: {why}"
        self.fault = fault

    def last_seen(self) -> dict[str, Any]:
        """Each sensor's last good value, however old. A goal's is not kept."""
        kept = {name: value for name, value in self._newest.items() if not self.feeds[name].sensor.goal}
        return self.values | kept

    def _towards(self, goal: tuple[float, float] | str, pose: list[float]) -> dict[str, float] | None:
        if not isinstance(goal, str):
            return towards(pose, *goal)
        place = self.values.get(goal)
        return towards(pose, place["x"], place["y"]) if place else None
