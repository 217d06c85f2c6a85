"""A laser scan, reduced to the nearest range in each sector, as REP 117 means its values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from scp_body.errors import InputError

BLOCKED = 0.0
_EDGE = 1e-3
"""Degrees. A beam on a sector's edge belongs to it, whatever float32 has made of its angle."""


class Sectors:
    """Named sectors as `[from, to]` in degrees, counter-clockwise from ahead, or a number of equal ones.

    A sector is blocked unless `min_valid` of the beams that would fill it are valid. What is further
    than `reach` metres counts as that far.
    """

    def __init__(
        self, sectors: int | Mapping[str, tuple[float, float]], min_valid: float, reach: float
    ) -> None:
        for name, (start, end) in () if isinstance(sectors, int) else sectors.items():
            if not 0 < end - start <= 360:
                raise InputError(
                    f"sector {name} is [{start:g}, {end:g}]; give the lower angle first, at most 360 degrees "
                    "apart, such as [-20, 20] for ahead or [160, 200] for behind"
                )
        if not sectors:
            raise InputError("sectors_deg is empty; name a sector, such as {front: [-20, 20]}")
        self._sectors = sectors
        self._min_valid = min_valid
        self._reach = reach
        self._geometry: tuple[float, float, int] | None = None

    def __call__(self, scan: Any) -> dict[str, float] | list[float]:
        """Metres. +inf is `range_max` and -inf is zero. NaN, 0 and what is out of bounds are invalid."""
        ranges = np.asarray(scan.ranges, float if isinstance(scan.ranges, (list, tuple)) else None)
        geometry = (scan.angle_min, scan.angle_increment, len(ranges))
        if geometry != self._geometry:
            self._lay_out(*geometry)
            self._geometry = geometry
        lowest, highest = ranges.dtype.type(scan.range_min), ranges.dtype.type(scan.range_max)
        if not 0 <= lowest < highest < math.inf:
            raise ValueError(f"the scan's range_min and range_max are {lowest} and {highest}")
        beams = ranges[self._beams]
        valid = ((beams >= lowest) & (beams <= highest) & (beams != 0)) | np.isinf(beams)
        nearest = np.minimum.reduceat(np.where(valid, beams, highest), self._starts).tolist()
        counts = np.add.reduceat(valid, self._starts, dtype=np.intp).tolist()
        found = [
            min(max(distance, 0.0), float(highest), self._reach) if count >= needed else BLOCKED
            for distance, count, needed in zip(nearest, counts, self._needed, strict=True)
        ]
        return found if isinstance(self._sectors, int) else dict(zip(self._sectors, found, strict=True))

    def _lay_out(self, first: float, increment: float, count: int) -> None:
        if not (count and increment and math.isfinite(first + increment)):
            raise ValueError(f"the scan has {count} beams, {increment} rad apart")
        if isinstance(self._sectors, int):
            members = np.array_split(np.arange(count), self._sectors)
            full: list[float] = [len(beams) for beams in members]
        else:
            angles, spans = np.degrees(first + increment * np.arange(count)), self._sectors.values()
            members = [
                np.flatnonzero((angles - start + _EDGE) % 360 <= end - start + 2 * _EDGE)
                for start, end in spans
            ]
            full = [(end - start) / abs(math.degrees(increment)) for start, end in spans]
        self._needed = [
            max(1.0, self._min_valid * size) if len(beams) else math.inf
            for beams, size in zip(members, full, strict=True)
        ]
        # reduceat cannot take an empty group, so a sector with no beams gets one, which it never uses.
        members = [beams if len(beams) else np.zeros(1, np.intp) for beams in members]
        self._beams = np.concatenate(members)
        self._starts = np.cumsum([0, *map(len, members[:-1])])
