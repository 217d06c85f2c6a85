"""Every benchmark at its tiny size, and the runner behind `make bench`. No timing is asserted."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"
TABLES = {
    "targets": 1, "interfaces": 1, "commands": 4, "lockstep": 1, "memory_speed": 1, "rules": 1,
    "bindings": 1, "transports": 3, "services": 3, "brains": 2, "storage": 4, "fleet": 3, "control": 3,
    "dashboard": 2, "learning": 2, "worlds": 2, "fleet_learning": 1, "small_model": 1, "soak": 1,
    "ros_nodes": 4,
}  # fmt: skip
"""How many each script prints."""
TABLE_WITH_A_ROW = re.compile(r"^(?:\|---)+\|\n\| \S", re.MULTILINE)


def bench(results, *arguments, **environment):
    options = ["--quick", f"--results={results}", f"--domain={os.environ['ROS_DOMAIN_ID']}", *arguments]
    command = [sys.executable, BENCHMARKS / "run.py", *options]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_every_script_is_tried_here():
    scripts = {file.stem for file in BENCHMARKS.glob("*.py")}
    assert scripts == {"run", *TABLES}


@pytest.mark.parametrize("script", TABLES)
def test_a_script_ends_well_and_prints_its_tables(script, tmp_path):
    done = bench(tmp_path, "--seed=7", "--only", script)
    assert done.returncode == 0, done.stderr
    kept = (tmp_path / f"{script}.md").read_text(encoding="utf-8")
    assert kept.startswith("Seed 7.")
    assert kept.rpartition("\nIt took")[0] in done.stdout
    tables, left_out = len(TABLE_WITH_A_ROW.findall(kept)), re.findall("Left out: .*", kept)
    if tables < TABLES[script] and left_out:
        pytest.skip(" ".join(left_out))
    assert tables == TABLES[script]


def test_the_run_goes_on_after_a_script_that_is_out_of_time_and_then_fails(tmp_path):
    done = bench(tmp_path, "--limit=0.01", "--only", "rules", "services")
    assert done.returncode == 1
    assert re.findall(r"\| (\w+) \|.*\| ended after 0.01 s", done.stdout) == ["rules", "services"]


def test_without_node_the_originals_are_left_out(tmp_path):
    for clone in ("SCP", "plexa"):
        (tmp_path / clone / "packages").mkdir(parents=True)
    done = bench(tmp_path, f"--originals={tmp_path}", "--only", "rules", PATH=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert "Left out: the originals; they need node" in done.stdout


def test_a_folder_without_the_originals_is_refused_before_anything_runs(tmp_path):
    done = bench(tmp_path, f"--originals={tmp_path}")
    assert done.returncode == 2
    assert "holds no clone named SCP" in done.stderr
