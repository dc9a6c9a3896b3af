"""Pods bound a second by the real kube-scheduler, with Reberth and with MostAllocated in its place.

A queue of waiting 1-GPU pods goes onto empty 8-GPU nodes. The time runs from the first bind to the last. Both
schedulers may send 1,000 requests a second, so that the default limit of 50 is not what is measured.
"""

import time
from pathlib import Path

from benchmarks.support.plane import bare_plane, concurrently, gpu_nodes
from reberth.api import names
from reberth.manifests import scheduler_config
from reberth.model.resources import GPU
from reberth.sandbox import builders, programs
from reberth.sandbox.binaries import find
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import Workspace
from reberth.sandbox.waiting import wait_for

SIZES, PODS = (1000, 5000), 800

_SAMPLING = {"all": 100, "default sampling": 0}
_WEIGHTS = [{"name": name, "weight": weight} for name, weight in (("cpu", 1), ("memory", 1), (GPU, 5))]
_PACKING = {
    "name": "NodeResourcesFit",
    "args": {"scoringStrategy": {"type": "MostAllocated", "resources": _WEIGHTS}},
}
_MOST_ALLOCATED = {"profiles": [{"schedulerName": names.SCHEDULER_NAME, "pluginConfig": [_PACKING]}]}


def run(data: Path) -> None:
    print(f"{PODS} pods, which need {PODS // 8} nodes\n")
    print("| Nodes, share scored | MostAllocated | Reberth | Ratio | Nodes used: MostAllocated | Reberth |")
    print("|---|---|---|---|---|---|", flush=True)
    with bare_plane() as (workspace, plane):
        extender = programs.extender(workspace, plane)
        for had, size in zip((0, *SIZES), SIZES, strict=False):
            concurrently(plane.client.create, gpu_nodes(range(had, size)))
            for label, percentage in _SAMPLING.items():
                share = {"percentageOfNodesToScore": percentage}
                peer, peer_used = _bind_all(workspace, plane, _MOST_ALLOCATED | share)
                extender.start()
                own, own_used = _bind_all(workspace, plane, scheduler_config(extender.url) | share)
                extender.kill()
                print(
                    f"| {size:,}, {label} | {peer:.0f} pods/s | {own:.0f} pods/s | {own / peer:.2f} "
                    f"| {peer_used} | {own_used} |",
                    flush=True,
                )


def _bind_all(workspace: Workspace, plane: ControlPlane, config: Json) -> tuple[float, int]:
    """Pods a second, and the nodes used. Leaves the nodes empty again."""
    client = plane.client
    bound: dict[str, tuple[float, str]] = {}

    def note(_: str, pod: Json) -> None:
        if node := pod["spec"].get("nodeName"):
            bound.setdefault(pod["metadata"]["uid"], (time.perf_counter(), node))

    size: Json = {"gpu": 1, "cpu": 4, "memory": "32Gi", "scheduler": names.SCHEDULER_NAME}
    concurrently(client.create, [builders.pod(f"p{number}", **size) for number in range(PODS)])
    scheduler = programs.default_scheduler(workspace, plane, find().scheduler, config)
    watcher = Watcher(client, "Pod", note)
    try:
        scheduler.start(wait=False)
        wait_for(lambda: len(bound) == PODS, f"{PODS} binds", timeout=600, describe=scheduler.tail)
    finally:
        scheduler.kill()
        watcher.stop()
    client.request("DELETE", client.path("Pod", "default"), {"gracePeriodSeconds": 0})
    times, nodes = zip(*bound.values(), strict=True)
    return (PODS - 1) / (max(times) - min(times)), len(set(nodes))
