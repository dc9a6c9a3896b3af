"""What finished NodeDrains cost the controller: its time from a start to a new drain's status, and memory."""

import re
import time
from functools import partial
from pathlib import Path

from benchmarks.support.plane import bare_plane, concurrently
from benchmarks.support.runs import RUNS, alternate, with_range
from reberth.api import names
from reberth.manifests import install_objects
from reberth.sandbox import programs
from reberth.sandbox.client import Json
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import Workspace
from reberth.sandbox.waiting import wait_for

DRAINS, MOVES = 2000, 20


def run(data: Path) -> None:
    print(f"{RUNS} starts on each of two control planes. A finished drain has {MOVES} moves.\n")
    print("| Finished drains | Until a new drain is planned | CPU | Peak memory |\n|---|---|---|---|")
    with bare_plane() as empty, bare_plane() as filled:
        for _, plane in empty, filled:
            install(plane)
        fill(filled[1])
        starts = alternate({0: partial(restart, *empty), DRAINS: partial(restart, *filled)})
    for drains, runs in starts.items():
        taken, cpu, peak = zip(*runs, strict=True)
        figures = with_range(taken, "s", 1), with_range(cpu, "s", 1), with_range(peak, "MB")
        print(f"| {drains:,} | {' | '.join(figures)} |")


def install(plane: ControlPlane) -> None:
    for item in install_objects():
        if item["kind"] not in ("Deployment", "Service"):
            plane.client.apply(item)
    wait_for(lambda: "NodeDrain" in plane.client.discover(), "NodeDrains to be served")


def fill(plane: ControlPlane) -> None:
    def store(drain: Json) -> None:
        name = plane.client.create(drain)["metadata"]["name"]
        plane.client.patch("NodeDrain", name, {"status": _finished()}, subresource="status")

    concurrently(store, (_drain(f"old-{number}") for number in range(DRAINS)))


def restart(workspace: Workspace, plane: ControlPlane) -> tuple[float, float, float]:
    """Returns the seconds until two drains are planned, the CPU seconds, and the peak memory in MB."""
    client, controller = plane.client, programs.controller(workspace, plane, "one")
    # The controller corrects this status once it has listed the finished drains, so that is measured too.
    client.create(_drain("stale"))
    client.patch(
        "NodeDrain", "stale", {"status": _finished() | {"observedGeneration": 0}}, subresource="status"
    )
    began = time.monotonic()
    controller.start()
    for name in ("listed", "watched"):
        client.create(_drain(name, dry_run=True))
        wait_for(lambda name=name: client.get("NodeDrain", name).get("status", {}).get("phase"), "a preview")
        client.delete("NodeDrain", name)
    taken = time.monotonic() - began
    wait_for(lambda: client.get("NodeDrain", "stale")["status"]["observedGeneration"], "the finished drains")
    client.delete("NodeDrain", "stale")
    assert controller.child
    process = Path(f"/proc/{controller.child.pid}")
    ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
    [peak] = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    controller.kill()
    client.delete("Lease", names.CONTROLLER_LEASE, names.DEFAULT_NAMESPACE)
    return taken, ticks / 100, int(peak) / 1024


def _drain(name: str, *, dry_run: bool = False) -> Json:
    spec = {"nodeNames": ["gpu-00017"], "dryRun": dry_run}
    return {"apiVersion": names.API_VERSION, "kind": "NodeDrain", "metadata": {"name": name}, "spec": spec}


def _finished() -> Json:
    uid, stamp = "0c1f4f6e-5d0b-4a52-9c57-3e8f2b7d9a10", "2026-01-01T00:00:00Z"
    move = {"namespace": "serving", "uid": uid, "replacementUid": uid, "state": "Done", "startedAt": stamp}
    move |= {"sourceNode": "gpu-00017", "targetNode": "gpu-00018", "landedOn": "gpu-00018"}
    move |= {"workload": "Deployment/model", "owner": "ReplicaSet/model-7c9f41d2", "ownerGroup": "apps"}
    moves = [
        move | {"pod": f"model-7c9f41d2-a{number:04}", "replacement": f"model-7c9f41d2-b{number:04}"}
        for number in range(MOVES)
    ]
    return {"phase": "Succeeded", "observedGeneration": 1, "finishedAt": stamp, "moves": moves}
