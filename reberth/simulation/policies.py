"""The placement policies of a simulation: Reberth's own strategies, and models of its peers' rules.

Of equally good nodes, every policy takes the first by name.
"""

import itertools
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Final

from reberth.api.names import MOVABLE_LABEL
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.scoring.strategies import STRATEGIES, SparingGpus, Strategy
from reberth.placement.snapshot import Snapshot
from reberth.planner.defrag import plan_defrag
from reberth.planner.request import MovePolicy, PlanRequest
from reberth.planner.result import Plan
from reberth.simulation.cluster import NAMESPACE, OWNER, Amounts, Cluster
from reberth.simulation.workload import Size

Chooser = Callable[[PodInfo, Size], str | None]
Cost = Callable[[Size, Amounts, Size], int]
"""Scores a node that a pod fits, from its capacity, its free room and the pod. Lower is better."""

_CLOCK_READS = 300
"""How often the planner may read its clock. Unlike seconds, this gives every machine the same figures."""

_NAMED = {"name": OWNER.name, "namespace": NAMESPACE}
_PARENT = {"apiVersion": "apps/v1", "kind": "Deployment", "name": OWNER.name, "controller": True}
_OBJECTS = Objects(
    [
        {"kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": {MOVABLE_LABEL: "true"}}},
        # With no template to go by, a replacement asks for just what its pod does.
        {"kind": "Deployment", "metadata": _NAMED, "spec": {}},
        {"kind": OWNER.kind, "metadata": {**_NAMED, "ownerReferences": [_PARENT]}, "spec": {}},
    ]
)


@dataclass(frozen=True)
class Rescue:
    """The moves that make room on `node` for a pod that fitted nowhere."""

    moves: Sequence[tuple[str, str]]
    """A pod's UID and its new node, in an order in which each fits."""
    node: str


@dataclass(frozen=True)
class PlacementPolicy:
    name: str
    start: Callable[[Cluster], Chooser]
    """Returns the function that chooses nodes during one run."""
    rescue: Callable[[Ledger, PodInfo], Rescue | None] | None = None
    """Plans moves for a GPU pod that fits nowhere. It only reads the ledger: the simulator makes them."""


def by_strategy(strategy: Strategy, cluster: Cluster) -> Chooser:
    """Returns a function that picks a pod's node: of those with room, the one that `strategy` ranks best."""
    ledger, slots = cluster.ledger, cluster.ledger.slots

    def choose(pod: PodInfo, size: Size) -> str | None:
        if not (names := cluster.fitting(size)):
            return None
        return min(zip(strategy.rank(ledger, pod, [slots[name] for name in names]), names, strict=True))[1]

    return choose


def by_cost(cost: Cost, cluster: Cluster) -> Chooser:
    """Returns a function that picks a pod's node: of those with room, the one of least `cost`, cached."""
    names = sorted(cluster.capacity)
    places = {name: place for place, name in enumerate(names)}
    known: dict[Size, tuple[int, dict[str, int]]] = {}
    capacity, changes, count = cluster.capacity, cluster.changes, len(names)

    def choose(_: PodInfo, size: Size) -> str | None:
        cpu, memory, gpu = size
        nodes = cluster.with_gpus if gpu else cluster.free
        seen, costs = known.get(size, (0, {}))
        if len(changes) - seen >= len(nodes):
            costs, changed = {}, list(nodes)
        else:
            changed = changes[seen:]
        for name in changed:
            free = nodes.get(name)
            if free and free[0] >= cpu and free[2] >= gpu and free[1] >= memory:
                costs[name] = cost(capacity[name], free, size) * count + places[name]
            elif name in costs:
                del costs[name]
        known[size] = len(changes), costs
        return names[min(costs.values()) % count] if costs else None

    return choose


def default_scoring(capacity: Size, free: Amounts, pod: Size) -> int:
    """Returns a node's LeastAllocated plus BalancedAllocation score, negated. Both ignore GPUs."""
    cpu = (free[0] - pod[0]) / (capacity[0] or 1)
    memory = (free[1] - pod[1]) / (capacity[1] or 1)
    return -((int(100 * cpu) + int(100 * memory)) // 2 + int(100 - 50 * abs(cpu - memory)))


def most_allocated(capacity: Size, free: Amounts, pod: Size) -> int:
    """Returns a node's MostAllocated score, negated. CPU and memory weigh 1; GPUs 5, if the pod asks any."""
    cpus, memory, gpus = capacity
    score = 100 * (cpus - free[0] + pod[0]) // (cpus or 1)
    score += 100 * (memory - free[1] + pod[1]) // (memory or 1)
    return -((score + 5 * (100 * (gpus - free[2] + pod[2]) // gpus)) // 7 if pod[2] else score // 2)


def fragmentation_gradient(cluster: Cluster) -> Chooser:
    """Returns a function that picks the node where a pod adds least to the GPUs that later pods cannot use.

    This is Weng et al., ATC 2023, for whole GPUs. As in the paper, it is told the workload's mix of shapes.
    """
    mix = Counter(pod for pod in cluster.workload.pods if pod.gpu)
    cpus, memories = sorted({0, *(s.cpu for s in mix)}), sorted({0, *(s.memory for s in mix)})

    @cache
    def unusable(cpu_step: int, memory_step: int, gpu: int) -> int:
        cpu, memory = cpus[cpu_step - 1], memories[memory_step - 1]
        return gpu * sum(n for s, n in mix.items() if s.cpu > cpu or s.memory > memory or s.gpu > gpu)

    def cost(_: Size, free: Amounts, pod: Size) -> int:
        cpu, memory, gpu = free
        before = unusable(bisect_right(cpus, cpu), bisect_right(memories, memory), gpu)
        cpu, memory, gpu = cpu - pod[0], memory - pod[1], gpu - pod[2]
        return unusable(bisect_right(cpus, cpu), bisect_right(memories, memory), gpu) - before

    return by_cost(cost, cluster)


POLICIES: Final[Mapping[str, PlacementPolicy]] = {
    policy.name: policy
    for policy in (
        PlacementPolicy("default-scoring", partial(by_cost, default_scoring)),
        PlacementPolicy("most-allocated", partial(by_cost, most_allocated)),
        PlacementPolicy("fragmentation-gradient", fragmentation_gradient),
        *(PlacementPolicy(name, partial(by_strategy, SparingGpus(own))) for name, own in STRATEGIES.items()),
    )
}


def defragmenting(max_moves: int) -> PlacementPolicy:
    """Returns a best-fit policy that moves up to `max_moves` pods, at once, for one that fits nowhere."""
    return PlacementPolicy(f"defrag-{max_moves}", POLICIES["best-fit"].start, partial(_rescue, max_moves))


def _rescue(max_moves: int, ledger: Ledger, pod: PodInfo) -> Rescue | None:
    for gpu in ledger.gpu_resources:
        if sum(free * len(nodes) for free, nodes in ledger.by_free(gpu).items()) < pod.requests.get(gpu, 0):
            return None  # The planner would say the same, after a snapshot.
    snapshot, reads = Snapshot(ledger, _OBJECTS), itertools.count()
    snapshot.put(pod)
    request = PlanRequest(room_for=pod.key, policy=MovePolicy(max_extra_moves=max_moves))
    answer = plan_defrag(snapshot, request, lambda: next(reads) >= _CLOCK_READS)
    if not isinstance(answer, Plan):
        return None
    return Rescue([(move.pod.uid, move.target or "") for move in answer.moves], answer.cleared[0])
