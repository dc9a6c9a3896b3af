"""The frozen records that a ClusterManager hands out. They do not follow its later changes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class NodeRecord:
    name: str
    total_gpu: int
    used_gpu: int
    free_gpu: int
    cpu: int | None
    """The node's CPU capacity. None, here and in `memory_gb`, is no limit."""
    memory_gb: int | None
    pods: tuple[str, ...]
    """The names of its pods, sorted."""


@dataclass(frozen=True, slots=True)
class PodRecord:
    name: str
    gpu_required: int
    cpu: int
    memory_gb: int
    node: str | None
    """The pod's node, or None while it waits."""


@dataclass(frozen=True, slots=True)
class Utilization:
    """How many of one node's GPUs are in use."""

    used: int
    total: int
    fraction: float
    """`used` over `total`, or 0.0 on a node with no GPUs."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """Why no node takes a pod."""

    reason: Literal["too-big", "cluster-full", "fragmented"]
    message: str

    def __str__(self) -> str:
        return self.message
