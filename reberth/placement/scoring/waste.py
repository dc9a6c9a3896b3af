"""Ranks nodes for keep-whole, by what a placement costs later pods: whole nodes and stranded GPUs."""

from collections.abc import Iterable

from reberth.model.ledger import NodeState
from reberth.model.resources import CPU, MEMORY, Resources
from reberth.placement.scoring.mix import Mix

_STRANDING = 0.1
"""The price of one stranded GPU, where a whole node of average worth is 1. Tuned in the churn simulation,
in which anything from 0.05 to 0.3 does about as well."""
_STEPS = 10_000
_AMPLE = 1e6
_Ranks = list[tuple[int, ...]]


def gpu_pod_ranks(mix: Mix, resource: str, asks: Resources, slots: Iterable[NodeState]) -> _Ranks:
    """Ranks nodes by the worth lost plus the GPUs that the pod strands there, then by fewest free GPUs.

    A node with `used` GPUs taken keeps 1 / (used + 1) of its worth: the fewer that have to end, the sooner
    it is whole again.
    """
    gpus, cpu, memory = asks[resource], asks.get(CPU, 0), asks.get(MEMORY, 0)
    cpu_each, memory_each, worth = mix.cpu_per_gpu, mix.memory_per_gpu, mix.worth

    def stranded(free_gpus: int, free_cpu: int, free_memory: int) -> float:
        by_cpu = free_cpu / cpu_each if cpu_each else _AMPLE
        by_memory = free_memory / memory_each if memory_each else _AMPLE
        short = free_gpus - max(by_cpu if by_cpu < by_memory else by_memory, 0)
        # Squared, since pods below the average still fit a node that is only a little short.
        return short * short / free_gpus if short > 0 else 0

    known: dict[tuple[float, int, int, int, int], tuple[int, int]] = {}
    ranks: _Ranks = []
    for slot in slots:
        has, free = slot.node.allocatable, slot.free
        total = has.get(resource, 0)
        value = worth.get((total, has.get(CPU, 0), has.get(MEMORY, 0)), 0)
        state = (value, total, free.get(resource, 0), free.get(CPU, 0), free.get(MEMORY, 0))
        if (rank := known.get(state)) is None:
            _, _, g, c, m = state
            cost = _STRANDING * (stranded(g - gpus, c - cpu, m - memory) - stranded(g, c, m))
            cost += value / (total - g + 1) - value / (total - g + gpus + 1)
            rank = known[state] = (round(cost * _STEPS), g)
        ranks.append(rank)
    return ranks


def cpu_pod_ranks(mix: Mix, resource: str, asks: Resources, slots: Iterable[NodeState]) -> _Ranks:
    """Ranks nodes for a pod with no GPU. Nodes with no GPU come first, and rank equal.

    Then: fewest GPUs newly stranded, not needed by a large pod, and most CPU and memory to spare.
    """
    cpu, memory = asks.get(CPU, 0), asks.get(MEMORY, 0)
    cpu_each, memory_each, worth = mix.cpu_per_gpu, mix.memory_per_gpu, mix.worth

    def served(free_cpu: int, free_memory: int) -> float:
        by_cpu = free_cpu / cpu_each if cpu_each else _AMPLE
        by_memory = free_memory / memory_each if memory_each else _AMPLE
        return by_cpu if by_cpu < by_memory else by_memory

    ranks: _Ranks = []
    for slot in slots:
        has, free = slot.node.allocatable, slot.free
        if not (total := has.get(resource, 0)):
            ranks.append((0, 0, 0, 0))
            continue
        g, c, m = free.get(resource, 0), free.get(CPU, 0), free.get(MEMORY, 0)
        spare = served(c - cpu, m - memory) - g
        stranded = 0 if spare >= 0 else int((min(served(c, m) - g, 0) - spare) * _STEPS)
        needed = (total, has.get(CPU, 0), has.get(MEMORY, 0)) in worth
        ranks.append((1, stranded, needed, int(-spare * _STEPS)))
    return ranks
