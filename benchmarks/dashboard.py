"""How quickly the dashboard answers real clicks, and what an open page does to ticks.

The system is that of control.py. Headless Chromium runs on the same machine, and the times
include its own. The floor is the same verb, asked of the control interface directly.
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from control import fill, median_ms, reach, show, system, until
from playwright.sync_api import Browser, Page, sync_playwright

from plexa_space.control import Client
from scp_body.ros import missing_ros

ROUNDS = 3
WINDOW = 2.0
ARMS = ("no page", "a page, its browser suspended", "a page, drawn on this machine")
OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


@contextmanager
def dashboard() -> Iterator[tuple[psutil.Popen, str]]:
    command = [sys.executable, "-m", "plexa_space.cli", "dashboard"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[1]
        finally:
            process.terminate()


def seen(page: Page, selector: str, text: str = "") -> None:
    """Looks on every frame, where Playwright's own waiting would back off."""
    page.wait_for_function(
        "([s, t]) => [...document.querySelectorAll(s)].some(e => e.offsetWidth && e.textContent.includes(t))",
        arg=[selector, text],
    )


def click(page: Page, selector: str, then: str, text: str = "") -> float:
    """Seconds from pressing the mouse until `then` shows the text."""
    page.locator(selector).first.hover()
    began = time.monotonic()
    page.mouse.down()
    page.mouse.up()
    seen(page, then, text)
    return time.monotonic() - began


def one_visit(page: Page, url: str, client: Client, bodies: int) -> dict[str, float]:
    began = time.monotonic()
    page.goto(url)
    seen(page, ".decisions td")
    took = {"open the page": time.monotonic() - began}
    took["why"] = click(page, ".decisions tbody tr", ".details .facts")
    page.keyboard.press("Escape")
    took["first page of lessons"] = click(page, "role=tab[name='Lessons']", "td.cell-situation")
    oldest = client.call("lessons", offset=client.call("lessons")["total"] - 1)["lessons"][0]
    last = f"a={oldest['situation']['a']:.4g} b={oldest['situation']['b']:.4g}"
    took["last page of lessons"] = click(page, "role=button[name='Last page']", "td.cell-situation", last)

    page.get_by_role("button", name="Teach a rule").click()
    page.get_by_label("When").fill("ready == true")
    page.get_by_label("Then").fill("brake")
    page.get_by_role("button", name="Teach", exact=True).hover()
    _, took["teach, until every body obeys"] = reach(
        client, bodies, lambda: (page.mouse.down(), page.mouse.up()), lambda each: each["source"] == "rule"
    )
    client.call("forget", ids=[rule["id"] for rule in client.call("rules")["rules"]])
    took["stop, until every body confirms"] = click(page, "#stop", "#stop-news", "Every body")
    client.call("release")
    return took


def floors(client: Client, lessons: int) -> dict[str, Callable[[], Any]]:
    decision = until(lambda: client.call("decisions", limit=1)["decisions"])[0]
    return {
        "why": lambda: client.call("why", id=decision["id"]),
        "first page of lessons": lambda: client.call("lessons", limit=25),
        "last page of lessons": lambda: client.call("lessons", offset=lessons - 25, limit=25),
    }


@contextmanager
def browser_suspended() -> Iterator[None]:
    """The dashboard goes on serving the page, as it would one that is drawn on another machine."""
    with ExitStack() as stack:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("chrom"):
                    process.suspend()
                    stack.callback(process.resume)
        yield


def jitter(page: Page, url: str, client: Client, server: psutil.Popen) -> list[str]:
    """Windows with no page take turns with windows in which one shows the Live tab."""
    names = list(client.call("status")["bodies"])
    errors: dict[str, list[float]] = {arm: [] for arm in ARMS}
    load: dict[str, list[float]] = {arm: [] for arm in ARMS}

    def drain() -> list[float]:
        return [each for name in names for each in client.call("invoke", body=name, tool="jitter")["value"]]

    def window(arm: str) -> None:
        drain()
        server.cpu_percent()
        time.sleep(WINDOW)
        load[arm].append(server.cpu_percent())
        errors[arm] += drain()

    for _ in range(ROUNDS):
        page.goto("about:blank")
        time.sleep(1)
        window(ARMS[0])
        page.goto(url)
        seen(page, ".chart canvas")
        time.sleep(1)
        window(ARMS[2])
        with browser_suspended():
            window(ARMS[1])
    cuts = (statistics.quantiles(each, n=100) for each in errors.values())
    return [
        *(f"{each[49] * 1e3:.2f} / {each[98] * 1e3:.2f}" for each in cuts),
        " / ".join(f"{statistics.mean(each):.1f}" for each in load.values()),
        f"{server.memory_info().rss / 1e6:.0f}",
    ]


def measure(browser: Browser, client: Client, bodies: int, lessons: int) -> tuple[dict[str, str], list[str]]:
    with dashboard() as (server, url), browser.new_page(viewport={"width": 1366, "height": 900}) as page:
        page.set_default_timeout(60_000)
        page.goto(url)  # It answers once it has started.
        steady = jitter(page, url, client, server)
        visits = [one_visit(page, url, client, bodies) for _ in range(ROUNDS)]
    least = {name: f" ({median_ms(call)})" for name, call in floors(client, lessons).items()}
    medians = {name: statistics.median(visit[name] for visit in visits) for name in visits[0]}
    return {name: f"{took * 1e3:.0f}{least.get(name, '')}" for name, took in medians.items()}, steady


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--bodies", type=int, default=16)
    parser.add_argument(
        "--carrier", choices=("process", "ros"), help="Only in one process, or only as nodes."
    )
    options = parser.parse_args()
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        sys.exit("This benchmark needs chromium on the PATH.")
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
    )
    rng, quick, steady = random.Random(options.seed), {}, []
    cases = [(False, 10_000), (False, 100_000), *([] if missing_ros() else [(True, 100_000)])]
    cases = [case for case in cases if options.carrier in (None, "ros" if case[0] else "process")]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--no-first-run", *(f"--disable-{each}" for each in OFFLINE)]
        )
        for ros, lessons in cases:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["ROS_HOME"], memory = folder, Path(folder, "memory.db")
                fill(memory, lessons, rng)
                case = f"{'ROS nodes' if ros else 'one process'}, {lessons:,} lessons"
                with system(memory, options.bodies, ros) as client:
                    quick[case], ticks = measure(browser, client, options.bodies, lessons)
                steady.append([case, *ticks])
    print(f"Seed {options.seed}, {options.bodies} bodies.")
    rows = [[name, *(times[name] for times in quick.values())] for name in quick[case]]
    show("From a click to its result: median, ms, with the floor in brackets.", ["click", *quick], rows)
    show(
        "A tick's distance from its period: median / 99th percentile, ms.",
        ["system", *ARMS, "dashboard's CPU in each, %", "its memory, MB"],
        steady,
    )


if __name__ == "__main__":
    main()
