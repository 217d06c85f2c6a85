"""When the next decision is due, and when the next question may be asked."""

from __future__ import annotations

from scp_body.loop.context import Context

NEVER = float("-inf")
FIRST_PAUSE = 0.25


class Pace:
    """Keeps a body to `decision_hz`, whichever layer answers. Times are steady seconds."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._due = self._quiet_until = NEVER
        self._pause = 0.0

    def reset(self) -> None:
        self._due = NEVER
        self.ask_freely()

    @property
    def period(self) -> float:
        settings = self._context.settings
        return 1 / settings.decision_hz if settings.decision_hz else settings.stands_for

    def is_due(self, now: float) -> bool:
        """Due on the nearest tick, so that jitter costs no whole tick."""
        return now >= self._due - 0.5 / self._context.settings.tick_hz

    def decided(self, now: float) -> None:
        period = self.period
        self._due = self._due + period if abs(now - self._due) < period / 2 else now + period

    def skip_one(self) -> None:
        self._due += self.period

    def due_in(self, seconds: float) -> None:
        self._due = self._context.clock.now() + seconds

    def may_ask(self, now: float) -> bool:
        return now >= self._quiet_until

    def back_off(self, longest: float, at_least: float = 0.0) -> None:
        """Asking was in vain: wait twice as long as last time, up to `longest`."""
        self._pause = min(longest, max(FIRST_PAUSE, 2 * self._pause))
        self._quiet_until = self._context.clock.now() + max(self._pause, at_least)

    def ask_freely(self) -> None:
        self._pause, self._quiet_until = 0.0, NEVER
