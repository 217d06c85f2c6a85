"""A picture of a replay: brain calls and wrong answers as the rows go by."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plexa_space.replay.feed import ASKED, WRONG, Savings
from scp_body.errors import InputError, MissingExtraError, unknown

try:
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter
except ImportError:
    raise MissingExtraError("--plot", "plot") from None


def check_target(path: Path) -> None:
    """Find a wrong file name before the replay, not after it."""
    kinds = FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in kinds:
        raise InputError(f"--plot {path}: {unknown('file type', path.suffix[1:], kinds)}")
    if not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {path.parent}")


def plot(results: Sequence[Savings], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    calls, errors = figure.subplots(1, 2)
    rows = np.arange(1, len(results[0].history) + 1)
    calls.plot(rows, rows, color="0.6", linestyle=":", label="no memory")
    for savings in results:
        history = np.frombuffer(savings.history, dtype=np.uint8)
        asked = np.cumsum(history == ASKED)
        (line,) = calls.plot(rows, asked, label=f"budget {savings.error_budget:g}")
        errors.plot(rows, np.cumsum(history == WRONG) / np.maximum(rows - asked, 1), color=line.get_color())
        errors.axhline(savings.error_budget, color=line.get_color(), linestyle="--", linewidth=0.8)
    calls.set(xlabel="decisions", title="Brain calls so far, audits included")
    calls.legend()
    errors.set(xlabel="decisions", title="Wrong share of local answers so far (dashed: budget)")
    errors.set_ylim(0, 1.5 * max(0.01, *(savings.error_budget for savings in results)))
    errors.yaxis.set_major_formatter(PercentFormatter(1))
    figure.savefig(path, dpi=120)
