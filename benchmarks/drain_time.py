"""The time until 20 pods all run again: a NodeDrain, beside `kubectl drain`.

The sandbox has one node with two Deployments of ten 1-GPU pods, six empty 8-GPU nodes, and no budget. Its
stand-in kubelets start a pod in 0.1 s, so nearly all of the time is the drain's own. `kubectl` is timed from
its start, and the NodeDrain from its creation. The CPU time is the whole machine's, control plane included.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.support.runs import RUNS, alternate, ratio, with_range
from reberth.api.names import GUARD_LABEL
from reberth.sandbox import builders
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for

REPLICAS = 10

_APPS = ("first", "second")
_PODS = REPLICAS * len(_APPS)
_SOURCE = "source"

Drain = Callable[[Sandbox], None]


class _Seconds(NamedTuple):
    wall: float
    cpu: float


def run(data: Path) -> None:
    drains: dict[str, Drain] = {"kubectl drain": _kubectl, "NodeDrain": _node_drain}
    with Sandbox() as sandbox:
        sandbox.client.create(builders.node(_SOURCE, gpu=_PODS))
        for number in range(6):
            sandbox.client.create(builders.node(f"target-{number}"))
        results = alternate({name: partial(_time, sandbox, drain) for name, drain in drains.items()})

    print(f"| {_PODS} pods, {RUNS} runs | Until all run again | CPU time |\n|---|--:|--:|")
    walls = {name: [one.wall for one in runs] for name, runs in results.items()}
    for name, runs in results.items():
        print(f"| {name} | {with_range(walls[name], 's', 2)} | {with_range((r.cpu for r in runs), 's', 1)} |")
    print(f"\nNodeDrain takes {ratio(walls['NodeDrain'], walls['kubectl drain'])} times as long")


def _time(sandbox: Sandbox, drain: Drain) -> _Seconds:
    client = sandbox.client
    before: set[str] = set()
    after: dict[str, _Seconds] = {}

    def note(_: str, pod: Json) -> None:
        ready = any(
            c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", ())
        )
        if ready and pod["metadata"]["namespace"] == "default":
            if pod["spec"]["nodeName"] == _SOURCE:
                before.add(pod["metadata"]["uid"])
            else:
                after.setdefault(pod["metadata"]["uid"], _now())

    watcher = Watcher(client, "Pod", note)
    try:
        for app in _APPS:
            sandbox.place(builders.deployment(app, replicas=REPLICAS, gpu=1, cpu=1), [_SOURCE] * REPLICAS)
        wait_for(lambda: len(before) == _PODS, "the pods to run")
        began = _now()
        drain(sandbox)
        wait_for(lambda: len(after) == _PODS, "the pods to run again")
        _remove_node_drains(sandbox)
        for app in _APPS:
            client.delete("Deployment", app, "default")
        wait_for(lambda: not watcher.objects, "the pods to go")
    finally:
        watcher.stop()
    client.patch("Node", _SOURCE, {"spec": {"unschedulable": False}})
    wait_for(lambda: not client.get("Node", _SOURCE)["spec"].get("taints"), "the cordon's taint to go")
    # A guard outlasts its drain, and would slow the next one down.
    wait_for(lambda: not client.list("Node", labels=GUARD_LABEL), "the guards to go")
    ended = max(after.values())
    return _Seconds(ended.wall - began.wall, ended.cpu - began.cpu)


def _now() -> _Seconds:
    user, nice, system, _idle, _io, irq, soft_irq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return _Seconds(time.perf_counter(), (user + nice + system + irq + soft_irq) / os.sysconf("SC_CLK_TCK"))


def _kubectl(sandbox: Sandbox) -> None:
    sandbox.kubectl("drain", _SOURCE)


def _node_drain(sandbox: Sandbox) -> None:
    head: Json = {"apiVersion": "reberth.dev/v1alpha1", "kind": "NodeDrain", "metadata": {"name": "timed"}}
    sandbox.client.create(head | {"spec": {"nodeNames": [_SOURCE]}})


def _remove_node_drains(sandbox: Sandbox) -> None:
    client = sandbox.client
    wait_for(lambda: all(d["status"]["phase"] == "Succeeded" for d in client.list("NodeDrain")), "success")
    client.delete("NodeDrain", "timed")
    wait_for(lambda: not client.list("NodeDrain"), "the NodeDrain to go")
