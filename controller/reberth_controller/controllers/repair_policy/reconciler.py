"""Reconciles all RepairPolicies in rounds. Each round reads them live, so a restart needs no recovery."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from reberth.actions.unhealthy import label_unhealthy
from reberth.api.kinds import NODE_DRAIN, REPAIR_POLICY, Kind
from reberth.api.moves import FINAL_PHASES, Phase
from reberth.api.repair_policy import RepairPolicy
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.kube.client.parallel import each
from reberth.model.node import NodeInfo
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.objects import controller_of, dig
from reberth_controller.controllers.repair_policy import breaker, decision, nodes, triggers
from reberth_controller.controllers.repair_policy.decision import Standing
from reberth_controller.controllers.repair_policy.repair import RepairRound
from reberth_controller.runtime import metrics
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler, read_or_report
from reberth_controller.runtime.status import StatusSuperseded

_SHORTEST_PAUSE = 0.25


class RepairPolicyReconciler(Reconciler):
    """Reconciles all RepairPolicies under one key: they share the nodes' label, and drain a node once."""

    kinds = (REPAIR_POLICY, NODE_DRAIN)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._policies: list[RepairPolicy] = []
        self._has_watched = False
        self._flapped: defaultdict[str, set[str]] = defaultdict(set)  # triggers' titles, by node
        self._final_phases: dict[str, Phase] = {}  # of drains that may be deleted before a round sees them
        self._phases: dict[str, str | None] = {}  # by the drain's UID, as is the above

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        uid, phase = body["metadata"]["uid"], dig(body, "status", "phase")
        if kind == REPAIR_POLICY:
            self.enqueue()
        elif deleted and uid in self._phases:
            if (last := self._phases.pop(uid)) in FINAL_PHASES:
                self._final_phases[uid] = Phase(last)
            self.enqueue()
        elif not deleted and (owner := controller_of(body)) and owner.kind == REPAIR_POLICY.kind:
            if self._phases.get(uid, "") != phase:
                self.enqueue()
            self._phases[uid] = phase

    async def run(self) -> None:
        if self._labelled():
            self.enqueue()
        try:
            with self._context.cache.subscribed(self._notice):
                await super().run()
        finally:
            _set_gauges([])

    def _notice(self, old: Entry, new: Entry) -> None:
        if not isinstance(node := new or old, NodeInfo):
            return
        if not (isinstance(old, NodeInfo) and isinstance(new, NodeInfo)):
            if self._policies or node.unhealthy:
                self.enqueue()
            return
        changed = old.unhealthy != new.unhealthy
        for policy in self._policies:
            if flapped := {*triggers.matching(policy.spec, old)} ^ {*triggers.matching(policy.spec, new)}:
                self._flapped[node.name] |= flapped
            changed |= bool(flapped) or nodes.concerns(policy, old, new)
        if changed:
            self.enqueue()

    async def reconcile(self, key: str) -> float | None:
        context = self._context
        await context.cache.until(lambda: context.cache.fresh, None)
        bodies = await context.api.list(REPAIR_POLICY)
        read = ((read_or_report(context.events, RepairPolicy, body), body) for body in bodies)
        rounds = [RepairRound(context, policy, body) for policy, body in read if policy]
        self._policies, now = [one.policy for one in rounds], context.clock.now()
        flapped, self._flapped = self._flapped, defaultdict(set)
        unhealthy = {p.metadata.name: nodes.track(p, context.ledger, flapped, now) for p in self._policies}
        for policy in self._policies:
            breaker.update(policy, now)
        try:
            # A policy that this release cannot read may be the one that wants a label.
            times = await self._act(rounds, unhealthy, may_unlabel=len(rounds) == len(bodies))
        except Exception:
            for node, titles in flapped.items():
                self._flapped[node] |= titles
            raise
        finally:
            _set_gauges(self._policies)
        await asyncio.sleep(_SHORTEST_PAUSE)
        times += [at for at in map(breaker.drains_start_at, self._policies) if now < at < math.inf]
        return max(min(times) - context.clock.now(), 0) if times else None

    async def _act(
        self, rounds: Sequence[RepairRound], unhealthy: Mapping[str, Set[str]], *, may_unlabel: bool
    ) -> list[float]:
        """Labels the nodes, and then runs each policy. An error is raised only after all have run."""
        errors, times, seen_to_end = list[Exception](), list[float](), dict(self._final_phases)
        labelled, wanted = self._labelled(), set[str]().union(*unhealthy.values())
        try:
            wrong = (wanted - labelled) | (labelled - wanted if may_unlabel else set())
            await each(wrong, lambda node: label_unhealthy(self._context.api, node, node in wanted))
        except KubeError as error:
            errors.append(error)
        for one in rounds:
            try:
                await one.read(self._final_phases, unwatched=not self._has_watched)
                times += await one.act(self._standings(one.policy, unhealthy))
            except (KubeError, StatusSuperseded) as error:
                errors.append(error)
        if errors:
            raise errors[0]
        self._has_watched = True
        for uid in seen_to_end:
            del self._final_phases[uid]
        return times

    def _standings(self, policy: RepairPolicy, unhealthy: Mapping[str, Set[str]]) -> dict[str, Standing]:
        others, slots = [other for other in self._policies if other is not policy], self._context.ledger.slots
        drained_by = {
            e.name: o.metadata.name for o in others for e in o.status.nodes if decision.has_drained(e)
        }
        acting = (other.metadata.name for other in others if not other.spec.drain.dry_run)
        elsewhere = set[str]().union(*(unhealthy[name] for name in acting))
        return {
            name: Standing(
                name in slots and is_closed_for_drain(slots[name].node),
                drained_by.get(name),
                name in elsewhere,
            )
            for name in (entry.name for entry in policy.status.nodes)
        }

    def _labelled(self) -> set[str]:
        slots = self._context.ledger.slots
        return {name for name in self._context.ledger.marked if slots[name].node.unhealthy}


def _set_gauges(policies: Sequence[RepairPolicy]) -> None:
    metrics.UNHEALTHY_NODES.set(sum(policy.status.unhealthy_nodes for policy in policies))
    metrics.UNDRAINED_NODES.set(sum(decision.is_stuck(e) for policy in policies for e in policy.status.nodes))
    metrics.OPEN_BREAKERS.set(sum(map(breaker.is_open, policies)))
