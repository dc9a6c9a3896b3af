"""Computes, for each objective, the order in which jobs choose a host and what each host costs them.

A job that takes a fast GPU delays others. Both optimising objectives price that by first sharing all the jobs
out among the models, in fractions, as if each model were one pool. That takes a few passes over an array.
"""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from reberth.placement.scoring.completion.fleet import Booking, Fleet, Floats, Job
from reberth.placement.scoring.completion.steps import Steps
from reberth.placement.scoring.completion_objective import CompletionObjective

_ROUNDS = 12
_SLACK = 1.01
"""Whole jobs cannot end quite as evenly as fractions of them."""
_MOST_TRIED = 128
"""Orders are tried out only for so many jobs. It is the last of a batch that decide when it ends."""


class Ranking(NamedTuple):
    order: Sequence[int]
    costs: Callable[[int, Floats], Floats]
    """Returns each host's cost for one job, given when the job would end there."""


def rank(objective: CompletionObjective, fleet: Fleet, jobs: Sequence[Job]) -> Steps[Ranking]:
    """Returns the order in which `jobs` (given by arrival) choose a host, and each host's cost to them."""
    if objective == CompletionObjective.ARRIVAL_ORDER or len(jobs) < 2:
        return Ranking(range(len(jobs)), lambda _, ends: ends)
    pools = _Pools(fleet, jobs)
    yield
    if objective == CompletionObjective.MIN_MEAN_COMPLETION:
        return (yield from _for_mean(pools))
    longest_first = yield from _for_makespan(pools)
    # Pools hide that a job's GPUs must be free on one host at one time. Left until late, a job that needs
    # several keeps GPUs idle while it waits for the rest. Put first, it may delay a long job. So try both.
    order = sorted(longest_first.order, key=lambda index: -jobs[index].gpus)
    if len(jobs) > _MOST_TRIED or order == list(longest_first.order):
        return longest_first
    most_gpus_first = Ranking(order, longest_first.costs)
    to_beat = yield from _last_end(fleet.copy(), jobs, longest_first)
    ends = yield from _last_end(fleet.copy(), jobs, most_gpus_first)
    return most_gpus_first if ends < to_beat else longest_first


def book(fleet: Fleet, jobs: Sequence[Job], ranking: Ranking) -> Iterator[tuple[Job, Booking | None]]:
    """Books each job in turn on its cheapest host, and yields it with its booking, if it can have one."""
    for index in ranking.order:
        job = jobs[index]
        waits, ends = fleet.options(job)
        if booking := fleet.best(waits, ends, ranking.costs(index, ends)):
            fleet.book(job, booking)
        yield job, booking


def _last_end(fleet: Fleet, jobs: Sequence[Job], ranking: Ranking) -> Steps[float]:
    last = 0.0
    for _, booking in book(fleet, jobs, ranking):
        last = max(last, booking.finish if booking else 0)
        yield
    return last


class _Pools:
    """Treats each model's GPUs as one pool. Arrays have a row for each model and a column for each job."""

    def __init__(self, fleet: Fleet, jobs: Sequence[Job]) -> None:
        self.models, count = fleet.models, len(jobs[0].durations)
        known = np.isfinite(fleet.free_in)
        sizes = np.bincount(fleet.models, known.sum(axis=1), count)[:, None]
        self.sizes = np.maximum(sizes, 1)
        busy = np.bincount(fleet.models, fleet.free_in.sum(axis=1, where=known), count)
        self.backlog = busy[:, None] / self.sizes
        """How long the model's average GPU is busy already."""
        self.soonest = np.full(count, inf)
        np.minimum.at(self.soonest, fleet.models, fleet.free_in[:, 0])
        durations = np.concatenate([job.durations for job in jobs]).reshape(-1, count).T.copy()
        self.barred = np.where(np.isfinite(durations) & (sizes > 0), 0, inf)
        self.durations = np.where(self.barred, 0, durations)
        self.loads = self.durations * [job.gpus for job in jobs] / self.sizes
        """What a job adds to the model's backlog."""
        self._one_hot = np.eye(count)

    def choose(self, costs: Floats) -> Floats:
        """Returns a model-by-job matrix with 1 at each job's cheapest GPU model, and 0 elsewhere."""
        return np.asarray(self._one_hot.take(costs.argmin(axis=0), axis=1))

    def on_likeliest(self, shares: Floats) -> Floats:
        """Returns each job's duration on the model that has the largest share of it."""
        durations: Floats = self.durations[shares.argmax(axis=0), np.arange(shares.shape[1])]
        return durations


