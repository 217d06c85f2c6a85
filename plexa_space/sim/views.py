"""The viewer, frames and recordings. Each is drawn by a process of its own, so physics never waits."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from ctypes.util import find_library
from pathlib import Path
from typing import TYPE_CHECKING

from plexa_space.sim.shot import Shot, take_shot
from scp_body.errors import InputError, MissingExtraError, unknown

if TYPE_CHECKING:
    from plexa_space.sim.world import World

FRAME_RATES = {".gif": 10, ".mp4": 20, ".webm": 20, ".png": 2}
"""Frames a second, by the kind of file. A PNG holds the last frame alone."""


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class View:
    """Feeds a studio process `hz` shots a second of the world's time. It drops those it has no time for.

    `job` is "window", "frames" or "record". With `patient`, nothing is dropped: `show` waits.
    """

    def __init__(
        self,
        job: str,
        hz: float,
        *arguments: str,
        on_frame: Callable[[bytes], object] = lambda _: None,
        backlog: int = 1,
        patient: bool = False,
    ) -> None:
        self.problem = ""
        """Why the view has ended before its time, or ""."""
        self._hz = hz
        self._on_frame = on_frame
        self._patient = patient
        self._owed = 1.0
        self._shots: queue.Queue[Shot | None] = queue.Queue(backlog)
        self.ended = False
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._studio = subprocess.Popen(
            [sys.executable, "-m", "plexa_space.sim.studio", job, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        self._feeder = threading.Thread(target=self._feed, name=f"plexa-{job}", daemon=True)
        self._feeder.start()

    def show(self, world: World, note: Callable[[], str] = str) -> None:
        """Call this after each step. `note` gives further lines for the caption."""
        self._owed += world.dt * self._hz
        if self._owed >= 1 - 1e-9 and not self.ended and (self._patient or not self._shots.full()):
            frames = int(self._owed + 1e-9)
            self._owed -= frames
            self._shots.put(take_shot(world, note(), frames))

    def close(self) -> None:
        """End the studio at once."""
        self.ended = True
        self._studio.kill()
        self._finish()

    def _finish(self) -> None:
        self._shots.put(None)
        self._feeder.join()

    def _feed(self) -> None:
        studio = self._studio
        assert studio.stdin and studio.stdout
        with contextlib.suppress(BrokenPipeError), studio:
            while shot := self._shots.get():
                if not self.ended:
                    with contextlib.suppress(BrokenPipeError):
                        pickle.dump(shot, studio.stdin)
                        studio.stdin.flush()
                    self._hear()
            with contextlib.suppress(BrokenPipeError):
                studio.stdin.close()
            if not self.ended:
                self._hear()

    def _hear(self) -> None:
        """The studio answers each shot with bytes, and says last, as text, what went wrong if anything."""
        assert self._studio.stdout
        try:
            reply = pickle.load(self._studio.stdout)
        except (EOFError, pickle.UnpicklingError):
            reply = "" if self.ended else "the process that draws it has died"
        if isinstance(reply, str):
            self.problem, self.ended = reply, True
        elif reply:
            self._on_frame(reply)


class Recording(View):
    """A video, a GIF or a picture of the world. It needs no display."""

    def __init__(self, file: Path, *, patient: bool) -> None:
        kind = file.suffix.lower()
        if kind not in FRAME_RATES:
            raise InputError(f"record: {file}: {unknown('kind of file', kind, FRAME_RATES)}")
        if not all(map(importlib.util.find_spec, ("imageio_ffmpeg", "PIL"))):
            raise MissingExtraError("Recording", "sim")
        if file.is_dir() or not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
            raise InputError(
                f"record: {file} cannot be written; name a file in a folder that you may write to"
            )
        self.file = file
        super().__init__("record", FRAME_RATES[kind], str(file.resolve()), backlog=20, patient=patient)

    def close(self) -> None:
        """Return when the file is written, or `problem` says why it is not."""
        self._finish()


def offscreen_backend() -> str:
    """The value of MUJOCO_GL that draws without a window here."""
    if sys.platform != "linux" or has_display():
        return ""
    return "osmesa" if find_library("OSMesa") else "egl"
