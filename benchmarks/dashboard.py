"""How quickly the dashboard answers real clicks, and what an open page does to ticks.

The system is that of control.py. Headless Chromium runs on the same machine, and the times
include its own. The floor is the same verb, asked of the control interface directly.
"""

from __future__ import annotations

import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import psutil
from harness.processes import PLEXA, Child, cpu_seconds, megabytes
from harness.rovers import cases, drain_jitter, filled_memory, reach, system
from harness.script import MissingError, Run, main, need
from harness.tables import Row, median_and, ms, side_by_side, table
from harness.timing import median_time, until

from plexa_space.control import Client

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

ARMS = ("No page", "A page, its browser suspended", "A page, drawn on this machine")
OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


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
    decision = until(lambda: client.call("decisions", limit=1)["decisions"], "a decision")[0]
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


def jitter(run: Run, page: Page, url: str, client: Client, server: Child) -> Row:
    """Windows with no page take turns with windows in which one shows the Live tab."""
    errors: dict[str, list[float]] = {arm: [] for arm in ARMS}
    load: dict[str, list[float]] = {arm: [] for arm in ARMS}
    seconds, settling = run.pick((2.0, 1.0), (0.2, 0.0))

    def window(arm: str) -> None:
        drain_jitter(client)
        before = cpu_seconds(server)
        time.sleep(seconds)
        load[arm].append((cpu_seconds(server) - before) / seconds)
        errors[arm] += drain_jitter(client)

    for _ in range(run.pick(2, 1)):
        page.goto("about:blank")
        time.sleep(settling)
        window(ARMS[0])
        page.goto(url)
        seen(page, ".chart canvas")
        time.sleep(settling)
        window(ARMS[2])
        with browser_suspended():
            window(ARMS[1])
    shares = " / ".join(f"{100 * statistics.mean(each):.1f}" for each in load.values())
    return *(median_and(99, each) for each in errors.values()), shares, round(megabytes(server))


def measure(
    run: Run, browser: Browser, client: Client, bodies: int, lessons: int
) -> tuple[dict[str, str], Row]:
    with (
        Child(*PLEXA, "dashboard") as server,
        browser.new_page(viewport={"width": 1366, "height": 900}) as page,
    ):
        url = server.line().split()[1]
        page.set_default_timeout(60_000)
        page.goto(url)  # It answers once it has started.
        steady = jitter(run, page, url, client, server)
        visits = [one_visit(page, url, client, bodies) for _ in range(run.pick(3, 1))]
    least = {name: f" ({ms(median_time(9, call))})" for name, call in floors(client, lessons).items()}
    medians = {name: statistics.median(visit[name] for visit in visits) for name in visits[0]}
    return {name: ms(took) + least.get(name, "") for name, took in medians.items()}, steady


def clicks(run: Run) -> None:
    need("playwright", "nicegui")
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise MissingError("it needs chromium on the PATH")
    quick, steady = {}, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--no-first-run", *(f"--disable-{each}" for each in OFFLINE)]
        )
        for case, bodies, lessons, ros in cases(run, bodies=16, nodes=16):
            with system(filled_memory(run, lessons), bodies, ros=ros) as client:
                quick[case], ticks = measure(run, browser, client, bodies, lessons)
            steady.append([case, *ticks])
    side_by_side("From a click to its result. Medians in ms, with the floor in brackets.", "Click", quick)
    heads = ("System", *ARMS, "The dashboard's CPU in each, %", "Its memory, MB")
    table("Tick jitter. Median / p99, in ms.", heads, steady)


if __name__ == "__main__":
    main(__doc__, clicks)
