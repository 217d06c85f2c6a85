"""Every core, for the studies that time nothing."""

from __future__ import annotations

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def every_core() -> Iterator[ProcessPoolExecutor]:
    """Its processes are new ones, so their NumPy heeds the script's limit of one thread."""
    pool = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
