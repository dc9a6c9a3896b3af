"""Adds to a ledger an empty, healthy node that is otherwise like a given one."""

from msgspec.structs import replace

from reberth.api import names
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.node_marks import marks_on
from reberth.workloads.owners import belongs_to_node

_HOSTNAME = "kubernetes.io/hostname"
_PASSING = ("node.kubernetes.io/", names.FENCE, names.ROLLOUT_TAINT)
"""The starts of the keys of taints that tell a node's state."""


def with_spare_node(ledger: Ledger, like: str) -> Ledger:
    """Returns a copy with the new node, which has the other's labels, devices and DaemonSet pods."""
    slot, name = ledger.slots[like], f"{like} (spare)"  # no real node has this name
    larger = ledger.copy()
    for one in ledger.dra.inventory.slices_of(like):
        driver, pool = one.pool
        larger.put_dra(replace(one, uid=f"{name}/{one.uid}", node=name, pool=(driver, f"{name}/{pool}")))
    larger.put_node(_as_new(slot, name))
    for pod in slot.pods.values():
        if belongs_to_node(pod) and not pod.resource_claims:
            larger.put_pod(replace(pod, uid=f"{name}/{pod.uid}", node=name))
    return larger


def _as_new(slot: NodeState, name: str) -> NodeInfo:
    node, marks = slot.node, {mark.key for mark, _ in marks_on(slot.node)} | {names.DRAINING_LABEL}
    own = {node.name, node.labels.get(_HOSTNAME)}  # storage drivers have labels of their own for it
    pods = [pod for pod in slot.pods.values() if not belongs_to_node(pod)]
    return NodeInfo(
        name=name,
        allocatable=node.allocatable if node.advertised is None else node.advertised,
        labels={
            key: name if value in own else value for key, value in node.labels.items() if key not in marks
        },
        # A taint that none of its pods tolerates came after them.
        taints=tuple(
            taint
            for taint in node.taints
            if not (taint.key in marks or taint.key.startswith(_PASSING))
            and any(pod.tolerates(taint) for pod in pods)
        ),
        features=node.features,
        kubelet_minor=node.kubelet_minor,
    )
