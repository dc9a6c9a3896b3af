"""The extender's decisions, as functions of the ledger.

The scheduler has applied its own rules before it calls. What is checked again here is what can change
behind its back: room, and at bind a fence or a cordon.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from reberth.api import names
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import UNSCHEDULABLE_TAINT, NodeInfo, Taint
from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import Shortfall, shortfall
from reberth.placement.scoring.strategies import Strategy
from reberth_extender.gpu_models.preferences import Wish
from reberth_extender.protocol import Filtered

TOP_SCORE = 10
UNKNOWN_NODE = "the extender has not seen this node"
QUARANTINED = "the node's kubelet has just failed a GPU pod, and another node fits"

_CORDON = Taint(UNSCHEDULABLE_TAINT)


class Demand:
    """What a pod needs of a node's free room."""

    __slots__ = ("_dynamic", "_requests", "pod", "wish")

    def __init__(
        self,
        pod: PodInfo,
        gpu_resources: Collection[str],
        dynamic: Collection[str] = (),
        wish: Wish | None = None,
    ) -> None:
        """`dynamic` names the resources that a DeviceClass serves on nodes that do not advertise them."""
        self.pod, self.wish = pod, wish
        # GPUs come first, to be the reason given. Other extended resources are left to the scheduler,
        # which may have been told to ignore them.
        self._requests = {name: pod.requests[name] for name in gpu_resources if name in pod.requests}
        self._requests |= {name: amount for name, amount in pod.requests.items() if "/" not in name}
        self._dynamic = [name for name in dynamic if name in self._requests]

    def shortfall(self, slot: NodeState) -> Shortfall | None:
        short = shortfall(self._requests, slot.free)
        if short is None or self.pod.uid in slot.pods:  # a pod is not in its own way
            return None
        if served := self.served_dynamically(slot.node):
            return shortfall({k: v for k, v in self._requests.items() if k not in served}, slot.free)
        return short

    def served_dynamically(self, node: NodeInfo) -> Sequence[str]:
        return self._dynamic and [name for name in self._dynamic if not node.allocatable.get(name)]

    def countable(self, slot: NodeState) -> bool:
        """Whether the ledger itself shows room, which it cannot for GPUs that a DeviceClass serves."""
        return shortfall(self._requests, slot.free) is None and not (
            self.wish and self.wish.objection(slot.node)
        )


def sift(
    demand: Demand, candidates: Iterable[str], slots: Mapping[str, NodeState], quarantined: Collection[str]
) -> Filtered:
    """No reason names a node: the scheduler counts equal reasons together in the pod's Event."""
    passed: list[str] = []
    failed: dict[str, str] = {}
    unresolvable: dict[str, str] = {}
    for name in candidates:
        slot = slots.get(name)
        if slot is None:
            unresolvable[name] = UNKNOWN_NODE
        elif demand.wish and (objection := demand.wish.objection(slot.node)):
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
    strategy: Strategy,
    ledger: Ledger,
    demand: Demand,
    slots: Iterable[NodeState],
    quarantined: Collection[str],
) -> dict[str, int]:
    """The best nodes get 10, the next best 9, and so on down to 1. Nodes that are left out get 0.

    Scores follow the order alone. Scaled to the node's size, two close ranks would round to one score.
    """
    fitting = [slot for slot in slots if demand.countable(slot)]
    if quarantined:
        fitting = [slot for slot in fitting if slot.node.name not in quarantined] or fitting
    ranks = strategy.rank(ledger, demand.pod, fitting)
    points = {rank: max(TOP_SCORE - place, 1) for place, rank in enumerate(sorted(set(ranks)))}
    return {slot.node.name: points[rank] for slot, rank in zip(fitting, ranks, strict=True)}


def fence_values(pod: PodInfo) -> set[str]:
    """The fences that the pod was let through by name. To tolerate every fence is to be meant for none."""
    return {t.value for t in pod.tolerations if t.key == names.FENCE and t.value}


def fenced_with(values: Collection[str], slots: Iterable[NodeState | None]) -> str | None:
    """The node that bears one of these fences."""
    for slot in filter(None, slots):
        if any(taint.key == names.FENCE and taint.value in values for taint in slot.node.taints):
            return slot.node.name
    return None


def why_not_bind(demand: Demand, slot: NodeState | None) -> str | None:
    """Reads on from "Cannot bind the pod to the node:"."""
    if slot is None:
        return "there is no such node"
    pod, node = demand.pod, slot.node
    if node.unschedulable and not pod.tolerates(_CORDON):
        return "the node is cordoned"
    if any(taint.key == names.FENCE and taint.value not in fence_values(pod) for taint in node.taints):
        return "the node is fenced for a moment, while a drain hands over room"
    if short := demand.shortfall(slot):
        return f"it {short}"
    return None


def what_if(slot: NodeState, arriving: Iterable[PodInfo] = (), leaving: Iterable[str] = ()) -> NodeState:
    """The slot as it would be with these pods on it, and without those UIDs."""
    return _slot_of(slot.node, _others(slot.pods, set(leaving)), arriving)


def unseen(node: NodeInfo, ledger: Ledger) -> NodeState:
    """A slot for a node that the scheduler sent and the ledger does not have yet."""
    return _slot_of(node, ledger.pods_on(node.name).values())


def _others(pods: Mapping[str, PodInfo], uids: Collection[str]) -> Iterable[PodInfo]:
    return (pod for uid, pod in pods.items() if uid not in uids)


def _slot_of(node: NodeInfo, *groups: Iterable[PodInfo]) -> NodeState:
    scratch = Ledger(())
    scratch.put_node(node)
    for group in groups:
        for pod in group:
            scratch.put_pod(replace(pod, node=node.name))
    return scratch.slots[node.name]
