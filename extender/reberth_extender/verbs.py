"""Answers kube-scheduler's four calls: filter, prioritize, bind and preempt.

All of it runs on one event loop, so between two awaits nobody else can take the room that a check found.
"""

import asyncio
import logging
import time
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reberth.kube.cache.cluster import ClusterCache, Entry
from reberth.kube.cache.dra import NO_API
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.model.ledger import NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.quarantine import Rejections
from reberth.placement.scoring.completion_objective import CompletionObjective
from reberth.placement.scoring.strategies import Strategy
from reberth_extender import rules, shortlist
from reberth_extender.binding.binder import Binder
from reberth_extender.binding.in_flight import InFlight
from reberth_extender.binding.requeue import Requeuer
from reberth_extender.completion_time.long_list import filter_long_list
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import GpuPreferences, Profiles
from reberth_extender.protocol import Binding, Candidates, Filtered, Preemption, Victims

if TYPE_CHECKING:
    from reberth_extender.completion_time.scheduler import CompletionScheduler

log = logging.getLogger(__name__)

# The shipped configuration gives each call 10 s.
_BIND_SECONDS = 8.0
_READ_SECONDS = 2.0
_MOST_REFRESHED = 4
"""How many nodes are read live before a pod is refused on all."""


class Extender:
    def __init__(
        self, api: Api, cache: ClusterCache, strategy: Strategy, objective: CompletionObjective | None = None
    ) -> None:
        """Sets up the handlers' state. With an `objective`, pods that state a duration are queued by it."""
        self._cache, self._ledger, self._strategy = cache, cache.ledger, strategy
        self._binder = Binder(api, cache)
        self._requeuer = Requeuer(api)
        self._in_flight = InFlight()
        self._rejections = Rejections(cache.ledger)
        self._unhealthy = {name for name, slot in cache.ledger.slots.items() if slot.node.unhealthy}
        self._awaited = {name for name, slot in cache.ledger.slots.items() if slot.node.awaited_by}
        self._events = PodEvents(api)
        self._profiles = Profiles(api, self._profiles_changed)
        self._preferences = GpuPreferences(self._ledger, self._profiles, self._events, timed=bool(objective))
        self._by_time: CompletionScheduler | None = None
        if objective:
            from reberth_extender.completion_time import scheduler  # it loads numpy

            self._by_time = scheduler.CompletionScheduler(
                self._ledger, objective, self._preferences, self._requeuer, self._events, self._quarantined
            )
        cache.subscribe(self._changed)

    async def run(self) -> None:
        """Runs the cache and all other background work, until it is cancelled."""
        try:
            async with asyncio.TaskGroup() as tasks:
                for job in (self._profiles, self._cache, self._requeuer, self._events):
                    tasks.create_task(job.run())
                if self._by_time:
                    tasks.create_task(self._by_time.run())
        finally:
            self._binder.close()

    async def filter(self, request: Candidates) -> Filtered:
        await self._profiles.first_sync()
        demand = self._demand(request.pod, warn=True)
        self._start_cycle(pod := demand.pod)
        by_time = self._by_time if demand.preference and demand.preference.duration else None
        if target := await self._fenced_target(demand, request.names):
            verdict, by_time = Filtered([target]), None
        elif not by_time and (winners := await self._shortlist(demand, request)):
            if len(winners) == 1:
                self._in_flight.sent(pod, winners[0])
            return Filtered(winners)
        elif by_time and (
            answer := filter_long_list(by_time.admit, self._ledger, demand, request, self._quarantined())
        ):
            if len(answer.passed) == 1:
                self._in_flight.placed(pod, answer.passed)
            return answer
        else:
            verdict = self._verdict(demand, request)
            # The scheduler saw room on these nodes, so it may well be our view that is late.
            if not verdict.passed:
                await self._refresh_nodes(request.names)
                verdict = self._verdict(self._demand(pod), request)
        if not verdict.passed:
            self._requeuer.refused(pod, request.names, lambda node: self._suits(pod, node))
        elif by_time:
            verdict = by_time.admit(pod, verdict)
        if len(verdict.passed) == 1:  # prioritize will not be called
            self._in_flight.placed(pod, verdict.passed)
        return verdict

    async def prioritize(self, request: Candidates) -> dict[str, int]:
        pod, demand = request.pod, self._demand(request.pod)
        self._start_cycle(pod)
        if winners := await self._shortlist(demand, request):
            return dict.fromkeys(self._in_flight.placed(pod, winners), rules.TOP_SCORE)
        await self._in_flight.settle()
        known, guessed = self._ledger.slots, self._guessed(request)
        slots = {name: slot for name in request.names if (slot := guessed.get(name) or known.get(name))}
        strategy = self._strategy_for(demand)
        scores = rules.score(
            strategy, self._ledger, demand, slots.values(), self._last_choices(demand, request)
        )
        if best := [name for name, points in scores.items() if points == rules.TOP_SCORE]:
            chosen = self._in_flight.placed(pod, best)
            if len(chosen) < len(best):
                scores = dict.fromkeys(chosen, rules.TOP_SCORE)
        return dict.fromkeys(request.names, 0) | scores

    async def prioritize_claims(self, request: Candidates) -> dict[str, int]:
        """Scores for a pod that asks for GPUs only through claims, which no `managedResources` can select."""
        pod, gpus = request.pod, self._ledger.gpu_resources
        if pod.requests.keys() & gpus or not self._ledger.counted(pod).requests.keys() & gpus:
            return {}
        return await self.prioritize(request)

    async def bind(self, binding: Binding) -> str | None:
        """Binds the pod. Returns None only once it is bound to that node, and otherwise the reason."""
        try:
            async with asyncio.timeout(_BIND_SECONDS):
                try:
                    problem = await self._take_room(binding)
                finally:
                    self._in_flight.landed(binding.uid)
                problem = problem or await self._binder.outcome(binding.uid)
        except TimeoutError:
            problem = f"the API server gave no answer within {_BIND_SECONDS:g} s"
        except KubeError as error:
            problem = str(error)
        if problem is None:
            return None
        message = f"Cannot bind {binding.key} to {binding.node}: {problem}"
        log.info(message, extra={"pod": binding.key, "node": binding.node})
        return message

    async def preempt(self, request: Preemption) -> dict[str, Victims]:
        """Returns the proposed victims by node, keeping the nodes where the pod would then pass filter."""
        pod, demand, slots = request.pod, self._demand(request.pod), self._ledger.slots
        fences = rules.fence_values(pod)
        if fences and (target := rules.fenced_with(fences, slots.values())):
            # Room is being handed to this pod, and the scheduler has yet to see the hold go.
            def over(node: str) -> bool:
                return self._has_room(demand, node) or not rules.fenced_with(fences, [slots.get(node)])

            self._requeuer.refused(pod, [target], over)
            return {}
        if self._by_time and self._by_time.forbids_preemption(pod):
            return {}

        def filter_nodes(nodes: Iterable[str]) -> list[str]:
            after = {
                node: rules.what_if(slots[node], leaving=(v.uid for v in request.victims[node].pods or ()))
                for node in nodes
                if node in slots
            }
            return rules.filter_nodes(self._demand(pod), after, after, self._quarantined()).passed

        passed = filter_nodes(request.victims)
        if not passed:
            await self._refresh_nodes(request.victims)
            passed = filter_nodes(request.victims)
        if not passed:
            self._requeuer.refused(pod, request.victims, lambda node: bool(filter_nodes([node])))
        return {node: request.victims[node] for node in passed}

    async def _take_room(self, binding: Binding) -> str | None:
        cache, slots, uid, node = self._cache, self._ledger.slots, binding.uid, binding.node
        if uid not in self._ledger.pods:
            await cache.confirm_pod(binding.namespace, binding.name, uid)
        pod = self._ledger.waiting.get(uid)
        if pod and (not cache.fresh or rules.why_not_bind(self._demand(pod), slots.get(node))):
            await cache.confirm([node])

        # No await from here on: the check and the taking are one step.
        pod = self._ledger.pods.get(uid)
        if pod is None or pod.key != binding.key:
            return f"there is no such pod with the UID {uid}"
        if pod.node is not None:
            state = "being bound" if cache.is_assumed(uid) else "bound"
            return None if pod.node == node else f"it is {state} to {pod.node}"
        if pod.finished:
            return "the pod has ended"
        demand = self._demand(pod)
        if problem := rules.why_not_bind(demand, slots.get(node)):
            self._requeuer.refused(pod, [node], lambda name: not rules.why_not_bind(demand, slots.get(name)))
            return problem
        self._binder.start(binding)
        return None

    async def _fenced_target(self, demand: rules.Demand, candidates: list[str]) -> str | None:
        """Returns the node that a drain has fenced for this pod, if the pod can go there."""
        fences = rules.fence_values(demand.pod)
        if not fences:
            return None

        def fenced() -> str | None:
            return rules.fenced_with(fences, map(self._ledger.slots.get, candidates))

        target = fenced()
        if target is None or not self._has_room(demand, target):
            # The fence went up, and the hold was deleted, only a moment ago.
            likely = target or demand.pod.nominated
            if likely is None or likely not in candidates:
                return None
            await self._refresh_nodes([likely])
            target = fenced()
        return target if target and self._has_room(demand, target) else None

    async def _shortlist(self, demand: rules.Demand, request: Candidates) -> list[str]:
        """Returns the best nodes of a long list of candidates; none if the list is short or none fits."""
        if len(request.names) <= shortlist.LONGEST:
            return []
        await self._in_flight.settle()
        strategy, guessed = self._strategy_for(demand), self._guessed(request)
        return shortlist.winners(
            strategy, self._ledger, demand, request, guessed, self._last_choices(demand, request)
        )

    async def _refresh_nodes(self, nodes: Iterable[str]) -> None:
        """Rereads the first few of these nodes, and their pods, from the API server. A failure is logged."""
        try:
            await self._cache.confirm(islice(nodes, _MOST_REFRESHED), _READ_SECONDS)
        except KubeError as error:
            log.warning("Deciding on the cache alone: %s", error)

    def _verdict(self, demand: rules.Demand, request: Candidates) -> Filtered:
        slots = self._ledger.slots | unseen if (unseen := self._unseen(request)) else self._ledger.slots
        return rules.filter_nodes(demand, request.names, slots, self._quarantined())

    def _unseen(self, request: Candidates) -> dict[str, NodeState]:
        slots, sent = self._ledger.slots, (request.whole or {}).items()
        return {name: rules.unseen(node, self._ledger) for name, (node, _) in sent if name not in slots}

    def _guessed(self, request: Candidates) -> dict[str, NodeState]:
        """Returns, for scoring, the nodes that the ledger lacks, and those with unbound pods counted in."""
        guessed = self._unseen(request)
        for name, arriving in self._in_flight.expected().items():
            if slot := guessed.get(name) or self._ledger.slots.get(name):
                guessed[name] = rules.what_if(slot, map(self._yet_to_take, arriving))
        return guessed

    def _yet_to_take(self, pod: PodInfo) -> PodInfo:
        """Returns the pod with the room that it has yet to take. Claims are allocated before the bind."""
        if any(claim.allocated for claim in self._ledger.dra.claims.by_user.get(pod.uid, ())):
            return replace(pod, requests={name: n for name, n in pod.requests.items() if "/" not in name})
        return self._ledger.counted(pod)

    def _demand(self, pod: PodInfo, *, warn: bool = False) -> rules.Demand:
        ledger, pod = self._ledger, self._ledger.counted(pod)
        # While DRA's objects cannot be read, any GPU may be one that a DeviceClass serves.
        dynamic = (
            ledger.dra.inventory.serving if ledger.dra.unread in (None, NO_API) else ledger.gpu_resources
        )
        return rules.Demand(pod, ledger.gpu_resources, dynamic, self._preferences.of(pod, warn=warn))

    def _strategy_for(self, demand: rules.Demand) -> Strategy:
        return demand.preference.strategy(self._strategy) if demand.preference else self._strategy

    def _suits(self, pod: PodInfo, node: str) -> bool:
        return bool(rules.filter_nodes(self._demand(pod), [node], self._ledger.slots, ()).passed)

    def _has_room(self, demand: rules.Demand, node: str) -> bool:
        slot = self._ledger.slots.get(node)
        return slot is not None and demand.shortfall(slot) is None

    def _quarantined(self) -> frozenset[str]:
        """Returns the nodes that come last: those that have just failed a GPU pod, and unhealthy ones."""
        return self._rejections.nodes(time.time()) | self._unhealthy

    def _last_choices(self, demand: rules.Demand, request: Candidates) -> frozenset[str]:
        """Returns the nodes in quarantine and, if another has room, those that a rollout is to service."""
        quarantined, slots = self._quarantined(), self._ledger.slots
        if not self._awaited:
            return quarantined
        both = quarantined | self._awaited
        others = (slots[name] for name in request.names if name not in both and name in slots)
        return both if any(map(demand.countable, others)) else quarantined

    def _start_cycle(self, pod: PodInfo) -> None:
        """Forgets the pod's earlier refusal and expected bind, as the scheduler is trying it again."""
        self._requeuer.drop(pod.uid)
        self._in_flight.drop(pod.uid)

    def _profiles_changed(self) -> None:
        self._requeuer.reconsider()
        if self._by_time:
            self._by_time.speeds_changed()

    def _changed(self, old: Entry, new: Entry) -> None:
        if not isinstance(old, NodeInfo) and not isinstance(new, NodeInfo):
            self._pod_changed(old, new)
        elif not isinstance(old, PodInfo) and not isinstance(new, PodInfo):
            self._node_changed(old, new)

    def _node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old and (new is None or old.uid != new.uid):
            self._rejections.forget(old.name)
        self._preferences.node_changed(old, new)
        if node := new or old:
            (self._unhealthy.add if new and new.unhealthy else self._unhealthy.discard)(node.name)
            (self._awaited.add if new and new.awaited_by else self._awaited.discard)(node.name)
            self._requeuer.changed(node.name)
        if self._by_time:
            self._by_time.node_changed(old, new)

    def _pod_changed(self, old: PodInfo | None, new: PodInfo | None) -> None:
        if (pod := new or old) and (new is None or pod.node is not None):
            self._requeuer.drop(pod.uid)
            if not self._cache.is_assumed(pod.uid):
                self._in_flight.drop(pod.uid)
        if new is not None:
            self._rejections.note(new)
        if old and old.node is not None:
            self._requeuer.changed(old.node)
        if self._by_time:
            self._by_time.pod_changed(old, new)
