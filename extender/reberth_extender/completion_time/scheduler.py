"""The strategy `completion-time`: pods that state a duration are let onto a GPU when their turn comes.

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
from reberth.placement.scoring.completion import Objective
from reberth_extender.binding.retries import Retries
from reberth_extender.completion_time import verdicts
from reberth_extender.completion_time.forecast import Tenant
from reberth_extender.completion_time.queue import Line, Member
from reberth_extender.completion_time.running import Running
from reberth_extender.events import Notices
from reberth_extender.gpu_models.preferences import Wishes
from reberth_extender.protocol import Filtered

log = logging.getLogger(__name__)

TURN_SECONDS = 15.0
"""For a pod to come for its GPU, and then for its bind. Longer than the scheduler's longest back-off."""
_REST_FACTOR = 4
"""Planning blocks the event loop, so after a plan it rests for this many times as long."""
_SLOW_PLAN_SECONDS = 0.05


class Timetable:
    def __init__(
        self,
        ledger: Ledger,
        objective: Objective,
        wishes: Wishes,
        running: Running,
        retries: Retries,
        notices: Notices,
        quarantined: Callable[[], Collection[str]],
    ) -> None:
        self._ledger, self._wishes, self._running = ledger, wishes, running
        self._retries, self._notices, self._quarantined = retries, notices, quarantined
        self._lines = [Line(ledger, resource, objective) for resource in ledger.gpu_resources]
        self._schedulers: set[str] = set()  # those that ask us: other schedulers' pods take no turns
        self._granted: dict[str, tuple[Tenant, float]] = {}  # passed by filter, and not bound yet
        self._vetoed: dict[str, tuple[PodInfo, float]] = {}
        self._outdated = False
        self._shunned: Collection[str] = ()
        self._resting_until = 0.0
        self._stirred = asyncio.Event()

    def admit(self, pod: PodInfo, verdict: Filtered) -> Filtered:
        """Narrows the nodes that have room to the one on which it is the pod's turn, if any."""
        now = time.time()
        self._catch_up(now)
        if self._granted.pop(pod.uid, None) or pod.scheduler not in self._schedulers:
            self._schedulers.add(pod.scheduler)
            self._stir()
        if (line := self._enrol(pod, now)) is None:
            return verdict
        member = line.asks(pod.uid, verdict.passed, now)
        if now >= self._resting_until or not line.can_answer(member, verdict.passed, now):
            self._refresh(line, now, asking=pod.uid)
        if (node := line.node_now(pod.uid)) and node not in verdict.passed:
            line.confine(member, verdict.passed)
            self._refresh(line, now, asking=pod.uid)
        narrowed = verdicts.narrow(line, member, verdict, self._notices)
        if node := line.node_now(pod.uid):
            member.absent = True
            tenant = Tenant(pod, node, line.turns.pop(pod.uid).finish, counted=False)
            self._granted[pod.uid] = tenant, now + TURN_SECONDS
        return narrowed

    def forbids_preemption(self, pod: PodInfo) -> bool:
        """A pod that has left a GPU to others, to wait for a better, evicts nobody until its deadline."""
        line = self._line_of(pod.uid)
        until = line.dispatcher.deadlines.get(pod.uid, 0) if line else 0
        if until <= time.time():
            return False
        self._vetoed[pod.uid] = pod, until
        self._stirred.set()
        return True

    def pod_changed(self, old: PodInfo | None, new: PodInfo | None) -> None:
        if (pod := new or old) is None:
            return
        before, after = _whereabouts(old), _whereabouts(new)
        if DURATION_ANNOTATION in pod.annotations or (old and DURATION_ANNOTATION in old.annotations):
            now = time.time()
            if new is None:
                self._running.forget(pod.uid)
            elif self._running.note(new, now):
                self._stir()
            if new is None or new.node or new.finished:
                self._vetoed.pop(pod.uid, None)
                granted = self._granted.pop(pod.uid, None)
                if (
                    granted
                    and granted[0].node == after
                    and not self._shunned
                    and (line := self._line_of(pod.uid))
                ):
                    del line.members[pod.uid]
                    return  # as planned
                self._leave(pod.uid)
            else:
                self._enrol(new, now)
        if before != after:
            for line in self._lines:
                if line.members and (line.idle or line.resource in pod.requests):
                    line.room_changed(before)
                    self._stirred.set()

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old and new and replace(old, version=new.version) == new:
            return
        for node in filter(None, (old, new)):
            if any(map(node.allocatable.get, self._ledger.gpu_resources)):
                self._running.node_changed(node.name)
                self._outdated = True
                self._stirred.set()

    def speeds_changed(self) -> None:
        self._running.speeds_changed()
        self._outdated = True
        self._stirred.set()

    async def run(self) -> NoReturn:
        """Runs until it is cancelled."""
        due = inf
        while True:
            if (began := time.time()) >= due:
                self._stir()
            self._stirred.clear()
            try:
                due = self._look(began)
            except Exception:
                log.exception("Cannot plan the turns")
                due = began + TURN_SECONDS
            await asyncio.sleep(_REST_FACTOR * (time.time() - began))
            with suppress(TimeoutError):
                async with asyncio.timeout(None if due == inf else max(due - time.time(), 0.01)):
                    await self._stirred.wait()

    def _look(self, now: float) -> float:
        """Returns when time alone may change the plan."""
        if not self._schedulers:  # as in a replica that stands by
            return inf
        self._catch_up(now)
        for uid in [uid for uid, (_, until) in self._granted.items() if until <= now]:
            del self._granted[uid]
        for uid in [uid for uid, (_, until) in self._vetoed.items() if until <= now]:
            self._retries.wake(self._vetoed.pop(uid)[0])
        due = [until for _, until in (*self._granted.values(), *self._vetoed.values())]
        for line in self._lines:
            for pod in line.pass_over(called_before=now - TURN_SECONDS):
                self._retries.wake(pod)
            self._refresh(line, now)
            due += [member.called + TURN_SECONDS for member in line.members.values() if member.called]
            if line.members and self._shunned:  # nothing tells us when a quarantine ends
                due.append(now - now % TURN_SECONDS + TURN_SECONDS)
            if line.idle and line.turns:
                due += [until for until in line.dispatcher.deadlines.values() if until > now]
                due.append(self._running.next_doubt(now))
        return min(due, default=inf)

    def _refresh(self, line: Line, now: float, asking: str | None = None) -> None:
        if not line.stale:
            return
        self._shunned = self._quarantined()
        line.plan(self._schedulers, self._tenants(now), self._shunned, now)
        if (took := time.time() - now) > _SLOW_PLAN_SECONDS:
            self._resting_until = now + took + _REST_FACTOR * took
        self._stirred.set()
        for uid, member in line.members.items():
            if line.node_now(uid) is None:
                if member.called:
                    member.called = None
                    self._retries.drop(uid)
            elif uid != asking and not member.called:
                member.called = now
                self._retries.wake(member.pod)

    def _tenants(self, now: float) -> Iterator[Tenant]:
        yield from self._running.tenants(now)
        yield from (tenant for tenant, _ in self._granted.values())
        for pod in self._ledger.waiting.values():
            if pod.nominated and pod.uid not in self._granted:
                yield Tenant(pod, pod.nominated, inf, counted=False)

    def _enrol(self, pod: PodInfo, now: float) -> Line | None:
        """None for a pod that takes no turn. A nominated one has had room made for it."""
        wish = self._wishes.of(pod)
        if not (wish and wish.duration and pod.uid) or pod.gates or pod.terminating or pod.nominated:
            self._leave(pod.uid)
            return None
        line = next(line for line in self._lines if line.resource in pod.requests)
        try:
            arrived = epoch(pod.created)
        except ValueError:  # it came in a request
            arrived = now
        if line.enrol(Member(pod, wish, wish.duration, arrived)):
            self._stirred.set()
        return line

    def _leave(self, uid: str) -> None:
        if line := self._line_of(uid):
            del line.members[uid]
            self._stir()

    def _line_of(self, uid: str) -> Line | None:
        return next((line for line in self._lines if uid in line.members), None)

    def _catch_up(self, now: float) -> None:
        if self._outdated:
            self._outdated = False
            for line in self._lines:
                line.nodes_changed()
            for pod in self._ledger.waiting.values():
                if DURATION_ANNOTATION in pod.annotations:
                    took_turns = self._line_of(pod.uid)
                    if not self._enrol(pod, now) and took_turns and pod.scheduler in self._schedulers:
                        self._retries.wake(pod)

    def _stir(self) -> None:
        for line in self._lines:
            line.stale = True
        self._stirred.set()


def _whereabouts(pod: PodInfo | None) -> str | None:
    return pod.node or pod.nominated if pod and not pod.finished else None
