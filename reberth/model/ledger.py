"""The ledger: every node's free room, kept current as pods come and go.

The Python API, the extender, the planner and the controller all count room here and nowhere else.
"""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct

from reberth.api.names import MODEL_LABEL
from reberth.model.dra.accounting import Dra
from reberth.model.dra.objects import DraObject
from reberth.model.dra.updates import NodeChanges, replace_object, set_released
from reberth.model.groups import Groups
from reberth.model.node import NodeInfo, Taint
from reberth.model.node_marks import is_marked
from reberth.model.pod import PodInfo, PodTerm
from reberth.model.resources import CPU, GPU, MEMORY, Resources, is_gpu

AntiAffinity = tuple[str, tuple[PodTerm, ...]]
"""A namespace, and the anti-affinity that some of its pods have."""
Room = tuple[int, int, int, int, int, int]
"""A node's free GPUs, CPU and memory, and then its allocatable amounts of the three."""
K = TypeVar("K")


class NodeState(Struct, frozen=True, gc=False):
    """A node, its pods and its free room. It is replaced, never changed, so that copies can share it."""

    node: NodeInfo
    free: Resources
    """Negative where the node has lost capacity under its pods."""
    pods: Mapping[str, PodInfo]
    """By UID."""
    taken: int = 0
    """The set of its DRA devices that claims have."""


