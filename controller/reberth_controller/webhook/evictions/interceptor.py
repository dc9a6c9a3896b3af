"""Answers evictions from memory, in one replica, and has a NodeDrain created for those that it postpones."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from reberth.api import names
from reberth.api.kinds import NODE, POD
from reberth.kube.cache.cluster import ClusterCache, Entry
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.kube.client.events import Events, reference
from reberth.model.node import NodeInfo
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.pod import PodInfo
from reberth_controller.runtime.metrics import EVICTION_DECISIONS
from reberth_controller.webhook.evictions import messages
from reberth_controller.webhook.evictions.creator import DrainCreator
from reberth_controller.webhook.evictions.drains import InterceptedDrains, PodKey
from reberth_controller.webhook.evictions.review import Eviction
from reberth_controller.webhook.evictions.settings import OUTCOME_STANDS, Interception
from reberth_controller.webhook.evictions.verdict import Decision, Judge, RequestedPod, Verdict

_READ_TIMEOUT, _QUICK_RETRY = 1.0, 0.25


class _Retries(NamedTuple):
    """The evictions of one pod that this replica has postponed, with no long break between them."""

    first: float
    last: float
    reported: bool = False


class Interceptor:
    def __init__(self, api: Api, cache: ClusterCache, settings: Interception, namespace: str) -> None:
        self._cache, self._ledger, self._now = cache, cache.ledger, api.clock.now
        self._judge = Judge(cache.ledger, settings, namespace)
        self._drains = InterceptedDrains(api)
        self._creator = DrainCreator(api, self._drains, settings.drain_options())
        self._events = Events(api, names.CONTROLLER_ACCOUNT)
        self._uids: dict[PodKey, str] = {}
        self._retries: dict[str, _Retries] = {}  # by the pod's UID
        self._confirmed: dict[str, tuple[str, float]] = {}  # likewise: for whom and when its node was read

    @property
    def is_current(self) -> bool:
        """True while the watches of pods, nodes and NodeDrains are alive. Otherwise every eviction passes."""
        return self._cache.fresh and self._drains.watch.fresh

    async def run(self) -> None:
        for pod in self._ledger.pods.values():
            self._notice(None, pod)
        with self._cache.subscribed(self._notice):
            async with asyncio.TaskGroup() as tasks:
                for part in (self._drains.watch, self._creator, self._events):
                    tasks.create_task(part.run())

    async def wait_until_started(self) -> None:
        """Waits until the NodeDrains have been listed, or that has failed once."""
        await self._cache.until(lambda: self._drains.watch.synced or self._drains.watch.error, None)

    async def answer(self, eviction: Eviction) -> Verdict:
        verdict = await self._decide(eviction) if self.is_current else Verdict(Decision.PASSED)
        EVICTION_DECISIONS.labels(verdict.decision).inc()
        return verdict

    async def _decide(self, eviction: Eviction) -> Verdict:
        key = eviction.namespace, eviction.name
        pod, is_confirmed = self._pod(key), True
        if pod and self._judge.depends_on_cordon(eviction, pod, self._drains.latest(key)):
            is_confirmed = await self._confirm_node(pod, eviction.user)
        pod, now = self._pod(key), self._now()
        verdict = self._judge.decide(eviction, pod, self._requested(eviction, pod, now), now)
        if verdict.decision == Decision.GONE and not is_confirmed:  # or a tool takes a pod that runs for gone
            return Verdict(Decision.POSTPONED, messages.NODE_UNREAD)
        if pod and pod.node and verdict.decision in (Decision.POSTPONED, Decision.FELL_BACK):
            self._follow_up(eviction, pod, verdict, now)
        return verdict

    async def _confirm_node(self, pod: PodInfo, user: str) -> bool:
        """Reads the pod's node afresh, and returns False if that fails. A quick retry costs no read.

        A tool evicts within milliseconds of its cordon, which the watch may not have shown yet.
        """
        if self._drains.latest((pod.namespace, pod.name)) is None:
            last_user, at = self._confirmed.get(pod.uid, ("", 0.0))
            if user == last_user and self._now() < at + _QUICK_RETRY:
                return True
            self._confirmed[pod.uid] = user, self._now()
        try:
            async with asyncio.timeout(_READ_TIMEOUT):
                await self._cache.confirm_node(pod.node or "")
        except (KubeError, TimeoutError):
            return False
        return True

    def _pod(self, key: PodKey) -> PodInfo | None:
        return self._ledger.pods.get(self._uids.get(key, ""))

    def _requested(self, eviction: Eviction, pod: PodInfo | None, now: float) -> RequestedPod | None:
        """Returns what the NodeDrains say of a pod of this name, with what only this replica knows yet."""
        key = eviction.namespace, eviction.name
        newest, this_users = self._drains.latest(key), self._drains.latest(key, eviction.user)
        if pod is None:
            return this_users
        own = newest if newest and newest.uid == pod.uid else None
        if pending := self._creator.pending(pod):
            users = frozenset(pending.users).union(own.users if own else ())
            return RequestedPod(pod.uid, pod.node or "", users, pending.since, error=pending.error)
        return replace(own, since=self._first_try(own, pod, now)) if own else this_users

    def _first_try(self, own: RequestedPod, pod: PodInfo, now: float) -> float:
        """Returns when the tool's present run of retries began, however many drains that has taken."""
        retries = self._recent_retries(pod, now)
        seen_here = retries.first if retries else now
        is_over = own.reopened or (own.drain is not None and own.drain.status.finished_at is not None)
        return seen_here if is_over else min(seen_here, own.since)

    def _recent_retries(self, pod: PodInfo, now: float) -> _Retries | None:
        retries = self._retries.get(pod.uid)
        return retries if retries and now < retries.last + OUTCOME_STANDS else None

    def _follow_up(self, eviction: Eviction, pod: PodInfo, verdict: Verdict, now: float) -> None:
        retries = (self._recent_retries(pod, now) or _Retries(now, now))._replace(last=now)
        if verdict.to_request:
            self._creator.request(pod, eviction.user, retries.first)
        if not retries.reported and (verdict.decision == Decision.FELL_BACK or verdict.detail):
            retries = retries._replace(reported=True)
            self._report(eviction, pod, verdict)
        self._retries[pod.uid] = retries

    def _report(self, eviction: Eviction, pod: PodInfo, verdict: Verdict) -> None:
        passes, node = verdict.decision == Decision.FELL_BACK, self._ledger.slots[pod.node or ""].node
        reason, outcome = ("EvictionAllowed", "is allowed") if passes else ("EvictionRefused", "is refused")
        about_pod = reference(POD, pod.name, pod.uid, pod.namespace)
        self._events.post(about_pod, reason, f"{verdict.message} Its eviction {outcome}.", warning=True)
        message = (
            f"The eviction of {pod.key} by {eviction.user} {outcome}. {verdict.message} {verdict.detail}"
        )
        self._events.report(reference(NODE, node.name, node.uid), reason, message.strip(), warning=True)

    def _notice(self, old: Entry, new: Entry) -> None:
        if isinstance(new, PodInfo):
            if old is None:
                self._uids[new.namespace, new.name] = new.uid
        elif isinstance(old, PodInfo):
            self._retries.pop(old.uid, None)
            self._confirmed.pop(old.uid, None)
            self._creator.withdraw(old.node or "", old.uid)
            if self._uids.get((old.namespace, old.name)) == old.uid:
                del self._uids[old.namespace, old.name]
        elif (
            isinstance(old, NodeInfo) and is_closed_for_drain(old) and not (new and is_closed_for_drain(new))
        ):
            self._drains.note_reopened(old.name)
            self._creator.withdraw(old.name)
            for uid in self._ledger.pods_on(old.name):
                self._retries.pop(uid, None)
