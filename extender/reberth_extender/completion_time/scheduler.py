"""The strategy `completion-time`: a pod that states a duration gets a GPU only when its turn comes.

The scheduler offers a freed GPU to whichever pod is first in its own queue. So all others are refused, and
the one that the dispatcher chose is woken. All of this is in memory: a restart only restarts the waits.

A short plan is made within the call that needs it. A long one is made in slices, between which calls are
answered from the plan before it.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from math import inf
from typing import NoReturn

from msgspec.structs import replace

from reberth.api.base import epoch
from reberth.api.names import DURATION_ANNOTATION
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.scoring.completion import CompletionObjective
from reberth.placement.scoring.completion.steps import Steps
from reberth_extender.binding.requeue import Requeuer
from reberth_extender.completion_time.forecast import Occupant, Occupants, RunningPods
from reberth_extender.completion_time.queue import UNPLANNED, GpuQueue, QueuedPod, narrow, refuse
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import GpuPreferences
from reberth_extender.protocol import Filtered

log = logging.getLogger(__name__)

BOOKING_SECONDS = 15.0
"""How long a GPU waits for its pod, and then for the bind. It exceeds the scheduler's longest back-off."""
SHORT_QUEUE = 250
"""With more pods waiting, a call does not try to make a plan, as it could not end in time."""
SMALL_CLUSTER = 100
"""With a short queue and no more GPU nodes than this, a call always waits for its plan."""
CALL_SECONDS = 0.005
"""The CPU time that a call may spend on planning in a larger cluster."""
_SLICE_SECONDS = 0.00025
"""A call waits for a slice at each of the several turns of the event loop that it takes."""
_COOLDOWN_FACTOR, _LONGEST_COOLDOWN = 4, 0.25
"""Each plan is followed by a pause this many times as long, so that changes are planned for together."""


