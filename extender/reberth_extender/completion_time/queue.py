"""The queue of pods that wait for one kind of GPU, and each one's booking: its planned node and start."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter

import numpy as np

from reberth.api.base import timestamp
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.scoring.completion import Booking, CompletionObjective, Dispatcher, Job
from reberth.placement.scoring.completion.steps import Steps
from reberth.placement.speeds import duration_at
from reberth_extender.completion_time.forecast import Hosts, Occupants, needs
from reberth_extender.completion_time.plan import Plan
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import GpuPreference
from reberth_extender.protocol import Filtered

MOST_PLANNED = 2000
"""How many pods are booked, the first by priority and arrival. Later ones get what those leave."""
FASTER = "the pod waits for a faster GPU"
KEPT = "the GPUs are kept for a pod whose turn comes first"
UNPLANNED = "the pod's turn is being planned"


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
    revision: int = 0
    """Counts the changes that make `job` void, so that a plan in progress can tell."""
    deferred_at: float = -inf
    """When it was first refused because the plan was out of date."""
    unanswered: bool = False
    """It was refused before any plan had considered it, or the GPUs that it was offered."""

    def void_job(self) -> None:
        self.job, self.revision = None, self.revision + 1


class GpuQueue:
    """The waiting pods and their latest plan, which answers for them while the next is being made."""

    def __init__(self, ledger: Ledger, resource: str, objective: CompletionObjective) -> None:
        self._ledger, self.resource, self._objective = ledger, resource, objective
        self._hosts: Hosts | None = None
        self.members: dict[str, QueuedPod] = {}
        self._confined: set[str] = set()
        self.stale = False
        """Whether anything has changed since the last plan was begun."""
        self.plan = Plan(Hosts(ledger, resource))
        self.deadlines: dict[str, float] = {}
        """For each pod that has left a GPU idle: from when it takes any."""

    def enqueue(self, new: QueuedPod) -> bool:
        """Adds or updates a waiting pod. Returns True if the queue must be planned again because of it."""
        known = self.members.setdefault(new.pod.uid, new)
        if known is not new:
            if _terms(known) == _terms(new):
                return False
            known.pod, known.preference, known.stated = new.pod, new.preference, new.stated
            known.void_job()
        self.stale = True
        return True

    def mark_asked(self, uid: str, offered: Collection[str], now: float) -> QueuedPod:
        member = self.members[uid]
        member.asked_at, member.woken_at = now, None
        if member.absent or (member.closed and not member.closed.isdisjoint(offered)):
            member.absent, member.closed, self.stale = False, set(), True
            member.void_job()
        return member

    def confine(self, member: QueuedPod, offered: Collection[str]) -> None:
        """Keeps the pod off nodes that have room but that its scheduler, by its own rules, did not offer."""
        gpus, by_free = member.pod.requests[self.resource], self._ledger.by_free(self.resource)
        member.closed = set().union(*(nodes for free, nodes in by_free.items() if free >= gpus))
        member.closed.difference_update(offered)
        member.void_job()
        self._confined.add(member.pod.uid)
        self.stale = True

    def room_changed(self, left: str | None) -> None:
        """Marks the queue for replanning, and lets every pod try `left` again, the node that a pod left."""
        self.stale = True
        for uid in self._confined if left else ():
            if (member := self.members.get(uid)) and left in member.closed:
                member.closed = member.closed - {left}
                member.void_job()

    def skip_absent(self, woken_before: float) -> Iterator[list[PodInfo]]:
        """Stops planning for the pods that were given a GPU, but that the scheduler did not retry in time.

        Pods that fit that GPU and were not retried since are left out too. Yields, in short steps, those of
        them that we once refused, since they may only be waiting to be woken.
        """
        for late in list(self.members.values()):
            uid, to_wake = late.pod.uid, []
            if late.woken_at and late.woken_at <= woken_before and uid in self.members:
                since, booking, self.stale = late.woken_at, self.plan.bookings.get(uid), True
                late.absent, late.woken_at, jobs = True, None, self.plan.jobs
                for key, other in self.members.items():
                    silent = other.asked_at < since and not (other.woken_at or other.absent)
                    if silent and _could_take(jobs.get(key), jobs.get(uid), booking):
                        other.absent = True
                        if other.asked_at > -inf:
                            to_wake.append(other.pod)
            if late.asked_at <= woken_before and uid not in self._ledger.waiting and uid in self.members:
                del self.members[uid]  # it was known only from a request
                self.stale = True
            yield to_wake

    def nodes_changed(self) -> None:
        self._hosts, self.stale = None, True
        for member in self.members.values():
            member.void_job()

    def is_outranked(self, member: QueuedPod, schedulers: Collection[str]) -> bool:
        """True if a pod of higher priority waits that the plan has not considered."""
        priority, considered = member.pod.priority, self.plan.considered
        return any(
            other.pod.priority > priority and uid not in considered and _is_present(other, schedulers)
            for uid, other in self.members.items()
        )

    def replan(
        self, schedulers: Collection[str], occupants: Occupants, avoided: Collection[str], now: float
    ) -> Steps[None]:
        """Makes a new plan, which replaces the old in the last step. Any method may be called between steps.

        A change meanwhile leaves the queue stale, but does not restart the plan, or none might ever end.
        """
        self.stale = False
        self._confined.intersection_update(self.members)
        waiting = {uid: member for uid, member in self.members.items() if _is_present(member, schedulers)}
        plan, dispatcher = Plan(self.plan.hosts, waiting), Dispatcher(self._objective)
        if waiting and any(free > 0 for free in self._ledger.by_free(self.resource)):
            plan.hosts = hosts = self._hosts or (yield from self._load_hosts())
            first = list(waiting.values())
            if len(first) > MOST_PLANNED:
                first = sorted(first, key=attrgetter("arrived"))
                first = sorted(first, key=attrgetter("pod.priority"), reverse=True)[:MOST_PLANNED]
            jobs, wanted = {}, np.zeros(len(hosts.names), dtype=np.bool_)
            for member in first if hosts.names else ():
                job = member.job or (yield from self._job(member, hosts))
                if job.longest and job.hosts is not None:
                    jobs[job.key] = job
                    wanted |= job.hosts
                yield
            plan.jobs, plan.wanted = jobs, wanted
            plan.fleet = yield from hosts.fleet(occupants, wanted, avoided, now)
            dispatcher.deadlines = self.deadlines.copy()
            plan.bookings = yield from dispatcher.bookings_in_steps(plan.fleet, list(jobs.values()), now)
        for uid in [uid for uid in plan.bookings if uid not in self.members or self.members[uid].absent]:
            del plan.bookings[uid]
            self.stale = True
        # The dispatcher forgets whoever is left out, but an absence must not restart a pod's deadline.
        deadlines = dispatcher.deadlines | self.deadlines
        self.plan, self.deadlines = plan, {uid: at for uid, at in deadlines.items() if uid in self.members}

    def _load_hosts(self) -> Steps[Hosts]:
        hosts = Hosts(self._ledger, self.resource)
        yield from hosts.load()
        self._hosts = hosts
        return hosts

    def _job(self, member: QueuedPod, hosts: Hosts) -> Steps[Job]:
        pod, revision = member.pod, member.revision
        mask = yield from hosts.open_to(pod, member.closed)
        reachable = np.bincount(hosts.model_numbers, mask, len(hosts.models))
        speed_on = member.preference.speed_on
        speeds = [speed_on(model) if n else 0 for model, n in zip(hosts.models, reachable, strict=True)]
        durations = np.array([duration_at(member.stated, speed) for speed in speeds])
        job = Job(
            pod.uid, pod.requests[self.resource], durations, member.arrived, pod.priority, mask, needs(pod)
        )
        if member.revision == revision:
            member.job = job
        return job


def _is_present(member: QueuedPod, schedulers: Collection[str]) -> bool:
    return not member.absent and member.pod.scheduler in schedulers


def _terms(member: QueuedPod) -> object:
    """Returns what can change while a pod is queued: its GPU preference, tolerations and requests."""
    return member.preference, member.pod.tolerations, member.pod.requests


def _could_take(job: Job | None, holder: Job | None, booking: Booking | None) -> bool:
    if job is None or holder is None or booking is None:
        return False
    return job.gpus <= holder.gpus and job.may_use(booking.host)


def narrow(
    queue: GpuQueue, member: QueuedPod, verdict: Filtered, events: PodEvents, *, current: bool
) -> Filtered:
    """Returns filter's verdict cut to the nodes that the queue lets the pod take now, which may be none.

    If the plan is not `current`, a GPU that was freed since may be anyone's, and is not passed.
    """
    pod, plan = member.pod, queue.plan
    if node := plan.node_now(pod.uid):
        return Filtered([node])
    if pod.uid not in plan.bookings:
        offered = verdict.passed if current else plan.left_idle(verdict.passed, pod.requests[queue.resource])
        if unbooked := plan.unbooked(offered):
            return Filtered(unbooked)
    if why := _why_faster(queue, member, verdict.passed):
        events.post_once(pod, "WaitingForFasterGpu", why, warning=False)
        return refuse(verdict, FASTER)
    # A GPU that another pod is about to take is put in the scheduler's own words. Any others would make it
    # rewrite the status of every waiting pod, twice, for each GPU that is freed.
    reason = KEPT if plan.idle else f"Insufficient {queue.resource}"
    return Filtered([], {**verdict.failed, **dict.fromkeys(verdict.passed, reason)}, verdict.unresolvable)


def refuse(verdict: Filtered, reason: str) -> Filtered:
    """Returns the verdict with the nodes that passed refused, as nodes where preemption would not help."""
    return Filtered([], verdict.failed, {**verdict.unresolvable, **dict.fromkeys(verdict.passed, reason)})


def _why_faster(queue: GpuQueue, member: QueuedPod, offered: list[str]) -> str | None:
    hosts, uid = queue.plan.hosts, member.pod.uid
    booking, deadline = queue.plan.bookings.get(uid), queue.deadlines.get(uid)
    if booking is None or deadline is None:
        return None
    free = [hosts.models[n] for n in np.flatnonzero(np.bincount(hosts.model_numbers[hosts.mask(offered)]))]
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
