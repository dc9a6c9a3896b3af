"""`reberth ui` in Chromium, on a file with copies of the fleet, 5,000 nodes in all.

The peer is `reberth top`, which reads the same cluster once. It needs Chromium on PATH.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.support.fleet_copies import fleet_copies
from benchmarks.support.runs import RUNS, alternate, with_range
from tests.support.cli import PROGRAM
from tests.support.ui import chromium, running_ui

_COPIES = 125
_UNTIL_PAINTED = """async (acts) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const search = document.querySelector("input[type=search]");
  const times = [];
  for (const act of acts) {
    const began = performance.now();
    if (typeof act === "number") scrollTo(0, act * document.body.scrollHeight);
    else Object.assign(search, { value: act }).dispatchEvent(new Event("input"));
    await painted();
    times.push(performance.now() - began);
  }
  return Math.max(...times);
}"""


def run(data: Path) -> None:
    items = fleet_copies(data, _COPIES)
    nodes, pods = (sum(item["kind"] == kind for item in items) for kind in ("Node", "Pod"))
    print(f"{nodes:,} nodes, {pods:,} pods, {RUNS} runs. A key and a scroll are the slowest of ten.\n")
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(items, file)
        file.flush()
        flags = "-f", file.name
        runs = alternate({"top": partial(_top, flags), "ui": partial(_ui, flags)})
    (top,), (first, again, key, scroll) = (zip(*own, strict=True) for own in runs.values())
    cells = [with_range(times, "s", 1) for times in (top, first, again)]
    cells += [with_range(times, "ms") for times in (key, scroll)]
    print("| `top` | First drawn | Reload | A key in the search | A scroll |\n|--:|--:|--:|--:|--:|")
    print(f"| {' | '.join(cells)} |")


def _top(flags: tuple[str, ...]) -> tuple[float, ...]:
    return (_seconds(lambda: subprocess.run([*PROGRAM, "top", *flags], check=True, capture_output=True)),)


def _ui(flags: tuple[str, ...]) -> tuple[float, ...]:
    """Returns the seconds until the page is drawn and drawn again, and the ms of a key and of a scroll."""
    with chromium() as browser:
        page, began = browser.new_page(viewport={"width": 1440, "height": 900}), time.monotonic()
        with running_ui(*flags) as ui:
            _open(page, ui.link)
            first = time.monotonic() - began
            again = _seconds(lambda: _open(page, ui.link))
            word = page.get_by_role("option").first.locator(".name").inner_text()[:5]
            keys = [word[:size] for size in (1, 2, 3, 4, 5, 4, 3, 2, 1, 0)]
            scrolls = [tenth / 10 for tenth in range(1, 11)]
            return first, again, *(page.evaluate(_UNTIL_PAINTED, acts) for acts in (keys, scrolls))


def _open(page: Page, link: str) -> None:
    page.goto(link)
    page.get_by_role("option").first.wait_for(timeout=300_000)


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began
