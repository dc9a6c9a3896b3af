"""Pods bound a second by the real kube-scheduler: with Reberth, with MostAllocated, and with no-op extenders.

A queue of waiting 1-GPU pods goes onto empty 8-GPU nodes. The time runs from the first bind to the last.
Every scheduler may send 1,000 requests a second, so that the default limit of 50 is not what is measured.
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.support.plane import bare_plane, concurrently, gpu_nodes
from benchmarks.support.runs import alternate, process_cpu_seconds, ratio, with_range
from reberth.api import names
from reberth.manifests import scheduler_config
from reberth.model.resources import GPU
from reberth.sandbox import builders, programs
from reberth.sandbox.binaries import find
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import Process, Workspace

PEER, NO_OP, NO_OP_ONE = "MostAllocated", "no-op, ten scores", "no-op, one node"


class Case(NamedTuple):
    nodes: int
    percentage: int
    """Of the nodes that are scored. 0 is kube-scheduler's default sampling."""
    pods: int
    contenders: tuple[str, ...]
    """The first is the one that the others are set against."""


CASES = (
    Case(1000, 100, 480, (PEER, "best-fit", "keep-whole")),
    Case(1000, 0, 800, (PEER, "best-fit")),
    Case(5000, 100, 240, (PEER, "best-fit", "keep-whole")),
    Case(5000, 0, 800, (NO_OP, NO_OP_ONE, PEER, "best-fit")),
)

_WEIGHTS = [{"name": name, "weight": weight} for name, weight in (("cpu", 1), ("memory", 1), (GPU, 5))]
_PACKING = {
    "name": "NodeResourcesFit",
    "args": {"scoringStrategy": {"type": "MostAllocated", "resources": _WEIGHTS}},
}
_MOST_ALLOCATED = {"profiles": [{"schedulerName": names.SCHEDULER_NAME, "pluginConfig": [_PACKING]}]}


class _Run(NamedTuple):
    pods_a_second: float
    nodes_used: int
    cpu: dict[str, float]
    """Milliseconds for each pod, by process."""


def run(data: Path) -> None:
    print("| Nodes | Scored | Placed by | Pods a second | Ratio | Nodes used | CPU for a pod, ms |")
    print("|--:|---|---|--:|--:|--:|---|", flush=True)
    with bare_plane() as (workspace, plane):
        had = 0
        for case in CASES:
            concurrently(plane.client.create, gpu_nodes(range(had, case.nodes)))
            had = case.nodes
            measure = partial(_bind_all, workspace, plane, case)
            _show(case, alternate({name: partial(measure, name) for name in case.contenders}))


def _show(case: Case, results: dict[str, list[_Run]]) -> None:
    rates = {name: [each.pods_a_second for each in runs] for name, runs in results.items()}
    for name, runs in results.items():
        cpu = ", ".join(f"{part} {median(each.cpu[part] for each in runs):.1f}" for part in runs[0].cpu)
        print(
            f"| {case.nodes:,} | {'all' if case.percentage else 'a sample'} | {name} "
            f"| {with_range(rates[name])} | {ratio(rates[name], rates[case.contenders[0]])} "
            f"| {median(each.nodes_used for each in runs):.0f} of {case.pods // 8} | {cpu} |",
            flush=True,
        )


@contextmanager
def _contender(workspace: Workspace, plane: ControlPlane, name: str) -> Iterator[tuple[Json, list[Process]]]:
    """Yields the scheduler's configuration, and its extender if it has one."""
    if name == PEER:
        yield _MOST_ALLOCATED, []
        return
    if name in (NO_OP, NO_OP_ONE):
        command: list[str | Path] = [sys.executable, "-P", Path(__file__).parent / "support" / "no_op.py"]
        extender = programs.Server(workspace, plane, "extender", command, token=str)
        extender.start()
        config = scheduler_config(extender.url)
        verb = "filter" if name == NO_OP else "filter-one"
        config["extenders"][0] |= {"filterVerb": verb, "bindVerb": "", "preemptVerb": ""}
    else:
        extender = programs.extender(workspace, plane)
        extender.start(f"--strategy={name}")
        config = scheduler_config(extender.url)
    try:
        yield config, [extender]
    finally:
        extender.kill()


def _bind_all(workspace: Workspace, plane: ControlPlane, case: Case, contender: str) -> _Run:
    """Has a new scheduler bind a queue of pods, and leaves the nodes empty again."""
    client, done = plane.client, threading.Event()
    bound: dict[str, str] = {}
    marks: list[tuple[float, dict[str, float]]] = []

    def note(_: str, pod: Json) -> None:
        if (node := pod["spec"].get("nodeName")) and pod["metadata"]["uid"] not in bound:
            bound[pod["metadata"]["uid"]] = node
            if len(bound) in (1, case.pods):
                marks.append((time.perf_counter(), {each.name: _cpu_seconds(each) for each in processes}))
            if len(bound) == case.pods:
                done.set()

    size: Json = {"gpu": 1, "cpu": 4, "memory": "32Gi", "scheduler": names.SCHEDULER_NAME}
    concurrently(client.create, [builders.pod(f"p{number}", **size) for number in range(case.pods)])
    with _contender(workspace, plane, contender) as (config, extenders):
        config = config | {"percentageOfNodesToScore": case.percentage}
        scheduler = programs.default_scheduler(workspace, plane, find().scheduler, config)
        processes = [scheduler, plane.apiserver, plane.etcd, *extenders]
        watcher = Watcher(client, "Pod", note)
        try:
            scheduler.start(wait=False)
            if not done.wait(600):
                raise SystemExit(f"Only {len(bound)} of {case.pods} pods were bound:\n{scheduler.tail()}")
        finally:
            scheduler.kill()
            watcher.stop()
    client.request("DELETE", client.path("Pod", "default"), {"gracePeriodSeconds": 0})
    (began, before), (ended, after) = marks
    cpu = {name: 1000 * (after[name] - before[name]) / (case.pods - 1) for name in before}
    return _Run((case.pods - 1) / (ended - began), len(set(bound.values())), cpu)


def _cpu_seconds(process: Process) -> float:
    assert process.child
    return process_cpu_seconds(process.child.pid)
