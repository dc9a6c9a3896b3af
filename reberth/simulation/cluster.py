"""The simulated cluster: a real ledger, and beside it each node's free room in a form that scans fast."""

from bisect import bisect_left, insort

from msgspec.structs import replace

from reberth.model.ledger import Ledger
from reberth.model.pod import Owner, PodInfo
from reberth.model.resources import CPU, GPU, MEMORY
from reberth.placement.rules.misfit import shortfall
from reberth.simulation.workload import Size, Workload

NAMESPACE = "simulation"
OWNER = Owner("apps/v1", "ReplicaSet", "workload", controller=True)
"""The owner of every pod: the planner moves only pods that a controller replaces."""

Amounts = tuple[int, int, int]
"""CPU, memory and GPUs, as in a `Size`."""
_Groups = dict[tuple[int, int, int, Size], list[str]]
"""Sorted node names, by free room and capacity."""


class Cluster:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.ledger = Ledger()
        self.capacity = {node.name: Size.of(node.allocatable) for node in workload.nodes}
        self.free: dict[str, Amounts] = {}
        self.with_gpus: dict[str, Amounts] = {}
        """The part of `free` that has a GPU free. In a busy cluster it is small."""
        self._alike: tuple[_Groups, _Groups] = ({}, {})
        """The nodes with no GPU free, and those with some."""
        self.changes: list[str] = []
        """A log of the nodes whose free room has changed, so that policies can update their costs."""
        for node in workload.nodes:
            self.ledger.put_node(node)
            self._reindex(node.name)

    def fitting(self, size: Size) -> list[str]:
        """Returns the nodes with room for a pod of this size; of identical ones, only the first by name."""
        cpu, memory, gpu = size
        return [
            names[0]
            for groups in self._alike[gpu > 0 :]
            for (c, m, g, _), names in groups.items()
            if c >= cpu and g >= gpu and m >= memory
        ]

    def bind(self, pod: PodInfo, node: str) -> None:
        """Puts a new or running simulated pod on the node. Raises ValueError if it does not fit."""
        if short := shortfall(pod.requests, self.ledger.slots[node].free):
            raise ValueError(f"the policy put the pod {pod.name} on {node}, but it {short}")
        old = self.ledger.put_pod(replace(pod, node=node))
        if old and old.node:
            self._reindex(old.node)
        self._reindex(node)

    def end(self, uid: str) -> None:
        pod = self.ledger.remove_pod(uid)
        if pod and pod.node:
            self._reindex(pod.node)

    def _reindex(self, name: str) -> None:
        free, capacity = self.ledger.slots[name].free, self.capacity[name]
        if old := self.free.get(name):
            groups, key = self._alike[old[2] > 0], (*old, capacity)
            if len(names := groups[key]) == 1:
                del groups[key]
            else:
                del names[bisect_left(names, name)]
        self.free[name] = amounts = (free.get(CPU, 0), free.get(MEMORY, 0), free.get(GPU, 0))
        insort(self._alike[amounts[2] > 0].setdefault((*amounts, capacity), []), name)
        if amounts[2]:
            self.with_gpus[name] = amounts
        else:
            self.with_gpus.pop(name, None)
        self.changes.append(name)
