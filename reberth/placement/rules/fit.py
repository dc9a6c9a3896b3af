"""The fit rules that need only a pod and one node. "Does not fit" is a verdict, with its numbers."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from reberth.model.ledger import Slot
from reberth.model.node import UNSCHEDULABLE_TAINT, NodeInfo, Taint
from reberth.model.pod import PodInfo
from reberth.model.resources import Resources, describe, figure

_CORDON = Taint(UNSCHEDULABLE_TAINT)


class Misfit(Struct, frozen=True):
    """Why a pod cannot go to a node."""

    rule: str
    """The kube-scheduler plugin that would say the same, if there is one."""
    message: str
    """Reads on from the pod's name."""


class Shortfall(Struct, frozen=True):
    resource: str
    needed: int
    free: int

    def __str__(self) -> str:
        have = figure(self.resource, max(self.free, 0))
        return f"needs {describe(self.resource, self.needed)}; the node has {have} free"


def shortfall(requests: Resources, free: Resources) -> Shortfall | None:
    """The first resource that does not fit. An exact fit fits, and a request of zero is not checked."""
    for resource, needed in requests.items():
        if needed > free.get(resource, 0) and needed:
            return Shortfall(resource, needed, free.get(resource, 0))
    return None


def untolerated_taint(pod: PodInfo, node: NodeInfo) -> Taint | None:
    return next((t for t in node.taints if _repels(t, pod)), None)


def _repels(taint: Taint, pod: PodInfo) -> bool:
    return taint.effect != "PreferNoSchedule" and not pod.tolerates(taint)


def selects(pod: PodInfo, node: NodeInfo) -> bool:
    """Whether the pod's node selector and required node affinity admit the node."""
    if not pod.node_selector.items() <= node.labels.items():
        return False
    return pod.node_affinity is None or any(t.matches(node.name, node.labels) for t in pod.node_affinity)


def node_misfit(pod: PodInfo, node: NodeInfo) -> Misfit | None:
    """The rules that do not depend on any other pod."""
    if node.unschedulable and not pod.tolerates(_CORDON):
        return Misfit("NodeUnschedulable", "does not tolerate a cordon")
    if taint := untolerated_taint(pod, node):
        return Misfit("TaintToleration", f"does not tolerate the taint {taint}")
    if not selects(pod, node):
        return Misfit("NodeAffinity", "has a node selector or node affinity that does not match")
    return None


def admitting(
    pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int], taints: Iterable[Taint]
) -> Sequence[int]:
    """`node_misfit` for many nodes, a rule at a time: those of the positions `among` that pass.

    The nodes there must not be cordoned, and `taints` must have all that they bear.
    """
    if closed := {taint for taint in taints if _repels(taint, pod)}:
        among = [index for index in among if closed.isdisjoint(nodes[index].taints)]
    for key, value in pod.node_selector.items():
        among = [index for index in among if nodes[index].labels.get(key) == value]
    if pod.node_affinity is not None:
        among = [index for index in among if selects(pod, nodes[index])]
    return among


def misfit(pod: PodInfo, slot: Slot) -> Misfit | None:
    if verdict := node_misfit(pod, slot.node):
        return verdict
    if short := shortfall(pod.requests, slot.free):
        return Misfit("NodeResourcesFit", str(short))
    return None
