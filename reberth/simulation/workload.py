"""What a simulation runs on: nodes, a mix of pod shapes, and arrivals drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from reberth.model.node import NodeInfo
from reberth.model.resources import CPU, GPU, MEMORY, Resources
from reberth.simulation import openb
from reberth.simulation.csv_table import TraceError

WARM_UP = 5.0
"""How long a run goes unmeasured. Like all times here, it is in mean pod lifetimes."""
MEASURED = 4.0
_GIB = 2**30


class Size(NamedTuple):
    cpu: int
    memory: int
    gpu: int

    @classmethod
    def of(cls, amounts: Resources) -> "Size":
        return cls(amounts.get(CPU, 0), amounts.get(MEMORY, 0), amounts.get(GPU, 0))

    def resources(self) -> Resources:
        amounts = {GPU: self.gpu, CPU: self.cpu, MEMORY: self.memory}
        return {name: amount for name, amount in amounts.items() if amount}


class Arrival(NamedTuple):
    start: float
    end: float
    size: Size


@dataclass(frozen=True)
class Workload:
    name: str
    nodes: Sequence[NodeInfo]
    pods: Sequence[Size]
    """The sizes that arrivals are drawn from, evenly, so a common size is listed many times."""

    def __post_init__(self) -> None:
        if not self.gpus:
            raise TraceError(f"{self.name}: none of the {len(self.nodes)} nodes has a GPU")
        if not any(pod.gpu for pod in self.pods):
            raise TraceError(f"{self.name}: none of the {len(self.pods)} pods asks for a GPU")

    @property
    def gpus(self) -> int:
        return sum(node.allocatable.get(GPU, 0) for node in self.nodes)

    def arrivals(self, seed: int, load: float, *, cpu_pods: bool = False) -> list[Arrival]:
        """Returns random pods, by start time, that on average ask for the share `load` of the GPUs.

        The GPU pods of a seed are the same with or without the pods that ask for no GPU.
        """
        rate_each = self._rate_each(load)
        drawn = _draw(Random(f"gpu {seed}"), [pod for pod in self.pods if pod.gpu], rate_each)
        if cpu_pods:
            drawn += _draw(Random(f"cpu {seed}"), [pod for pod in self.pods if not pod.gpu], rate_each)
        return sorted(drawn)

    def expected_arrivals(self, load: float) -> int:
        return round(self._rate_each(load) * len(self.pods) * (WARM_UP + MEASURED))

    def _rate_each(self, load: float) -> float:
        return load * self.gpus / sum(pod.gpu for pod in self.pods)


def _draw(random: Random, pods: Sequence[Size], rate_each: float) -> list[Arrival]:
    drawn, now = [], 0.0
    while pods and (now := now + random.expovariate(rate_each * len(pods))) < WARM_UP + MEASURED:
        drawn.append(Arrival(now, now + random.expovariate(1), random.choice(pods)))
    return drawn


def from_trace(folder: Path, pod_list: str = "default") -> Workload:
    pods = [Size.of(pod.requests) for pod in openb.read_pods(folder, pod_list)]
    return Workload(pod_list, openb.read_nodes(folder), pods)


def synthetic() -> Workload:
    """Returns a made-up cluster of 400 GPUs and its pods, small enough to simulate in seconds."""
    nodes = _sizes({(96, 384, 8): 32, (128, 768, 8): 6, (48, 192, 4): 12, (64, 256, 2): 16, (16, 128, 2): 8})
    small = {(4, 8, 1): 70, (8, 32, 1): 50, (12, 48, 1): 60, (18, 64, 1): 15, (16, 64, 2): 8}
    large = {(32, 128, 4): 4, (64, 256, 8): 3, (88, 320, 8): 2, (120, 640, 8): 1}
    no_gpu = {(12, 56, 0): 20, (32, 48, 0): 10}
    named = [NodeInfo(name=f"node-{i:02}", allocatable=size.resources()) for i, size in enumerate(nodes)]
    return Workload("synthetic", named, _sizes(small | large | no_gpu))


def _sizes(counts: dict[tuple[int, int, int], int]) -> list[Size]:
    return [Size(cpus * 1000, gib * _GIB, gpus) for (cpus, gib, gpus), n in counts.items() for _ in range(n)]
