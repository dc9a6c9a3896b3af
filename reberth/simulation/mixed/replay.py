"""The event loop. It alone knows true durations, and who has yet to arrive."""

from collections import deque
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from math import inf, nextafter
from typing import NamedTuple, Protocol

import numpy as np

from reberth.placement.scoring.completion import Job, next_doubt, remaining
from reberth.placement.scoring.completion.fleet import Floats
from reberth.simulation.mixed.workload import Pool, Task


class Running(NamedTuple):
    host: int
    gpus: int
    began: float
    expected: float


class Scene:
    """All that a policy may know."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        """Each pool counts as a model, and a job's `durations` are infinite on those that it does not fit."""
        self.pools = pools
        self.models = np.repeat(np.arange(len(pools)), [pool.nodes for pool in pools])
        self.idle = [pool.gpus for pool in pools for _ in range(pool.nodes)]
        self.now = 0.0
        self.waiting: dict[str, Job] = {}
        """In order of arrival."""
        self.running: dict[str, Running] = {}
        self._empty = np.where(np.arange(max(self.idle)) < np.array(self.idle)[:, None], 0, inf)

    def free_in(self) -> Floats:
        """As a `Fleet` takes it."""
        times, filled = self._empty.copy(), [0] * len(self.idle)
        for host, gpus, began, expected in self.running.values():
            times[host, filled[host] : filled[host] + gpus] = remaining(expected, self.now - began)
            filled[host] += gpus
        return times

    def next_doubt(self) -> float:
        """When `free_in` may next change other than by the passing of time."""
        doubts = (next_doubt(run.expected, self.now - run.began) for run in self.running.values())
        return self.now + min(doubts, default=inf)


class Policy(Protocol):
    def starts(self, scene: Scene) -> Iterable[tuple[Job, int]]:
        """The jobs that begin now, each with its host. Each has begun before the next is taken."""

    def ask_again(self, scene: Scene) -> float:
        """When, if no job arrives or ends before."""


class Run(NamedTuple):
    task: Task
    host: int
    start: float
    end: float


def replay(tasks: Sequence[Task], pools: Sequence[Pool], policy: Policy) -> list[Run]:
    """In order of starting. Every task must fit some pool."""
    scene, runs = Scene(pools), []
    future = deque(sorted(range(len(tasks)), key=lambda index: tasks[index].arrival))
    ends: list[tuple[float, str]] = []
    again = inf
    while future or scene.waiting:
        now = scene.now = min(again, ends[0][0] if ends else inf, tasks[future[0]].arrival if future else inf)
        if now == inf:
            raise RuntimeError(f"{len(scene.waiting)} jobs wait for ever on an empty cluster")
        while ends and ends[0][0] <= now:
            ended = scene.running.pop(heappop(ends)[1])
            scene.idle[ended.host] += ended.gpus
        while future and tasks[future[0]].arrival <= now:
            index = future.popleft()
            scene.waiting[str(index)] = _as_stated(str(index), tasks[index], pools)
        for job, host in policy.starts(scene) if scene.waiting else ():
            task, model = tasks[int(job.key)], scene.models[host]
            if scene.idle[host] < task.gpus or not task.fits(pools[model]):
                raise RuntimeError(f"{task.name} was started on host {host}, where it does not fit")
            scene.idle[host] -= task.gpus
            del scene.waiting[job.key]
            scene.running[job.key] = Running(host, task.gpus, now, float(job.durations[model]))
            runs.append(Run(task, host, now, now + task.duration / task.speeds[pools[model].model]))
            heappush(ends, (runs[-1].end, job.key))
        again = max(policy.ask_again(scene), nextafter(now, inf)) if scene.waiting else inf
    return runs


def _as_stated(key: str, task: Task, pools: Sequence[Pool]) -> Job:
    stated = task.duration * task.misstated_by
    durations = np.array([stated / task.speeds[pool.model] if task.fits(pool) else inf for pool in pools])
    return Job(key, task.gpus, durations, task.arrival, task.priority)
