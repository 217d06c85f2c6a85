"""Starts a plan's processes without `ros2 launch`, and ends them in a safe order."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from typing import IO

from plexa_space.ros.plan import Plan, Process
from scp_body.ros.process import PARENT_VARIABLE

STOP_ORDER = (("body",), ("watchdog",), ("world", "space", "view"))
"""Bodies go first, so that the robot hears their last command and the space their last lesson."""
GRACE = 30.0
"""Seconds that a process gets to stop and save before it is killed."""


class Supervisor:
    """Whatever the processes print goes to `output`."""

    def __init__(self, plan: Plan, output: IO[str]) -> None:
        self._plan = plan
        self._output = output
        self.running: dict[Process, subprocess.Popen[bytes]] = {}

    def start(self, process: Process) -> None:
        """Each has a process group of its own, so a Ctrl-C at the terminal reaches it only by `stop`."""
        self.running[process] = subprocess.Popen(
            [sys.executable, "-m", process.module, *process.arguments, *self._plan.ros_arguments],
            env=os.environ | self._plan.environment | {PARENT_VARIABLE: str(os.getpid())},
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            # Not a new session: Linux shares the CPU out by session, and a niced worker would lose its nice.
            preexec_fn=os.setpgrp,
        )

    def reap(self) -> list[tuple[Process, int]]:
        """The processes that have ended since the last call, with their exit statuses."""
        ended = [
            (process, child.returncode) for process, child in self.running.items() if child.poll() is not None
        ]
        for process, _ in ended:
            _kill_group(self.running.pop(process))
        return ended

    def stop(self) -> None:
        for roles in STOP_ORDER:
            children = [self.running.pop(process) for process in list(self.running) if process.role in roles]
            for child in children:
                child.terminate()
                child.send_signal(signal.SIGCONT)
            deadline = time.monotonic() + GRACE
            for child in children:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(deadline - time.monotonic())
                _kill_group(child)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    """End it if it still runs, with any worker that it has left."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
