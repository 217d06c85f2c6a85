"""What passes between the shared code and a provider's file."""

from __future__ import annotations

import math
import queue
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple, TypeVar

from scp_body.clock import REAL_CLOCK

T = TypeVar("T")
ReplyFormat = Literal["schema", "tools", "text"]
CONNECT_TIMEOUT = 5.0
LONGEST_WAIT = 3600.0
TOOL_PURPOSE = "Give your reply. Always call this, exactly once."


class Request(NamedTuple):
    """One request. `turns` are roles and texts. `schema` is in the provider's dialect for `format`.

    `temperature` is None where none may be sent. `cache` asks for the system text to be cached.
    """

    system: str
    turns: tuple[tuple[str, str], ...]
    format: ReplyFormat
    schema: dict[str, Any]
    temperature: float | None
    cache: bool
    timeout: float


class Usage(NamedTuple):
    """Token counts. `input` includes those read from and written to a cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Completion(NamedTuple):
    """A reply: its text, its tool calls as names and arguments, why it stopped, and the provider's counts."""

    text: str
    tool_calls: tuple[tuple[str, Any], ...]
    stop: str
    usage: Usage | None


class RequestError(Exception):
    """A request failed. `kind` says what to do about it.

    `down`: try again. `timeout`: it was sent, so it may be billed. `garbled`: so may this, and try
    again. `denied` (key, model or account), `invalid` and `too_long` (this request): never try again.
    `status` is the HTTP status, where the server gave one.
    """

    def __init__(
        self,
        kind: Literal["down", "timeout", "garbled", "denied", "invalid", "too_long"],
        reason: str,
        retry_after: float = 0.0,
    ) -> None:
        super().__init__(reason)
        self.kind = kind
        self.retry_after = retry_after
        self.status: int | None = None


def usage_of(*counts: Any, cache_apart: bool = False) -> Usage | None:
    """Usage from the counts for input, output, cache reads and cache writes, unless they make no sense.

    `cache_apart`: the provider leaves the cache's tokens out of the input's count.
    """
    counts = (*counts[:2], *(count or 0 for count in counts[2:]))
    if not all(type(count) is int and 0 <= count < 10**9 for count in counts):
        return None
    usage = Usage(*counts)
    cached = usage.cache_read + usage.cache_write
    usage = usage._replace(input=usage.input + cached if cache_apart else max(usage.input, cached))
    return usage if usage.input else None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asked us to wait, or 0. Header names are in lower case."""
    text = headers.get("retry-after", "0")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(text)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
        except ValueError:
            return 0.0
    return min(max(seconds, 0.0), LONGEST_WAIT) if math.isfinite(seconds) else 0.0


def within(seconds: float, work: Callable[[], T]) -> T:
    """Give up on `work` after `seconds`. An SDK's timeout is for each read, so a trickle outlasts it."""
    ended: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    REAL_CLOCK.spawn(work, ended.put)
    try:
        outcome = ended.get(timeout=seconds)
    except queue.Empty:
        raise RequestError("timeout", f"the server did not answer within {seconds:g} s") from None
    if (error := outcome.exception()) and not isinstance(error, RequestError):
        raise RequestError("garbled", f"the reply is not in the provider's form ({type(error).__name__})")
    return outcome.result()
