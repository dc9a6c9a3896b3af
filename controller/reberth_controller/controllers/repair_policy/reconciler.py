"""Reconciles all RepairPolicies in rounds. Each round reads them live, so a restart needs no recovery."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence, Set

from reberth.actions.unhealthy import label_unhealthy
from reberth.api import names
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
from reberth_controller.controllers.repair_policy import decision, triggers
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
            metrics.report_repairs({})

    def _notice(self, old: Entry, new: Entry) -> None:
        if not isinstance(node := new or old, NodeInfo):
            return
        if not (isinstance(old, NodeInfo) and isinstance(new, NodeInfo)):
            if self._policies or names.UNHEALTHY_LABEL in node.labels:
                self.enqueue()
            return
        changed = names.UNHEALTHY_LABEL in old.labels.keys() ^ new.labels.keys()
        for policy in self._policies:
            if flapped := {*triggers.matching(policy.spec, old)} ^ {*triggers.matching(policy.spec, new)}:
                self._flapped[node.name] |= flapped
            changed |= bool(flapped) or decision.is_selected(policy, old) != decision.is_selected(policy, new)
        if changed or (self._policies and is_closed_for_drain(old) != is_closed_for_drain(new)):
            self.enqueue()

    async def reconcile(self, key: str) -> float | None:
        context = self._context
        await context.cache.until(lambda: context.cache.fresh, None)
        bodies = await context.api.list(REPAIR_POLICY)
        read = ((read_or_report(context.events, RepairPolicy, body), body) for body in bodies)
        rounds = [RepairRound(context, policy, body) for policy, body in read if policy]
        self._policies, now = [one.policy for one in rounds], context.clock.now()
        flapped, self._flapped = self._flapped, defaultdict(set)
        try:
            unhealthy = set[str]()
            for policy in self._policies:
                unhealthy |= decision.track(policy, context.ledger, flapped, now)
                decision.set_breaker(policy, now)
            metrics.report_repairs(
                {r.policy.metadata.name: (r.policy.status.unhealthy_nodes, r.breaker_is_open) for r in rounds}
            )
            # A policy that this release cannot read may be the one that wants a label.
            times = await self._act(rounds, unhealthy, may_unlabel=len(rounds) == len(bodies))
        except Exception:
            for node, titles in flapped.items():
                self._flapped[node] |= titles
            raise
        await asyncio.sleep(_SHORTEST_PAUSE)
        times += [at for at in map(decision.drains_start_at, self._policies) if now < at < float("inf")]
        return max(min(times) - context.clock.now(), 0) if times else None

    async def _act(
        self, rounds: Sequence[RepairRound], unhealthy: Set[str], *, may_unlabel: bool
    ) -> list[float]:
        """Labels the nodes, and then runs each policy. An error is raised only after all have run."""
        api, labelled, errors, times = self._context.api, self._labelled(), list[Exception](), list[float]()
        seen_to_end = dict(self._final_phases)
        try:
            wrong = (unhealthy - labelled) | (labelled - unhealthy if may_unlabel else set())
            await each(wrong, lambda node: label_unhealthy(api, node, node in unhealthy))
        except KubeError as error:
            errors.append(error)
        for one in rounds:
            others = (policy for policy in self._policies if policy is not one.policy)
            taken = {entry.name for policy in others for entry in policy.status.nodes if entry.drain}
            try:
                times += await one.act(unhealthy, taken, self._final_phases)
            except (KubeError, StatusSuperseded) as error:
                errors.append(error)
        if errors:
            raise errors[0]
        for uid in seen_to_end:
            del self._final_phases[uid]
        return times

    def _labelled(self) -> set[str]:
        slots = self._context.ledger.slots
        return {
            name for name in self._context.ledger.marked if names.UNHEALTHY_LABEL in slots[name].node.labels
        }