class Ledger:
    """Counts each node's free room. Write only through its methods, and give another thread a `copy`."""

    def __init__(self, gpu_resources: Iterable[str] = (GPU,), model_label: str = MODEL_LABEL) -> None:
        self.model_label = model_label
        self.slots: dict[str, NodeState] = {}
        """By node name."""
        self.pods: dict[str, PodInfo] = {}
        """Every pod by UID: bound, waiting or finished."""
        self.waiting: dict[str, PodInfo] = {}
        """The unfinished pods that have no node."""
        self.failed: dict[str, PodInfo] = {}
        self.gpu_sharers: set[str] = set()
        """The UIDs of the unfinished pods that ask for a share of a GPU."""
        self.marked: set[str] = set()
        """The names of the nodes that show a sign that they may not last."""
        self.taints = Counter[Taint]()
        """How many nodes have each taint."""
        self.dra = Dra()
        self._by_namespace = Groups[str]()
        self._by_anti_affinity = Groups[AntiAffinity]()
        self.set_gpu_resources(gpu_resources)
        # Pods and nodes arrive on separate watches, so a pod can be known before its node, or after it.
        self._without_node = Groups[str]()

    def set_gpu_resources(self, resources: Iterable[str]) -> None:
        """Sets which extended resources count as GPUs, and indexes the nodes by how much of each is free."""
        self.gpu_resources = tuple(resources)
        self._by_free: dict[str, dict[int, list[str]]] = {name: {} for name in self.gpu_resources}
        self._by_room: dict[str, dict[Room, list[str]]] = {}
        for name, slot in list(self.slots.items()):
            self._replace(name, None, slot)

    def by_free(self, resource: str = GPU) -> Mapping[int, Sequence[str]]:
        """Returns the sorted names of nodes, keyed by how much of this GPU resource they have free."""
        return self._by_free[resource]

    def by_room(self, resource: str = GPU) -> Mapping[Room, Sequence[str]]:
        """Returns the sorted names of the nodes that have some of this GPU resource free, keyed by room.

        The index is built at the first call, so only those who ask for it pay for keeping it current.
        """
        if (index := self._by_room.get(resource)) is None:
            index = self._by_room[resource] = {}
            for name, slot in self.slots.items():
                _rekey(index, name, None, _room(slot, resource))
        return index

    def is_gpu(self, resource: str) -> bool:
        """True for one of `gpu_resources`, and for any name that a GPU device plugin would advertise."""
        return resource in self.gpu_resources or is_gpu(resource)

    def gpus(self, amounts: Resources) -> int:
        """Returns how many GPUs, of all kinds, are among these resources."""
        return sum(amount for resource, amount in amounts.items() if self.is_gpu(resource))

    def wants_gpus(self, pod: PodInfo) -> bool:
        """True if the pod asks for GPUs, also through a claim that leaves open which kind, or how many."""
        if (is_counted := self.gpus(pod.requests) > 0) or not pod.resource_claims:
            return is_counted
        requests = [one for spec in self.dra.pending(pod, None) for found in spec.requests for one in found]
        return any(
            one.device_class.startswith(("gpu.", "mig.")) or self.gpus(self.dra.inventory.least_for(one))
            for one in requests
        )

    def model_of(self, node: NodeInfo) -> str:
        """Returns the node's model of GPU, or "" if it has no such label."""
        return node.labels.get(self.model_label, "")

    def pods_on(self, node: str) -> Mapping[str, PodInfo]:
        slot = self.slots.get(node)
        return slot.pods if slot else self._without_node.get(node)

    def pods_in(self, namespace: str) -> Mapping[str, PodInfo]:
        return self._by_namespace.get(namespace)

    def namespaces(self) -> Iterable[str]:
        """Returns the namespaces that have pods."""
        return self._by_namespace.keys()

    def anti_affinities(self) -> Iterable[AntiAffinity]:
        return self._by_anti_affinity.keys()

    def pods_with(self, anti_affinity: AntiAffinity) -> Mapping[str, PodInfo]:
        return self._by_anti_affinity.get(anti_affinity)

    def counted(self, pod: PodInfo) -> PodInfo:
        """Returns a pod that has no node with its DRA devices among its requests, as `put_pod` stores it."""
        return self.dra.counted_pod(pod)[0] if self.dra.in_use else pod

    def put_node(self, node: NodeInfo) -> NodeInfo | None:
        """Adds or updates a node, and returns what it replaced."""
        old = self.slots.get(node.name)
        node = self.dra.counted_node(node) if self.dra.in_use else node
        self._count_taints(old.node.taints if old else (), node.taints)
        if is_marked(node):
            self.marked.add(node.name)
        else:
            self.marked.discard(node.name)
        if old and _capacity(old.node) == _capacity(node):
            self.slots[node.name] = NodeState(node, old.free, old.pods, old.taken)
        else:
            self.recount(node)
        return old.node if old else None

    def remove_node(self, name: str) -> NodeInfo | None:
        """Removes a node and returns it. Its pods stay bound to its name, and count again if it returns."""
        old = self.slots.get(name)
        if old is None:
            return None
        self._count_taints(old.node.taints, ())
        self.marked.discard(name)
        for pod in old.pods.values():
            self._without_node.add(name, pod)
        self._replace(name, old, None)
        return old.node

    def put_pod(self, pod: PodInfo) -> PodInfo | None:
        """Adds or updates a pod, and returns what it replaced."""
        old = self.remove_pod(pod.uid) if pod.uid in self.pods else None
        slot, own = self.slots.get(pod.node or ""), 0
        if self.dra.in_use:
            pod, own = self._with_devices(pod, slot)
        self.pods[pod.uid] = pod
        self._by_namespace.add(pod.namespace, pod)
        if pod.anti_affinity:
            self._by_anti_affinity.add((pod.namespace, pod.anti_affinity), pod)
        if pod.finished:
            if pod.phase == "Failed":
                self.failed[pod.uid] = pod
            return old
        if pod.gpu_share:
            self.gpu_sharers.add(pod.uid)
        if pod.node is None:
            self.waiting[pod.uid] = pod
        elif slot:
            free = _charge({**slot.free}, pod.requests, -1)
            if (counted_twice := own & slot.taken) and slot.node.devices:
                _charge(free, slot.node.devices.layout.count(counted_twice), +1)
            self._replace(
                pod.node, slot, NodeState(slot.node, free, {**slot.pods, pod.uid: pod}, slot.taken | own)
            )
        else:
            self._without_node.add(pod.node, pod)
        return old

    def remove_pod(self, uid: str) -> PodInfo | None:
        pod = self.pods.pop(uid, None)
        if pod is None:
            return None
        self._by_namespace.remove(pod.namespace, uid)
        if pod.anti_affinity:
            self._by_anti_affinity.remove((pod.namespace, pod.anti_affinity), uid)
        if pod.finished:
            self.failed.pop(uid, None)
            set_released(self, uid, True)
            return pod
        self.gpu_sharers.discard(uid)
        self.dra.unallocated.discard(uid)
        if pod.node is None:
            del self.waiting[uid]
            set_released(self, uid, True)
        elif slot := self.slots.get(pod.node):
            pods, taken = dict(slot.pods), slot.taken
            del pods[uid]
            if uid in self.dra.claims.by_user:
                self.dra.claims.released.add(uid)
                taken &= ~self.dra.claims.devices_of(uid, slot.node.devices) if slot.node.devices else 0
            free = _charge(dict(slot.free), pod.requests, +1)
            self._replace(pod.node, slot, NodeState(slot.node, free, pods, taken))
        else:
            self._without_node.remove(pod.node, uid)
        return pod

    def put_dra(self, new: DraObject) -> NodeChanges:
        """Adds or updates a DeviceClass, DeviceTaintRule, ResourceSlice, claim or claim template."""
        self.dra.in_use = True
        return replace_object(self, new.uid, new)

    def remove_dra(self, uid: str) -> NodeChanges:
        return replace_object(self, uid, None)

    def copy(self) -> "Ledger":
        """Returns an independent ledger. Nodes and pods are immutable, so only the tables are copied."""
        other = Ledger(self.gpu_resources, self.model_label)
        other.slots = self.slots.copy()
        other.pods = self.pods.copy()
        other.waiting = self.waiting.copy()
        other.failed = self.failed.copy()
        other.gpu_sharers = self.gpu_sharers.copy()
        other.marked = self.marked.copy()
        other.taints = self.taints.copy()
        other.dra = self.dra.copy()
        other._by_namespace = self._by_namespace.copy()
        other._by_anti_affinity = self._by_anti_affinity.copy()
        other._without_node = self._without_node.copy()
        other._by_free = {
            resource: {free: nodes.copy() for free, nodes in index.items()}
            for resource, index in self._by_free.items()
        }
        return other

    def recount(self, node: NodeInfo) -> None:
        """Works out the free room of a node afresh, as when its capacity or its claims have changed.

        `put_pod` calls this for a pod that counts on no node. It puts only pods that count on this one, so
        the calls go no deeper.
        """
        old, dra = self.slots.get(node.name), self.dra
        has_devices = node.devices or (old and old.node.devices)
        users = [pod for pod in self.pods_on(node.name).values() if has_devices and dra.may_use(pod)]
        for pod in users:
            self.remove_pod(pod.uid)
        old = self.slots.get(node.name)
        pods = old.pods if old else self._without_node.pop(node.name)
        free, taken = dict(node.allocatable), 0
        for pod in pods.values():
            _charge(free, pod.requests, -1)
        if node.devices:
            taken = dra.claims.taken_on(node.devices)
            _charge(free, node.devices.layout.count(taken), -1)
        self._replace(node.name, old, NodeState(node, free, pods, taken))
        for pod in users:
            self.put_pod(pod)

    def _with_devices(self, pod: PodInfo, slot: NodeState | None) -> tuple[PodInfo, int]:
        """Returns the pod with its devices among its requests, and those that it has of its node."""
        dra, devices = self.dra, slot and slot.node.devices
        if pod.finished or pod.node is None:
            # Kubernetes 1.34 frees the claim for an extended resource only once its pod is deleted.
            keeps_claim = pod.has_extended_claim and not pod.terminating
            set_released(self, pod.uid, pod.finished and not keeps_claim)
        own = dra.claims.devices_of(pod.uid, devices) if devices and not pod.finished else 0
        if own:
            dra.claims.released.discard(pod.uid)
        pod, is_pending = dra.counted_pod(pod, slot.node if slot else None, own)
        if is_pending and devices and not pod.finished:
            dra.unallocated.add(pod.uid)
        return pod, own

    def _count_taints(self, old: Sequence[Taint], new: Sequence[Taint]) -> None:
        for taint in new:
            self.taints[taint] += 1
        for taint in old:
            self.taints[taint] -= 1
            if not self.taints[taint]:
                del self.taints[taint]

    def _replace(self, name: str, old: NodeState | None, new: NodeState | None) -> None:
        if new is None:
            del self.slots[name]
        else:
            self.slots[name] = new
        for resource, index in self._by_free.items():
            before = None if old is None else old.free.get(resource, 0)
            after = None if new is None else new.free.get(resource, 0)
            if before != after:
                _rekey(index, name, before, after)
        for resource, rooms in self._by_room.items():
            _rekey(rooms, name, _room(old, resource), _room(new, resource))


def _rekey(index: dict[K, list[str]], name: str, before: K | None, after: K | None) -> None:
    if before is not None:
        nodes = index[before]
        del nodes[bisect_left(nodes, name)]
        if not nodes:
            del index[before]
    if after is not None:
        insort(index.setdefault(after, []), name)


def _room(slot: NodeState | None, resource: str) -> Room | None:
    if slot is None or (gpus := slot.free.get(resource, 0)) <= 0:
        return None
    free, has = slot.free.get, slot.node.allocatable.get
    return gpus, free(CPU, 0), free(MEMORY, 0), has(resource, 0), has(CPU, 0), has(MEMORY, 0)


def _capacity(node: NodeInfo) -> tuple[object, ...]:
    return node.allocatable, node.devices, node.advertised


def _charge(free: dict[str, int], requests: Resources, sign: int) -> dict[str, int]:
    for name, amount in requests.items():
        free[name] = free.get(name, 0) + sign * amount
    return free
