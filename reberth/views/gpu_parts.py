"""Divides a node's GPUs into those of each pod and the idle ones, for drawing."""

from typing import NamedTuple

from reberth.model.ledger import NodeState
from reberth.model.pod import PodInfo
from reberth.placement.gpu_usage import allocatable_now
from reberth.planner.eligibility.sources import is_hold


class GpuPart(NamedTuple):
    state: str
    """used, held, free or closed."""
    gpus: int
    pod: PodInfo | None = None


def gpu_parts(slot: NodeState, resource: str, operator_namespace: str, *, is_open: bool) -> list[GpuPart]:
    """Returns the GPUs of claims that belong to no one pod, then those of each pod, then the idle ones."""
    taken = [
        GpuPart("held" if is_hold(pod, operator_namespace) else "used", gpus, pod)
        for pod in slot.pods.values()
        if (gpus := pod.requests.get(resource, 0))
    ]
    taken.sort(key=lambda part: (part.state == "held", -part.gpus, part.pod and part.pod.key))
    idle = slot.free.get(resource, 0)
    by_claims = slot.node.allocatable.get(resource, 0) - idle - sum(part.gpus for part in taken)
    free = max(allocatable_now(slot, resource), 0) if is_open else 0
    parts = [GpuPart("used", by_claims), *taken, GpuPart("free", free), GpuPart("closed", idle - free)]
    return [part for part in parts if part.gpus > 0]
