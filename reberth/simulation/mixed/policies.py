"""The study's four rules, and the extender's own `Dispatcher` with each objective."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial
from math import inf

import numpy as np

from reberth.placement.scoring.completion import Dispatcher, Fleet, Job, Objective
from reberth.placement.scoring.completion.fleet import Floats
from reberth.simulation.mixed.replay import Policy, Scene

BASELINE = "first-free"


class Dispatched:
    def __init__(self, objective: Objective) -> None:
        self.dispatcher = Dispatcher(objective)

    def starts(self, scene: Scene) -> Iterator[tuple[Job, int]]:
        if any(scene.idle):
            fleet = Fleet(scene.models, scene.free_in())
            for key, turn in self.dispatcher.turns(fleet, list(scene.waiting.values()), scene.now).items():
                if turn.wait == 0:
                    yield scene.waiting[key], turn.host

    def ask_again(self, scene: Scene) -> float:
        if not any(scene.idle):
            return inf
        return min([scene.next_doubt(), *(at for at in self.dispatcher.deadlines.values() if at > scene.now)])


class FirstFree:
    """Each job takes the first node with room. As under kube-scheduler, one that has none holds nobody up."""

    def starts(self, scene: Scene) -> Iterator[tuple[Job, int]]:
        free = [(host, int(scene.models[host])) for host, idle in enumerate(scene.idle) if idle]
        for job in sorted(scene.waiting.values(), key=lambda job: -job.priority):
            for host, model in free:
                if scene.idle[host] >= job.gpus and self._accepts(job, scene, model):
                    yield job, host
                    free = [each for each in free if scene.idle[each[0]]]
                    break
            if not free:
                return

    def ask_again(self, scene: Scene) -> float:
        return inf

    def _accepts(self, job: Job, scene: Scene, model: int) -> bool:
        return bool(job.durations[model] < inf)


class FastestOnly(FirstFree):
    """Only on the job's fastest model. Of equals, the last counts as the newest."""

    def __init__(self) -> None:
        self._fastest: dict[str, str] = {}

    def _accepts(self, job: Job, scene: Scene, model: int) -> bool:
        if job.key not in self._fastest:
            last = np.flatnonzero(job.durations == job.durations.min())[-1]
            self._fastest[job.key] = scene.pools[last].model
        return scene.pools[model].model == self._fastest[job.key] and super()._accepts(job, scene, model)


class EarliestFinish:
    """A job joins, for good, the queue of the node on which it should end first."""

    def __init__(self, *, longest_first: bool = False) -> None:
        self._longest_first = longest_first
        self._queues: defaultdict[int, deque[Job]] = defaultdict(deque)
        self._queued: set[str] = set()

    def starts(self, scene: Scene) -> Iterator[tuple[Job, int]]:
        if new := [job for job in scene.waiting.values() if job.key not in self._queued]:
            self._assign(scene, new)
        for host, queue in self._queues.items():
            while queue and queue[0].gpus <= scene.idle[host]:
                yield queue.popleft(), host

    def ask_again(self, scene: Scene) -> float:
        return inf

    def _assign(self, scene: Scene, new: list[Job]) -> None:
        free_in = np.sort(scene.free_in(), axis=1)
        for host, queue in self._queues.items():
            for job in queue:
                _enqueue(free_in[host], job, scene.models[host])
        new.sort(key=lambda job: (-job.priority, -job.durations.min() if self._longest_first else 0))
        for job in new:
            ends = free_in[:, job.gpus - 1] + job.durations[scene.models]
            if ends[host := int(ends.argmin())] < inf:  # or else it chooses once some end is known again
                _enqueue(free_in[host], job, scene.models[host])
                self._queues[host].append(job)
                self._queued.add(job.key)


def _enqueue(free_in: Floats, job: Job, model: int) -> None:
    start = free_in[job.gpus - 1]
    free_in[: job.gpus] = start + job.durations[model]
    free_in.sort()


POLICIES: dict[str, Callable[[], Policy]] = {
    BASELINE: FirstFree,
    "fastest-only": FastestOnly,
    "earliest-finish": EarliestFinish,
    "longest-first": partial(EarliestFinish, longest_first=True),
    **{objective.value: partial(Dispatched, objective) for objective in Objective},
}
