"""Tracks when each GPU will be free: as jobs are booked on it, and as running ones overrun."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_RECHECKS = (1.25, 1.5, 2.0, 3.0)
"""Multiples of a running job's estimate. From the last on, it is not believed at all."""


@dataclass(frozen=True, eq=False)
class Job:
    key: str
    gpus: int
    """All on one host."""
    durations: Floats
    """Its duration on each model. Infinite where it cannot run."""
    arrived: float
    priority: int = 0
    hosts: NDArray[np.bool_] | None = None
    """The hosts that it may use; None for all."""
    needs: Floats | None = None
    """What it needs of each resource in the fleet's `room`."""

    def may_use(self, host: int) -> bool:
        return self.hosts is None or bool(self.hosts[host])

    @cached_property
    def longest(self) -> float:
        return float(self.durations.max(initial=0, where=np.isfinite(self.durations)))


class Booking(NamedTuple):
    host: int
    wait: float
    """Seconds until the job starts; 0 is now."""
    finish: float
    """Seconds from now until it ends."""


class Fleet:
    """The hosts' GPUs, each with the seconds from now until it is free."""

    def __init__(
        self,
        models: NDArray[np.intp],
        free_in: Floats,
        room: Floats | None = None,
        room_later: Floats | None = None,
    ) -> None:
        """Stores each host's GPU model, and the seconds until each GPU is free (inf if absent or unknown).

        `room` is what the host has free now beside GPUs, and `room_later` once all known ends have come.
        """
        self.models = models
        self.free_in = np.sort(free_in, axis=1)
        # These two have a row for each resource, which compares ten times faster.
        self._room = None if room is None else room.T.copy()
        self._room_later = None if room_later is None else room_later.T.copy()
        self._idle = (self.free_in == 0).sum(axis=1)
        self.idle = int(self._idle.sum())
        """GPUs that no job has begun on. Some may be kept for one that needs more."""
        self._kept_until = np.zeros(len(models))  # when each host's idle GPUs are needed, if they are
        self._keeps = False

    def copy(self) -> Self:
        """Returns a fleet on which bookings can be tried without changing this one."""
        other = copy(self)
        other.free_in, other._idle = self.free_in.copy(), self._idle.copy()
        other._kept_until, other._room = self._kept_until.copy(), copy(self._room)
        return other

    def unclaimed(self) -> NDArray[np.intp]:
        """Returns how many of each host's GPUs are idle, and not kept for a job."""
        return np.where(self._kept_until > 0, 0, self._idle)

    def options(self, job: Job) -> tuple[Floats, Floats]:
        """Returns, for each host, when the job could begin there and when it would end."""
        durations = job.durations[self.models]
        if job.gpus > self.free_in.shape[1]:
            return durations + inf, durations + inf
        waits = self.free_in[:, job.gpus - 1].copy()
        if self._keeps:
            waits[(self._idle >= job.gpus) & (durations <= self._kept_until)] = 0
        if self._room_later is not None and job.needs is not None:
            waits[_lacks(self._room_later, job.needs)] = inf
        if self._room is not None and job.needs is not None:
            short = (waits == 0) & _lacks(self._room, job.needs)
            if short.any():  # GPUs are free there, but something else has to end first
                ends = self.free_in[short]
                waits[short] = np.where(ends > 0, ends, inf).min(axis=1)
        if job.hosts is not None:
            waits[~job.hosts] = inf
        return waits, waits + durations

    def best(self, waits: Floats, ends: Floats, costs: Floats) -> Booking | None:
        """Returns a booking on the cheapest host, or None. Ties go to the soonest, then the best fit."""
        host = int(costs.argmin())
        if costs[host] == inf:
            return None
        if self.free_in.shape[1] > 1:
            tied = np.flatnonzero(costs == costs[host])
            if len(tied) > 1:
                tied = tied[waits[tied] == waits[tied].min()]
                host = int(tied[self._idle[tied].argmin()])
        return Booking(host, float(waits[host]), float(ends[host]))

    def at_once(self, job: Job, but: NDArray[np.bool_]) -> Booking | None:
        """Returns a booking now on the fastest host outside `but`, even on GPUs kept for another job."""
        usable = (self._idle >= job.gpus) & ~but
        if job.hosts is not None:
            usable &= job.hosts
        if self._room is not None and job.needs is not None:
            usable &= ~_lacks(self._room, job.needs)
        ends = np.where(usable, job.durations[self.models], inf)
        return self.best(np.zeros_like(ends), ends, ends)

    def book(self, job: Job, booking: Booking) -> None:
        host, row = booking.host, self.free_in[booking.host]
        if booking.wait == 0:
            self._idle[host] -= job.gpus
            self.idle -= job.gpus
            if self._room is not None and job.needs is not None:
                self._room[:, host] -= job.needs
            if self._kept_until[host]:  # it fills a gap
                return
        elif row[0] == 0:
            self._kept_until[host], self._keeps = booking.wait, True
            np.maximum(row, booking.wait, out=row)
        row[: job.gpus] = booking.finish
        row.sort()


def _lacks(room: Floats, needs: Floats) -> NDArray[np.bool_]:
    return np.asarray((room < needs[:, None]).any(axis=0))


def remaining(expected: float, elapsed: float) -> float:
    """Estimates a running job's seconds left, never 0: if late, as long again as it is late, or inf."""
    return abs(expected - elapsed) or expected / 1000 if elapsed < _RECHECKS[-1] * expected else inf


def next_recheck(expected: float, elapsed: float) -> float:
    """Returns the seconds until a running job next overruns so far that waiting jobs must be rebooked."""
    return next((times * expected - elapsed for times in _RECHECKS if times * expected > elapsed), inf)
