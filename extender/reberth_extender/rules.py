"""The extender's filter, score and bind decisions, as functions of the ledger.

The scheduler has applied its own rules before it calls. What is checked again here is what can change
behind its back: room, and at bind a fence or a cordon.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from reberth.api import names
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import Resources
from reberth.placement.rules.misfit import Shortfall, shortfall
from reberth.placement.rules.node_unschedulable import NodeUnschedulable
from reberth.placement.scoring.strategies import Strategy
from reberth_extender.gpu_models import GpuPreference
from reberth_extender.protocol import Filtered

Names = Collection[str]
TOP_SCORE = 10
UNKNOWN_NODE = "the extender has not seen this node"
QUARANTINED = "the node is unhealthy or has just failed a GPU pod, and another node fits"


class Demand:
    """What a pod needs of a node's free room."""

    def __init__(
        self, pod: PodInfo, gpu_resources: Names, dynamic: Names = (), preference: GpuPreference | None = None
    ) -> None:
        """Keeps the pod's GPU and built-in requests. `dynamic` names resources that a DeviceClass serves."""
        self.pod, self.preference = pod, preference
        self._requests = _checked(pod.requests, gpu_resources)
        # The scheduler has allocated the DRA devices, or is about to, so they only count for the score.
        self._stated = self._requests if pod.stated is None else _checked(pod.stated, gpu_resources)
        self._dynamic = [name for name in dynamic if name in self._stated]

    @property
    def may_use_dra(self) -> bool:
        """True if the pod may get its GPUs as DRA devices, which the ledger need not show as free."""
        return bool(self._dynamic) or self.pod.stated is not None

    def shortfall(self, slot: NodeState) -> Shortfall | None:
        short = shortfall(self._stated, slot.free)
        if short is None or self.pod.uid in slot.pods:  # a pod is not in its own way
            return None
        node = slot.node
        if served := [n for n in self._dynamic if node.is_dynamic(n) or not node.allocatable.get(n)]:
            return shortfall({k: v for k, v in self._stated.items() if k not in served}, slot.free)
        return short

    def countable(self, slot: NodeState) -> bool:
        """True if the ledger shows room for the pod on the node, and a GPU model that it can use."""
        fits = shortfall(self._requests, slot.free) is None
        return fits and not (self.preference and self.preference.objection(slot.node))


def _checked(requests: Resources, gpu_resources: Names) -> Resources:
    """Returns the GPU requests first, to be the reason given, and then the built-in ones.

    Other extended resources are left to the scheduler, which may have been told to ignore them.
    """
    gpus = {name: requests[name] for name in gpu_resources if name in requests}
    return gpus | {name: amount for name, amount in requests.items() if "/" not in name}


def filter_nodes(
    demand: Demand, candidates: Iterable[str], slots: Mapping[str, NodeState], quarantined: Names
) -> Filtered:
    """Sorts the candidate nodes into those that pass, fail, or fail beyond the help of preemption.

    No reason names a node, as the scheduler's Event groups equal reasons.
    """
    passed: list[str] = []
    failed: dict[str, str] = {}
    unresolvable: dict[str, str] = {}
    for name in candidates:
        slot = slots.get(name)
        if slot is None:
            unresolvable[name] = UNKNOWN_NODE
        elif demand.preference and (objection := demand.preference.objection(slot.node)):
            unresolvable[name] = objection
        elif short := demand.shortfall(slot):
            too_big = short.needed > slot.node.allocatable.get(short.resource, 0)
            (unresolvable if too_big else failed)[name] = f"the pod {short}"
        else:
            passed.append(name)
    if quarantined and (sound := [name for name in passed if name not in quarantined]):
        unresolvable |= {name: QUARANTINED for name in passed if name in quarantined}
        passed = sound
    return Filtered(passed, failed, unresolvable)


def score(
    strategy: Strategy, ledger: Ledger, demand: Demand, slots: Iterable[NodeState], quarantined: Names
) -> dict[str, int]:
    """Returns scores: 10 for the best nodes, 9 for the next, down to 1. Nodes that are left out get 0.

    Scores follow the order alone. Scaled to the node's size, two close ranks would round to one score.
    """
    fitting = [slot for slot in slots if demand.countable(slot)]
    if quarantined:
        fitting = [slot for slot in fitting if slot.node.name not in quarantined] or fitting
    ranks = strategy.rank(ledger, demand.pod, fitting)
    points = {rank: max(TOP_SCORE - place, 1) for place, rank in enumerate(sorted(set(ranks)))}
    return {slot.node.name: points[rank] for slot, rank in zip(fitting, ranks, strict=True)}


def fence_values(pod: PodInfo) -> set[str]:
    """Returns the values of the fence taints that the pod tolerates. A wildcard toleration adds none."""
    return {t.value for t in pod.tolerations if t.key == names.FENCE and t.value}


def fenced_with(values: Names, slots: Iterable[NodeState | None]) -> str | None:
    """Returns the name of the first node whose fence taint has one of these values, or None."""
    for slot in filter(None, slots):
        if any(taint.key == names.FENCE and taint.value in values for taint in slot.node.taints):
            return slot.node.name
    return None


def why_not_bind(demand: Demand, slot: NodeState | None) -> str | None:
    """Returns why the pod may not be bound to the node, as the end of a "Cannot bind" message, or None."""
    if slot is None:
        return "there is no such node"
    pod, node = demand.pod, slot.node
    if NodeUnschedulable.misfit(pod, node):
        return "the node is cordoned"
    if any(taint.key == names.FENCE and taint.value not in fence_values(pod) for taint in node.taints):
        return "the node is fenced for a moment, while a drain hands over room"
    if short := demand.shortfall(slot):
        return f"it {short}"
    return None


def what_if(slot: NodeState, arriving: Iterable[PodInfo] = (), leaving: Iterable[str] = ()) -> NodeState:
    """Returns the node's state as it would be with these pods on it, and without those UIDs."""
    free, pods = Counter(slot.free), dict(slot.pods)
    for pod in arriving:
        if pod.uid not in pods:
            pods[pod.uid] = pod
            free.subtract(pod.requests)
    for uid in leaving:
        free.update(pods.pop(uid).requests if uid in pods else {})
    return NodeState(slot.node, dict(free), pods, slot.taken)


def unseen(node: NodeInfo, ledger: Ledger) -> NodeState:
    """Returns the pods and free room of a node that the scheduler sent and the ledger does not have yet."""
    return what_if(NodeState(node, node.allocatable, {}), ledger.pods_on(node.name).values())
