"""A second brain that the user named, for when the first gives no answer."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any

from scp_body.brains.base import Brain, BrainError, Question, Thought
from scp_body.errors import InputError

log = logging.getLogger(__name__)
_SUMMED = ("calls", "errors", "input_tokens", "output_tokens", "estimated_calls")


class FallbackBrain(Brain):
    """Asks `first`, then `second`. Each has its own deadline, and an answer names the one that gave it."""

    def __init__(self, first: Brain, second: Brain) -> None:
        if second.scripted and not first.scripted:
            raise InputError(
                f"the scripted {second.name} cannot stand in for {first.name}: its lessons are kept apart"
            )
        self.first, self.second = first, second
        self.name, self.scripted = first.name, first.scripted
        self.timeout = first.timeout + second.timeout
        self._told = ""

    def ask(self, question: Question) -> Thought:
        try:
            thought = self.first.ask(question)
        except BrainError as error:
            failed = error
        else:
            self._told = ""
            return thought
        if failed.code != self._told:
            self._told = failed.code
            log.warning("%s: %s; asking the fallback %s", self.name, failed, self.second.name)
        try:
            thought = self.second.ask(question)
        except BrainError as error:
            raise BrainError(
                failed.code,
                f"{failed}; the fallback {self.second.name} failed too: {error}",
                failed.requests + error.requests,
                min(failed.retry_after, error.retry_after),
            ) from error.__cause__
        return replace(thought, requests=failed.requests + thought.requests)

    def check(self, question: Question | None = None) -> list[str]:
        return self.first.check(question) + [
            f"fallback: {problem}" for problem in self.second.check(question)
        ]

    def stats(self) -> dict[str, Any]:
        first, second = self.first.stats(), self.second.stats()
        stats: dict[str, Any] = (
            first | {name: first[name] + second[name] for name in _SUMMED} | {"fallback": second}
        )
        stats["unanswered"] = second["unanswered"]
        if second["calls"]:
            stats["latency"] = (
                sum(part["latency"] * part["calls"] for part in (first, second)) / stats["calls"]
            )
            stats["cost"] = (
                None if None in (first["cost"], second["cost"]) else first["cost"] + second["cost"]
            )
        if first["problem"]:
            stats["problem"] += f"; {second['problem'] or f'the fallback {self.second.name} is answering'}"
        return stats

    def close(self) -> None:
        self.first.close()
        self.second.close()
