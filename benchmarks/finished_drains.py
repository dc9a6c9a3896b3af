"""What finished NodeDrains cost the controller: its time from a start to a new drain's status, and memory."""

import re
import time
from pathlib import Path

from benchmarks.support.plane import bare_plane, concurrently
from reberth.api import names
from reberth.manifests import install_objects
from reberth.sandbox import programs
from reberth.sandbox.client import Json
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import Workspace
from reberth.sandbox.waiting import wait_for

DRAINS, MOVES = 2000, 20


def run(data: Path) -> None:
    print("| Finished drains | Until a new drain is planned | CPU | Peak memory |\n|---|---|---|---|")
    with bare_plane() as (workspace, plane):
        install(plane)
        print(f"| 0 | {restart(workspace, plane)} |", flush=True)
        fill(plane)
        print(f"| {DRAINS:,} of {MOVES} moves | {restart(workspace, plane)} |")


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


def restart(workspace: Workspace, plane: ControlPlane) -> str:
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
    return f"{taken:.1f} s | {ticks / 100:.1f} s | {int(peak) / 1024:.0f} MB"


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
