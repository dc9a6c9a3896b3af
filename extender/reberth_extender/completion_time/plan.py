"""A finished plan: each waiting pod's booking, and what the bookings leave of the GPUs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from reberth.placement.scoring.completion import Booking, Fleet, Job
from reberth_extender.completion_time.forecast import Hosts


@dataclass(slots=True)
class Plan:
    hosts: Hosts
    considered: Collection[str] = ()
    """The UIDs of the pods that waited when it was begun, booked or not."""
    jobs: Mapping[str, Job] = field(default_factory=dict)
    bookings: dict[str, Booking] = field(default_factory=dict)
    fleet: Fleet | None = None
    """The GPUs with all bookings made. None if there was nothing to book."""
    wanted: NDArray[np.bool_] | None = None
    """For each host, whether any of the jobs could use it. The fleet has only those."""

    @property
    def idle(self) -> int:
        """How many GPUs it gives to nobody now."""
        return self.fleet.idle if self.fleet else 0

    def node_now(self, uid: str) -> str | None:
        """Returns the node on which the pod is booked to start at once, if any."""
        booking = self.bookings.get(uid)
        return self.hosts.names[booking.host] if booking and not booking.wait else None

    def unbooked(self, offered: list[str]) -> list[str]:
        """Returns the offered nodes on which nobody is booked."""
        booked = {self.hosts.names[booking.host] for booking in self.bookings.values()}
        return [name for name in offered if name not in booked]

    def left_idle(self, offered: list[str], gpus: int) -> list[str]:
        """Returns the offered nodes that none of its jobs can use, or where it left that many GPUs idle."""
        if self.fleet is None or self.wanted is None:
            return []
        spare = np.flatnonzero(((self.fleet.unclaimed() >= gpus) | ~self.wanted) & self.hosts.mask(offered))
        return [self.hosts.names[host] for host in spare.tolist()]

    def move(self, uid: str, offered: Collection[str]) -> bool:
        """Moves a booking for now to an offered node of the same model, if that delays nobody.

        It takes GPUs that nobody was given, or else changes places with a pod of the same size.
        """
        job, old, models = self.jobs[uid], self.bookings[uid], self.hosts.model_numbers
        alike = self.hosts.mask(offered) & (models == models[old.host])
        if self.fleet and (new := self.fleet.at_once(job, but=~alike | (self.fleet.unclaimed() < job.gpus))):
            self.fleet.book(job, new)
            self.bookings[uid] = new
            return True
        # Where a pod waits, the other might not end before its GPUs are needed.
        awaited = {booking.host for booking in self.bookings.values() if booking.wait}
        for key, booking in self.bookings.items() if old.host not in awaited else ():
            if booking.host in awaited or not alike[booking.host]:
                continue
            other = self.jobs[key]
            if _size(other) == _size(job) and other.may_use(old.host) and job.may_use(booking.host):
                self.bookings[uid] = old._replace(host=booking.host)
                self.bookings[key] = booking._replace(host=old.host)
                return True
        return False


def _size(job: Job) -> tuple[int, bytes | None]:
    return job.gpus, None if job.needs is None else job.needs.tobytes()
