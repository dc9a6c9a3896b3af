"""The strategy `completion-time`: a pod that states a duration gets a GPU only when its turn comes.

The scheduler offers a freed GPU to whichever pod is first in its own queue. So all others are refused, and
the one that the dispatcher chose is woken. All of this is in memory: a restart only restarts the waits.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from math import inf
from typing import NoReturn

from msgspec.structs import replace

from reberth.api.base import epoch
from reberth.api.names import DURATION_ANNOTATION
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.scoring.completion import CompletionObjective
from reberth_extender.binding.requeue import Requeuer
from reberth_extender.completion_time.forecast import Occupant, RunningPods
from reberth_extender.completion_time.queue import GpuQueue, QueuedPod, narrow
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import GpuPreferences
from reberth_extender.protocol import Filtered

log = logging.getLogger(__name__)

BOOKING_SECONDS = 15.0
"""How long a GPU waits for its pod, and then for the bind. It exceeds the scheduler's longest back-off."""
_COOLDOWN_FACTOR = 4
"""Planning blocks the event loop, so each plan is followed by a cooldown this many times as long."""
_SLOW_PLAN_SECONDS = 0.05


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
        self._outdated = False
        self._avoided: Collection[str] = ()
        self._cooldown_until = 0.0
        self._changed = asyncio.Event()

    def admit(self, pod: PodInfo, verdict: Filtered) -> Filtered:
        """Queues a pod that states a duration, and passes only the node where it is to start now, if any."""
        now = time.time()
        self._catch_up(now)
        if self._granted.pop(pod.uid, None) or pod.scheduler not in self._schedulers:
            self._schedulers.add(pod.scheduler)
            self._invalidate()
        if (queue := self._enqueue(pod, now)) is None:
            return verdict
        member = queue.mark_asked(pod.uid, verdict.passed, now)
        if now >= self._cooldown_until or not queue.can_answer(member, verdict.passed, now):
            self._refresh(queue, now, asking=pod.uid)
        if (node := queue.node_now(pod.uid)) and node not in verdict.passed:
            queue.confine(member, verdict.passed)
            self._refresh(queue, now, asking=pod.uid)
        narrowed = narrow(queue, member, verdict, self._events)
        if node := queue.node_now(pod.uid):
            member.absent = True
            occupant = Occupant(pod, node, queue.bookings.pop(pod.uid).finish, counted=False)
            self._granted[pod.uid] = occupant, now + BOOKING_SECONDS
        return narrowed

    def forbids_preemption(self, pod: PodInfo) -> bool:
        """True if the pod has chosen to wait for a faster GPU. It preempts nobody until its deadline."""
        queue = self._queue_of(pod.uid)
        until = queue.dispatcher.deadlines.get(pod.uid, 0) if queue else 0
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
                if queue.members and (queue.idle or queue.resource in pod.requests):
                    queue.room_changed(before)
                    self._changed.set()

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old and new and replace(old, version=new.version) == new:
            return
        for node in filter(None, (old, new)):
            if any(map(node.allocatable.get, self._ledger.gpu_resources)):
                self._running.node_changed(node.name)
                self._outdated = True
                self._changed.set()

    def speeds_changed(self) -> None:
        self._running.speeds_changed()
        self._outdated = True
        self._changed.set()

    async def run(self) -> NoReturn:
        """Replans the queues at each change, and has pods retried whose turn has come, until cancelled."""
        due = inf
        while True:
            if (began := time.time()) >= due:
                self._invalidate()
            self._changed.clear()
            try:
                due = self._tick(began)
            except Exception:
                log.exception("Cannot plan the turns")
                due = began + BOOKING_SECONDS
            await asyncio.sleep(_COOLDOWN_FACTOR * (time.time() - began))
            with suppress(TimeoutError):
                async with asyncio.timeout(None if due == inf else max(due - time.time(), 0.01)):
                    await self._changed.wait()

    def _tick(self, now: float) -> float:
        """Expires overdue turns and replans stale queues. Returns the time by which it must run again."""
        if not self._schedulers:  # as in a replica that stands by
            return inf
        self._catch_up(now)
        for uid in [uid for uid, (_, until) in self._granted.items() if until <= now]:
            del self._granted[uid]
        for uid in [uid for uid, (_, until) in self._vetoed.items() if until <= now]:
            self._requeuer.wake(self._vetoed.pop(uid)[0])
        due = [until for _, until in (*self._granted.values(), *self._vetoed.values())]
        for queue in self._queues:
            for pod in queue.skip_absent(woken_before=now - BOOKING_SECONDS):
                self._requeuer.wake(pod)
            self._refresh(queue, now)
            due += [member.woken_at + BOOKING_SECONDS for member in queue.members.values() if member.woken_at]
            if queue.members and self._avoided:  # nothing tells us when a quarantine ends
                due.append(now - now % BOOKING_SECONDS + BOOKING_SECONDS)
            if queue.idle and queue.bookings:
                due += [until for until in queue.dispatcher.deadlines.values() if until > now]
                due.append(self._running.next_recheck(now))
        return min(due, default=inf)

    def _refresh(self, queue: GpuQueue, now: float, asking: str | None = None) -> None:
        if not queue.stale:
            return
        self._avoided = self._quarantined()
        queue.plan(self._schedulers, self._occupants(now), self._avoided, now)
        if (took := time.time() - now) > _SLOW_PLAN_SECONDS:
            self._cooldown_until = now + took + _COOLDOWN_FACTOR * took
        self._changed.set()
        for uid, member in queue.members.items():
            if queue.node_now(uid) is None:
                if member.woken_at:
                    member.woken_at = None
                    self._requeuer.drop(uid)
            elif uid != asking and not member.woken_at:
                member.woken_at = now
                self._requeuer.wake(member.pod)

    def _occupants(self, now: float) -> Iterator[Occupant]:
        yield from self._running.occupants(now)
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

    def _catch_up(self, now: float) -> None:
        if self._outdated:
            self._outdated = False
            for queue in self._queues:
                queue.nodes_changed()
            for pod in self._ledger.waiting.values():
                if DURATION_ANNOTATION in pod.annotations:
                    was_queued = self._queue_of(pod.uid)
                    if not self._enqueue(pod, now) and was_queued and pod.scheduler in self._schedulers:
                        self._requeuer.wake(pod)

    def _invalidate(self) -> None:
        for queue in self._queues:
            queue.stale = True
        self._changed.set()


def _node_of(pod: PodInfo | None) -> str | None:
    return pod.node or pod.nominated if pod and not pod.finished else None
