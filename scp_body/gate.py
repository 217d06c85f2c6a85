"""The one gate before every actuator. Whatever raises, times out or is unclear is refused."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real

from scp_body.clock import Clock
from scp_body.decision import Decision, ToolCall, as_call
from scp_body.errors import InputError, unknown
from scp_body.guardrails import Guardrail, consult
from scp_body.limits import Limit
from scp_body.messages import Manifest, Refusal
from scp_body.rules import When
from scp_body.situation import Situation
from scp_body.tools import Toolbox, UnknownToolError

FORBIDDEN = ("unknown_tool", "bad_arguments", "limit", "guardrail")
"""The refusals that are about the decision itself, and not about the moment."""


class Gate:
    """Says what may run. `stopped` and `fault` hold the reason while nothing but the safe tool may."""

    def __init__(
        self, manifest: Manifest, limits: Iterable[Limit], guardrails: Iterable[Guardrail], clock: Clock
    ) -> None:
        self.guardrails = list(guardrails)
        self.stopped = ""
        self.fault = ""
        self._clock = clock
        self._last_run: dict[str, float] = {}
        self.declare(manifest, limits)

    def declare(self, manifest: Manifest, limits: Iterable[Limit]) -> None:
        """Guard these tools from now on. If a limit does not fit them, nothing changes."""
        toolbox = Toolbox(manifest.tools)
        self._limits = [_compiled(limit, toolbox) for limit in limits]
        self.toolbox = toolbox
        self.safe_call = ToolCall(manifest.safe_tool) if manifest.safe_tool else None

    @property
    def restricts(self) -> bool:
        """Whether the situation can make a valid call forbidden."""
        return bool(self.guardrails or self._limits)

    def admit(self, situation: Situation, decision: Decision) -> ToolCall | Refusal:
        """The call to run now, which a guardrail may have replaced, or why none may run."""
        call = as_call(decision)
        if call == self.safe_call:
            return call
        if self.stopped:
            return Refusal("stopped", self.stopped)
        if self.fault:
            return Refusal("sensors", self.fault)
        vetted = self.vet(situation, call)
        if isinstance(vetted, Refusal):
            return vetted
        call = as_call(vetted)
        if call.tool not in self.toolbox.specs:
            return Refusal("unknown_tool", unknown("tool", call.tool, self.toolbox.specs))
        return self._too_soon(call) or call

    def vet(self, situation: Situation, decision: Decision) -> Decision | Refusal:
        """What may be done in a situation, at any time: contract, limits and guardrails.

        A body with tools shows its guardrails a ToolCall, also for a decision given as a name.
        """
        if as_call(decision) == self.safe_call:
            return decision
        if refusal := self._breach(situation, decision):
            return refusal
        if not self.guardrails:
            return decision
        shown = as_call(decision) if self.toolbox.specs else decision
        word = consult(self.guardrails, situation, shown)
        if word is shown:
            return decision
        if isinstance(word, Refusal) or as_call(word) == self.safe_call:
            return word
        return self._breach(situation, word) or word

    def forbids(self, situation: Situation, call: ToolCall, *, begun: bool = False) -> Refusal | None:
        """Why a limit forbids a call in this state, whether it is to begin or to go on."""
        for limit, forbidden in self._limits:
            applies = limit.tool in ("*", call.tool) and not (begun and limit.only_at_start)
            if forbidden and applies and (holds := forbidden(situation)) is not False:
                doubt = "" if holds else ", and the state does not tell"
                return Refusal("limit", f"{call.tool} is forbidden when {forbidden}{doubt}")
        return None

    def ran(self, call: ToolCall) -> None:
        """Note a call that is being run, for the limits on rates."""
        if self._limits and call != self.safe_call:
            self._last_run[call.tool] = self._last_run["*"] = self._clock.now()

    def _breach(self, situation: Situation, decision: Decision) -> Refusal | None:
        try:
            call = self.toolbox.check(decision)
        except InputError as error:
            return Refusal(
                "unknown_tool" if isinstance(error, UnknownToolError) else "bad_arguments", str(error)
            )
        except Exception as error:
            return Refusal(
                "bad_arguments", f"{as_call(decision).tool}'s arguments cannot be checked: {error!r}"
            )
        for limit, _ in self._limits:
            if limit.tool not in ("*", call.tool):
                continue
            for name, (low, high) in limit.ranges.items():
                value = call.arguments.get(
                    name, self.toolbox.arguments(call.tool).get(name, {}).get("default")
                )
                items = () if value is None else value if isinstance(value, (list, tuple)) else (value,)
                if not all(isinstance(item, Real) and low <= float(item) <= high for item in items):
                    return Refusal("limit", f"{call.tool}.{name} is {value!r}; the limit is {low} to {high}")
        return self.forbids(situation, call)

    def _too_soon(self, call: ToolCall) -> Refusal | None:
        for limit, _ in self._limits:
            if limit.max_rate and call != self.safe_call and limit.tool in ("*", call.tool):
                last = self._last_run.get(limit.tool)
                if last is not None and self._clock.now() - last < 1 / limit.max_rate - 1e-9:
                    return Refusal("rate", f"{call.tool} may run {limit.max_rate:g} times a second")
        return None


def _compiled(limit: Limit, toolbox: Toolbox) -> tuple[Limit, When | None]:
    """A limit that names nothing real would protect nothing, so it is an error."""
    if tools := toolbox.specs:
        if limit.tool != "*" and limit.tool not in tools:
            raise InputError(f"limit: {unknown('tool', limit.tool, ['*', *tools])}")
        arguments = {name for tool in tools if limit.tool in ("*", tool) for name in toolbox.arguments(tool)}
        for name in limit.ranges.keys() - arguments:
            raise InputError(f"limit on {limit.tool}: {unknown('argument', name, arguments)}")
    if limit.max_rate is not None and not limit.max_rate > 0:
        raise InputError(f"limit on {limit.tool}: max_rate is {limit.max_rate!r}; it must be above 0")
    return limit, When(limit.forbid_when) if limit.forbid_when else None
