"""What the examples share: their options, their brain, and their closing report."""

from __future__ import annotations

import argparse
import logging
import signal
import sys
from collections.abc import Callable
from typing import Any

from scp_body import InputError, SCPBody
from scp_body.brains import Brain, FunctionBrain, make_brain


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument(
        "--brain", default="scripted", help="scripted, PROVIDER:MODEL or python:FILE:FUNCTION"
    )
    options.add_argument("--memory", help="a file that keeps what is learned for the next run")
    options.add_argument("--error-budget", type=float, default=0.02, help="the share that may be wrong")
    options.add_argument("--seed", type=int, help="seeds the made-up input")
    return options


def brain_for(spec: str, teacher: Callable[..., Any]) -> Brain:
    if spec == "scripted":
        return FunctionBrain(teacher, name="the scripted teacher (no LLM)", scripted=True)
    return make_brain(spec)


def report(body: SCPBody, brain: Brain, mistakes: int) -> None:
    """A mistake is a decision that differs from the example's policy, whoever made it."""
    stats = body.stats()
    decisions, calls = stats["decisions"], stats["brain_calls"]
    saved = max(0, stats["local"] - stats["audits"])

    def share(count: int) -> str:
        return f"{count} ({count / max(decisions, 1):.2%})"

    print(f"brain:       {brain.name}")
    print(f"decisions:   {decisions}")
    print(f"brain calls: {share(calls)}, audits included")
    print(f"calls saved: {share(saved)}")
    print(f"unanswered:  {share(stats['guesses'])}, which got the fallback")
    print(f"mistakes:    {share(mistakes)}, with a budget of {body.settings.error_budget:.2%}")
    if stats["brain_problem"]:
        print(f"problem:     {stats['brain_problem']}")


def run(main: Callable[[], None]) -> None:
    """Run an example. SIGTERM ends it as Ctrl-C does, and bad input gets one line."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
