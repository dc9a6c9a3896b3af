"""Plans a Defrag: chooses the nodes to free, and at the end gives the room to the waiting pod or gang."""

from dataclasses import replace
from typing import TypeGuard, cast

from msgspec.structs import replace as with_fields

from reberth.api import names
from reberth.api.base import seconds
from reberth.api.defrag import DefragSpec
from reberth.api.moves import NodeReference
from reberth.api.reasons import Reason
from reberth.api.workload_ref import WorkloadRef
from reberth.model.objects import Objects
from reberth.model.pod import EXPECTED, PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.request import PlanRequest, defrag_request
from reberth.planner.result import Answer, Infeasible, Plan
from reberth.planner.waiting_gang.members import WaitingGang
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.named_owners import owners_named_by
from reberth.workloads.owners import pods_of
from reberth_controller.controllers.defrag.waiting_gang import GangHandOver
from reberth_controller.controllers.defrag.waiting_pod import deliver, toleration_denied
from reberth_controller.mover import reporting
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.holds.reserve import Reservation
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.planning import Planning


class DefragGoal:
    """Plans and completes one Defrag, which frees nodes or makes room for a pending pod or gang."""

    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._ledger = coordinator.context.ledger
        self._operation, self._status = operation, operation.status
        self._planning = Planning(coordinator, operation)
        self._reservation = Reservation(coordinator, operation)
        self._in_cooldown = {*operation.annotations.get(names.RESTING_ANNOTATION, "").split()}
        self._plan_in_force: Plan | None = None
        """The last plan, for the pods that it makes room for. A restart forgets it."""
        self._gang: WaitingGang | None = None
        """The gang that the room is for, as it was last seen."""

    @property
    def _spec(self) -> DefragSpec:
        return cast(DefragSpec, self._operation.spec)

    @property
    def move_timeout(self) -> float:
        return seconds(self._spec.timeout)

    def request(self) -> PlanRequest:
        later = {m.uid: m.target_node for m in self._status.moves if m.pending and m.target_node}
        pinned = pods_of(self._ledger, self._in_cooldown)
        request = replace(defrag_request(self._spec), pinned=pinned, later_targets=later)
        if plan := self._plan_in_force:
            request = replace(request, waiting_members=frozenset(pod.uid for pod in plan.arrivals))
            kind, _, key = plan.room_for.partition(" ")
            if key and not request.room_for_kind and not _is_live(self._waiting_pod()):
                # The member that was named has ended or been replaced, and the rest of its gang still waits.
                request = replace(request, room_for=key, room_for_kind=kind)
        return self._planning.complete(request)

    def has_new_pods(self) -> bool:
        return False

    def stop_if_due(self) -> None:
        backoffs: dict[WorkloadRef, int] = {}
        for move in self._status.moves:
            backoffs[move.owner_ref] = max(backoffs.get(move.owner_ref, 0), move.backoff_seconds or 0)
        if self._operation.has_lasted(self.move_timeout + sum(backoffs.values()), self._status.started_at):
            message = f"It was not done within {self._spec.timeout}. Raise timeout."
            self._operation.stop(Reason.TIMED_OUT, message)

    def setback(self) -> Setback | None:
        if (wanted := self._spec.make_room_for) is None:
            return None
        if self._plan_in_force:
            waits = self._still_awaited(self._plan_in_force)
        elif wanted.owner_kind:
            # An owner that the pods do not name, as a RayJob, names its child after itself.
            pods = (pod for pod in self._ledger.waiting.values() if pod.namespace == wanted.namespace)
            waits = any(name.startswith(wanted.name) for pod in pods for _, name in owners_named_by(pod))
        else:
            waits = (pod := self._waiting_pod()) is not None and pod.node is None
        if waits:
            return None
        return Setback("its pods no longer wait" if wanted.owner_kind else "the pod no longer waits")

    def _still_awaited(self, plan: Plan) -> bool:
        """True if a pod that the plan is for waits, or is yet to be created by a gang that still exists."""
        uids = {pod.uid for pod in plan.arrivals}
        live = [pod for uid in uids | plan.bound_members if _is_live(pod := self._ledger.pods.get(uid))]
        has_followers = any(uid.startswith(EXPECTED) for uid in uids)
        return any(has_followers or pod.node is None for pod in live)

    async def begin(self) -> None:
        operation = self._operation
        if self._spec.dry_run:
            answer = await self.preview()
            if isinstance(answer, Plan):
                self._record_nodes(answer)
            return reporting.record_preview(operation, answer, "It")
        async with self._coordinator.turn_to_begin(operation):
            if (ahead := self._other_defrag()) is None:
                setback = await self._reserve()
        if ahead is None:
            return await self._reservation.confirm(setback, self.move_timeout)
        reporting.note_waiting(operation, "Queued", f"{ahead.title} is at work")
        await operation.flush()
        await self._context.cache.until(lambda: operation.edited or self._other_defrag() is not ahead, None)
        return None

    async def plan_again(self) -> None:
        async with self._coordinator.planning:
            setback = await self._reserve()
        await self._reservation.confirm(setback, self.move_timeout)

    async def preview(self) -> Answer:
        async with self._coordinator.previews:
            return await self._plan()

    async def complete(self) -> Setback | None:
        if self._spec.make_room_for:
            hand_over = GangHandOver(self._coordinator, self._operation, self)
            if gang := await hand_over.find():
                self._gang = gang
                return await hand_over.run()
            pod = self._waiting_pod()
            if pod is None or (pod.node is None and not self._status.nodes):
                return Setback("the pod has changed")
            if pod.node:
                return None
            return await deliver(self._coordinator, self._operation, pod, self.stop_if_due)
        for node in self._status.nodes:
            if pod := self._gpu_pod_on(node.name):
                return Setback(f"{pod.key} arrived on {node.name}")
        return None

    async def release(self) -> str:
        moved = reporting.pods_moved(self._operation)
        if self._spec.make_room_for and self._status.failure:
            await GangHandOver(self._coordinator, self._operation, self).withdraw_nominations()
        if self._gang:
            return f"All pods of {self._gang.title} have nodes; {moved}"
        if pod := self._waiting_pod():
            return f"{pod.key} is on {pod.node}; {moved}"
        freed = ", ".join(node.name for node in self._status.nodes)
        return f"Freed {freed}; {moved}" if freed else f"Enough nodes are free; {moved}"

    async def finalize(self) -> None:
        await self._operation.writer.set_finalizer(False)

    async def _reserve(self) -> Setback | None:
        if not isinstance(answer := await self._plan(), Plan):
            reporting.refuse(self._operation, answer.blockers)
            return None
        self._record_nodes(answer)
        self._plan_in_force = answer
        return await self._reservation.reserve(answer)

    async def _plan(self) -> Answer:
        await self._planning.refresh(self._status.fenced_nodes)
        wanted = self._spec.make_room_for
        if wanted and not wanted.owner_kind:  # it may have been created a moment ago
            await self._context.cache.confirm_pod(wanted.namespace, wanted.name, "")
        snapshot = self._coordinator.snapshot(await self._planning.gather(self.request()))
        if (pod := self._waiting_pod()) and pod.nominated in self._status.fenced_nodes:
            snapshot.put(with_fields(pod, nominated=None))  # ours, from before a restart
        request = self.request()
        request = replace(request, pinned=request.pinned | self._gangs_in_cooldown(snapshot))
        answer = await self._planning.search(snapshot, request)
        if isinstance(answer, Plan) and answer.moves:
            existing = (pod for pod in answer.arrivals if not pod.uid.startswith(EXPECTED))
            if (pod := next(existing, None)) and (denied := await toleration_denied(self._context.api, pod)):
                return Infeasible([denied])
        return answer

    def _gangs_in_cooldown(self, snapshot: Snapshot) -> set[str]:
        """Returns the UIDs of their members. A policy reads no owners, so a gang can have two names."""
        if not (namespaces := {key.partition("/")[0] for key in self._in_cooldown}):
            return set()
        indexes = gangs_in(snapshot), GangIndex(snapshot.ledger, Objects())
        pods = (pod for namespace in namespaces for pod in snapshot.ledger.pods_in(namespace).values())
        gangs = ((pod, index.of(pod)) for pod in pods for index in indexes)
        return {pod.uid for pod, gang in gangs if gang and gang.key in self._in_cooldown}

    def _record_nodes(self, plan: Plan) -> None:
        """Puts the nodes on which room is made in the status, with those that earlier waves have freed."""
        slots, targets = self._ledger.slots, {move.target for move in plan.moves}
        earlier = {node.name for node in self._status.nodes if self._spec.free_nodes}
        freed = {name for name in earlier if not self._gpu_pod_on(name)} - targets
        cleared = sorted({*freed, *plan.cleared} & slots.keys())
        self._status.nodes = [NodeReference(name=name, uid=slots[name].node.uid) for name in cleared]

    def _waiting_pod(self) -> PodInfo | None:
        """Returns the pod of `makeRoomFor`, which may have been bound by now."""
        if (wanted := self._spec.make_room_for) is None or wanted.owner_kind:
            return None
        pods = self._ledger.pods_in(wanted.namespace).values()
        return next((pod for pod in pods if pod.name == wanted.name and not pod.terminating), None)

    def _gpu_pod_on(self, node: str) -> PodInfo | None:
        pods = self._ledger.pods_on(node).values()
        return next((pod for pod in pods if self._ledger.wants_gpus(pod) and not pod.terminating), None)

    def _other_defrag(self) -> Operation | None:
        """Returns another active Defrag, if any. A second would plan around room that is about to change."""
        others = self._coordinator.active(but=self._operation)
        return next((other for other in others if other.kind == self._operation.kind), None)


def _is_live(pod: PodInfo | None) -> TypeGuard[PodInfo]:
    return pod is not None and not (pod.terminating or pod.finished)
