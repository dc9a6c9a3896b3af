"""Replays jobs under a queue policy. Only this module knows true durations, and future arrivals."""

from collections import deque
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from math import inf, nextafter
from typing import NamedTuple, Protocol

import numpy as np

from reberth.placement.scoring.completion import Job, next_recheck, remaining
from reberth.placement.scoring.completion.fleet import Floats
from reberth.simulation.mixed.workload import NodePool, Task


class RunningJob(NamedTuple):
    host: int
    gpus: int
    began: float
    expected: float


class SchedulerState:
    """What a simulated queue policy may see: the time, the idle GPUs, and the jobs' stated durations."""

    def __init__(self, pools: Sequence[NodePool]) -> None:
        """Starts with every GPU idle and no jobs. Each pool counts as one GPU model."""
        self.pools = pools
        self.models = np.repeat(np.arange(len(pools)), [pool.nodes for pool in pools])
        self.idle = [pool.gpus for pool in pools for _ in range(pool.nodes)]
        self.now = 0.0
        self.waiting: dict[str, Job] = {}
        """The jobs that wait, by key, in order of arrival."""
        self.running: dict[str, RunningJob] = {}
        self._empty = np.where(np.arange(max(self.idle)) < np.array(self.idle)[:, None], 0, inf)

    def free_in(self) -> Floats:
        """Returns an array, by node and GPU, of the expected time until that GPU is free."""
        times, filled = self._empty.copy(), [0] * len(self.idle)
        for host, gpus, began, expected in self.running.values():
            times[host, filled[host] : filled[host] + gpus] = remaining(expected, self.now - began)
            filled[host] += gpus
        return times

    def next_recheck(self) -> float:
        """Returns the next time at which the estimate of a running job's end may have to be revised."""
        rechecks = (next_recheck(run.expected, self.now - run.began) for run in self.running.values())
        return self.now + min(rechecks, default=inf)


class QueuePolicy(Protocol):
    def starts(self, state: SchedulerState) -> Iterable[tuple[Job, int]]:
        """Yields each job to start now, with its node's index. `state` is updated after each is yielded."""

    def ask_again(self, state: SchedulerState) -> float:
        """Returns when the policy should next be asked to start jobs, if none arrives or ends before."""
        return inf


class JobRun(NamedTuple):
    task: Task
    host: int
    start: float
    end: float


def replay(tasks: Sequence[Task], pools: Sequence[NodePool], policy: QueuePolicy) -> list[JobRun]:
    """Simulates the jobs, which must each fit a pool, and returns each one's node, start and end."""
    state, runs = SchedulerState(pools), []
    future = deque(sorted(range(len(tasks)), key=lambda index: tasks[index].arrival))
    ends: list[tuple[float, str]] = []
    again = inf
    while future or state.waiting:
        now = state.now = min(again, ends[0][0] if ends else inf, tasks[future[0]].arrival if future else inf)
        if now == inf:
            raise RuntimeError(f"{len(state.waiting)} jobs wait for ever on an empty cluster")
        while ends and ends[0][0] <= now:
            ended = state.running.pop(heappop(ends)[1])
            state.idle[ended.host] += ended.gpus
        while future and tasks[future[0]].arrival <= now:
            index = future.popleft()
            state.waiting[str(index)] = _as_stated(str(index), tasks[index], pools)
        for job, host in policy.starts(state) if state.waiting else ():
            task, model = tasks[int(job.key)], state.models[host]
            if state.idle[host] < task.gpus or not task.fits(pools[model]):
                raise RuntimeError(f"{task.name} was started on host {host}, where it does not fit")
            state.idle[host] -= task.gpus
            del state.waiting[job.key]
            state.running[job.key] = RunningJob(host, task.gpus, now, float(job.durations[model]))
            runs.append(JobRun(task, host, now, now + task.duration / task.speeds[pools[model].model]))
            heappush(ends, (runs[-1].end, job.key))
        again = max(policy.ask_again(state), nextafter(now, inf)) if state.waiting else inf
    return runs


def _as_stated(key: str, task: Task, pools: Sequence[NodePool]) -> Job:
    stated = task.duration * task.misstated_by
    durations = np.array([stated / task.speeds[pool.model] if task.fits(pool) else inf for pool in pools])
    return Job(key, task.gpus, durations, task.arrival, task.priority)
