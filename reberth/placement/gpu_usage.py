"""Totals how a cluster's GPUs are used, in one pass over its nodes, for the metrics and `reberth top`."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from reberth.api import names
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import PODS


@dataclass(frozen=True)
class Room:
    """Totals for one kind of GPU. Unless a node is over capacity, total = used + held + free + closed."""

    nodes: int
    total: int
    used: int
    held: int
    free: int
    """On open nodes."""
    closed: int
    """Idle, on nodes that are not open; and DRA devices that are tainted, or overlap one in use."""
    stranded: int
    """Free GPUs that a whole-node pod cannot have: their node is partly taken, or at its pod limit."""
    largest_fit: int
    """The most that are free on one open node with a pod slot."""
    largest_node: int


def is_open(node: NodeInfo) -> bool:
    """True if the node is Ready, uncordoned and not being deleted. Taints (usual on GPU nodes) aside."""
    return node.ready and not node.unschedulable and not node.terminating


def gpu_kinds(ledger: Ledger, slots: Iterable[NodeState]) -> list[str]:
    """Returns the GPU resources that these nodes advertise."""
    return sorted(filter(ledger.is_gpu, set[str]().union(*(slot.node.allocatable for slot in slots))))


def held_by_node(ledger: Ledger, resource: str, namespace: str) -> Counter[str]:
    """Returns how much the holds take on each node. Only pods in the operator's `namespace` are holds."""
    held = Counter[str]()
    for pod in ledger.pods_in(namespace).values():
        if pod.node and names.HOLD_LABEL in pod.labels and not pod.finished:
            held[pod.node] += pod.requests.get(resource, 0)
    return held


def survey(
    slots: Iterable[NodeState],
    resource: str,
    holds: Counter[str],
    is_open: Callable[[NodeInfo], bool] = is_open,
) -> Room:
    """Totals one kind of GPU on these nodes: used, held, free and so on. `holds` is GPUs held by node."""
    nodes = total = taken = held = free = closed = stranded = largest = largest_node = 0
    for slot in slots:
        node = slot.node
        capacity, left = node.allocatable.get(resource, 0), slot.free.get(resource, 0)
        if not capacity and not left:
            continue
        nodes += 1
        total += capacity
        taken += capacity - left
        if capacity > largest_node:
            largest_node = capacity
        held += holds.get(node.name, 0)
        if left <= 0:
            continue
        usable = max(allocatable_now(slot, resource), 0) if is_open(node) else 0
        closed, left = closed + left - usable, usable
        free += left
        has_slot = slot.free.get(PODS, 1) > 0
        if left < capacity or not has_slot:
            stranded += left
        if has_slot and left > largest:
            largest = left
    return Room(nodes, total, taken - held, held, free, closed, stranded, largest, largest_node)


def allocatable_now(slot: NodeState, resource: str) -> int:
    """Returns how many are free, less the DRA devices that are tainted, or overlap one that is in use.

    A pod that has yet to get its devices, as in a plan, is taken to get untainted ones.
    """
    free = slot.free.get(resource, 0)
    if (usable := _usable(slot, resource)) is None or slot.node.devices is None:
        return free
    idle = slot.node.allocatable[resource] - slot.node.devices.layout.count(slot.taken).get(resource, 0)
    return min(usable - (idle - free), free)


def free_for(ledger: Ledger, pod: PodInfo, slot: NodeState, resource: str) -> int:
    """Returns at most how much of a resource the pod can get. Tainted devices count if it has tolerations."""
    free = max(slot.free.get(resource, 0), 0)
    specs = ledger.dra.pending(pod, None) if pod.resource_claims else ()
    tolerates = any(one.tolerations for spec in specs for found in spec.requests for one in found)
    return free if tolerates or (usable := _usable(slot, resource)) is None else min(usable, free)


def _usable(slot: NodeState, resource: str) -> int | None:
    """Returns how many untainted devices can be allocated, or None if every idle one can."""
    devices = slot.node.devices
    if devices and slot.node.is_dynamic(resource) and not devices.layout.is_plain:
        return devices.layout.usable(slot.taken)[resource]
    return None
