"""A language model as a brain: the prompt, repairs, retries and accounts that all providers share."""

from __future__ import annotations

import logging
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from scp_body.brains.backoff import Backoff
from scp_body.brains.base import BrainError, Question, Thought
from scp_body.brains.formats import Formats
from scp_body.brains.ledger import Ledger
from scp_body.brains.prices import FREE, Price, flat_price, table_price
from scp_body.brains.prompt import Prompt, build_prompt, sendable
from scp_body.brains.reply import read_reply
from scp_body.brains.request import Completion, Request, RequestError, Usage
from scp_body.brains.settings import PROVIDER_CALLS_PER_MINUTE, BrainSettings
from scp_body.brains.summary import to_json, tokens
from scp_body.brains.vetting import Exchange, VettedBrain
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.errors import InputError

if TYPE_CHECKING:
    from scp_body.storage import Storage

T = TypeVar("T")
log = logging.getLogger(__name__)

FIRST_RETRY = 0.25
CHECK_TIMEOUT = 8.0
_CUT_SHORT = ("length", "max_tokens")
_FINISHED = (
    "",
    "stop",
    "eos",
    "eos_token",
    "end_turn",
    "stop_sequence",
    "tool_use",
    "tool_calls",
    "function_call",
)
_KEY_LIKE = re.compile(r"\b(?:sk-|tgp_|ABSK|A[KS]IA)[\w*.+/=-]{8,}")


