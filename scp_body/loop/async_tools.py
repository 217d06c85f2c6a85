"""Running `async def` tools off the tick, where they can be cancelled."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from scp_body.clock import Clock


class _SteppedLoop(asyncio.SelectorEventLoop):
    """An event loop whose sleeps follow a lockstep clock."""

    def __init__(self, clock: Clock) -> None:
        self._plexa_clock = clock
        super().__init__()

    def time(self) -> float:
        return self._plexa_clock.now()


class AsyncTools:
    """One event loop for a body: on a thread of its own or, in lockstep, moved on by `step`."""

    def __init__(self, clock: Clock) -> None:
        self._loop = _SteppedLoop(clock) if clock.lockstep else asyncio.new_event_loop()
        self._thread = None
        self._unfinished: dict[asyncio.Future[Any], Callable[[asyncio.Future[Any]], object]] = {}
        self.closed = False
        if not clock.lockstep:
            self._thread = threading.Thread(target=self._loop.run_forever, name="plexa-tools", daemon=True)
            self._thread.start()

    @property
    def here(self) -> bool:
        """Whether the caller is one of the tools, which must not wait for another."""
        return self._thread is threading.current_thread()

    def start(
        self, work: Awaitable[Any], done: Callable[[asyncio.Future[Any]], object]
    ) -> Callable[[], object]:
        """Begin `work`, and return how to cancel it. `done` is called once it has really ended."""
        tasks: list[asyncio.Future[Any]] = []

        def begin() -> None:
            tasks.append(asyncio.ensure_future(work))
            self._unfinished[tasks[0]] = done
            tasks[0].add_done_callback(lambda task: self._unfinished.pop(task)(task))

        self._loop.call_soon_threadsafe(begin)
        return lambda: self._loop.call_soon_threadsafe(lambda: tasks[0].cancel())

    def step(self) -> None:
        """In lockstep, run what is due. A wake-up takes a few rounds of the loop to reach its end."""
        for _ in range(0 if self._thread else 4):
            self._loop.call_soon(self._loop.stop)
            self._loop.run_forever()

    def close(self, patience: float = 2.0) -> None:
        """Give what still runs, such as an async safe tool, `patience` seconds to end."""

        async def finish() -> None:
            deadline = self._loop.time() + patience
            # The end of one can begin another: the safe tool, once more.
            while self._loop.time() < deadline:
                await asyncio.sleep(0.002)
                await asyncio.sleep(0)
                if not self._unfinished:
                    break
            self._loop.stop()

        if self._thread is None:
            self.step()
        else:
            asyncio.run_coroutine_threadsafe(finish(), self._loop)
            if not self.here:
                self._thread.join(patience + 1)
        self.closed = True
        if not self._loop.is_running():
            abandoned = self._loop.create_future()
            abandoned.cancel()
            while self._unfinished:
                self._unfinished.popitem()[1](abandoned)
            self._loop.close()
