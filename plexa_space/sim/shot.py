"""One moment of a world, as much of it as is needed to draw it in another process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plexa_space.sim.world import World

OF_DATA = ("qpos", "mocap_pos", "mocap_quat")
OF_MODEL = ("geom_rgba", "geom_pos", "geom_size")
ALARM_FOR = 1.5
"""Seconds for which a failure is named in the view."""


@dataclass(frozen=True, slots=True)
class Shot:
    """`alarm` names a recent failure. In a recording, a shot stands for `frames` frames."""

    xml: str
    arrays: Mapping[str, Any]
    camera: Mapping[str, Any]
    caption: str
    alarm: str
    frames: int = 1


def take_shot(world: World, note: str = "", frames: int = 1) -> Shot:
    arrays = {name: getattr(world.data, name).copy() for name in OF_DATA}
    arrays |= {name: getattr(world.model, name).copy() for name in OF_MODEL}
    failures, last = sum(kinds.total() for kinds in world.failures.values()), world.last_failure
    alarm = f"{last.body}: {last.kind}" if last and world.time - last.time < ALARM_FOR else ""
    caption = "\n".join(filter(None, (f"{world.time:.1f} s   failures: {failures}", world.caption(), note)))
    return Shot(world.xml, arrays, dict(world.camera()), caption, alarm, frames)
