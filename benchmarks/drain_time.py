"""The time until 20 pods all run again: a NodeDrain, beside `kubectl drain`.

The sandbox has one node with two Deployments of ten 1-GPU pods, six empty 8-GPU nodes, and no budget. Its
stand-in kubelets start a pod in 0.1 s, so nearly all of the time is the drain's own.
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from reberth.api.names import GUARD_LABEL
from reberth.sandbox import builders
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for

ROUNDS, REPLICAS = 5, 10

_APPS = ("first", "second")
_PODS = REPLICAS * len(_APPS)
_SOURCE = "source"

Drain = Callable[[Sandbox], None]


def run(data: Path) -> None:
    drains: dict[str, Drain] = {"kubectl drain": _kubectl, "NodeDrain": _node_drain}
    times: dict[str, list[float]] = {name: [] for name in drains}
    with Sandbox() as sandbox:
        sandbox.client.create(builders.node(_SOURCE, gpu=_PODS))
        for number in range(6):
            sandbox.client.create(builders.node(f"target-{number}"))
        for _ in range(ROUNDS):
            for name, drain in drains.items():
                times[name].append(_time(sandbox, drain))
                # A guard outlasts its drain, and would slow the next one down.
                wait_for(lambda: not sandbox.client.list("Node", labels=GUARD_LABEL), "the guards to go")

    print(f"| {_PODS} pods, {ROUNDS} rounds | Median | Fastest | Slowest |\n|---|---|---|---|")
    for name, taken in times.items():
        print(f"| {name} | {median(taken):.2f} s | {min(taken):.2f} s | {max(taken):.2f} s |")
    print(f"\nNodeDrain takes {median(times['NodeDrain']) - median(times['kubectl drain']):+.2f} s")


def _time(sandbox: Sandbox, drain: Drain) -> float:
    client = sandbox.client
    before: set[str] = set()
    after: dict[str, float] = {}

    def note(_: str, pod: Json) -> None:
        ready = any(
            c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", ())
        )
        if ready and pod["metadata"]["namespace"] == "default":
            if pod["spec"]["nodeName"] == _SOURCE:
                before.add(pod["metadata"]["uid"])
            else:
                after.setdefault(pod["metadata"]["uid"], time.perf_counter())

    watcher = Watcher(client, "Pod", note)
    try:
        for app in _APPS:
            sandbox.place(builders.deployment(app, replicas=REPLICAS, gpu=1, cpu=1), [_SOURCE] * REPLICAS)
        wait_for(lambda: len(before) == _PODS, "the pods to run")
        began = time.perf_counter()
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
    return max(after.values()) - began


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
