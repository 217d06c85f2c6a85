"""The event loop that async brains run on. It is one loop, so that their clients outlive a call."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable
from typing import Any

from scp_body.brains.base import BrainError

_LOOP = asyncio.new_event_loop()
threading.Thread(target=_LOOP.run_forever, name="plexa-async-brains", daemon=True).start()


def run(pending: Awaitable[Any], timeout: float) -> Any:
    """Wait for the result, and cancel the work after `timeout` seconds."""

    async def finish() -> Any:
        try:
            return await pending
        except SystemExit as error:  # It would end the loop, and every later call with it.
            raise RuntimeError(f"exit({error})") from error

    future = asyncio.run_coroutine_threadsafe(finish(), _LOOP)
    if not concurrent.futures.wait([future], timeout).done:
        future.cancel()
        raise BrainError("timeout", f"no reply within {timeout:g} s")
    return future.result()