class LLMBrain(VettedBrain):
    """A provider's model. Further keywords are fields of BrainSettings: `OllamaBrain("qwen3", timeout=60)`.

    Spend is kept in `storage` or, without one that lasts, in a file under `$ROS_HOME/plexa/`.
    """

    provider: ClassVar[str]
    key_variable: ClassVar[str]

    def __init__(
        self,
        model: str,
        *,
        settings: BrainSettings | None = None,
        storage: Storage | None = None,
        clock: Clock = REAL_CLOCK,
        **overrides: Any,
    ) -> None:
        if not isinstance(model, str) or not re.fullmatch(r"[^\s]+", model):
            raise InputError(
                f"{model!r} is not a model's name; write it as {self.provider} does, without spaces"
            )
        self.model = model
        self.settings = (settings or BrainSettings()).overridden(overrides)
        self.timeout = self.settings.timeout
        self.address = ""
        self._keys: list[str] = []
        self._formats = Formats(self.settings)
        self._open()
        price = self._price()
        super().__init__(f"{self.provider}:{model}", priced=price is not None)
        rate = self.settings.calls_per_minute or (None if price is FREE else PROVIDER_CALLS_PER_MINUTE)
        self._ledger = Ledger(self.name, price, rate, self.settings.spend_per_day, storage, clock)
        self._backoff = Backoff(clock)

    @abstractmethod
    def _open(self) -> None:
        """Import the SDK, and set `address`, `_keys` and what `_formats` may try. No network."""

    @abstractmethod
    def _complete(self, request: Request) -> Completion:
        """Send one request, once. Raises RequestError."""

    @abstractmethod
    def _probe(self) -> int | None:
        """Try the server at no cost, and give the model's context in tokens if it says. Raises RequestError."""

    def _lacking(self) -> str:
        """What is missing before any request can be made, with its fix."""
        return ""

    def _listed_price(self) -> Price | None:
        return table_price(self.provider, self.model)

    def check(self, question: Question | None = None) -> list[str]:
        problems, context = [], None
        try:
            context = _within(min(self.timeout, CHECK_TIMEOUT), self._ready_then_probe)
        except RequestError as error:
            problems.append(str(error))
        try:
            size = build_prompt(question, self.settings.token_budget).tokens if question else 0
            if context and size > context:
                problems.append(
                    f"the prompt takes about {size} tokens, and the model's context holds {context}; "
                    "lower brain_settings.token_budget, or choose a model with a longer context"
                )
        except BrainError as error:
            problems.append(str(error))
        problems += filter(None, [self._ledger.problem()])
        return [f"{self.name}: {self._scrub(problem)}" for problem in problems]

    def stats(self) -> dict[str, Any]:
        return super().stats() | self._ledger.stats()

    def close(self) -> None:
        self._ledger.close()

    def _ready_then_probe(self) -> int | None:
        if lacking := self._lacking():
            raise RequestError("denied", lacking)
        return self._probe()

    def _price(self) -> Price | None:
        prices = (self.settings.input_price, self.settings.output_price)
        if prices[0] is None or prices[1] is None:
            return self._listed_price()
        return flat_price(prices[0], prices[1]) if any(prices) else FREE

    def _scrub(self, text: str) -> str:
        return _KEY_LIKE.sub("[key]", self._hide(text))

    def _hide(self, text: str) -> str:
        for key in self._keys:
            if len(key) >= 8:  # A shorter one is a local server's stand-in, such as "ollama".
                text = text.replace(key, "[key]")
        return text

    def _converse(self, exchange: Exchange) -> Callable[[], Thought]:
        question = exchange.question
        deadline = time.monotonic() + self.timeout
        prompt = build_prompt(question, self.settings.token_budget)
        last = ""

        def next_reply() -> Thought:
            nonlocal last
            turns = [("user", prompt.user)]
            if question.correction:
                again = f"That was not accepted: {question.correction[:600]}. Reply again in full, with that mended."
                turns += [
                    ("assistant", sendable(last[:2000].strip() or "(nothing)")),
                    ("user", sendable(again)),
                ]
            with self._backoff.turn():
                completion = self._request(prompt, tuple(turns), deadline, exchange)
            text = self._hide(completion.text)
            last = self._hide("\n".join(map(_written, completion.tool_calls))) or text
            self._check_stop(completion.stop)
            thought = read_reply(text, completion.tool_calls, prompt.form)
            return replace(
                thought, prompt=self._hide(f"{prompt.system}\n\n{prompt.user}"), reply=sendable(last)
            )

        self._tally.add(events_dropped=sum(prompt.dropped.values()))
        return next_reply

    def _check_stop(self, stop: str) -> None:
        """A reply that was cut short or filtered is unusable even if it parses."""
        if stop in _CUT_SHORT:
            limit = self.settings.max_output_tokens
            raise InputError(
                f"the reply was cut off at {limit} tokens (brain_settings.max_output_tokens); be brief"
            )
        if stop.startswith(("malformed_", "schema_")):
            raise InputError(f"the reply was malformed ({stop})")
        if stop not in _FINISHED:
            self._tally.add(errors=1)
            raise BrainError("bad_reply", f"the provider stopped the reply: {stop:.60}")

    def _request(
        self, prompt: Prompt, turns: tuple[tuple[str, str], ...], deadline: float, exchange: Exchange
    ) -> Completion:
        """The one retry layer."""
        if lacking := self._lacking():
            raise self._backoff.failed("rejected", lacking)
        retries = 0
        while (left := deadline - time.monotonic()) > 0:
            request = self._formats.request(prompt, turns, left)
            try:
                completion = self._send(request, exchange)
            except RequestError as error:
                reason = self._scrub(str(error))
                if error.kind == "invalid":
                    if not self._formats.give_up(request, reason):
                        raise BrainError("rejected", reason, retry_after=1.0) from None
                    log.info("%s: %s; trying without that", self.name, reason)
                    continue
                if error.retry_after:
                    self._backoff.hold(reason, error.retry_after)
                pause = max(error.retry_after, FIRST_RETRY * 2**retries)
                code = {"denied": "rejected", "timeout": "timeout"}.get(error.kind, "unreachable")
                if (
                    code != "unreachable"
                    or retries == self.settings.retries
                    or time.monotonic() + pause >= deadline
                ):
                    raise self._backoff.failed(code, reason) from None
                retries += 1
                time.sleep(pause)
            else:
                self._backoff.succeeded()
                return completion
        raise BrainError("timeout", str(self._late()))

    def _send(self, request: Request, exchange: Exchange) -> Completion:
        """One request, within the caps and on the accounts."""
        size = tokens(
            "".join((request.system, *(text for _, text in request.turns), to_json(request.schema)))
        )
        entry = self._ledger.begin(Usage(size, self.settings.max_output_tokens))
        exchange.requests += 1
        started = time.monotonic()
        try:
            completion = _within(request.timeout, lambda: self._complete(request))
        except RequestError as error:
            seconds = time.monotonic() - started
            billed = error.kind in ("timeout", "garbled")
            self._ledger.end(entry, None if billed else Usage(0, 0), seconds, error.kind)
            self._tally.add(calls=1, errors=1, seconds=seconds)
            raise self._late() if error.kind == "timeout" else error from None
        seconds = time.monotonic() - started
        usage = completion.usage or Usage(size, tokens(completion.text + to_json(completion.tool_calls)))
        self._tally.add(
            calls=1,
            billed_calls=1,
            estimated_calls=int(completion.usage is None),
            seconds=seconds,
            input_tokens=usage.input,
            output_tokens=usage.output,
            dollars=self._ledger.end(entry, usage, seconds) or 0.0,
        )
        return completion

    def _late(self) -> RequestError:
        return RequestError(
            "timeout", f"no reply within {self.timeout:g} s; brain_settings.timeout allows longer"
        )

    def _unreachable(self, cause: BaseException) -> RequestError:
        """An SDK's own words are left out: they can quote a header."""
        return RequestError(
            "down", f"cannot reach {self.address} ({type(cause).__name__}); {self._how_to_reach()}"
        )

    def _how_to_reach(self) -> str:
        return "check that the server is running, the network, and brain_settings.base_url"

    def _how_to_get_model(self) -> str:
        return "check its name, and brain_settings.base_url"

    def _no_model(self) -> RequestError:
        return RequestError(
            "denied", f"{self.address} has no model {self.model!r}; {self._how_to_get_model()}"
        )

    def _with_options(self, body: dict[str, Any]) -> dict[str, Any]:
        """The body with the user's `options`. One that is a mapping adds to a field of the same name."""
        for name, value in self.settings.options.items():
            both = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if both else value
        return body

    def _refused(self, status: int, body: Any, wait: float = 0.0) -> RequestError:
        error = self._explained(status, body, wait)
        error.status = status
        return error

    def _explained(self, status: int, body: Any, wait: float) -> RequestError:
        """The error for an HTTP status. A server's words about a key are left out: they can quote it."""
        while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
            code, body = body.get("code"), inner
            status = {"insufficient_quota": 402, "model_not_found": 404}.get(str(code), status)
        said = f"HTTP {status}: {' '.join(self._hide(str(body)[:5000]).split()):.300}"
        if status == 401:
            return RequestError(
                "denied", f"{self.address} refused the key (HTTP 401); set {self.key_variable}"
            )
        if status == 404:
            return self._no_model()
        if status in (402, 403):
            return RequestError(
                "denied", f"{said}; check the account's credit and its access to {self.model}"
            )
        if status in (408, 409, 424, 429) or status >= 500:
            return RequestError("down", said, wait)
        if re.search(r"context|too long|too many (input )?tokens", said, re.IGNORECASE):
            said += "; lower brain_settings.token_budget or max_output_tokens"
        return RequestError("invalid", said)


def _written(call: tuple[str, Any]) -> str:
    return to_json({"name": call[0], "arguments": call[1]})


def _within(seconds: float, work: Callable[[], T]) -> T:
    """Give up on `work` after `seconds`. An SDK's timeout is for each read, so a trickle outlasts it."""
    outcome: list[Any] = []

    def run() -> None:
        try:
            outcome.append(work())
        except RequestError as error:
            outcome.append(error)
        except Exception as error:
            outcome.append(
                RequestError("garbled", f"the reply is not in the provider's form ({type(error).__name__})")
            )

    worker = threading.Thread(target=run, name="plexa-request", daemon=True)
    worker.start()
    worker.join(seconds)
    if not outcome:
        raise RequestError("timeout", f"the server did not answer within {seconds:g} s")
    if isinstance(outcome[0], RequestError):
        raise outcome[0]
    return outcome[0]