def _for_mean(pools: _Pools) -> Steps[Ranking]:
    """Ranks jobs to minimise their mean completion time.

    Each pool runs its shortest jobs first, so a job waits for the shorter and delays the longer. The total
    is then convex in the shares, and the Frank-Wolfe method approaches its minimum.
    """
    # These two index the flattened arrays, which is several times faster than by row and column.
    row_starts = np.arange(0, pools.loads.size, pools.loads.shape[1])[:, None]
    by_length = pools.durations.argsort(axis=1, kind="stable") + row_starts
    place = by_length.argsort(axis=1) + row_starts
    loads = pools.loads.take(by_length)
    alone = pools.durations + pools.backlog + pools.barred
    beside = (pools.sizes - 1) / 2  # so many of the longer ones run beside it, not after it
    shares = pools.choose(alone)
    for step in range(_ROUNDS + 1):
        ordered = shares.take(by_length)
        counted, work = ordered.cumsum(axis=1), ordered * loads
        tolls = loads * np.maximum(counted[:, -1:] - counted - beside, 0)
        costs = alone + (tolls + work.cumsum(axis=1) - work).take(place)
        shares += (pools.choose(costs) - shares) * (2 / (step + 3))
        yield
    order = pools.on_likeliest(shares).argsort(kind="stable")
    counted = shares[:, order].cumsum(axis=1)
    later = (counted[:, -1:] - counted)[:, order.argsort()]
    delays = (pools.loads * np.maximum(later - beside, 0)).T
    return Ranking(order.tolist(), lambda job, ends: ends + delays[job][pools.models])


def _for_makespan(pools: _Pools) -> Steps[Ranking]:
    """Ranks jobs and their hosts so that the last job ends as early as possible.

    It raises the price of busy GPU models until all models finish their work together.
    The longest jobs choose first: the cheapest host on which they end in time, or else the soonest to end.
    """
    earliest = pools.durations + pools.soonest[:, None] + pools.barred
    least = earliest.min(axis=0)
    floor = horizon = float(least.max(initial=0, where=np.isfinite(least)))
    if not floor:
        return Ranking((), lambda _, ends: ends)
    # At first an average job costs the same on each model that some job can use.
    totals = pools.loads.cumsum(axis=1)[:, -1:]
    prices = (pools.barred == 0).sum(axis=1, keepdims=True) / np.where(totals, totals, 1)
    shares = np.zeros(pools.loads.shape)
    for step in range(_ROUNDS + 1):
        chosen = pools.choose(np.where(earliest <= horizon, pools.loads * prices, inf))
        shares += (chosen - shares) * (2 / (step + 2))
        ends = pools.backlog + (chosen * pools.loads).sum(axis=1, keepdims=True)
        level = float((ends * prices).sum() / prices.sum())
        prices *= np.exp(np.minimum(ends / level - 1, 1) / (step + 2))
        horizon = max(floor, level)
        yield
    fares, horizon = (pools.loads * prices).T, horizon * _SLACK

    def costs(job: int, ends: Floats) -> Floats:
        fare = np.where(ends <= horizon, fares[job][pools.models], inf)
        return np.where(fare == fare[fare.argmin()], ends, inf)  # if none is in time, all fares are equal

    return Ranking((-pools.on_likeliest(shares)).argsort(kind="stable").tolist(), costs)
