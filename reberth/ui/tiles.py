"""Describes a node as the page draws it: its pool, its model, its GPUs pod by pod, and its state."""

from collections.abc import Mapping
from dataclasses import dataclass

from reberth.api import names
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.node_marks import is_faulty, why_doubtful, why_going
from reberth.model.objects import Json, Objects
from reberth.model.pod import EXPECTED, PodInfo
from reberth.views.closed_nodes import ClosedNodes
from reberth.views.gpu_parts import GpuPart, gpu_parts
from reberth.workloads.gangs.index import GangIndex

POOL_LABELS = (
    "pool",
    "karpenter.sh/nodepool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
    "nodepool",
    "node-pool",
    "node.kubernetes.io/instance-type",
)
"""The labels that may name a node's pool. The first that the node has counts."""


@dataclass(frozen=True)
class TileMaker:
    operator_namespace: str
    pool_labels: tuple[str, ...]
    closed: ClosedNodes
    gangs: Mapping[str, str]
    """The title of each member's gang, by the pod's UID."""
    new_pods: frozenset[str] = frozenset()
    """The UIDs of the pods that a plan would start."""

    def tile(self, ledger: Ledger, slot: NodeState) -> Json:
        node, closed = slot.node, self.closed.why(slot.node)
        resources = sorted(name for name in {*node.allocatable, *slot.free} if ledger.is_gpu(name))
        parts = [
            self._part(part)
            for resource in resources
            for part in gpu_parts(slot, resource, self.operator_namespace, is_open=not closed)
        ]
        pool = next((label for label in self.pool_labels if label in node.labels), None)
        marks = (why.removeprefix("is ") for why in (why_going(node), why_doubtful(node)) if why)
        return {
            "name": node.name,
            "pool": f"{pool}={node.labels[pool]}" if pool else "",
            "model": ledger.model_of(node),
            "parts": parts,
            "states": _states(node, is_closed=bool(closed)),
            "notes": list(dict.fromkeys([*closed, *marks])),
        }

    def _part(self, part: GpuPart) -> Json:
        entry: Json = {"state": part.state, "gpus": part.gpus}
        if pod := part.pod:
            entry["pod"] = pod.key
            if gang := self.gangs.get(pod.uid.removeprefix(EXPECTED)):
                entry["gang"] = gang
            if pod.uid in self.new_pods:
                entry["new"] = True
        return entry


def _states(node: NodeInfo, *, is_closed: bool) -> list[str]:
    states = {
        "sick": is_faulty(node),
        "draining": names.DRAINING_LABEL in node.labels,
        "maintenance": names.MAINTENANCE_LABEL in node.labels,
        "cordoned": node.unschedulable,
        "fenced": node.fenced or names.GUARD_LABEL in node.labels,
    }
    return [state for state, applies in states.items() if applies] or (["closed"] if is_closed else [])


def gpu_pods(ledger: Ledger) -> list[PodInfo]:
    """Returns the pods that have GPUs on a node."""
    with_gpus = (slot for slot in ledger.slots.values() if ledger.gpus(slot.node.allocatable))
    return [pod for slot in with_gpus for pod in slot.pods.values() if ledger.gpus(pod.requests)]


def gangs_of(ledger: Ledger, objects: Objects, pods: list[PodInfo]) -> dict[str, str]:
    """Returns the title of each pod's gang, by its UID."""
    index = GangIndex(ledger, objects)
    return {pod.uid: gang.title for pod in pods if (gang := index.of(pod))}
