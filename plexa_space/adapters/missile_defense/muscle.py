"""Aiming, and the tracks that this launcher answers for. Places are in metres from it: x right, z up."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from scp_body import tool
from scp_body.bindings import Muscle
from scp_body.messages import Event
from scp_body.situation import Situation

SHOT_SPEED, REACH = 60.0, 30.0
"""Metres a second, and metres to either side."""
COVER = 24.0
"""Metres to either side that it defends. Sectors overlap, so that no track is passed back and forth."""
DANGER = 8.0
"""Metres from a burst within which a friend is at risk: the blast, and a margin."""
RELOAD = 1.0


class Track(NamedTuple):
    """`ours` is 1 if it came in over this launcher's sector."""

    id: float
    x: float
    z: float
    dx: float
    dz: float
    heat: float
    transponder: float
    ours: float

    def after(self, seconds: float) -> tuple[float, float]:
        return self.x + self.dx * seconds, self.z + self.dz * seconds

    def flight(self) -> float:
        """The seconds that a shot takes to meet it."""
        seconds = 0.0
        for _ in range(4):
            seconds = math.hypot(*self.after(seconds)) / SHOT_SPEED
        return seconds

    def lands(self) -> str:
        if self.dz >= 0:
            return "nowhere"
        x, _ = self.after(-self.z / self.dz)
        return "left" if x < -COVER else "right" if x > COVER else "here"


class Launcher(Muscle):
    def __init__(self, **options: Any) -> None:
        self.target: Track | None = None
        self.duties: dict[float, float] = {}
        """By the id of each of its tracks, the time from which that needs a decision."""
        self.shots, self.loaded_at = 0, -math.inf
        super().__init__(**options)

    @tool
    def fire(self) -> None:
        """Shoot at the track. Reloading takes 1 s."""
        if target := self._put_off(self.target.flight() + 0.5 if self.target else 0.0):
            self.shots, self.loaded_at = self.shots % 1000 + 1, self.clock.now() + RELOAD
            self.set_actuators(shot=[self.shots, *target.after(target.flight())])

    @tool
    def pass_left(self) -> None:
        """Hand the track to the next launcher on the left."""
        self._hand_over(self.sensors["post"]["number"] - 1)

    @tool
    def pass_right(self) -> None:
        """Hand the track to the next launcher on the right."""
        self._hand_over(self.sensors["post"]["number"] + 1)

    @tool
    def ignore(self) -> None:
        """Drop the track for good, as harmless."""
        self._put_off(math.inf)

    @tool(safe=True)
    def hold_fire(self) -> None:
        """Do nothing yet, and keep the track."""

    def on_event(self, event: Event) -> None:
        if event.payload["post"] == self.sensors.get("post", {}).get("number"):
            self.duties[event.payload["track"]] = -math.inf

    def sense(self) -> None:
        numbers, now = self.sensors["tracks"], self.clock.now()
        tracks = {numbers[i]: Track(*numbers[i : i + 8]) for i in range(0, len(numbers), 8)}
        duties = {id: -math.inf for id, track in tracks.items() if track.ours} | self.duties
        # A neighbour's word can come before the radar's, so a track newer than any here is kept.
        newest = max(tracks, default=0)
        self.duties = {id: at for id, at in duties.items() if id in tracks or (id > newest and at < now)}
        due = [track for id, track in sorted(tracks.items()) if self.duties.get(id, math.inf) <= now]
        # What is flying into reach can wait until it is there.
        due = [t for t in due if abs(t.after(t.flight())[0]) <= REACH or t.x * t.dx > 0]
        in_hand = [t for t in due if self.target and t.id == self.target.id]
        target = self.target = next(iter(in_hand + due), None)
        if target:
            flight = target.flight()
            friends = (t.after(flight) for t in tracks.values() if t.transponder)
            self.set_state(
                transponder=bool(target.transponder),
                heat=round(target.heat, 2),
                lands=target.lands(),
                friend_in_blast=any(math.dist(place, target.after(flight)) < DANGER for place in friends),
            )

    def situation(self) -> Situation | None:
        """An empty sky needs no decision."""
        return super().situation() if self.target else None

    def busy(self) -> bool:
        return self.clock.now() < self.loaded_at

    def _hand_over(self, post: float) -> None:
        """At the end of the row there is nobody to take it, so it stays."""
        if 0 <= post < self.sensors["post"]["of"] and (target := self._put_off(math.inf)):
            self.emit("handover", {"track": target.id, "post": post})

    def _put_off(self, seconds: float) -> Track | None:
        """Give up the track in hand. If it is still in the sky after `seconds`, it comes up again."""
        target, self.target = self.target, None
        if target:
            self.duties[target.id] = self.clock.now() + seconds
        return target
