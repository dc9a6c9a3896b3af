"""The Python API's Pod and Node, which validate their fields, and their conversion for the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final

from reberth.manager.checks import check_unique, checked_items, checked_name, checked_size
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU, MEMORY, Resources

FIELDS: Final = {GPU: "gpu", CPU: "cpu", MEMORY: "memory_gb"}
"""The API's word for each resource, in the order in which best fit compares them."""


@dataclass(frozen=True)
class Pod:
    """A pod's name and its requests of CPU, memory and GPUs: non-negative integers, in any one unit each."""

    name: str
    cpu: int
    memory_gb: int
    gpu: int

    def __post_init__(self) -> None:
        _set_sizes(self, f"pod {checked_name('pod', self.name)!r}", self.cpu, self.memory_gb, self.gpu)


@dataclass(frozen=True, init=False)
class Node:
    """A node's name, its capacity and its pods. Its free room is the capacity less the pods' requests.

    The pods may exceed the capacity, as they do when a GPU fails under them. The node then takes no pod
    that asks for that resource.
    """

    name: str
    cpu: int
    memory_gb: int
    gpu: int
    pods: tuple[Pod, ...] = ()
    if TYPE_CHECKING:
        # Derived, so not a field: it stays out of comparisons, `repr` and `asdict`.
        _slot: NodeState = field(init=False)

    def __init__(self, name: str, cpu: int, memory_gb: int, gpu: int, pods: Iterable[Pod] = ()) -> None:
        owner = f"node {checked_name('node', name)!r}"
        object.__setattr__(self, "name", name)
        _set_sizes(self, owner, cpu, memory_gb, gpu)
        object.__setattr__(self, "pods", checked_items(f"{owner}: pods", pods, Pod))
        check_unique(f"pods on {owner}", (pod.name for pod in self.pods))

        ledger = Ledger()
        for pod in self.pods:
            ledger.put_pod(info_of(pod, name))
        capacity = resources(gpu=self.gpu, cpu=self.cpu, memory_gb=self.memory_gb)
        ledger.put_node(NodeInfo(name=name, allocatable=capacity))
        object.__setattr__(self, "_slot", ledger.slots[name])


def slot_of(node: Node) -> NodeState:
    """Returns the node with its free room, which was counted when it was made."""
    return node._slot


def info_of(pod: Pod, node: str | None = None) -> PodInfo:
    requests = resources(gpu=pod.gpu, cpu=pod.cpu, memory_gb=pod.memory_gb)
    return PodInfo(uid=pod.name, name=pod.name, requests=requests, node=node)


def _set_sizes(value: Pod | Node, owner: str, cpu: int, memory_gb: int, gpu: int) -> None:
    for resource, size in (("cpu", cpu), ("memory_gb", memory_gb), ("gpu", gpu)):
        object.__setattr__(value, resource, checked_size(owner, resource, size))


def resources(*, gpu: int, cpu: int, memory_gb: int) -> Resources:
    return {name: amount for name, amount in zip(FIELDS, (gpu, cpu, memory_gb), strict=True) if amount}


def row(amounts: Resources) -> tuple[int, ...]:
    return tuple([amounts.get(resource, 0) for resource in FIELDS])


def largest_first(pod: PodInfo) -> tuple[list[int], str]:
    """Returns a sort key: the largest pod first, and then by name, so that input order does not matter."""
    return [-amount for amount in row(pod.requests)], pod.name


def spelled(amounts: Resources) -> str:
    """Returns the amounts as messages write them: `gpu=2, cpu=8`."""
    return ", ".join(f"{FIELDS[resource]}={amount}" for resource, amount in amounts.items()) or "nothing"
