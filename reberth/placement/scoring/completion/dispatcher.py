"""Hands out the GPUs that are free now, with an eye on those that will be."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from operator import attrgetter

import numpy as np

from reberth.placement.scoring.completion.fleet import Fleet, Job, Turn
from reberth.placement.scoring.completion.objectives import Objective, rank

PATIENCE = 1.0
"""Both bounds on a job's waiting, as a multiple of its own duration on the slowest model that it can use."""


class Dispatcher:
    def __init__(self, objective: Objective, patience: float = PATIENCE) -> None:
        self._objective, self._patience = objective, patience
        self.deadlines: dict[str, float] = {}
        """For each job that has left a GPU idle: from when it takes any. Ask for turns again by then."""

    def turns(self, fleet: Fleet, jobs: Sequence[Job], now: float) -> dict[str, Turn]:
        """By key. It ends once no GPU is idle, so a job that must wait may have none. Uses the fleet up."""
        if self.deadlines:
            self.deadlines = {job.key: self.deadlines[job.key] for job in jobs if job.key in self.deadlines}
        found: dict[str, Turn] = {}
        promised = np.zeros(len(fleet.models), dtype=np.bool_)  # GPUs idle there for an earlier cohort
        for cohort in self._cohorts(jobs):
            if not fleet.idle:
                break
            ranking = rank(self._objective, fleet, cohort)
            for index in ranking.order:
                job = cohort[index]
                waits, ends = fleet.options(job)
                if turn := fleet.best(waits, ends, ranking.costs(index, ends)):
                    fleet.book(job, turn)
                    found[job.key] = turn
                    if not fleet.idle:
                        return found
            waiting = [job for job in cohort if job.key in found and found[job.key].wait]
            for job in waiting:
                if self.deadlines.get(job.key, now) > now:
                    continue
                if (turn := fleet.at_once(job, promised)) and self._is_overdue(job, now):
                    fleet.book(job, turn)
                    found[job.key] = turn
            promised[[turn.host for job in waiting if (turn := found[job.key]).wait]] = True
        return found

    def _is_overdue(self, job: Job, now: float) -> bool:
        return self.deadlines.setdefault(job.key, now + self._patience * job.longest) <= now

    def _cohorts(self, jobs: Sequence[Job]) -> Iterator[list[Job]]:
        """Jobs of one priority that had all arrived before any of them had waited for its bound.

        The objective reorders jobs only within a cohort, so no stream of arrivals can starve one.
        """
        ordered = sorted(jobs, key=lambda job: (-job.priority, job.arrived))
        for _, peers in groupby(ordered, attrgetter("priority")):
            cohort: list[Job] = []
            closes = inf
            for job in peers:
                if job.arrived > closes:
                    yield cohort
                    cohort, closes = [], inf
                cohort.append(job)
                closes = min(closes, job.arrived + self._patience * job.longest)
            yield cohort
