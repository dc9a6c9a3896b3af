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

from benchmarks.support.fleet_copies import fleet_copies
from benchmarks.support.runs import RUNS, alternate, with_range
from reberth.model.objects import Json

_COPIES = (1, 25)


class _Run(NamedTuple):
    output: Json
    wall: float
    cpu: float


def run(data: Path) -> None:
    print(f"{RUNS} runs. CPU time is that of all processes.\n")
    print("| Nodes | Pods | Wall | CPU | Decided | Ways out | Freed | One `plan`, CPU | Load |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    for copies in _COPIES:
        items = fleet_copies(data, copies)
        nodes = [item["metadata"]["name"] for item in items if item["kind"] == "Node"]
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(items, file)
            file.flush()
            figures = _figures(nodes, ["-f", file.name, "-o", "json"])
        pods = sum(item["kind"] == "Pod" for item in items)
        print(f"| {len(nodes):,} | {pods:,} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


def _figures(nodes: list[str], arguments: list[str]) -> str:
    planned = [nodes[turn * len(nodes) // RUNS] for turn in range(RUNS)]
    turns = iter(planned)
    reports, plans = alternate(
        {
            "report": lambda: _reberth("report", *arguments),
            "plan": lambda: _reberth("plan", next(turns), *arguments),
        }
    ).values()
    entries = [one.output["nodes"] for one in reports]
    for node, own, plan in zip(planned, entries, plans, strict=True):
        _check(next(entry for entry in own if entry["name"] == node), plan.output)
    decided = median(sum(entry["verdict"] != "Undecided" for entry in own) for own in entries)
    needed = median(sum(not entry["drainable"] for entry in own) for own in entries)
    ways_out = median(sum(entry["wayOut"] is not None for entry in own) for own in entries)
    freed = median(len((r.output["defragWithConsent"] or r.output["defrag"])["freedNodes"]) for r in reports)
    wall = with_range((one.wall for one in reports), "s", 1)
    cpu, peer = (with_range((one.cpu for one in runs), "s", 1) for runs in (reports, plans))
    return f"{wall} | {cpu} | {decided:,} | {ways_out:,} of {needed:,} | {freed} | {peer}"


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
