"""The queue policies to simulate on mixed GPUs: four simple rules, and each `completion-time` objective."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial
from math import inf

import numpy as np

from reberth.placement.scoring.completion import CompletionObjective, Dispatcher, Fleet, Job
from reberth.placement.scoring.completion.fleet import Floats
from reberth.simulation.mixed.replay import QueuePolicy, SchedulerState

BASELINE = "first-free"


class Dispatched(QueuePolicy):
    def __init__(self, objective: CompletionObjective) -> None:
        self.dispatcher = Dispatcher(objective)

    def starts(self, state: SchedulerState) -> Iterator[tuple[Job, int]]:
        if any(state.idle):
            fleet, waiting = Fleet(state.models, state.free_in()), list(state.waiting.values())
            for key, booking in self.dispatcher.bookings(fleet, waiting, state.now).items():
                if booking.wait == 0:
                    yield state.waiting[key], booking.host

    def ask_again(self, state: SchedulerState) -> float:
        if not any(state.idle):
            return inf
        deadlines = (at for at in self.dispatcher.deadlines.values() if at > state.now)
        return min([state.next_recheck(), *deadlines])


class FirstFree(QueuePolicy):
    """A policy that starts each job on the first node with room. A job that fits nowhere blocks no other."""

    def starts(self, state: SchedulerState) -> Iterator[tuple[Job, int]]:
        free = [(host, int(state.models[host])) for host, idle in enumerate(state.idle) if idle]
        for job in sorted(state.waiting.values(), key=lambda job: -job.priority):
            for host, model in free:
                if state.idle[host] >= job.gpus and self._accepts(job, state, model):
                    yield job, host
                    free = [each for each in free if state.idle[each[0]]]
                    break
            if not free:
                return

    def _accepts(self, job: Job, state: SchedulerState, model: int) -> bool:
        return bool(job.durations[model] < inf)


class FastestOnly(FirstFree):
    """A policy that starts a job only on its fastest GPU model; of equally fast ones, the last listed."""

    def __init__(self) -> None:
        self._fastest: dict[str, str] = {}

    def _accepts(self, job: Job, state: SchedulerState, model: int) -> bool:
        if job.key not in self._fastest:
            last = np.flatnonzero(job.durations == job.durations.min())[-1]
            self._fastest[job.key] = state.pools[last].model
        return state.pools[model].model == self._fastest[job.key] and super()._accepts(job, state, model)


class EarliestFinish(QueuePolicy):
    """A policy that queues each arriving job, for good, at the node where it should end first."""

    def __init__(self, *, longest_first: bool = False) -> None:
        self._longest_first = longest_first
        self._queues: defaultdict[int, deque[Job]] = defaultdict(deque)
        self._queued: set[str] = set()

    def starts(self, state: SchedulerState) -> Iterator[tuple[Job, int]]:
        if new := [job for job in state.waiting.values() if job.key not in self._queued]:
            self._assign(state, new)
        for host, queue in self._queues.items():
            while queue and queue[0].gpus <= state.idle[host]:
                yield queue.popleft(), host

    def _assign(self, state: SchedulerState, new: list[Job]) -> None:
        free_in = np.sort(state.free_in(), axis=1)
        for host, queue in self._queues.items():
            for job in queue:
                _enqueue(free_in[host], job, state.models[host])
        new.sort(key=lambda job: (-job.priority, -job.durations.min() if self._longest_first else 0))
        for job in new:
            ends = free_in[:, job.gpus - 1] + job.durations[state.models]
            if ends[host := int(ends.argmin())] < inf:  # else the job is queued once an end is known
                _enqueue(free_in[host], job, state.models[host])
                self._queues[host].append(job)
                self._queued.add(job.key)


def _enqueue(free_in: Floats, job: Job, model: int) -> None:
    start = free_in[job.gpus - 1]
    free_in[: job.gpus] = start + job.durations[model]
    free_in.sort()


POLICIES: dict[str, Callable[[], QueuePolicy]] = {
    BASELINE: FirstFree,
    "fastest-only": FastestOnly,
    "earliest-finish": EarliestFinish,
    "longest-first": partial(EarliestFinish, longest_first=True),
    **{objective.value: partial(Dispatched, objective) for objective in CompletionObjective},
}
