"""Books waiting jobs on the GPUs that are free now, or on faster ones that will be free soon."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from operator import attrgetter

import numpy as np

from reberth.placement.scoring.completion.fleet import Booking, Fleet, Job
from reberth.placement.scoring.completion.objectives import book, rank
from reberth.placement.scoring.completion.steps import Steps, finish
from reberth.placement.scoring.completion_objective import CompletionObjective

PATIENCE = 1.0
"""How long a job may be overtaken, or wait for a faster GPU, as a multiple of its longest duration."""


class Dispatcher:
    def __init__(self, objective: CompletionObjective, patience: float = PATIENCE) -> None:
        self._objective, self._patience = objective, patience
        self.deadlines: dict[str, float] = {}
        """For each job that has left a GPU idle: from when it takes any. Call `bookings` again by then."""

    def bookings(self, fleet: Fleet, jobs: Sequence[Job], now: float) -> dict[str, Booking]:
        """Gives jobs a host and start time until no GPU is idle. Returns those by key; changes `fleet`."""
        return finish(self.bookings_in_steps(fleet, jobs, now))

    def bookings_in_steps(self, fleet: Fleet, jobs: Sequence[Job], now: float) -> Steps[dict[str, Booking]]:
        if self.deadlines:
            self.deadlines = {job.key: self.deadlines[job.key] for job in jobs if job.key in self.deadlines}
        found: dict[str, Booking] = {}
        promised = np.zeros(len(fleet.models), dtype=np.bool_)  # GPUs idle there for an earlier cohort
        for cohort in self._cohorts(jobs):
            if not fleet.idle:
                break
            yield
            ranking = yield from rank(self._objective, fleet, cohort)
            for job, booking in book(fleet, cohort, ranking):
                if booking:
                    found[job.key] = booking
                    if not fleet.idle:
                        return found
                yield
            waiting = [job for job in cohort if job.key in found and found[job.key].wait]
            for job in waiting:
                if self.deadlines.get(job.key, now) > now:
                    continue
                if (booking := fleet.at_once(job, promised)) and self._is_overdue(job, now):
                    fleet.book(job, booking)
                    found[job.key] = booking
                yield
            promised[[booking.host for job in waiting if (booking := found[job.key]).wait]] = True
        return found

    def _is_overdue(self, job: Job, now: float) -> bool:
        return self.deadlines.setdefault(job.key, now + self._patience * job.longest) <= now

    def _cohorts(self, jobs: Sequence[Job]) -> Iterator[list[Job]]:
        """Yields groups of jobs of one priority, all of which arrived before any had waited too long.

        The objective reorders jobs only within a cohort, so no stream of arrivals can starve one.
        """
        ordered = sorted(sorted(jobs, key=attrgetter("arrived")), key=attrgetter("priority"), reverse=True)
        for _, peers in groupby(ordered, attrgetter("priority")):
            cohort: list[Job] = []
            closes = inf
            for job in peers:
                if job.arrived > closes:
                    yield cohort
                    cohort, closes = [], inf
                cohort.append(job)
                if (overdue := job.arrived + self._patience * job.longest) < closes:
                    closes = overdue
            yield cohort
