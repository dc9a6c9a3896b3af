"""`ClusterManager`, a cluster in memory: one ledger behind one lock."""

from threading import Lock

from msgspec.structs import replace

from reberth.manager.checks import checked_moves, checked_name, checked_seconds, checked_size
from reberth.manager.errors import InvalidInput, NoRoom, UnknownName
from reberth.manager.queries import search_moves, why_no_node
from reberth.manager.records import NodeRecord, PodRecord, Utilization, Waiting
from reberth.manager.values import largest_first, resources, row, spelled
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU
from reberth.placement.scoring.strategies import strategy_named

_LARGEST = 2**63 - 1
"""The most that Kubernetes can count."""
_NO_LIMIT = 2**127
"""Stands for an omitted capacity: no number of pods that fits in memory can use it up."""


class ClusterManager:
    """Tracks nodes and pods, and schedules the pods. Every call is atomic, and safe from any thread."""

    def __init__(self, strategy: str = "best-fit") -> None:
        """Starts an empty cluster that schedules by `strategy`.

        `best-fit` picks the node that is left with the fewest free GPUs, `spread` the most. `keep-whole`
        also spares the nodes that large pods need; it looks at every node for each pod.
        """
        name = checked_name("strategy", strategy)
        try:
            self._strategy = strategy_named(name)
        except ValueError as error:
            raise InvalidInput(str(error)) from None
        self._ledger = Ledger()
        self._lock = Lock()

    def add_node(
        self, name: str, total_gpu: int, *, cpu: int | None = None, memory_gb: int | None = None
    ) -> None:
        """Adds a node. Omitted CPU or memory sets no limit. Adding the same node again changes nothing."""
        owner = f"node {checked_name('node', name)!r}"
        capacity = resources(
            gpu=_size(owner, "total_gpu", total_gpu),
            cpu=_NO_LIMIT if cpu is None else _size(owner, "cpu", cpu),
            memory_gb=_NO_LIMIT if memory_gb is None else _size(owner, "memory_gb", memory_gb),
        )
        with self._lock:
            slot = self._ledger.slots.get(name)
            if slot is None:
                self._ledger.put_node(NodeInfo(name=name, allocatable=capacity))
            elif slot.node.allocatable != capacity:
                old = _node_record(slot)
                raise InvalidInput(
                    f"{owner} already exists with total_gpu={old.total_gpu}, cpu={old.cpu}, "
                    f"memory_gb={old.memory_gb}; remove it first, or use another name"
                )

    def add_pod(
        self, name: str, gpu_required: int, *, cpu: int | None = None, memory_gb: int | None = None
    ) -> None:
        """Adds a pod that waits for `schedule_pod`. Omitted CPU or memory is 0. A repeat changes nothing."""
        owner = f"pod {checked_name('pod', name)!r}"
        requests = resources(
            gpu=_size(owner, "gpu_required", gpu_required),
            cpu=0 if cpu is None else _size(owner, "cpu", cpu),
            memory_gb=0 if memory_gb is None else _size(owner, "memory_gb", memory_gb),
        )
        with self._lock:
            pod = self._ledger.pods.get(name)
            if pod is None:
                self._ledger.put_pod(PodInfo(uid=name, name=name, requests=requests))
            elif pod.requests != requests:
                raise InvalidInput(
                    f"{owner} already exists and asks for {spelled(pod.requests)}; "
                    "remove it first, or use another name"
                )

    def schedule_pod(self, pod_name: str) -> str | None:
        """Places the pod and returns its node, or None while it has to wait. A placed pod stays put."""
        with self._lock:
            pod = self._pod(pod_name)
            return pod.node or self._place(self._ledger, pod)

    def why_waiting(self, pod_name: str) -> Waiting | None:
        """Returns why no node takes the pod; None if it is placed, or `schedule_pod` would place it now."""
        with self._lock:
            pod = self._pod(pod_name)
            return None if pod.node else why_no_node(pod, self._ledger.slots.values())

    def remove_pod(self, pod_name: str) -> None:
        """Removes the pod. Waiting pods take its room only when `schedule_pod` is called for them."""
        with self._lock:
            self._ledger.remove_pod(self._pod(pod_name).uid)

    def remove_node(
        self, name: str, *, requeue: bool = False, time_limit: float | None = None, max_extra_moves: int = 0
    ) -> dict[str, str]:
        """Moves all of the node's pods, removes it, and returns where they went, in move order.

        If they do not fit as things are, up to `max_extra_moves` pods of other nodes move first.
        Raises NoRoom if they do not all fit, or SearchTimeout after `time_limit` seconds, and has then
        changed nothing. With `requeue` no pod is moved: they all go back to waiting.
        """
        seconds, extra = checked_seconds(time_limit), checked_moves(max_extra_moves)
        with self._lock:
            source = self._slot(name)
            moves = {} if requeue or not source.pods else self._moves_from(source, seconds, extra)
            self._ledger.remove_node(name)
            for moved in moves or source.pods:
                self._ledger.put_pod(replace(self._ledger.pods[moved], node=moves.get(moved)))
            return moves

    def get_node_utilization(self, name: str) -> Utilization:
        with self._lock:
            slot = self._slot(name)
        total = slot.node.allocatable.get(GPU, 0)
        used = total - slot.free.get(GPU, 0)
        return Utilization(used, total, used / total if total else 0.0)

    def list_nodes(self) -> list[NodeRecord]:
        """Returns the nodes, sorted by name."""
        with self._lock:
            slots = self._ledger.slots.copy()
        return [_node_record(slots[name]) for name in sorted(slots)]

    def list_pods(self) -> list[PodRecord]:
        """Returns the placed and the waiting pods, sorted by name."""
        with self._lock:
            pods = self._ledger.pods.copy()
        return [_pod_record(pods[name]) for name in sorted(pods)]

    def _slot(self, name: str) -> NodeState:
        if checked_name("node", name) not in self._ledger.slots:
            raise UnknownName(f"there is no node {name!r}; list_nodes() shows those that there are")
        return self._ledger.slots[name]

    def _pod(self, name: str) -> PodInfo:
        if checked_name("pod", name) not in self._ledger.pods:
            raise UnknownName(f"there is no pod {name!r}; list_pods() shows those that there are")
        return self._ledger.pods[name]

    def _place(self, ledger: Ledger, pod: PodInfo) -> str | None:
        node = self._strategy.choose(ledger, pod)
        if node is not None:
            ledger.put_pod(replace(pod, node=node))
        return node

    def _moves_from(self, source: NodeState, seconds: float, extra: int) -> dict[str, str]:
        """Returns a new node for each pod of `source`, by the strategy or by search, or raises NoRoom."""
        name = source.node.name
        pods = sorted(source.pods.values(), key=largest_first)
        trial = self._ledger.copy()
        trial.remove_node(name)
        others = list(trial.slots.values())
        chosen = {pod.name: node for pod in pods if (node := self._place(trial, pod))}
        if len(chosen) == len(pods):
            return chosen
        if moves := search_moves(source, others, seconds, extra):
            return moves
        stranded = next(pod for pod in pods if pod.name not in chosen)
        raise NoRoom(
            f"node {name!r} stays: its pods do not all fit on the other nodes; for one, {stranded.name!r} "
            f"({spelled(stranded.requests)}) is left over. Add a node, raise max_extra_moves, "
            "or pass requeue=True to let them wait"
        )


def _size(owner: str, field: str, size: object) -> int:
    amount = checked_size(owner, field, size)
    if amount > _LARGEST:
        raise InvalidInput(f"{owner}: {field} must be at most {_LARGEST}; use a larger unit")
    return amount


def _node_record(slot: NodeState) -> NodeRecord:
    total, *limits = row(slot.node.allocatable)
    cpu, memory_gb = (None if limit == _NO_LIMIT else limit for limit in limits)
    free = slot.free.get(GPU, 0)
    return NodeRecord(slot.node.name, total, total - free, free, cpu, memory_gb, tuple(sorted(slot.pods)))


def _pod_record(pod: PodInfo) -> PodRecord:
    gpu, cpu, memory_gb = row(pod.requests)
    return PodRecord(pod.name, gpu, cpu, memory_gb, pod.node)
