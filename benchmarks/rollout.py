"""Really upgrades 40 nodes with a production mix: `reberth roll`, beside a `kubectl drain` loop.

Each way gets a new sandbox with the same layout, and its maintenance does nothing. An observer counts the
restarts from the pods' history. The gangs' operators are stand-ins that replace a lost member, and run no
program, so the observer counts all members whenever a whole gang loses one.
"""

import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from reberth.api import names
from reberth.model.objects import Json
from tests.support import build
from tests.support.cli import PROGRAM
from tests.support.cluster import Cluster, is_ready
from tests.support.gangs import fleet
from tests.support.gangs.live import LiveOperators
from tests.support.observer import is_hold
from tests.support.sandbox import Sandbox
from tests.support.shared import UsedOnce

_PODS, _LARGEST = 74, ("pretrain", None)
_GROUP = "leaderworkerset.sigs.k8s.io/group-index"
_PLAIN = ("Deployment", "StatefulSet", "Job")
_SURVIVES_EVICTION = {"rules": [{"action": "RestartJobSetAndIgnoreMaxRestarts"}]}

GangKey = tuple[str, str | None]


def run(data: Path) -> None:
    ways: dict[str, Callable[[Cluster], str]] = {
        "`reberth roll`, `Pause`": partial(_roll, "Pause"),
        "`reberth roll`, `Wait`": partial(_roll, "Wait"),
        "`kubectl drain` loop": _kubectl_loop,
    }
    print(f"| {_PODS} pods | Restarts | Pods replaced | Restarts of the 8-node gang | Steps |")
    print("|---|--:|--:|--:|--:|")
    for title, upgrade in ways.items():
        with _running_fleet() as (cluster, gangs):
            steps = upgrade(cluster)
            _wait_until_all_run(cluster)
            stops, lone, replaced = _observed(cluster, gangs)
            restarts = lone + sum(times * gangs[key] for key, times in stops.items())
            print(f"| {title} | {restarts} | {replaced} | {stops[_LARGEST]} | {steps} |", flush=True)


def _roll(when_no_room: str, cluster: Cluster) -> str:
    cluster.sandbox.controller.start()
    options = ["--gangs=Restart", "--max-extra-moves=8", f"--pod-rules={json.dumps(fleet.RULES)}"]
    limits = ["--max-unavailable=8", f"--when-no-room={when_no_room}"]
    command = [*PROGRAM, "roll", f"--kubeconfig={cluster.kubeconfig}", "--selector=pool", "--output=json"]
    command += [*options, *limits]
    ended = subprocess.run([*command, "--", "true"], capture_output=True, text=True, timeout=1800)
    if ended.returncode:
        raise SystemExit(ended.stderr)
    cluster.wait_for(lambda: not cluster.observer.leftovers())
    cluster.observer.assert_no_harm()
    return str(len(json.loads(ended.stdout)["steps"]))


def _kubectl_loop(cluster: Cluster) -> str:
    for node in fleet.NODES:
        cluster.kubectl("drain", node, "--ignore-daemonsets", "--timeout=100s", timeout=120)
        cluster.kubectl("uncordon", node)
        _wait_until_all_run(cluster)
    return str(len(fleet.NODES))


@contextmanager
def _running_fleet() -> Iterator[tuple[Cluster, Counter[GangKey]]]:
    """Yields a cluster in which the mix runs, and the size of each gang."""
    nodes = defaultdict(list)
    for pod in (obj for obj in fleet.laid_out(fleet.fleet_objects(), 0) if obj["kind"] == "Pod"):
        nodes[pod["metadata"]["labels"]["app"]].append(pod["spec"]["nodeName"])
    with (
        Sandbox(extender=False, controller=False, strict=True) as box,
        LiveOperators(box) as operators,
        closing(Cluster(UsedOnce(box))) as cluster,
    ):
        cluster.kubectl("label", "namespace", cluster.namespace, f"{names.MOVABLE_LABEL}=always")
        for name in fleet.NODES:
            cluster.create(build.node(name, cpu=96, labels={"pool": name.partition("-")[0]}))
        for priority in 10, 50, 100, 1000:
            cluster.priority_class(f"p{priority}", priority)
        apps = set()
        for body in map(_with_priority_classes, fleet.workloads()):
            app = body["metadata"]["name"]
            if body["kind"] in _PLAIN:
                cluster.workload(body, on=nodes[app], wait=False)
            elif body["kind"] == "PodDisruptionBudget":
                cluster.create(body)
            else:
                body["spec"] |= {"failurePolicy": _SURVIVES_EVICTION} if body["kind"] == "JobSet" else {}
                operators.place(body, nodes[app], cluster.namespace)
                apps.add(app)
        yield cluster, Counter(key for key in map(_gang_of, _wait_until_all_run(cluster)) if key[0] in apps)


def _with_priority_classes(value: Json) -> Json:
    """Returns the object with a class in the place of each pod's priority, which only admission may set."""
    if isinstance(value, list):
        return [_with_priority_classes(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: _with_priority_classes(item) for key, item in value.items()}
    if "containers" in fields:
        fields["priorityClassName"] = f"p{fields.pop('priority')}"
    return fields


def _wait_until_all_run(cluster: Cluster) -> list[Json]:
    def running() -> list[Json] | None:
        pods = cluster.pods()
        return pods if len(pods) == _PODS and all(map(is_ready, pods)) else None

    return cluster.wait_for(running, f"{_PODS} Ready pods", timeout=300)


def _gang_of(pod: Json) -> GangKey:
    labels = pod["metadata"].get("labels", {})
    return labels.get("app", ""), labels.get(_GROUP)


def _observed(cluster: Cluster, sizes: Counter[GangKey]) -> tuple[Counter[GangKey], int, int]:
    """Returns how often each gang stopped being whole, how many other pods restarted, and all new pods."""
    ready, bound, stops = defaultdict(set), {}, Counter[GangKey]()
    for change in (
        change for change in cluster.observer.history("Pod") if change.node and not is_hold(change.object)
    ):
        key = bound[change.uid] = _gang_of(change.object)
        if change.type != "DELETED" and is_ready(change.object):
            ready[key].add(change.uid)
        elif change.uid in ready[key]:
            stops[key] += len(ready[key]) == sizes[key]
            ready[key].remove(change.uid)
    lone = sum(key not in sizes for key in bound.values()) - (_PODS - sizes.total())
    return stops, lone, len(bound) - _PODS
