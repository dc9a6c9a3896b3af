"""A NodeDrain from its creation to its end."""

import time
from dataclasses import replace
from functools import partial

from reberth.api.base import seconds, timestamp
from reberth.api.moves import RESERVED, Action, Blocker, Phase
from reberth.api.nodedrain import Capacity, Cordon, NodeDrain, OnDelete
from reberth.api.reasons import Reason
from reberth.kube.client.api import Json
from reberth.kube.client.kinds import NODE_DRAIN
from reberth.kube.gather import gather, movable_namespaces
from reberth.model.objects import Objects
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.drain import plan_drain
from reberth.planner.eligibility import too_many
from reberth.planner.eligibility.consent import consenting
from reberth.planner.eligibility.sources import over_the_cap, pods_to_clear
from reberth.planner.request import PlanRequest, drain_request
from reberth.planner.result import Infeasible, Plan
from reberth_controller.controllers.nodedrain.conflicts import reason_to_wait, rules_between
from reberth_controller.controllers.nodedrain.provision import provision
from reberth_controller.controllers.nodedrain.requeue import (
    Lookout,
    blockers_of,
    is_patient,
    is_worth_waiting,
)
from reberth_controller.controllers.nodedrain.sources import Sources
from reberth_controller.mover.holds.pods import release, release_all
from reberth_controller.mover.record import Record, Setback
from reberth_controller.mover.run import Run
from reberth_controller.runtime.context import Context


