"""The verbs that need a running space."""

from __future__ import annotations

import concurrent.futures
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from plexa_space.control.history import History
from plexa_space.control.journal import KEPT, Journal
from plexa_space.control.problems import problems_in
from plexa_space.control.shapes import Count, Data, Limit, decision_data, event_data, fields
from scp_body.decision import Source, ToolCall
from scp_body.errors import InputError, unknown
from scp_body.tools import Toolbox

if TYPE_CHECKING:
    from plexa_space.space import Space

Seconds = Annotated[float, Field(ge=0, le=120)]
CONFIRM_WITHIN = 3.0


class Live:
    """`stats` gives the space's figures. `follow` has decisions reported, and tells if they were already."""

    VERBS = (
        "stats", "status", "history", "bodies", "decisions", "events", "waiting",
        "approve", "goal", "stop", "release", "invoke",
    )  # fmt: skip

    def __init__(
        self,
        space: Space,
        stats: Callable[[], Data] | None = None,
        follow: Callable[[], bool] = lambda: True,
    ) -> None:
        self.space = space
        self.journal = Journal(space.clock, space.rules.rules)
        self._stats = stats or space.stats
        self._follow = follow
        self._history = History(self._stats, self.journal.rule_changes.look)
        self._began = time.monotonic()
        space.listen(self.journal.hear)

    def close(self) -> None:
        self._history.close()
        self.space.unlisten(self.journal.hear)

    def stats(self) -> Data:
        """The space's figures."""
        return self._stats()

    def status(self) -> Data:
        """The figures without the bodies' states, and what is wrong in sentences."""
        stats = self._stats()
        for body in stats["bodies"].values():
            del body["state"]
            body["problems"] = problems_in(body)
        problems = [f"{name}: {each}" for name, body in stats["bodies"].items() for each in body["problems"]]
        seconds = time.monotonic() - self._began
        return stats | {"running": True, "seconds": seconds, "problems": problems_in(stats) + problems}

    def history(self, after: float = 0.0, points: Limit = 300) -> Data:
        """Samples of the figures, later than the time `after`."""
        return {"samples": self._history.since(after, points)}

    def bodies(self, body: str = "") -> Data:
        """Each body's figures and state, and the tools and features of those that are present."""
        manifests = {manifest.body: fields(manifest) for manifest in self.space.manifests()}
        found = self._stats()["bodies"]
        self._check_known(body)
        return {
            "bodies": [
                {"name": name, **stats, "problems": problems_in(stats), "manifest": manifests.get(name)}
                for name, stats in found.items()
                if body in ("", name)
            ]
        }

    def decisions(
        self,
        body: str = "",
        source: Source | Literal[""] = "",
        refused: bool = False,
        after: Count = 0,
        limit: Limit = 50,
    ) -> Data:
        """The latest decisions after a cursor, oldest first. Older ones are passed over."""
        self._check_known(body)
        catching_up = not self._follow()
        found, cursor = self.journal.decisions.newest(
            lambda key: body in ("", key[0]) and source in ("", key[1]) and key[2] >= refused, after, limit
        )
        decisions = [decided for _, _, decided in found]
        self.journal.hold(decisions)
        return {
            "decisions": list(map(decision_data, decisions)),
            "cursor": cursor,
            "catching_up": catching_up,
        }

    def events(self, body: str = "", after: Count = 0, limit: Limit = 50) -> Data:
        """The latest events after a cursor, oldest first."""
        self._check_known(body)
        found, cursor = self.journal.events.newest(lambda key: body in ("", key[0]), after, limit)
        return {"events": [event_data(when, event) for _, when, event in found], "cursor": cursor}

    def waiting(self) -> Data:
        """The calls that wait for approval, oldest first, with the seconds `left`."""
        requests, now = self.space.waiting(), self.space.clock.wall()
        heard, _ = self.journal.requests.newest(lambda _: True, 0, KEPT * len(requests))
        came = {request.id: when for _, when, request in reversed(heard)}
        return {
            "waiting": [
                fields(each)
                | {"text": str(each.call), "left": max(0.0, came.get(each.id, now) + each.timeout - now)}
                for each in requests
            ]
        }

    def approve(
        self,
        id: str,
        word: Literal["approve", "deny", "edit"] = "approve",
        tool: str = "",
        arguments: Data | None = None,
        reason: str = "",
    ) -> Data:
        """A person's word on a waiting call. An edit with no other `tool` keeps the arguments not given."""
        waiting = {request.id: request for request in self.space.waiting()}
        if id not in waiting:
            raise InputError(f"{unknown('waiting call', id, waiting)}. A call that waits too long is refused")
        call, edit = waiting[id].call, None
        if tool or arguments is not None:
            kept = call.arguments if tool in ("", call.tool) else {}
            edit = ToolCall(tool or call.tool, {**kept, **(arguments or {})})
            for manifest in self.space.manifests():
                if manifest.body == waiting[id].body:  # After a slip of the pen, the call still waits.
                    Toolbox(manifest.tools).check(edit)
        self.space.approve(id, word, edit, reason)
        return {"id": id, "body": waiting[id].body, "word": word, "text": str(edit or call)}

    def goal(self, goal: str | None = None) -> Data:
        """Read the goal, or change it."""
        before = self.space.goal
        if goal is not None:
            if not goal.strip():
                raise InputError("the goal is empty; say what the brain is to achieve")
            self.space.set_goal(goal)
        return {"goal": self.space.goal, "before": before}

    def stop(self, reason: str = "", body: str = "") -> Data:
        """Latch the emergency stop, and say which bodies have confirmed it."""
        self.space.estop(reason, body or None)
        return self._confirm(body, stopped=True)

    def release(self, body: str = "") -> Data:
        """Release the emergency stop, and say which bodies have confirmed it."""
        self.space.release(body or None)
        return self._confirm(body, stopped=False)

    def invoke(
        self, body: str, tool: str, arguments: Data | None = None, wait: Seconds = 30.0, by: str = "a person"
    ) -> Data:
        """Call a tool through its body's gate. Unless it is `done` within `wait`, it may yet run.

        A call that is `shadowed` passed the gate of a body in shadow, and so did not run.
        """
        self._check_known(body)
        call = ToolCall(tool, arguments or {})
        self.space.note("command", f"{by} sent {call}", body)
        try:
            result = self.space.invoke(body, call).result(wait)
        except concurrent.futures.TimeoutError:
            return {"done": False, "ok": False, "value": None, "refusal": None, "shadowed": False}
        shadowed = result.ok and bool(self._stats()["bodies"].get(body, {}).get("shadow"))
        outcome = {"ok": result.ok, "value": result.value, "refusal": result.refusal}
        return {"done": True, **outcome, "shadowed": shadowed}

    def _check_known(self, body: str) -> None:
        if body and all(manifest.body != body for manifest in self.space.manifests()):
            known = self._stats()["bodies"]
            if body not in known:
                raise InputError(unknown("body", body, known))

    def _confirm(self, body: str, *, stopped: bool) -> Data:
        deadline, pause = time.monotonic() + CONFIRM_WITHIN, 0.002
        while True:
            asked = {
                name: stats
                for name, stats in self._stats()["bodies"].items()
                if name == body or (not body and stats["presence"] != "left")
            }
            present = [name for name, stats in asked.items() if stats["presence"] == "present"]
            confirmed = [name for name in present if bool(asked[name].get("stopped")) == stopped]
            if confirmed == present or time.monotonic() > deadline:
                return {
                    "confirmed": confirmed,
                    "unconfirmed": [name for name in asked if name not in confirmed],
                }
            time.sleep(pause)
            pause = min(2 * pause, 0.05)
