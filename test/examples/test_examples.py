import importlib
import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from support.remote import Remote, free_port

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SIZES = {
    "fraud_detector": "--accounts=3000",
    "web_server": "--requests=400",
    "log_monitor": "--lines=3000",
    "api_gateway": "--requests=400",
}


def command(name, *arguments):
    return [sys.executable, str(EXAMPLES / f"{name}.py"), *map(str, arguments)]


def run(name, *arguments, status=0):
    done = subprocess.run(command(name, *arguments), capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def figures(output):
    return {key: int(value) for key, value in re.findall(r"^([a-z ]+): +(\d+)", output, re.MULTILINE)}


@contextmanager
def serving(name, *arguments):
    with subprocess.Popen(
        command(name, "--port=0", *arguments), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().split()[-1]
            process.send_signal(signal.SIGTERM)
            assert "calls saved" in process.communicate(timeout=60)[0]
        finally:
            process.kill()


def fetch(url, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers), timeout=60) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, error.read()


@pytest.mark.parametrize("name", SIZES)
def test_each_example_decides_on_all_its_input_and_saves_most_calls(name):
    output = run(name, SIZES[name], "--seed=1")
    counts, size = figures(output), int(SIZES[name].partition("=")[2])
    assert "scripted teacher" in output
    assert (counts["decisions"], counts["unanswered"]) == (size, 0)
    assert counts["calls saved"] > size / 2 > counts["brain calls"] > 0
    assert counts["mistakes"] <= 0.02 * size
    assert ("rule sent back" in output and "days_since_creation" in output) == (name == "fraud_detector")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("fraud_detector", "allow"),
        ("web_server", "serve"),
        ("log_monitor", "ignore"),
        ("api_gateway", "forward"),
    ],
)
def test_each_example_takes_another_brain_and_counts_its_mistakes(name, word, tmp_path):
    (tmp_path / "brain.py").write_text(f"def lax(situation):\n    return {word!r}\n")
    output = run(name, SIZES[name], "--seed=1", f"--brain=python:{tmp_path / 'brain.py'}:lax")
    assert "scripted" not in output
    assert figures(output)["mistakes"] > 10


@pytest.mark.slow
def test_the_fraud_detector_sends_at_most_a_hundredth_to_the_brain():
    counts = figures(run("fraud_detector", "--accounts=100000", "--seed=2"))
    assert counts["decisions"] == 100_000
    assert counts["brain calls"] <= 1000
    assert counts["mistakes"] <= 2000


def test_the_fraud_guardrail_overrules_the_brain_and_a_bad_line_is_named(tmp_path):
    accounts = [{"account_age_hours": hours, "requests_per_hour": 50, "is_vpn": True} for hours in (2, 9000)]
    (tmp_path / "brain.py").write_text("def harsh(situation):\n    return 'block'\n")
    (tmp_path / "in.jsonl").write_text("\r\n".join([*map(json.dumps, accounts), "", "{}"]), "utf-8-sig")
    brain, verdicts = f"--brain=python:{tmp_path / 'brain.py'}:harsh", tmp_path / "out.jsonl"
    output = run("fraud_detector", tmp_path / "in.jsonl", brain, "--verdicts", verdicts, status=2)
    assert "line 4: account_age_hours" in output
    assert [json.loads(line)["verdict"] for line in verdicts.read_text().splitlines()] == ["block", "allow"]


@pytest.mark.slow
def test_the_web_server_serves_visitors_and_blocks_probes():
    with serving("web_server") as url:
        assert fetch(url + "/about") == (200, b"A small site.")
        assert fetch(url + "/.env")[0] == 403
        assert fetch(url + "/about", **{"User-Agent": "sqlmap/1.8"})[0] == 403


@pytest.mark.slow
def test_the_gateway_forwards_to_a_real_upstream_and_keeps_the_key_to_itself():
    with Remote() as upstream, serving("api_gateway", "--upstream", upstream.url, "--key=k1:paid") as url:
        assert fetch(url + "/health", **{"X-API-Key": "k1"}) == (200, b'{"ok": true}')
        assert fetch(url + "/health", **{"X-API-Key": "demo-paid"})[0] == 401
        assert ["X-API-Key" in headers for _, headers in upstream.requests] == [False]
        upstream.stop()
        assert fetch(url + "/health", **{"X-API-Key": "k1"})[0] == 502


@pytest.mark.slow
def test_with_a_brain_that_cannot_be_reached_an_example_falls_back_and_says_so(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"http://127.0.0.1:{free_port()}")
    output = run("web_server", "--requests=8", "--brain=ollama:llama3.2")
    assert figures(output)["unanswered"] == 8
    assert "problem:" in output


def test_the_log_is_followed_through_renames_and_truncations(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    log, old = tmp_path / "app.log", tmp_path / "app.log.1"

    def append(path, data):
        with path.open("ab") as file:
            file.write(data)

    steps = iter(
        [
            lambda: None,
            lambda: append(log, b"one\r\ntw"),
            lambda: append(log, b"o\n\xff\n"),
            lambda: (append(log, b"three\n"), log.rename(old)),
            lambda: append(log, b"four\n"),
            lambda: append(old, b"late\n"),
            lambda: log.write_bytes(b"cut, and longer than before\n"),
            lambda: log.write_bytes(b"last"),
        ]
    )

    def go_on():
        step = next(steps, None)
        return step is not None and (step() or True)

    lines = list(importlib.import_module("log_monitor").follow(log, False, go_on))
    assert lines == ["one", "two", "\ufffd", "three", "four", "late", "cut, and longer than before", "last"]