class DrainRun(Run):
    def __init__(self, context: Context, body: Json) -> None:
        drain = NodeDrain.model_validate(body)
        record = Record(context.api, context.events, NODE_DRAIN, drain.metadata, drain.status)
        super().__init__(context, record)
        self.spec = drain.spec
        self._sources = Sources(context, record)
        self._objects = Objects()  # of the latest plan

    def update(self, body: Json) -> None:
        drain = NodeDrain.model_validate({**body, "status": {}})
        if drain.metadata.generation > self.record.metadata.generation:
            self.spec, self.record.metadata = drain.spec, drain.metadata

    @property
    def move_timeout(self) -> float:
        return seconds(self.spec.pod_ready_timeout)

    @property
    def wait_timeout(self) -> str | None:
        return self.spec.wait_timeout

    def request(self) -> PlanRequest:
        return self.request_for(
            drain_request(tuple(node.name for node in self._sources.present()), self.spec)
        )

    def setback(self) -> Setback | None:
        ledger, request = self.context.ledger, self.request()
        if self._sources.replaced():
            return Setback("a node was replaced by another of its name")
        for name in request.nodes:
            if not ledger.slots[name].node.unschedulable:
                return Setback(f"{name} was uncordoned")
        planned = replace(request, handled=frozenset(move.uid for move in self.status.moves))
        staying = {(blocker.namespace, blocker.pod) for blocker in self.status.blockers}
        for pod in pods_to_clear(ledger, planned):
            if (pod.namespace, pod.name) not in staying:
                return Setback(f"{pod.key} arrived on {pod.node}")
        return None

    async def admit(self) -> None:
        status = self.status
        self.begin_afresh()
        blockers = await self._sources.select(self.spec)
        blockers += over_the_cap(len(status.nodes), self.context.settings.max_draining_nodes)
        if self.spec.dry_run:
            return self.preview(Infeasible(blockers) if blockers else await self.plan(), "A drain")
        if blockers:
            return self.refuse(blockers)
        if self.spec.cordon == Cordon.IMMEDIATELY:
            await self._begin_to_touch()
            await self._sources.cordon()
        lookout = Lookout()
        unsubscribe = self.context.cache.subscribe(lookout)
        try:
            await self._try_to_begin(lookout)
        finally:
            unsubscribe()
        return None

    async def _try_to_begin(self, lookout: Lookout) -> None:
        context, record, spec = self.context, self.record, self.spec
        async with context.queue, context.admission:
            rules = await rules_between(context, record)
            queued = reason_to_wait(context, record, rules)
            patient = is_patient(spec, self.status)
            provisioning = patient and spec.capacity == Capacity.PROVISION
            if not queued:
                began = time.monotonic()
                answer = await self._plan(partial_too=spec.allow_partial or provisioning)
                planning_time = time.monotonic() - began
                blocked = patient and is_worth_waiting(spec, answer)
                if blocked and provisioning and isinstance(answer, Plan) and answer.unplaced:
                    await self._begin_to_touch()
                    await self._sources.label()
                    await provision(context, record, spec, answer, self._objects)
                elif blocked:
                    await release(context, context.holds(record).all)
                elif isinstance(answer, Plan) and (spec.allow_partial or not answer.left):
                    setback = await self.reserve(answer)
                else:
                    return self.refuse(blockers_of(answer))
        if queued:
            await release(context, context.holds(record).all)
            self.note_waiting(*queued)
            return await self.wait(lambda: reason_to_wait(context, record, rules) != queued)
        if blocked:
            self.status.blocked_since = self.status.blocked_since or timestamp(time.time())
            self.note_waiting(blockers_of(answer)[0].reason, record.set_blockers(blockers_of(answer)))
            lookout.rest(planning_time)
            return await self.wait(lambda: lookout.is_due() or not is_patient(spec, self.status))
        return await self.await_holds(setback)

    async def _begin_to_touch(self) -> None:
        """Whoever goes on after a crash or a deletion must know which nodes to look at."""
        await self.record.set_finalizer(True)
        await self.record.flush()

    async def plan(self) -> Plan | Infeasible:
        spec, status = self.spec, self.status
        answer = await self._plan(partial_too=spec.allow_partial)
        # Until a pod has moved, a drain that may wait for a whole plan does not settle for a part.
        may_wait = not (spec.dry_run or status.disturbed) and is_patient(spec, status)
        return Infeasible(blockers_of(answer)) if may_wait and is_worth_waiting(spec, answer) else answer

    async def _plan(self, *, partial_too: bool) -> Plan | Infeasible:
        context = self.context
        await context.cache.until(lambda: context.cache.fresh or self.record.cancelled, None)
        await context.cache.confirm(node.name for node in self.status.nodes)
        if blockers := self._sources.replaced() or await self._sources.denied():
            return Infeasible(blockers)
        request = self.request()
        request = replace(request, policy=replace(request.policy, allow_partial=partial_too))
        pods = pods_to_clear(context.ledger, request)
        if refusal := too_many(len(pods)):
            return Infeasible([refusal])
        if self.spec.max_extra_moves:
            pods += consenting(context.ledger, await movable_namespaces(context.api))
        self._objects = await gather(
            context.api, with_contenders(context.ledger, pods), surge=request.policy.surge
        )
        planner = partial(plan_drain, context.snapshot(self._objects), request)
        return await self.search(planner, "Drain fewer nodes, or add room.")

    async def blocked_on_the_way(self, blockers: list[Blocker]) -> None:
        status = self.status
        if status.disturbed or not is_patient(self.spec, status):
            return self.refuse(blockers)
        await release_all(self.context, self.record)
        await self._sources.release(uncordon=self.spec.cordon == Cordon.WHEN_PLANNED)
        status.moves, status.fenced_nodes, status.started_at, status.progress = [], [], None, None
        self.record.set_condition(RESERVED, False, "Released")
        return self.note_waiting(blockers[0].reason, self.record.set_blockers(blockers))

    async def close_sources(self, plan: Plan) -> None:
        rules = (spread for step in plan.moves if step.replacement for spread in step.replacement.spread)
        await self._sources.close(await_taint=any(spread.honor_taints for spread in rules))

    async def conclude(self, *, succeeded: bool) -> str:
        status = self.status
        await self._sources.release(uncordon=not succeeded and self.spec.cordon == Cordon.WHEN_PLANNED)
        if succeeded:  # a pod that had to stay may have left by itself
            there = {(pod.namespace, pod.name) for pod in pods_to_clear(self.context.ledger, self.request())}
            status.blockers = [found for found in status.blockers if (found.namespace, found.pod) in there]
        what = f"{status.nodes[0].name} is" if len(status.nodes) == 1 else f"{len(status.nodes)} nodes are"
        moved = sum(move.landed_on is not None for move in status.moves)
        skipped = sum(move.action == Action.SKIP for move in status.moves)
        rest = f", {skipped} left in place by a rule" if skipped else ""
        state = "cordoned, but not empty" if status.blockers else "drained and cordoned"
        return f"{what} {state}; {moved} pod{'' if moved == 1 else 's'} moved{rest}"

    async def let_go(self) -> None:
        uncordons = self.spec.on_delete == OnDelete.UNCORDON and self.status.phase != Phase.PREVIEWED
        if uncordons and not self.record.cancelled:
            await self.record.set_finalizer(True)
        cut_short = self.status.failure is not None and self.status.failure.reason == Reason.CANCELLED
        if uncordons and self.record.cancelled and not cut_short:
            await self._sources.release(uncordon=True)
        if self.record.cancelled or not uncordons:
            await self.record.set_finalizer(False)
