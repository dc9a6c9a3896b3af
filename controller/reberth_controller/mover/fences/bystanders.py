"""Chooses the waiting pods that a guard lets in although no room was held for them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from reberth.api import names
from reberth.model.dra.accounting import CLASS_RESOURCE
from reberth.model.ledger import NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import shortfall
from reberth.placement.rules.node_affinity import selects
from reberth.placement.rules.node_unschedulable import NodeUnschedulable
from reberth.placement.rules.taint_toleration import tolerates
from reberth.planner.assignment.targets import names_nodes

_MOST_LISTED = 64
"""The list is part of the Node, which every scheduler is sent at each change."""


def bystanders_with_room(
    slot: NodeState, waiting: Iterable[PodInfo], expected: Sequence[PodInfo], *, fenced: bool
) -> list[PodInfo]:
    """Returns waiting pods that fit the node together, beside the `expected` ones, which it has yet to get.

    On a fenced node they are only DaemonSet pods. Higher priority comes first, as in a scheduler's queue.
    Then come the newest, since a pod that has long been waiting is probably kept off by something else.
    """
    node, free = slot.node, Counter(slot.free)
    if not fenced:
        node = replace(node, taints=tuple(taint for taint in node.taints if taint.key != names.FENCE))
    for pod in expected:
        free.subtract(pod.requests)
    counted, chosen = {pod.uid for pod in expected}, list[PodInfo]()
    ready = (pod for pod in waiting if not (pod.gates or pod.terminating or pod.uid in counted))
    small_enough = (pod for pod in ready if not (shortfall(pod.requests, free) or _would_claim(pod, node)))
    for pod in sorted(small_enough, key=lambda pod: (pod.priority, pod.created), reverse=True):
        if len(expected) + len(chosen) >= _MOST_LISTED:
            break
        may_come = selects(pod, node) and tolerates(pod, node) and not NodeUnschedulable.misfit(pod, node)
        if may_come and (not fenced or _is_node_agent(pod)) and not shortfall(pod.requests, free):
            free.subtract(pod.requests)
            chosen.append(pod)
    return chosen


def pods_for_maintenance(slot: NodeState, waiting: Iterable[PodInfo]) -> list[PodInfo]:
    """Returns the waiting pods that name this cordoned node, as one does that tests its GPUs."""
    node = slot.node
    named = (pod for pod in waiting if names_nodes(pod) and selects(pod, node))
    return [pod for pod in named if not NodeUnschedulable.misfit(pod, node)][:_MOST_LISTED]


def _is_node_agent(pod: PodInfo) -> bool:
    """True for a DaemonSet's pod that asks for no device. Any user can claim such an owner."""
    of_daemon_set = pod.owner is not None and pod.owner.kind == "DaemonSet"
    return of_daemon_set and not any("/" in name and amount for name, amount in pod.requests.items())


def _would_claim(pod: PodInfo, node: NodeInfo) -> bool:
    """True if the pod would get DRA devices there. A late scheduler would choose those just taken."""
    by_class = any(name.startswith(CLASS_RESOURCE) or node.is_dynamic(name) for name in pod.own_requests)
    return by_class or bool(pod.resource_claims)
