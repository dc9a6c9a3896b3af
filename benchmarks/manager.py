"""`ClusterManager.schedule_pod` on GPUs alone, beside a linear scan that makes the same choices."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.support.runs import RUNS, cpu_seconds, with_range
from reberth import ClusterManager

_GPUS, _BATCH, _ROUNDS = 8, 40, 5 * RUNS


def run(data: Path) -> None:
    print(f"About 70% of the GPUs are taken. CPU time a pod, {_ROUNDS} runs of {_BATCH} pods.\n")
    print("| Nodes | schedule_pod | Linear scan |\n|--:|--:|--:|")
    for nodes in (100, 10_000):
        own, peer = (with_range(times, "µs", 1) for times in _measure(nodes))
        print(f"| {nodes:,} | {own} | {peer} |", flush=True)


def _measure(nodes: int) -> tuple[list[float], list[float]]:
    dice, manager = random.Random(4), ClusterManager()
    for index in range(nodes):
        manager.add_node(f"gpu-{index:05}", _GPUS)
    for index in range(nodes * _GPUS // 2):
        manager.add_pod(f"resident-{index}", dice.choice((1, 1, 2, 4)))
        manager.schedule_pod(f"resident-{index}")
    for pod in manager.list_pods():  # some leave, so that the free GPUs are scattered
        if dice.random() < 0.3:
            manager.remove_pod(pod.name)
    free = {node.name: node.free_gpu for node in manager.list_nodes()}

    own, peer = [], []
    for _ in range(_ROUNDS):
        sizes = {f"new-{index}": dice.choice((1, 1, 2, 4)) for index in range(_BATCH)}
        for name, gpus in sizes.items():
            manager.add_pod(name, gpus)
        chosen = _timed(manager.schedule_pod, list(sizes), own)
        if chosen != _timed(partial(_scan, dict(free), sizes), list(sizes), peer):
            raise SystemExit("schedule_pod and the scan chose different nodes")
        for name in sizes:
            manager.remove_pod(name)
    return own, peer


def _scan(free: dict[str, int], sizes: dict[str, int], pod: str) -> str | None:
    gpus = sizes[pod]
    best = min(((left, name) for name, left in free.items() if left >= gpus), default=None)
    if best is None:
        return None
    free[best[1]] -= gpus
    return best[1]


def _timed(place: Callable[[str], str | None], pods: Sequence[str], times: list[float]) -> list[str | None]:
    chosen: list[str | None] = []
    times.append(1e6 * cpu_seconds(lambda: chosen.extend(map(place, pods))) / len(pods))
    return chosen
