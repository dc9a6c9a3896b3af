"""Simulates packing under churn: pods come and go, and one that fits nowhere is refused for good."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from statistics import fmean
from typing import Literal, TypeVar

from reberth.model.pod import PodInfo
from reberth.simulation.cluster import NAMESPACE, OWNER, Cluster
from reberth.simulation.policies import POLICIES, PlacementPolicy
from reberth.simulation.workload import WARM_UP, Arrival, Size, Workload

LIMIT = "pooled-limit"
BASELINE = "best-fit"
LOAD = 0.98
_T = TypeVar("_T", str, Size)

CpuPods = Literal["none", "scheduler", "policy"]
"""Who places the pods with no GPU: nobody, as on tainted nodes; default scoring; or the policy itself."""


@dataclass
class RunCounts:
    """Counts of the GPUs and pods asked for and refused in one simulation run, after its warm-up."""

    gpus_asked: int = 0
    gpus_refused: int = 0
    large_asked: int = 0
    large_refused: int = 0
    cpu_pods_asked: int = 0
    cpu_pods_refused: int = 0
    rescued: int = 0
    """Pods that were admitted by moving others."""
    moves: int = 0

    def count(self, size: Size, largest: int, *, refused: bool) -> None:
        self.gpus_asked += size.gpu
        self.gpus_refused += size.gpu * refused
        if size.gpu == largest:
            self.large_asked += 1
            self.large_refused += refused
        elif not size.gpu:
            self.cpu_pods_asked += 1
            self.cpu_pods_refused += refused


@dataclass(frozen=True)
class Outcome:
    """One policy's simulation runs on one workload, and the mean shares of demand that it refused."""

    runs: Sequence[RunCounts]

    @property
    def refused_by_seed(self) -> list[float]:
        return [run.gpus_refused / (run.gpus_asked or 1) for run in self.runs]

    @property
    def refused(self) -> float:
        return fmean(self.refused_by_seed)

    @property
    def large_refused(self) -> float:
        return fmean(run.large_refused / (run.large_asked or 1) for run in self.runs)

    @property
    def moves_per_rescue(self) -> float | None:
        """The mean number of moves for each pod that was admitted by moving others, over all seeds."""
        rescued = sum(run.rescued for run in self.runs)
        return sum(run.moves for run in self.runs) / rescued if rescued else None

    @property
    def cpu_pods_refused(self) -> float:
        return fmean(run.cpu_pods_refused / (run.cpu_pods_asked or 1) for run in self.runs)


@dataclass(frozen=True)
class Comparison:
    workload: Workload
    outcomes: dict[str, Outcome]
    """Each policy's outcome by its name, with the pooled limit last."""

    def gap_closed(self, policy: str) -> float | None:
        """Returns the share of best fit's refusals from fragmentation that the policy avoids, if any."""
        if BASELINE not in self.outcomes:
            return None
        baseline = self.outcomes[BASELINE].refused
        gap = baseline - self.outcomes[LIMIT].refused
        return (baseline - self.outcomes[policy].refused) / gap if gap > 0 else None


def compare(
    workload: Workload,
    policies: Sequence[PlacementPolicy],
    seeds: Sequence[int],
    *,
    load: float = LOAD,
    cpu_pods: CpuPods = "none",
    after_run: Callable[[], object] = lambda: None,
) -> Comparison:
    """Simulates each policy, and all nodes pooled into one, on the same arrivals. Returns their refusals."""
    runs: dict[str, list[RunCounts]] = {name: [] for name in (*(policy.name for policy in policies), LIMIT)}
    for seed in seeds:
        arrivals = workload.arrivals(seed, load, cpu_pods=cpu_pods != "none")
        for policy in policies:
            runs[policy.name].append(replay(Cluster(workload), arrivals, policy, cpu_pods))
            after_run()
        runs[LIMIT].append(pooled(workload, arrivals))
    return Comparison(workload, {name: Outcome(counts) for name, counts in runs.items()})


def replay(
    cluster: Cluster, arrivals: Sequence[Arrival], policy: PlacementPolicy, cpu_pods: CpuPods = "none"
) -> RunCounts:
    choose = policy.start(cluster)
    choose_without_gpu = POLICIES["default-scoring"].start(cluster) if cpu_pods == "scheduler" else choose
    requests = {size: size.resources() for size in {arrival.size for arrival in arrivals}}
    largest = max(pod.gpu for pod in cluster.workload.pods)
    counts, unmeasured = RunCounts(), RunCounts()
    running: list[tuple[float, str]] = []
    for number, (start, end, size) in enumerate(arrivals):
        for uid in _ended(running, start):
            cluster.end(uid)
        counted = counts if start >= WARM_UP else unmeasured
        name = str(number)
        pod = PodInfo(uid=name, name=name, namespace=NAMESPACE, owner=OWNER, requests=requests[size])
        node = choose(pod, size) if size.gpu else choose_without_gpu(pod, size)
        if node is None and size.gpu and policy.rescue and (rescue := policy.rescue(cluster.ledger, pod)):
            for uid, target in rescue.moves:
                cluster.bind(cluster.ledger.pods[uid], target)
            node = rescue.node
            counted.rescued += 1
            counted.moves += len(rescue.moves)
        if node is not None:
            cluster.bind(pod, node)
            heappush(running, (end, pod.uid))
        counted.count(size, largest, refused=node is None)
    return counts


def pooled(workload: Workload, arrivals: Sequence[Arrival]) -> RunCounts:
    """Replays the arrivals with all nodes pooled into one, which shows refusals with no fragmentation."""
    cpu, memory, gpu = map(sum, zip(*(Size.of(node.allocatable) for node in workload.nodes), strict=True))
    largest = max(pod.gpu for pod in workload.pods)
    counts = RunCounts()
    running: list[tuple[float, Size]] = []
    for start, end, size in arrivals:
        for gone in _ended(running, start):
            cpu, memory, gpu = cpu + gone.cpu, memory + gone.memory, gpu + gone.gpu
        if fits := size.cpu <= cpu and size.memory <= memory and size.gpu <= gpu:
            cpu, memory, gpu = cpu - size.cpu, memory - size.memory, gpu - size.gpu
            heappush(running, (end, size))
        if start >= WARM_UP:
            counts.count(size, largest, refused=not fits)
    return counts


def _ended(running: list[tuple[float, _T]], now: float) -> Iterator[_T]:
    while running and running[0][0] <= now:
        yield heappop(running)[1]
