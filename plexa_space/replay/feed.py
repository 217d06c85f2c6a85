"""Recorded decisions, one at a time, through a body's memory. Nothing is seen before its turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scp_body.body import SCPBody
from scp_body.decision import Decision
from scp_body.errors import InputError
from scp_body.situation import Situation

ASKED, RIGHT, WRONG = range(3)


class Row(NamedTuple):
    """A situation, and what the teacher decided in it."""

    situation: Situation
    decision: Decision


@dataclass(frozen=True, slots=True)
class Savings:
    """What one error budget would have saved. `history` has ASKED, RIGHT or WRONG for each row."""

    error_budget: float
    history: bytes
    audits: int
    notes: tuple[str, ...]

    def summary(self) -> dict[str, float]:
        asked, wrong, decisions = self.history.count(ASKED), self.history.count(WRONG), len(self.history)
        local = decisions - asked
        return {
            "error_budget": self.error_budget,
            "decisions": decisions,
            "local": local,
            "brain_calls": asked,
            "wrong": wrong,
            "audits": self.audits,
            "local_share": local / decisions,
            "wrong_share": wrong / local if local else 0.0,
        }


def feed(body: SCPBody, rows: Sequence[Row], progress: Callable[[], object] = lambda: None) -> Savings:
    """The memory learns a row's decision only where it asks for it, as it would with a live brain."""
    history, unlearned = bytearray(), ""
    for situation, decision in rows:
        try:
            answer = body.decide_locally(situation)
        except InputError as error:
            raise InputError(f"row {len(history) + 1}: {error}") from None
        if answer is not None:
            history.append(RIGHT if body.local_memory.agree(answer.decision, decision) else WRONG)
        else:
            history.append(ASKED)
            try:
                body.learn_from_brain(situation, decision, origin="recording")
            except InputError as error:
                unlearned = (
                    unlearned
                    or f"Some rows could not be learned, the first being row {len(history)}: {error}"
                )
        progress()
    stats = body.stats()
    notes = (*filter(None, [unlearned]), *stats["memory"]["why_few"])
    return Savings(body.settings.error_budget, bytes(history), stats["audits"], notes)
