"""`reberth report -f` from start to exit, on copies of the fleet.

The peer is `reberth plan`, for one node. A loop would run it for each, and give no way out and no Defrag.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.report.ordinary_pods import ordinary_pods
from benchmarks.support.fleet_copies import fleet_copies
from reberth.model.objects import Json

_RUNS = 5
_CASES = (
    (1, 0, ""),
    (25, 0, ""),
    (25, 0, "--gangs Restart"),
    (25, 0, "--gangs Restart --max-extra-moves 8 --assume-consent"),
    (25, 30, ""),
)
"""Copies of the fleet, further pods on each node, and flags."""


class _Run(NamedTuple):
    output: Json
    wall: float
    cpu: float


def run(data: Path) -> None:
    print("Medians of five. CPU time is that of all processes.\n")
    print("| Nodes | Pods | Flags | Wall | CPU | Decided | Ways out | Freed | One `plan` | Load |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|--:|--:|")
    for copies, per_node, flags in _CASES:
        items = fleet_copies(data, copies)
        nodes = [item["metadata"]["name"] for item in items if item["kind"] == "Node"]
        items += ordinary_pods(nodes, per_node)
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(items, file)
            file.flush()
            figures = _figures(nodes, ["-f", file.name, "-o", "json", *flags.split()])
        pods = sum(item["kind"] == "Pod" for item in items)
        print(f"| {len(nodes):,} | {pods:,} | {flags} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


def _figures(nodes: list[str], arguments: list[str]) -> str:
    reports, plans = [], []
    for node in nodes[:: len(nodes) // _RUNS + 1]:
        reports.append(_reberth("report", *arguments))
        plans.append(_reberth("plan", node, *arguments))
        _check(
            next(entry for entry in reports[-1].output["nodes"] if entry["name"] == node), plans[-1].output
        )
    entries = [one.output["nodes"] for one in reports]
    decided = median(sum(entry["verdict"] != "Undecided" for entry in own) for own in entries)
    needed = median(sum(not entry["drainable"] for entry in own) for own in entries)
    ways_out = median(sum(entry["wayOut"] is not None for entry in own) for own in entries)
    freed = median(len((r.output["defragWithConsent"] or r.output["defrag"])["freedNodes"]) for r in reports)
    return (
        f"{median(one.wall for one in reports):.1f} s | {median(one.cpu for one in reports):.1f} s "
        f"| {decided:,} | {ways_out:,} of {needed:,} | {freed} | {median(one.cpu for one in plans):.1f} s"
    )


def _check(entry: Json, status: Json) -> None:
    if entry["verdict"] != "Undecided" and any(entry[key] != status[key] for key in ("restarts", "blockers")):
        raise SystemExit(f"The report and the plan differ on {entry['name']}: {entry}, against {status}")


def _reberth(*arguments: str) -> _Run:
    command = [sys.executable, "-c", "from reberth.cli.main import main; main()", *arguments]
    before, started = os.times(), time.monotonic()
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, after = time.monotonic() - started, os.times()
    if not ended.stdout:
        raise SystemExit(ended.stderr)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return _Run(json.loads(ended.stdout), wall, cpu)
