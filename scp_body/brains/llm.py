"""A language model as a brain: the prompt, repairs, retries and accounts that all providers share."""

from __future__ import annotations

import logging
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from scp_body.brains.backoff import Backoff
from scp_body.brains.base import BrainError, Question, Thought
from scp_body.brains.endpoint import Endpoint
from scp_body.brains.formats import Formats
from scp_body.brains.ledger import Ledger
from scp_body.brains.prices import FREE, Price, flat_price, table_price
from scp_body.brains.prompt import Prompt, build_prompt, sendable
from scp_body.brains.reply import read_reply
from scp_body.brains.request import Completion, Request, RequestError, Usage, within
from scp_body.brains.settings import PROVIDER_CALLS_PER_MINUTE, BrainSettings
from scp_body.brains.summary import to_json, tokens
from scp_body.brains.vetting import Exchange, VettedBrain
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.errors import InputError

if TYPE_CHECKING:
    from scp_body.storage import Storage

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
        if not isinstance(model, str) or model.split() != [model]:
            raise InputError(f"{model!r} is not a model's name; write it as {self.provider} does")
        self.model = model
        self.settings = (settings or BrainSettings()).overridden(overrides)
        self.timeout = self.settings.timeout
        self.endpoint = Endpoint(model, self.key_variable)
        self._ready = False
        self._formats = Formats(self.settings)
        self._open()
        price = self._price()
        super().__init__(f"{self.provider}:{model}", priced=price is not None)
        rate = self.settings.calls_per_minute or (None if price is FREE else PROVIDER_CALLS_PER_MINUTE)
        self._new_ledger = lambda: Ledger(self.name, price, rate, self.settings.spend_per_day, storage, clock)
        self._ledger = self._new_ledger()
        self._closed = False
        self._opening = threading.Lock()
        self._backoff = Backoff(clock)

    @abstractmethod
    def _open(self) -> None:
        """Import the SDK, and fill in `endpoint` and what `_formats` may try. No network."""

    @abstractmethod
    def _complete(self, request: Request) -> Completion:
        """Send one request, once. Raises RequestError."""

    @abstractmethod
    def _probe(self) -> int | None:
        """Try the server at no cost; give the model's context in tokens, if told. Raises RequestError."""

    @abstractmethod
    def _disconnect(self) -> None:
        """Close what `_open` opened."""

    def _lacking(self) -> str:
        """What is missing before any request can be made, with its fix."""
        return ""

    def _listed_price(self) -> Price | None:
        return table_price(self.provider, self.model)

    def check(self, question: Question | None = None) -> list[str]:
        problems, context = [], None
        try:
            context = within(min(self.timeout, CHECK_TIMEOUT), self._ready_then_probe)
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
        stats = super().stats() | self._ledger.stats()
        if not stats["problem"] and (capped := self._ledger.problem()):
            stats["problem"] = f"{self.name}: {capped}"
        return stats

    def close(self) -> None:
        """Let go of connections and files. A brain that several bodies share opens them again if asked."""
        with self._opening:
            self._closed, self._ready = True, False
            self._ledger.close()
            self._disconnect()

    def _get_ready(self) -> None:
        with self._opening:
            if self._closed:
                self._open()
                self._ledger, self._closed = self._new_ledger(), False
        if lacking := self._lacking():
            raise RequestError("denied", lacking)
        self._ready = True

    def _ready_then_probe(self) -> int | None:
        self._get_ready()
        return self._probe()

    def _price(self) -> Price | None:
        prices = (self.settings.input_price, self.settings.output_price)
        if prices[0] is None or prices[1] is None:
            return self._listed_price()
        return flat_price(prices[0], prices[1]) if any(prices) else FREE

    def _scrub(self, text: str) -> str:
        return self.endpoint.scrub(text)

    def _converse(self, exchange: Exchange) -> Callable[[], Thought]:
        question = exchange.question
        deadline = time.monotonic() + self.timeout
        prompt = build_prompt(question, self.settings.token_budget)
        last, hide = "", self.endpoint.hide
        corrections: list[str] = []

        def next_reply() -> Thought:
            nonlocal last, prompt
            turns = [("user", prompt.user)]
            if question.correction:
                corrections.append(question.correction)
                self._formats.note(corrections)
                again = f"That was not accepted: {question.correction[:600]}. Give the whole reply again."
                turns += [("assistant", last[:2000].strip() or "(nothing)"), ("user", sendable(again))]
            with self._backoff.turn():
                completion = self._request(prompt, tuple(turns), deadline, exchange)
            text = hide(completion.text)
            last = sendable(hide("\n".join(map(_written, completion.tool_calls))) or text)
            if completion.stop in _CUT_SHORT:  # A rule is the long part, and the decision can do without.
                prompt = prompt._replace(form=prompt.form._replace(variables=()))
            self._check_stop(completion.stop)
            thought = read_reply(text, completion.tool_calls, prompt.form)
            sent = hide(f"{prompt.system}\n\n{prompt.user}")
            return replace(thought, prompt=sent, reply=last, reason=sendable(hide(thought.reason)))

        self._tally.add(events_dropped=sum(prompt.dropped.values()))
        return next_reply

    def _check_stop(self, stop: str) -> None:
        """A reply that was cut short or filtered is unusable even if it parses."""
        if stop in _CUT_SHORT:
            limit = self.settings.max_output_tokens
            raise InputError(
                f"the reply was cut off at {limit} tokens (max_output_tokens); be brief, and give no rule"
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
        retries = 0
        while (left := deadline - time.monotonic()) > 0:
            if not self._ready:
                try:
                    within(left, self._get_ready)
                except RequestError as error:
                    raise self._backoff.failed(error) from None
                continue
            request = self._formats.request(prompt, turns, left)
            try:
                completion = self._send(request, exchange)
            except RequestError as error:
                if error.kind == "too_long":
                    self._backoff.succeeded()
                    raise BrainError("rejected", str(error)) from None
                if error.kind == "invalid" and self._formats.give_up(request, str(error)):
                    log.info("%s: %s; trying without that", self.name, self._scrub(str(error)))
                    continue
                self._backoff.hold(error)
                pause = max(error.retry_after, FIRST_RETRY * 2**retries)
                spent = retries == self.settings.retries or time.monotonic() + pause >= deadline
                if spent or error.kind not in ("down", "garbled"):
                    raise self._backoff.failed(error) from None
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
        ledger = self._ledger
        entry = ledger.begin(Usage(size, self.settings.max_output_tokens))
        exchange.requests += 1
        started = time.monotonic()
        try:
            completion = within(request.timeout, lambda: self._complete(request))
        except RequestError as error:
            seconds = time.monotonic() - started
            billed = error.kind in ("timeout", "garbled")
            ledger.end(entry, None if billed else Usage(0, 0), seconds, error.kind)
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
            dollars=ledger.end(entry, usage, seconds) or 0.0,
        )
        return completion

    def _late(self) -> RequestError:
        return RequestError(
            "timeout", f"no reply within {self.timeout:g} s; brain_settings.timeout allows longer"
        )

    def _with_options(self, body: dict[str, Any]) -> dict[str, Any]:
        """The body with the user's `options`. One that is a mapping adds to a field of the same name."""
        for name, value in self.settings.options.items():
            both = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if both else value
        return body


def _written(call: tuple[str, Any]) -> str:
    return to_json({"name": call[0], "arguments": call[1]})
