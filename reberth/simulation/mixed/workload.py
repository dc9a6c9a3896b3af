"""The jobs, and the nodes that they run on."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple


class NodePool(NamedTuple):
    model: str
    nodes: int
    gpus: int
    """The GPUs on each node."""

    def __str__(self) -> str:
        return f"{self.model}={self.nodes}x{self.gpus}"


@dataclass(frozen=True, slots=True)
class Task:
    """A job as it really is. A policy sees only what it states."""

    name: str
    duration: float
    """How long it runs at speed 1."""
    speeds: Mapping[str, float]
    """Its speed on each model of GPU. At 0 it cannot run there."""
    arrival: float = 0
    gpus: int = 1
    priority: int = 0
    misstated_by: float = 1
    """The duration that it states, as a multiple of its true one."""

    def fits(self, pool: NodePool) -> bool:
        return self.speeds[pool.model] > 0 and self.gpus <= pool.gpus


STUDY_POOLS = (NodePool("A", 8, 1), NodePool("B", 8, 1), NodePool("C", 8, 1))
STUDY_SEEDS = range(1000, 1050)


def study(seed: int) -> list[Task]:
    """Returns the 200 jobs, in hours, of K. Annamuhammedov's study.

    The study is Heterogeneous Hardware and Advanced Scheduling (2026).
    """
    chance, tasks = random.Random(seed), []
    for number in range(200):
        hours, gain = chance.lognormvariate(3.0, 0.9), chance.random()
        on_b = 1 + 1.5 * gain * chance.uniform(0.6, 1.2)
        on_c = 1 + 8 * gain * chance.uniform(0.6, 1.2)
        tasks.append(Task(f"job-{number}", hours, {"A": 1, "B": on_b, "C": max(on_b, on_c)}))
    return tasks


def misstated(tasks: Sequence[Task], factor: float, seed: int) -> list[Task]:
    """Returns the tasks, each stating from 1/factor to factor times its duration, log-uniformly."""
    chance = random.Random(f"estimates {seed}")  # not the stream that made the tasks
    return [replace(task, misstated_by=factor ** chance.uniform(-1, 1)) for task in tasks]