class CompletionScheduler:
    def __init__(
        self,
        ledger: Ledger,
        objective: CompletionObjective,
        preferences: GpuPreferences,
        requeuer: Requeuer,
        events: PodEvents,
        quarantined: Callable[[], Collection[str]],
    ) -> None:
        self._ledger, self._preferences = ledger, preferences
        self._running = RunningPods(ledger, preferences.profiles, events)
        self._requeuer, self._events, self._quarantined = requeuer, events, quarantined
        self._queues = [GpuQueue(ledger, resource, objective) for resource in ledger.gpu_resources]
        self._schedulers: set[str] = set()  # those that ask us: other schedulers' pods are not booked
        self._granted: dict[str, tuple[Occupant, float]] = {}  # passed by filter, and not bound yet
        self._vetoed: dict[str, tuple[PodInfo, float]] = {}
        self._gpu_nodes: set[str] = set()
        self._planned_at = dict.fromkeys(self._queues, -inf)
        self._outdated = False
        self._avoided: Collection[str] = ()
        self._planning: Steps[None] | None = None
        self._changed = asyncio.Event()

    def admit(self, pod: PodInfo, verdict: Filtered) -> Filtered:
        """Queues a pod that states a duration, and passes only the node where it is to start now, if any."""
        now = time.time()
        if self._granted.pop(pod.uid, None) or pod.scheduler not in self._schedulers:
            self._schedulers.add(pod.scheduler)
            self._invalidate()
        if (queue := self._enqueue(pod, now)) is None:
            return verdict
        member = queue.mark_asked(pod.uid, verdict.passed, now)
        until = time.thread_time() + self._seconds_to_plan()
        current = self._plan_until(until)
        if current and (node := queue.plan.node_now(pod.uid)) and node not in verdict.passed:
            queue.confine(member, verdict.passed)
            current = self._plan_until(until)
        if pod.uid not in queue.members:  # a change of the nodes has made its profile useless
            return verdict
        if current:
            member.deferred_at, member.unanswered = -inf, False
            narrowed = narrow(queue, member, verdict, self._events, current=True)
        else:
            narrowed = self._by_old_plan(queue, member, verdict, now)
        if narrowed.passed:
            member.woken_at = None
            self._requeuer.drop(pod.uid)
            if node := queue.plan.node_now(pod.uid):
                member.absent = True
                occupant = Occupant(pod, node, queue.plan.bookings.pop(pod.uid).finish, counted=False)
                self._granted[pod.uid] = occupant, now + BOOKING_SECONDS
                self._changed.set()
                if not current:  # the plan in progress may give the same GPUs to another
                    queue.stale = True
        if not current:
            self._changed.set()
        return narrowed

    def forbids_preemption(self, pod: PodInfo) -> bool:
        """True if the pod has chosen to wait for a faster GPU, or the next plan may give it a free one."""
        if (queue := self._queue_of(pod.uid)) is None:
            return False
        until = max(queue.deadlines.get(pod.uid, 0), queue.members[pod.uid].deferred_at + BOOKING_SECONDS)
        if until <= time.time():
            return False
        self._vetoed[pod.uid] = pod, until
        self._changed.set()
        return True

    def pod_changed(self, old: PodInfo | None, new: PodInfo | None) -> None:
        if (pod := new or old) is None:
            return
        before, after = _node_of(old), _node_of(new)
        if DURATION_ANNOTATION in pod.annotations or (old and DURATION_ANNOTATION in old.annotations):
            now = time.time()
            if new is None:
                self._running.forget(pod.uid)
            elif self._running.note(new, now):
                self._invalidate()
            if new is None or new.node or new.finished:
                self._vetoed.pop(pod.uid, None)
                granted, queue = self._granted.pop(pod.uid, None), self._queue_of(pod.uid)
                if queue and granted and granted[0].node == after and not self._avoided:
                    del queue.members[pod.uid]
                    return  # as planned
                self._leave(pod.uid)
            else:
                self._enqueue(new, now)
        if before != after:
            for queue in self._queues:
                if queue.members and (queue.plan.idle or self._planning or queue.resource in pod.requests):
                    queue.room_changed(before)
                    self._changed.set()

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old and new and replace(old, version=new.version) == new:
            return
        for node in filter(None, (old, new)):
            if any(map(node.allocatable.get, self._ledger.gpu_resources)):
                (self._gpu_nodes.add if node is new else self._gpu_nodes.discard)(node.name)
                self._outdated = True
                self._changed.set()

    def speeds_changed(self) -> None:
        self._outdated = True
        self._changed.set()

    async def run(self) -> NoReturn:
        """Replans the queues at each change, and has pods retried whose turn has come, until cancelled."""
        due = inf
        while True:
            if time.time() >= due:
                self._invalidate()
            self._changed.clear()
            began = time.thread_time()
            try:
                due = await self._tick()
            except Exception:
                log.exception("Cannot plan the turns")
                due = time.time() + BOOKING_SECONDS
            await asyncio.sleep(min(_COOLDOWN_FACTOR * (time.thread_time() - began), _LONGEST_COOLDOWN))
            with suppress(TimeoutError):
                async with asyncio.timeout(None if due == inf else max(due - time.time(), 0.01)):
                    await self._changed.wait()

    async def _tick(self) -> float:
        """Expires overdue turns and replans stale queues. Returns the time by which it must run again."""
        if not self._schedulers:  # as in a replica that stands by
            return inf
        now = time.time()
        seconds = inf if self._seconds_to_plan() == inf else _SLICE_SECONDS
        expiring = self._expire(now)
        while not _advance(expiring, time.thread_time() + seconds):  # noqa: ASYNC110
            await asyncio.sleep(0)
        self._begin_plan()
        while not self._continue_plan(time.thread_time() + seconds):  # noqa: ASYNC110
            await asyncio.sleep(0)
        if self._is_stale():
            self._changed.set()
        due = [until for _, until in (*self._granted.values(), *self._vetoed.values())]
        for queue in self._queues:
            due += [member.woken_at + BOOKING_SECONDS for member in queue.members.values() if member.woken_at]
            if queue.members and self._avoided:  # nothing tells us when a quarantine ends
                due.append(now - now % BOOKING_SECONDS + BOOKING_SECONDS)
            if queue.plan.idle and queue.plan.bookings:
                due += [until for until in queue.deadlines.values() if until > self._planned_at[queue]]
                due.append(queue.plan.hosts.next_recheck())
        return min(due, default=inf)

    def _expire(self, now: float) -> Steps[None]:
        for uid in [uid for uid, (_, until) in self._granted.items() if until <= now]:
            del self._granted[uid]
            self._invalidate()
        for uid in [uid for uid, (_, until) in self._vetoed.items() if until <= now]:
            self._requeuer.wake(self._vetoed.pop(uid)[0])
        for queue in self._queues:
            for pods in queue.skip_absent(woken_before=now - BOOKING_SECONDS):
                for pod in pods:
                    self._requeuer.wake(pod)
                yield

    def _by_old_plan(self, queue: GpuQueue, member: QueuedPod, verdict: Filtered, now: float) -> Filtered:
        """Answers from a plan that is out of date. A turn that it gave still holds; no other is given."""
        plan, uid = queue.plan, member.pod.uid
        # A deferral holds the pod back for BOOKING_SECONDS at most, and leaves it as long again to act.
        if now >= member.deferred_at + 2 * BOOKING_SECONDS:
            member.deferred_at = now
        if uid not in plan.considered:
            member.unanswered = queue.stale = True
            return refuse(verdict, UNPLANNED)
        if now < member.deferred_at + BOOKING_SECONDS and queue.is_outranked(member, self._schedulers):
            member.unanswered = queue.stale = True
            return refuse(verdict, UNPLANNED)
        full = self._promised(queue.resource, member.pod.requests[queue.resource])
        offered = [name for name in verdict.passed if name not in full] if full else verdict.passed
        if (node := plan.node_now(uid)) and node not in offered and not plan.move(uid, offered):
            if node not in verdict.passed:
                queue.confine(member, verdict.passed)
            member.unanswered = queue.stale = True
            return refuse(verdict, UNPLANNED)
        member.unanswered |= plan.fleet is None
        return narrow(queue, member, verdict, self._events, current=False)

    def _promised(self, resource: str, gpus: int) -> set[str]:
        """Returns the nodes that will have fewer GPUs free, once the pods that filter passed are bound."""
        free: dict[str, int] = {}
        for (pod, node, *_), _ in self._granted.values():
            if slot := self._ledger.slots.get(node):
                free[node] = free.get(node, slot.free.get(resource, 0)) - pod.requests.get(resource, 0)
        return {node for node, left in free.items() if left < gpus}

    def _seconds_to_plan(self) -> float:
        """Returns the CPU time that a call may spend on planning."""
        if sum(len(queue.members) for queue in self._queues) > SHORT_QUEUE:
            return 0
        return inf if len(self._gpu_nodes) <= SMALL_CLUSTER else CALL_SECONDS

    def _plan_until(self, until: float) -> bool:
        """Plans until the thread's CPU time reaches `until`. Returns True if the plans are now up to date."""
        while self._planning or self._is_stale():
            if time.thread_time() >= until:
                return False
            self._begin_plan()
            self._continue_plan(until)
        return True

    def _is_stale(self) -> bool:
        return self._outdated or any(queue.stale for queue in self._queues)

    def _begin_plan(self) -> None:
        if self._planning is None and self._is_stale():
            self._planning = self._replan()
            self._changed.set()

    def _continue_plan(self, until: float) -> bool:
        """Runs the plan in progress until the thread's CPU time reaches `until`. True once there is none."""
        steps, self._planning = self._planning, None  # one that raises is given up
        if steps and not _advance(steps, until):
            self._planning = steps
        return self._planning is None

    def _replan(self) -> Steps[None]:
        yield from self._catch_up()
        for queue in self._queues:
            if queue.stale:
                now, self._avoided = time.time(), self._quarantined()
                occupants = Occupants(partial(self._running.on, now=now), self._arriving())
                yield from queue.replan(self._schedulers, occupants, self._avoided, now)
                self._planned_at[queue] = now
                yield from self._wake_booked(queue)

    def _wake_booked(self, queue: GpuQueue) -> Steps[None]:
        """Has the pods retried whose turn has come, and those with no answer yet that may find idle GPUs."""
        plan = queue.plan
        for uid in list(queue.members):
            if (member := queue.members.get(uid)) is None:
                continue
            if plan.node_now(uid):
                member.unanswered = False
                if not member.woken_at:
                    member.woken_at = time.time()
                    self._requeuer.wake(member.pod)
            elif member.woken_at:
                member.woken_at = None
                self._requeuer.drop(uid)
            elif member.unanswered and uid in plan.considered:
                member.unanswered = False
                if plan.idle or uid not in plan.jobs:
                    self._requeuer.wake(member.pod)
            yield

    def _arriving(self) -> Iterator[Occupant]:
        yield from (occupant for occupant, _ in self._granted.values())
        for pod in self._ledger.waiting.values():
            if pod.nominated and pod.uid not in self._granted:
                yield Occupant(pod, pod.nominated, inf, counted=False)

    def _enqueue(self, pod: PodInfo, now: float) -> GpuQueue | None:
        """Queues the pod and returns its queue. None if it states no duration, or is gated or nominated."""
        preference = self._preferences.of(pod)
        schedulable = pod.uid and not (pod.gates or pod.terminating or pod.nominated)
        if not (schedulable and preference and preference.duration):
            self._leave(pod.uid)
            return None
        queue = next(queue for queue in self._queues if queue.resource in pod.requests)
        try:
            arrived = epoch(pod.created)
        except ValueError:  # it came in a request
            arrived = now
        if queue.enqueue(QueuedPod(pod, preference, preference.duration, arrived)):
            self._changed.set()
        return queue

    def _leave(self, uid: str) -> None:
        if queue := self._queue_of(uid):
            del queue.members[uid]
            self._invalidate()

    def _queue_of(self, uid: str) -> GpuQueue | None:
        return next((queue for queue in self._queues if uid in queue.members), None)

    def _catch_up(self) -> Steps[None]:
        """Reads each waiting pod's preference again, if the nodes or the profiles have changed."""
        if not self._outdated:
            return
        self._outdated = False
        for queue in self._queues:
            queue.nodes_changed()
        for uid in list(self._ledger.waiting):
            if (pod := self._ledger.waiting.get(uid)) and DURATION_ANNOTATION in pod.annotations:
                was_queued = self._queue_of(uid)
                if not self._enqueue(pod, time.time()) and was_queued and pod.scheduler in self._schedulers:
                    self._requeuer.wake(pod)
            yield

    def _invalidate(self) -> None:
        for queue in self._queues:
            queue.stale = True
        self._changed.set()


def _advance(steps: Steps[None], until: float) -> bool:
    """Runs steps until the thread's CPU time reaches `until`. Returns True if none is left."""
    # The CPU clock costs more than most steps, and cannot run faster than the wall's.
    check_at = time.perf_counter() + until - time.thread_time()
    for _ in steps:
        if time.perf_counter() >= check_at:
            if (left := until - time.thread_time()) <= 0:
                return False
            check_at = time.perf_counter() + left
    return True


def _node_of(pod: PodInfo | None) -> str | None:
    return pod.node or pod.nominated if pod and not pod.finished else None
