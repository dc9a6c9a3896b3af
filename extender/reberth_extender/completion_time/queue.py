"""The queue of pods that wait for one kind of GPU, and each one's booking: its planned node and start."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf

import numpy as np

from reberth.api.base import timestamp
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.scoring.completion import Booking, CompletionObjective, Dispatcher, Job
from reberth.placement.speeds import duration_at
from reberth_extender.completion_time.forecast import Hosts, Occupant, needs
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import GpuPreference
from reberth_extender.protocol import Filtered

MOST_PLANNED = 2000
"""How many pods are booked, the first by priority and arrival. Later ones get what those leave."""
FASTER = "the pod waits for a faster GPU"
KEPT = "the GPUs are kept for a pod whose turn comes first"


@dataclass(slots=True)
class QueuedPod:
    pod: PodInfo
    preference: GpuPreference
    stated: float
    arrived: float
    asked_at: float = -inf
    """When its scheduler last asked about it."""
    absent: bool = False
    """Its scheduler does not offer it free GPUs, for reasons of its own. It is left out until it does."""
    closed: set[str] = field(default_factory=set)
    """Nodes that had room, and were not offered."""
    woken_at: float | None = None
    """When it was woken to take a GPU, if it has not come yet."""
    job: Job | None = None


class GpuQueue:
    def __init__(self, ledger: Ledger, resource: str, objective: CompletionObjective) -> None:
        self._ledger, self.resource = ledger, resource
        self._hosts: Hosts | None = None
        self.dispatcher = Dispatcher(objective)
        self.members: dict[str, QueuedPod] = {}
        self.stale = False
        self.bookings: dict[str, Booking] = {}
        self.idle = 0
        """GPUs that the plan gives to nobody now."""

    @property
    def hosts(self) -> Hosts:
        if self._hosts is None:
            self._hosts = Hosts(self._ledger, self.resource)
        return self._hosts

    def enqueue(self, new: QueuedPod) -> bool:
        """Adds or updates a waiting pod. Returns True if the queue must be planned again because of it."""
        known = self.members.setdefault(new.pod.uid, new)
        if known is not new:
            if _terms(known) == _terms(new):
                return False
            known.pod, known.preference, known.stated, known.job = new.pod, new.preference, new.stated, None
        self.stale = True
        return True

    def mark_asked(self, uid: str, offered: Collection[str], now: float) -> QueuedPod:
        member = self.members[uid]
        member.asked_at, member.woken_at = now, None
        if member.absent or not member.closed.isdisjoint(offered):
            member.absent, member.closed, member.job, self.stale = False, set(), None, True
        return member

    def confine(self, member: QueuedPod, offered: Collection[str]) -> None:
        """Keeps the pod off nodes that have room but that its scheduler, by its own rules, did not offer."""
        gpus, by_free = member.pod.requests[self.resource], self._ledger.by_free(self.resource)
        member.closed = {name for free, nodes in by_free.items() if free >= gpus for name in nodes}
        member.closed.difference_update(offered)
        member.job, self.stale = None, True

    def room_changed(self, left: str | None) -> None:
        """Marks the queue for replanning, and lets every pod try `left` again, the node that a pod left."""
        self.stale = True
        for member in self.members.values():
            if left in member.closed:
                member.closed, member.job = member.closed - {left}, None

    def skip_absent(self, woken_before: float) -> list[PodInfo]:
        """Stops planning for the pods that were given a GPU, but that the scheduler did not retry in time.

        Pods that fit that GPU and were not retried since are left out too. Returns those of them that we
        once refused, since they may only be waiting to be woken.
        """
        to_wake = []
        for uid, late in list(self.members.items()):
            if late.woken_at and late.woken_at <= woken_before:
                since, booking, self.stale = late.woken_at, self.bookings.get(uid), True
                late.absent, late.woken_at = True, None
                for other in self.members.values():
                    silent = other.asked_at < since and not (other.woken_at or other.absent)
                    if silent and _could_take(other.job, late.job, booking):
                        other.absent = True
                        if other.asked_at > -inf:
                            to_wake.append(other.pod)
            if late.asked_at <= woken_before and uid not in self._ledger.waiting:
                del self.members[uid]  # it was known only from a request
                self.stale = True
        return to_wake

    def nodes_changed(self) -> None:
        self._hosts, self.bookings, self.stale = None, {}, True
        for member in self.members.values():
            member.job = None

    def node_now(self, uid: str) -> str | None:
        """Returns the node on which the pod is booked to start at once, if any."""
        booking = self.bookings.get(uid)
        return self.hosts.names[booking.host] if booking and not booking.wait else None

    def can_answer(self, member: QueuedPod, offered: Collection[str], now: float) -> bool:
        """True if filter can answer with no replanning: the pod has an offered node, or chose to wait."""
        uid = member.pod.uid
        if member.job is None or uid not in self.bookings:
            return False
        node = self.node_now(uid)
        return node in offered if node else self.dispatcher.deadlines.get(uid, now) > now

    def plan(
        self, schedulers: Collection[str], occupants: Iterable[Occupant], avoided: Collection[str], now: float
    ) -> None:
        self.stale, self.bookings, self.idle = False, {}, 0
        present = [m for m in self.members.values() if not m.absent and m.pod.scheduler in schedulers]
        if len(present) > MOST_PLANNED:
            present = sorted(present, key=lambda m: (-m.pod.priority, m.arrived))[:MOST_PLANNED]
        if present and any(free > 0 for free in self._ledger.by_free(self.resource)) and self.hosts.names:
            jobs = [job for member in present if (job := member.job or self._job(member)).longest]
            wanted = np.zeros(len(self.hosts.names), dtype=np.bool_)
            for mask in (job.hosts for job in jobs if job.hosts is not None):
                wanted |= mask
            fleet = self.hosts.fleet(occupants, wanted, avoided)
            # The dispatcher forgets whoever is left out, but an absence must not restart a pod's deadline.
            known = {uid: at for uid, at in self.dispatcher.deadlines.items() if uid in self.members}
            self.bookings = self.dispatcher.bookings(fleet, jobs, now)
            self.dispatcher.deadlines |= known
            self.idle = fleet.idle

    def _job(self, member: QueuedPod) -> Job:
        hosts, pod = self.hosts, member.pod
        mask = hosts.open_to(pod, member.closed)
        reachable = np.bincount(hosts.model_numbers, mask, len(hosts.models))
        speed_on = member.preference.speed_on
        speeds = [speed_on(model) if n else 0 for model, n in zip(hosts.models, reachable, strict=True)]
        durations = np.array([duration_at(member.stated, speed) for speed in speeds])
        gpus = pod.requests[self.resource]
        member.job = Job(pod.uid, gpus, durations, member.arrived, pod.priority, mask, needs(pod))
        return member.job


def _terms(member: QueuedPod) -> object:
    """Returns what can change while a pod is queued: its GPU preference, tolerations and requests."""
    return member.preference, member.pod.tolerations, member.pod.requests


def _could_take(job: Job | None, holder: Job | None, booking: Booking | None) -> bool:
    if job is None or holder is None or booking is None or job.hosts is None:
        return False
    return job.gpus <= holder.gpus and bool(job.hosts[booking.host])


def narrow(queue: GpuQueue, member: QueuedPod, verdict: Filtered, events: PodEvents) -> Filtered:
    """Returns filter's verdict cut to the nodes that the queue lets the pod take now, which may be none."""
    pod = member.pod
    if node := queue.node_now(pod.uid):
        return Filtered([node])
    if pod.uid not in queue.bookings:
        booked_nodes = {queue.hosts.names[booking.host] for booking in queue.bookings.values()}
        if unplanned := [name for name in verdict.passed if name not in booked_nodes]:
            return Filtered(unplanned)
    if why := _why_faster(queue, member, verdict.passed):
        events.post_once(pod, "WaitingForFasterGpu", why, warning=False)
        return Filtered([], verdict.failed, {**verdict.unresolvable, **dict.fromkeys(verdict.passed, FASTER)})
    # A GPU that another pod is about to take is put in the scheduler's own words. Any others would make it
    # rewrite the status of every waiting pod, twice, for each GPU that is freed.
    reason = KEPT if queue.idle else f"Insufficient {queue.resource}"
    return Filtered([], {**verdict.failed, **dict.fromkeys(verdict.passed, reason)}, verdict.unresolvable)


def _why_faster(queue: GpuQueue, member: QueuedPod, offered: list[str]) -> str | None:
    hosts, uid = queue.hosts, member.pod.uid
    booking, deadline = queue.bookings.get(uid), queue.dispatcher.deadlines.get(uid)
    if booking is None or deadline is None:
        return None
    free = {hosts.model(hosts.numbers[name]) for name in offered if name in hosts.numbers}
    wanted, speed_on = hosts.model(booking.host), member.preference.speed_on
    best = max(free, key=speed_on, default=wanted)
    if speed_on(best) >= speed_on(wanted):
        return None
    return (
        f"It should get a {wanted} in {_span(booking.wait)}, and end in {_span(booking.finish)}. On the free "
        f"{best or 'GPU'} it would take {_span(duration_at(member.stated, speed_on(best)))}. "
        f"From {timestamp(deadline)} on, it takes any GPU."
    )


def _span(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds:.0f}s" if seconds < 120 else f"{hours}h{minutes:02}m" if hours else f"{minutes}m"
