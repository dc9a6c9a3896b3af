"""Ranks nodes for the strategy keep-whole: keep nodes empty for large pods, and GPUs from lacking CPU."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from reberth.model.ledger import Ledger, NodeState
from reberth.model.resources import CPU, MEMORY, Resources

Shape = tuple[int, int, int]
"""GPUs, CPU and memory."""

_MOST_SHAPES = 32
_MOST_USES = 256
_STRANDING = 0.1
"""The price of one stranded GPU, where a whole node of average worth is 1. Tuned in the churn simulation,
in which anything from 0.05 to 0.3 does about as well."""
_STEPS = 10_000
_AMPLE = 1e6
_Ranks = list[tuple[int, ...]]


@dataclass(frozen=True)
class Mix:
    """The CPU and memory per GPU that pods ask for, and how much large pods depend on each node size."""

    cpu_per_gpu: float
    memory_per_gpu: float
    worth: dict[Shape, float]
    """By a node's capacity, how much the large pods depend on it: 1 on average among the nodes that can
    host one, and more where few others could. A node that can host none is left out."""

    @classmethod
    def of(cls, ledger: Ledger, resource: str) -> "Mix":
        asking = (p.requests for p in ledger.pods.values() if resource in p.requests and not p.finished)
        pods = _shapes(asking, resource)
        nodes = _shapes((slot.node.allocatable for slot in ledger.slots.values()), resource)
        sample = (pods or nodes).items()
        gpus, cpu, memory = (sum(shape[part] * count for shape, count in sample) for part in range(3))
        return cls(cpu / (gpus or 1), memory / (gpus or 1), _worth(pods, nodes))


def _shapes(amounts: Iterable[Resources], resource: str) -> Counter[Shape]:
    return Counter((a[resource], a.get(CPU, 0), a.get(MEMORY, 0)) for a in amounts if a.get(resource))


def _worth(pods: Counter[Shape], nodes: Counter[Shape]) -> dict[Shape, float]:
    """Returns, for each node size, the share of large pods' demand that one such node serves (mean 1)."""
    worth: dict[Shape, float] = {}
    for (gpus, cpu, memory), demand in _large(pods).most_common(_MOST_SHAPES):
        hosts = [node for node in nodes if node[0] >= gpus and node[1] >= cpu and node[2] >= memory]
        count = sum(nodes[host] for host in hosts)
        for host in hosts:
            worth[host] = worth.get(host, 0) + demand / count
    if not worth:  # no large pod so far, and the first may need any of the largest nodes
        most = max(nodes, default=(0,))[0]
        return {node: 1 for node in nodes if node[0] == most}
    mean = sum(nodes[host] * value for host, value in worth.items()) / sum(nodes[host] for host in worth)
    return {host: value / mean for host, value in worth.items()}


def _large(pods: Counter[Shape]) -> Counter[Shape]:
    """Returns the total GPUs requested at each of the largest pod sizes: half of multi-GPU demand.

    Smaller pods find room in the gaps. Nodes that were kept whole for them would mostly stand idle.
    """
    demand = {shape: shape[0] * count for shape, count in pods.items() if shape[0] > 1}
    large, left, size = Counter[Shape](), sum(demand.values()) / 2, 0
    for shape in sorted(demand, reverse=True):
        if left <= 0 and shape[0] < size:
            break
        large[shape], left, size = demand[shape], left - demand[shape], shape[0]
    return large


@dataclass
class _Learned:
    pods: int
    nodes: int
    uses: int = 0
    mixes: dict[str, Mix] = field(default_factory=dict)

    def serves(self, ledger: Ledger) -> bool:
        changes = max(self.uses, abs(len(ledger.pods) - self.pods))
        return len(ledger.slots) == self.nodes and changes < min(self.pods // 16, _MOST_USES)


_learned: WeakKeyDictionary[Ledger, _Learned] = WeakKeyDictionary()


def recent_mix(ledger: Ledger, resource: str) -> Mix:
    """Returns statistics of the ledger's pod and node sizes. They read every pod, so they are cached."""
    learned = _learned.get(ledger)
    if learned is None or not learned.serves(ledger):
        learned = _learned[ledger] = _Learned(len(ledger.pods), len(ledger.slots))
    learned.uses += 1
    if resource not in learned.mixes:
        learned.mixes[resource] = Mix.of(ledger, resource)
    return learned.mixes[resource]


def gpu_pod_ranks(mix: Mix, resource: str, asks: Resources, slots: Iterable[NodeState]) -> _Ranks:
    """Ranks nodes for a GPU pod, lowest best: by the harm to later pods, then by fewest free GPUs.

    Harm is the node's lost worth to large pods, plus the GPUs left without CPU or memory.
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
