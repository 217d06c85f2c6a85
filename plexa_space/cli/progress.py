"""What `plexa run` prints: a row for each stretch of the run, and a summary."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from plexa_space.cli.terminal import as_text, measures
from plexa_space.notation import counted
from scp_body.brains import format_cost

COUNTS = ("decisions", "local", "guesses", "brain_calls", "failures")
ROW_EVERY = 5.0
_BODY_PROBLEMS = {"stopped": "the emergency stop is latched: ", "fault": ""}
_ROW = "{:>8}  {:>9}  {:>6}  {:>7}  {:>11}  {:>8}  {:>7}"


def _figures(label: str, counts: Mapping[str, Any], tick_hz: float) -> str:
    share = f"{counts['local'] / counts['decisions']:.0%}" if counts["decisions"] else "-"
    rest = (counts[name] for name in ("guesses", "brain_calls", "failures"))
    return _ROW.format(label, counts["decisions"], share, *rest, f"{tick_hz:.1f}")


class Progress:
    """Each row counts its own few seconds, so that learning shows as figures that drop."""

    def __init__(self) -> None:
        self._stats: Mapping[str, Any] = {}
        self._seconds = self._row_began = 0.0
        self._before = dict.fromkeys(COUNTS, 0)
        self._tick_sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._told_of_approval = False
        self._live = sys.stdout.isatty()

    def update(self, seconds: float, stats: Mapping[str, Any]) -> None:
        """Take a space's statistics, with `failures`, at this time into the run."""
        if not self._stats:
            self._print(
                _ROW.format("time", "decisions", "local", "guesses", "brain calls", "failures", "tick Hz")
            )
        if stats.get("waiting_for_approval") and not self._told_of_approval:
            self._told_of_approval = True
            self._print("A call waits for approval. See `plexa approve`, in another terminal.")
        self._stats, self._seconds = stats, seconds
        rates = {
            name: body["tick_hz"] for name, body in stats["bodies"].items() if body["presence"] == "present"
        }
        for name, rate in rates.items():
            self._tick_sums[name][0] += rate
            self._tick_sums[name][1] += rate > 0
        if any(stats[name] < self._before[name] for name in COUNTS):  # A node was started again.
            self._before = {name: min(stats[name], self._before[name]) for name in COUNTS}
        counts = {name: stats[name] - self._before[name] for name in COUNTS}
        row = _figures(f"{seconds:.0f} s", counts, min(rates.values(), default=0.0))
        if seconds >= self._row_began + ROW_EVERY:
            self._row_began = seconds - seconds % ROW_EVERY
            self._before = {name: stats[name] for name in COUNTS}
            self._print(row)
        elif self._live:
            self._print(row, end="\r")

    def result(self) -> dict[str, Any]:
        """The last statistics. `tick_hz` is a mean over the run: each body's, and at the top the slowest."""
        rates = {name: total / count for name, (total, count) in self._tick_sums.items() if count}
        bodies = {
            name: body | {"tick_hz": rates.get(name, 0.0)}
            for name, body in self._stats.get("bodies", {}).items()
        }
        whole = {"seconds": self._seconds, "tick_hz": min(rates.values(), default=0.0), "bodies": bodies}
        return {**dict.fromkeys(COUNTS, 0), **self._stats, **whole}

    def summarise(self) -> None:
        if not self._stats:
            return
        result = self.result()
        self._print(_figures("in all", result, result["tick_hz"]))
        if len(result["bodies"]) > 1:
            for name, body in result["bodies"].items():
                extras = measures(body.get("extras", {}))
                self._print("  ".join([_figures("", body, body["tick_hz"]), name, *extras]))
        brain = result["brain"]
        if brain.get("scripted"):
            self._print("\nBrain: the scripted teacher, which is no LLM and costs nothing.")
        else:
            spent, saved = format_cost(brain.get("cost")), format_cost(result["money_saved"])
            self._print(f"\nBrain: {brain.get('name')}. Spent: {spent}. Saved by local answers: {saved}.")
        if refused := result.get("refused"):
            self._print(
                f"The gate refused {counted(refused, 'call')}; the audit trail (`plexa logs`) says why."
            )
        problems = {brain.get("problem"), result["storage_problem"]}
        for name, body in result["bodies"].items():
            problems |= {
                body.get(key) and f"{name}: {label}{body[key]}" for key, label in _BODY_PROBLEMS.items()
            }
        for problem in sorted(filter(None, problems)):
            self._print(f"Problem: {as_text(problem)}")

    def _print(self, text: str, end: str = "\n") -> None:
        print("\x1b[K" * self._live + text, end=end, flush=True)
