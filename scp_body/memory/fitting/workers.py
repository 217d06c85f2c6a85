"""The process that fits, so that no fit holds up a tick's interpreter. It lives only while there is work."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

from scp_body.clock import REAL_CLOCK, Clock, Timer
from scp_body.memory.fitting.job import Fitted, Job

IDLE_LIFE = 20.0
"""Seconds. Starting again costs a second or two of imports."""
LONG_QUEUE = 8
"""Jobs. In a longer queue, bodies that have the same lessons take one another's models."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
Holds = Callable[[Iterable[str]], bool]
"""Whether the one who wants a fit trusts some lessons."""
Recent = deque[tuple[Job, Fitted]]
_IN_LOCKSTEP: WeakKeyDictionary[Clock, Recent] = WeakKeyDictionary()


def fit_in_lockstep(job: Job, holds: Holds, clock: Clock) -> Fitted:
    """Fit here and now. Bodies on one clock that have the same lessons take one another's models."""
    from scp_body.memory.fitting.fit import fit

    recent = _IN_LOCKSTEP.setdefault(clock, deque(maxlen=4))
    if not (fitted := _already_done(recent, job, holds)):
        recent.appendleft((job, fitted := fit(job)))
    return fitted


def _already_done(recent: Recent, job: Job, holds: Holds) -> Fitted | None:
    return next((fitted for done, fitted in recent if done.covers(job) and holds(done.ids)), None)


class Worker:
    """One for all the bodies of a process. Its child ends when its input does, so never outlives us."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._idle: Timer | None = None
        self._queue: dict[int, Job] = {}
        self._recent: Recent = deque(maxlen=4)
        self._crowded = False
        self.users = 0

    def fit(self, job: Job, holds: Holds) -> Fitted:
        """Blocks, so it is called off the tick."""
        self._queue[id(job)] = job
        self._crowded |= len(self._queue) > LONG_QUEUE
        try:
            with self._lock:
                if not self._crowded:
                    return self._run(job)
                if fitted := _already_done(self._recent, job, holds):
                    return fitted
                queue = reversed(list(self._queue.values()))
                newest = next((other for other in queue if other.covers(job) and holds(other.ids)), job)
                self._recent.appendleft((newest, fitted := self._run(newest)))
                return fitted
        finally:
            del self._queue[id(job)]
            if not self._queue:
                self._crowded = False

    def _run(self, job: Job) -> Fitted:
        if self._idle:
            self._idle.cancel()
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            result = pickle.load(process.stdout)
        finally:
            self._idle = REAL_CLOCK.after(IDLE_LIFE, self._end_if_idle)
        if isinstance(result, str):
            raise RuntimeError(result)
        return result

    def end(self) -> None:
        """A fit that is under way fails."""
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()

    def _end_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                self.end()
            finally:
                self._lock.release()


WORKER = Worker()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    jobs, results, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    from scp_body.memory.fitting.fit import fit

    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            job = pickle.load(jobs)
            try:
                result: Fitted | str = fit(job)
            except Exception as error:
                result = repr(error)
            pickle.dump(result, results)
            results.flush()
    os._exit(0)
