"""Runs a plan to its end, watching the space's statistics."""

from __future__ import annotations

import json
import logging
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from plexa_space.ros.plan import Plan
from plexa_space.ros.supervisor import Supervisor
from scp_body.ros.process import BAD_INPUT, STOP_SIGNALS

log = logging.getLogger(__name__)
Show = Callable[[float, dict[str, Any]], object]
"""Gets the seconds that the run has lasted, and the space's statistics."""
START_WITHIN = 120.0
LISTEN_AFTER = 1.2
"""Seconds. Where the runner joins the graph before the space, DDS often takes 3 s to connect the two."""
WATCHDOG_TIME = 1.0
"""Seconds that a watchdog gets to stop the robot, after the last body has died."""
MAX_RESTARTS = 3


class RunError(Exception):
    """A run could not go on. `status` is the exit status that fits."""

    def __init__(self, reason: str, status: int = 1) -> None:
        super().__init__(reason)
        self.status = status


class Runner:
    """The run's time starts when every body has joined. `problems` lists the nodes that died."""

    def __init__(self, plan: Plan, show: Show) -> None:
        self.problems: list[str] = []
        self._plan = plan
        self._show = show
        self._supervisor = Supervisor(plan, sys.stderr)
        self._ended = self._crowded = False
        self._restarts = 0
        self._goal = plan.scenario.goal
        self._began: float | None = None if plan.named("space") and plan.named("body") else time.monotonic()
        self._shown = self._space_began = 0.0
        self._launched = time.monotonic()

    def run(self, seconds: float | None) -> None:
        """Return, with every process gone, after `seconds`, a signal or the world's end. Raises RunError."""
        os.environ.update(self._plan.environment)
        for number in (*STOP_SIGNALS, signal.SIGTSTP):  # Ctrl-Z must not leave a robot moving unwatched.
            signal.signal(number, self._end)
        try:
            for process in self._plan.processes:
                self._supervisor.start(process)
            self._watch(float("inf") if seconds is None else seconds)
        finally:
            self._supervisor.stop()
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)

    def _end(self, *_: object) -> None:
        self._ended = True

    def _watch(self, seconds: float) -> None:
        """ROS is imported only now, while the nodes are already starting."""
        while time.monotonic() < self._launched + LISTEN_AFTER and not self._ended:
            time.sleep(0.05)
        from scp_msgs.msg import Stats

        from plexa_space.ros.onlooker import onlooker
        from scp_body.ros.qos import NEWS

        reports: deque[Any] = deque()
        with onlooker("run") as (node, executor):
            node.create_subscription(Stats, f"{self._plan.space}/stats", lambda it: reports.append(it), NEWS)
            while not (self._ended or self._is_over(seconds)):
                executor.spin_once(0.1)
                while reports:
                    self._hear(reports.popleft())
                self._tend()

    def _is_over(self, seconds: float) -> bool:
        """Whether the time is up. Raises RunError if the run cannot begin."""
        now = time.monotonic()
        if self._began is None and now - self._launched > START_WITHIN:
            raise RunError(f"not every body joined the space within {START_WITHIN:g} s")
        if self._crowded:
            raise RunError(
                f"another space is running as {self._plan.space}; end it, or give this run "
                "its own ROS_DOMAIN_ID or namespace:=NAME"
            )
        # The last statistics should cover the whole time, but a dead space sends none.
        return self._shown >= seconds or (self._began is not None and now - self._began > seconds + 1)

    def _hear(self, report: Any) -> None:
        stats = json.loads(report.json)
        spaces = [child.pid for process, child in self._supervisor.running.items() if process.role == "space"]
        if spaces and stats["pid"] not in spaces:
            # Of two spaces of one name the younger gives way, however late it hears of the other.
            self._crowded |= stats["uptime"] > time.monotonic() - (self._space_began or self._launched)
            return
        self._space_began = self._space_began or time.monotonic() - stats["uptime"]
        self._goal = stats["goal"]
        ticking = {name for name, figures in stats["bodies"].items() if figures.get("ticks")}
        if self._began is None and ticking.issuperset(self._plan.named("body")):
            self._began = time.monotonic()
        if self._began is not None:
            self._shown = time.monotonic() - self._began
            self._show(self._shown, stats)
            self._ended |= stats.get("world", {}).get("finished", False)

    def _tend(self) -> None:
        """Bodies outlive their space, which is started again, and each other."""
        for process, status in self._supervisor.reap():
            how = f"on {signal.Signals(-status).name}" if status < 0 else f"with status {status}"
            problem = f"the {process.role} node {process.name} ended {how}"
            if process.role == "view":
                if status:
                    log.warning("%s; the run goes on", problem)
            elif status == BAD_INPUT:
                raise RunError(f"the {process.role} node {process.name} could not start", BAD_INPUT)
            elif process.role == "world" and status == 0:
                self._ended = True
            elif self._began is None or process.role == "world":
                raise RunError(problem)
            elif process.role != "body" and self._restarts < MAX_RESTARTS:
                self._restarts += 1
                log.warning("%s; starting it again", problem)
                if process.role == "space":  # It must not take the bodies back to an earlier goal.
                    process = replace(process, arguments=(*process.arguments, f"goal:={self._goal}"))
                self._supervisor.start(process)
            elif process.role == "body" and any(each.role == "body" for each in self._supervisor.running):
                self.problems.append(problem)
                log.error("%s; the others go on", problem)
            else:
                time.sleep(WATCHDOG_TIME)
                raise RunError(problem)
