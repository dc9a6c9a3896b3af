"""A Defrag from its creation to its end."""

import asyncio
import dataclasses
import time
from functools import partial

from msgspec.structs import replace

from reberth.api import names
from reberth.api.base import epoch, seconds
from reberth.api.defrag import Defrag
from reberth.api.moves import ACTIVE_PHASES, Blocker, NodeReference
from reberth.api.reasons import Reason
from reberth.kube.client.api import Json
from reberth.kube.client.kinds import DEFRAG
from reberth.kube.gather import gather, movable_namespaces
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.defrag import plan_defrag
from reberth.planner.eligibility.consent import consenting
from reberth.planner.request import PlanRequest, defrag_request
from reberth.planner.result import Infeasible, Plan
from reberth_controller.controllers.defrag.deliver import deliver, denied
from reberth_controller.controllers.defrag_policy.cooldowns import pods_of
from reberth_controller.mover.record import Record, Setback
from reberth_controller.mover.run import Run
from reberth_controller.runtime.context import Context


class DefragRun(Run):
    def __init__(self, context: Context, body: Json) -> None:
        defrag = Defrag.model_validate(body)
        super().__init__(context, Record(context.api, context.events, DEFRAG, defrag.metadata, defrag.status))
        self.spec = defrag.spec
        self._resting = {*dig(body, "metadata", "annotations", names.RESTING_ANNOTATION, default="").split()}

    def update(self, body: Json) -> None:
        defrag = Defrag.model_validate({**body, "status": {}})
        if defrag.metadata.generation > self.record.metadata.generation:
            self.spec, self.record.metadata = defrag.spec, defrag.metadata

    @property
    def move_timeout(self) -> float:
        return seconds(self.spec.timeout)

    def request(self) -> PlanRequest:
        request = self.request_for(defrag_request(self.spec))
        resting = pods_of(self.context.ledger, self._resting)
        return dataclasses.replace(request, pinned=request.pinned | resting)

    def setback(self) -> Setback | None:
        pod = self._beneficiary()
        if self.spec.make_room_for and (pod is None or pod.node):
            return Setback("the pod no longer waits")
        return None

    async def run(self) -> None:
        clock = asyncio.create_task(self._stop_when_overdue())
        try:
            await super().run()
        finally:
            clock.cancel()

    async def admit(self) -> None:
        context = self.context
        self.begin_afresh()
        if self.spec.dry_run:
            return self.preview(await self.plan(), "It")
        async with context.queue, context.admission:
            if (ahead := self._ahead()) is None:
                answer = await self.plan()
                if isinstance(answer, Infeasible):
                    return self.refuse(answer.blockers)
                setback = await self.reserve(answer)
        if ahead is None:
            return await self.await_holds(setback)
        self.note_waiting("Queued", f"{ahead.title} is at work")
        return await self.wait(lambda: self._ahead() is not ahead)

    async def plan(self) -> Plan | Infeasible:
        context = self.context
        await context.cache.until(lambda: context.cache.fresh or self.record.cancelled, None)
        await context.cache.confirm(self.status.fenced_nodes)
        if wanted := self.spec.make_room_for:  # it may have been created a moment ago
            await context.cache.confirm_pod(wanted.namespace, wanted.name, "")
        pods = consenting(context.ledger, await movable_namespaces(context.api))
        if pod := self._beneficiary():
            pods.append(pod)
        snapshot = context.snapshot(await gather(context.api, with_contenders(context.ledger, pods)))
        if (pod := self._beneficiary()) and pod.nominated in self.status.fenced_nodes:
            snapshot.put(replace(pod, nominated=None))  # ours, from before a restart
        advice = "Lower maxMoves, or add room."
        answer = await self.search(partial(plan_defrag, snapshot, self.request()), advice)
        if pod and isinstance(answer, Plan) and answer.moves and (refusal := await denied(context, pod)):
            return Infeasible([refusal])
        return answer

    def show(self, plan: Plan) -> None:
        super().show(plan)
        slots = self.context.ledger.slots
        # A node that an earlier wave has freed no longer appears in the plan. Nor does one that is given up.
        earlier = {node.name for node in self.status.nodes if self.spec.free_nodes}
        freed = {name for name in earlier if not self._gpu_pod_on(name)} - {s.target for s in plan.moves}
        cleared = sorted({*freed, *plan.cleared} & slots.keys())
        self.status.nodes = [NodeReference(name=name, uid=slots[name].node.uid) for name in cleared]

    def to_fence(self) -> set[str]:
        return super().to_fence() | {node.name for node in self.status.nodes}

    async def complete(self) -> Setback | None:
        if self.spec.make_room_for:
            pod = self._beneficiary()
            if pod is None or (pod.node is None and not self.status.nodes):
                return Setback("the pod has changed")
            return None if pod.node else await deliver(self.context, self.record, pod)
        for node in self.status.nodes:
            if pod := self._gpu_pod_on(node.name):
                return Setback(f"{pod.key} arrived on {node.name}")
        return None

    async def close_sources(self, plan: Plan) -> None:
        """The fences do that."""

    async def conclude(self, *, succeeded: bool) -> str:
        count = sum(move.landed_on is not None for move in self.status.moves)
        moved = f"{count} pod{'' if count == 1 else 's'} moved"
        if pod := self._beneficiary():
            return f"{pod.key} is on {pod.node}; {moved}"
        freed = ", ".join(node.name for node in self.status.nodes)
        return f"Freed {freed}; {moved}" if freed else f"Enough nodes are free; {moved}"

    def _beneficiary(self) -> PodInfo | None:
        if (wanted := self.spec.make_room_for) is None:
            return None
        pods = self.context.ledger.pods_in(wanted.namespace).values()
        return next((pod for pod in pods if pod.name == wanted.name and not pod.terminating), None)

    def _gpu_pod_on(self, node: str) -> PodInfo | None:
        pods = self.context.ledger.pods_on(node).values()
        return next((pod for pod in pods if any(map(is_gpu, pod.requests)) and not pod.terminating), None)

    def _ahead(self) -> Record | None:
        """One at a time: a second would plan around room that the first is about to change."""
        return next(
            (other for other in self.context.others_at_work(self.record) if other.kind == DEFRAG), None
        )

    async def _stop_when_overdue(self) -> None:
        status = self.status

        def overdue() -> bool:
            # The timestamp is rounded down to the second.
            began = epoch(status.started_at) + 1 if status.started_at else time.time()
            return status.phase in ACTIVE_PHASES and time.time() > began + self.move_timeout

        await self.context.cache.until(overdue, None)
        message = f"It was not done within {self.spec.timeout}. Raise timeout."
        self.record.stop(Blocker(reason=Reason.TIMED_OUT, message=message))
