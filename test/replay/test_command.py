import json
import random

from typer.testing import CliRunner

from plexa_space.cli import build_app
from plexa_space.replay.recording import Recording


def write_log(path, rows, flip_from=None):
    rng, lines = random.Random(0), ["stamp,gap,action"]
    for index in range(rows):
        gap = rng.random()
        near = (gap < 0.4) != (flip_from is not None and index >= flip_from)
        lines.append(f"t{index},{gap},{'stop' if near else 'go'}")
    path.write_text("\n".join(lines))
    return path


def test_replay_reports_savings_within_the_default_budget_and_plots_them(tmp_path):
    log, picture = write_log(tmp_path / "log.csv", 600), tmp_path / "savings.png"
    arguments = [
        "replay",
        str(log),
        "--decision",
        "action",
        "--ignore",
        "stamp",
        "--json",
        "--plot",
        str(picture),
    ]
    result = json.loads(CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout)
    assert result["local"] + result["brain_calls"] == result["decisions"] == 600
    assert result["local"] > 400
    assert result["wrong"] <= result["error_budget"] * result["local"]
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_table_compares_budgets_and_names_a_column_that_never_repeats(tmp_path):
    arguments = ["replay", str(write_log(tmp_path / "log.csv", 120)), "--decision", "action"]
    shown = CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout
    assert all(budget in shown for budget in ("0.01", "0.02", "0.05", "0.1"))
    assert "stamp" in shown


def test_replay_never_looks_ahead(tmp_path):
    def history(flip_from):
        log = write_log(tmp_path / "log.csv", 400, flip_from)
        return Recording(log, "action", ["stamp"], None, "").replay(None, False, lambda: None).history

    steady, flipped = history(None), history(300)
    assert steady[:300] == flipped[:300]
    assert steady[300:] != flipped[300:]
