"""`reberth ui` in Chromium, on 5,000 nodes: copies of the fleet in a file, and a replayed API server.

The peer is `reberth top`, which reads the same cluster once. It needs Chromium on PATH.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.scale import NODES, PODS, write_kubeconfig
from benchmarks.support.fleet_copies import fleet_copies
from benchmarks.support.replay import replaying
from tests.support.cli import PROGRAM
from tests.support.ui import chromium, running_ui

_RUNS, _FLEET_NODES = 5, 40
_COLUMNS = ("`top`, s", "First drawn, s", "Reload, s", "A key in the search, ms", "A scroll, ms")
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
    print(f"Medians of {_RUNS}, with the range. A key and a scroll are the slowest of ten, until painted.\n")
    print(f"| Cluster | {' | '.join(_COLUMNS)} |\n|---|{'--:|' * len(_COLUMNS)}")
    with tempfile.TemporaryDirectory() as name:
        saved, items = Path(name) / "cluster.json", fleet_copies(data, NODES // _FLEET_NODES)
        saved.write_text(json.dumps(items))
        _print_row(f"A file, {sum(item['kind'] == 'Pod' for item in items):,} pods", "-f", str(saved))
        with replaying(NODES, PODS) as replay:
            _print_row(
                f"An API server, {PODS:,} pods", f"--kubeconfig={write_kubeconfig(replay, Path(name))}"
            )


def _print_row(title: str, *flags: str) -> None:
    columns = zip(*(_measure(flags) for _ in range(_RUNS)), strict=True)
    cells = (f"{median(one):.1f} ({min(one):.1f} to {max(one):.1f})" for one in columns)
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def _measure(flags: tuple[str, ...]) -> tuple[float, ...]:
    top = _seconds(lambda: subprocess.run([*PROGRAM, "top", *flags], check=True, capture_output=True))
    with chromium() as browser:
        page, began = browser.new_page(viewport={"width": 1440, "height": 900}), time.monotonic()
        with running_ui(*flags) as ui:
            _open(page, ui.link)
            first = time.monotonic() - began
            again = _seconds(lambda: _open(page, ui.link))
            word = page.get_by_role("option").first.locator(".name").inner_text()[:5]
            keys = [word[:size] for size in (1, 2, 3, 4, 5, 4, 3, 2, 1, 0)]
            scrolls = [tenth / 10 for tenth in range(1, 11)]
            return top, first, again, *(page.evaluate(_UNTIL_PAINTED, acts) for acts in (keys, scrolls))


def _open(page: Page, link: str) -> None:
    page.goto(link)
    page.get_by_role("option").first.wait_for(timeout=300_000)


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began
