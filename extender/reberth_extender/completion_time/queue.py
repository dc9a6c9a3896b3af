"""The pods that wait for their turn on one kind of GPU, and the latest plan for them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf

import numpy as np

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.scoring.completion import Dispatcher, Job, Objective, Turn
from reberth.placement.speeds import duration_at
from reberth_extender.completion_time.forecast import Hosts, Tenant, needs
from reberth_extender.gpu_models.preferences import Wish

MOST_PLANNED = 2000
"""The first by priority and arrival. Later ones get what those leave."""


@dataclass(slots=True)
class Member:
    pod: PodInfo
    wish: Wish
    stated: float
    arrived: float
    asked: float = -inf
    """When its scheduler last asked about it."""
    absent: bool = False
    """Its scheduler does not offer it free GPUs, for reasons of its own. It is left out until it does."""
    closed: set[str] = field(default_factory=set)
    """Nodes that had room, and were not offered."""
    called: float | None = None
    """Since when it has had its turn."""
    job: Job | None = None


class Line:
    def __init__(self, ledger: Ledger, resource: str, objective: Objective) -> None:
        self._ledger, self.resource = ledger, resource
        self._hosts: Hosts | None = None
        self.dispatcher = Dispatcher(objective)
        self.members: dict[str, Member] = {}
        self.stale = False
        self.turns: dict[str, Turn] = {}
        self.idle = 0
        """GPUs that the plan gives to nobody now."""

    @property
    def hosts(self) -> Hosts:
        if self._hosts is None:
            self._hosts = Hosts(self._ledger, self.resource)
        return self._hosts

    def enrol(self, new: Member) -> bool:
        """Whether that changes anything."""
        known = self.members.setdefault(new.pod.uid, new)
        if known is not new:
            if _terms(known) == _terms(new):
                return False
            known.pod, known.wish, known.stated, known.job = new.pod, new.wish, new.stated, None
        self.stale = True
        return True

    def asks(self, uid: str, offered: Collection[str], now: float) -> Member:
        member = self.members[uid]
        member.asked, member.called = now, None
        if member.absent or not member.closed.isdisjoint(offered):
            member.absent, member.closed, member.job, self.stale = False, set(), None, True
        return member

    def confine(self, member: Member, offered: Collection[str]) -> None:
        """Its scheduler has rules that we do not model, and has judged every node that has room now."""
        gpus, by_free = member.pod.requests[self.resource], self._ledger.by_free(self.resource)
        member.closed = {name for free, nodes in by_free.items() if free >= gpus for name in nodes}
        member.closed.difference_update(offered)
        member.job, self.stale = None, True

    def room_changed(self, left: str | None) -> None:
        """`left` is the node that a pod has left."""
        self.stale = True
        for member in self.members.values():
            if left in member.closed:
                member.closed, member.job = member.closed - {left}, None

    def pass_over(self, called_before: float) -> list[PodInfo]:
        """Leaves out each pod that did not come for its GPU, and those that could have and did not either.

        Returns those of the latter that we once refused. They may only be waiting to be woken.
        """
        sleepers = []
        for uid, late in list(self.members.items()):
            if late.called and late.called <= called_before:
                since, turn, self.stale = late.called, self.turns.get(uid), True
                late.absent, late.called = True, None
                for other in self.members.values():
                    silent = other.asked < since and not (other.called or other.absent)
                    if silent and _could_take(other.job, late.job, turn):
                        other.absent = True
                        if other.asked > -inf:
                            sleepers.append(other.pod)
            if late.asked <= called_before and uid not in self._ledger.waiting:
                del self.members[uid]  # it was known only from a request
                self.stale = True
        return sleepers

    def nodes_changed(self) -> None:
        self._hosts, self.turns, self.stale = None, {}, True
        for member in self.members.values():
            member.job = None

    def has_free_gpus(self) -> bool:
        return any(free > 0 for free in self._ledger.by_free(self.resource))

    def node_now(self, uid: str) -> str | None:
        """Where the pod may begin at once."""
        turn = self.turns.get(uid)
        return self.hosts.names[turn.host] if turn and not turn.wait else None

    def can_answer(self, member: Member, offered: Collection[str], now: float) -> bool:
        """Whether even a stale plan will do: the pod has a GPU in it, or has chosen to wait."""
        uid = member.pod.uid
        if member.job is None or uid not in self.turns:
            return False
        node = self.node_now(uid)
        return node in offered if node else self.dispatcher.deadlines.get(uid, now) > now

    def plan(
        self, schedulers: Collection[str], tenants: Iterable[Tenant], shunned: Collection[str], now: float
    ) -> None:
        self.stale, self.turns, self.idle = False, {}, 0
        present = [m for m in self.members.values() if not m.absent and m.pod.scheduler in schedulers]
        if len(present) > MOST_PLANNED:
            present = sorted(present, key=lambda m: (-m.pod.priority, m.arrived))[:MOST_PLANNED]
        if present and self.has_free_gpus() and self.hosts.names:
            jobs = [job for member in present if (job := member.job or self._job(member)).longest]
            wanted = np.zeros(len(self.hosts.names), dtype=np.bool_)
            for mask in (job.hosts for job in jobs if job.hosts is not None):
                wanted |= mask
            fleet = self.hosts.fleet(tenants, wanted, shunned)
            # The dispatcher forgets whoever is left out, but an absence must not restart a pod's bound.
            known = {uid: at for uid, at in self.dispatcher.deadlines.items() if uid in self.members}
            self.turns = self.dispatcher.turns(fleet, jobs, now)
            self.dispatcher.deadlines |= known
            self.idle = fleet.idle

    def spoken_for(self) -> set[str]:
        """The nodes on which somebody has a turn."""
        return {self.hosts.names[turn.host] for turn in self.turns.values()}

    def _job(self, member: Member) -> Job:
        hosts, pod = self.hosts, member.pod
        mask = hosts.open_to(pod, member.closed)
        reachable = np.bincount(hosts.model_numbers, mask, len(hosts.models))
        speeds = [
            member.wish.speed_on(model) * bool(n) for model, n in zip(hosts.models, reachable, strict=True)
        ]
        durations = np.array([duration_at(member.stated, speed) for speed in speeds])
        gpus = pod.requests[self.resource]
        member.job = Job(pod.uid, gpus, durations, member.arrived, pod.priority, mask, needs(pod))
        return member.job


def _terms(member: Member) -> object:
    """What can change while a pod waits."""
    return member.wish, member.pod.tolerations, member.pod.requests


def _could_take(job: Job | None, holder: Job | None, turn: Turn | None) -> bool:
    if job is None or holder is None or turn is None or job.hosts is None:
        return False
    return job.gpus <= holder.gpus and bool(job.hosts[turn.host])
