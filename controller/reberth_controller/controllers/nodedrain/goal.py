"""Plans a NodeDrain: chooses and cordons its nodes, queues behind others, and waits if it is blocked."""

from dataclasses import replace
from typing import cast

from reberth.api.base import seconds, timestamp
from reberth.api.moves import RESERVED, Blocker, Move, MoveState, Phase
from reberth.api.nodedrain import Capacity, Cordon, NodeDrainSpec, OnDelete, OnWaitTimeout, WhenBlocked
from reberth.api.reasons import Reason
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.pipeline import unselected_pods
from reberth.planner.eligibility.sources import over_the_cap, pods_to_clear
from reberth.planner.request import PlanRequest, drain_request
from reberth.planner.result import Answer, Infeasible, Plan
from reberth_controller.controllers.nodedrain.conflicts import OtherDrains, rules_between
from reberth_controller.controllers.nodedrain.nodes import DrainedNodes
from reberth_controller.controllers.nodedrain.provision import provision
from reberth_controller.controllers.nodedrain.queue import DrainQueue
from reberth_controller.mover import reporting
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.holds.pods import release, release_all
from reberth_controller.mover.holds.reserve import Reservation
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.planning import Planning
from reberth_controller.runtime.requeue import RequeueTimer

_QUIET, _LONGEST_BURST = 0.75, 15.0


class NodeDrainGoal:
    """Cordons one NodeDrain's nodes, plans how to empty them, and releases them at the end."""

    def __init__(self, queue: DrainQueue, coordinator: Coordinator, operation: Operation) -> None:
        self._queue, self._coordinator, self._context = queue, coordinator, coordinator.context
        self._operation, self._status = operation, operation.status
        self._nodes = DrainedNodes(self._context, operation)
        self._planning = Planning(coordinator, operation)
        self._reservation = Reservation(coordinator, operation, self._nodes.cordon_for)

    @property
    def _spec(self) -> NodeDrainSpec:
        return cast(NodeDrainSpec, self._operation.spec)

    @property
    def move_timeout(self) -> float:
        return seconds(self._spec.pod_ready_timeout)

    def request(self) -> PlanRequest:
        nodes = () if self._has_handed_nodes_on else tuple(node.name for node in self._nodes.present())
        request = replace(drain_request(nodes, self._spec), wait_is_over=self._moves_the_awaited())
        return self._planning.complete(request)

    @property
    def _has_handed_nodes_on(self) -> bool:
        """True once every pod has left and a gang is paused. The nodes are then the rollout's to open."""
        status = self._status
        return any(gang.paused_at for gang in status.gangs) and not any(move.pending for move in status.moves)

    def stop_if_due(self) -> None:
        self._stop_if_reopened()
        if self._spec.on_wait_timeout == OnWaitTimeout.FAIL and (move := self._overdue()):
            message = (
                f"has not ended within {self._spec.wait_timeout}. Raise waitTimeout, or give the pod "
                "another rule. With onWaitTimeout: Move it would be moved now."
            )
            self._operation.stop(Reason.WAIT_TIMED_OUT, message, move)

    def has_new_pods(self) -> bool:
        return bool(self._spec.pods and self._unplanned_pod())

    def _stop_if_reopened(self) -> None:
        if blocker := self._reopened_too_soon():
            self._operation.stop_for(blocker)

    def _reopened_too_soon(self) -> Blocker | None:
        """Returns a blocker if another tool has reopened a node, unless all of its pods had left by then."""
        if (reopened := self._nodes.reopened()) and (
            any(move.pending or move.detached for move in self._status.moves) or self._unplanned_pod()
        ):
            return reopened[0]
        return None

    def _unplanned_pod(self) -> PodInfo | None:
        """Returns a pod that is to leave the nodes, and has neither a move nor a blocker."""
        planned = replace(self.request(), handled=frozenset(move.uid for move in self._status.moves))
        staying = {(blocker.namespace, blocker.pod) for blocker in self._status.blockers}
        pods = pods_to_clear(self._context.ledger, planned)
        return next((pod for pod in pods if (pod.namespace, pod.name) not in staying), None)

    def _overdue(self) -> Move | None:
        """Returns a move whose pod is still waited for, once `waitTimeout` has run out."""
        waiting = (move for move in self._status.moves if move.state == MoveState.WAITING)
        return next(waiting, None) if self._wait_has_timed_out() else None

    def _wait_has_timed_out(self) -> bool:
        limit = self._spec.wait_timeout
        return limit is not None and self._operation.has_lasted(seconds(limit), self._status.started_at)

    def _moves_the_awaited(self) -> bool:
        """True once the pods and gangs that were waited for are to be moved. A restart does not forget it."""
        if self._spec.rollout_step and self._spec.rollout_step.wait_is_over:
            return True
        return self._spec.on_wait_timeout == OnWaitTimeout.MOVE and self._wait_has_timed_out()

    def setback(self) -> Setback | None:
        ledger, request = self._context.ledger, self.request()
        if self._nodes.replaced() and not self._has_handed_nodes_on:
            return Setback("a node was replaced by another of its name")
        if request.wait_is_over and (move := self._overdue()):
            return Setback(f"{move.key} has not ended within {self._spec.wait_timeout}")
        opened = [name for name in request.nodes if not ledger.slots[name].node.unschedulable]
        if opened and self._spec.cordon != Cordon.EXTERNAL:
            return Setback(f"{opened[0]} was uncordoned")
        if self._reopened_too_soon():  # the next `stop_if_due` stops the drain
            return Setback("its node was reopened")
        if pod := self._unplanned_pod():
            return Setback(f"{pod.key} {'was added' if self._spec.pods else f'arrived on {pod.node}'}")
        return None

    async def begin(self) -> None:
        context, operation = self._context, self._operation
        if operation.is_intercepted and self._status.phase is None:
            await self._wait_for_more_pods()
        blockers = await self._nodes.select(self._spec)
        blockers += over_the_cap(len(self._status.nodes), context.settings.max_draining_nodes)
        blockers += [] if self._spec.dry_run else self._nodes.reopened()
        if self._spec.dry_run and blockers:
            reporting.record_preview(operation, Infeasible(blockers), "A drain")
        elif self._spec.dry_run:
            async with self._coordinator.previews:
                answer, _ = await self._plan(self._spec.may_be_partial)
            unselected = unselected_pods(context.ledger, self.request())
            reporting.record_preview(operation, answer, "A drain", unselected)
        elif blockers:
            reporting.refuse(operation, blockers)
        else:
            if self._spec.cordon == Cordon.IMMEDIATELY:
                await self._cordon_immediately()
            timer = RequeueTimer(context.clock)
            with context.cache.subscribed(timer.notice):
                await self._begin_or_wait(timer)

    async def _wait_for_more_pods(self) -> None:
        """Waits until no more pods are added: a burst of evictions can reach several replicas."""
        operation, now = self._operation, self._context.clock.monotonic
        deadline = now() + _LONGEST_BURST
        while now() < deadline and await self._context.cache.until(lambda: operation.edited, _QUIET):
            if operation.cancelled:
                return
            self._status.observed_generation = operation.metadata.generation

    async def _cordon_immediately(self) -> None:
        """Cordons the nodes. One on which a stopped gang's member is due waits until that is bound."""
        operation, own = self._operation, {node.name for node in self._status.nodes}

        def awaited() -> set[str]:
            return own & self._coordinator.nodes_awaiting_gangs()

        await self._nodes.cordon_now(but=(later := awaited()))
        if later:
            message = f"{min(later)} is cordoned once a gang that is being restarted has its pod there"
            reporting.note_waiting(operation, "Queued", message)
            await operation.flush()
            await self._context.cache.until(lambda: operation.cancelled or not awaited(), None)
            await self._nodes.cordon_now(but=awaited())

    async def _begin_or_wait(self, timer: RequeueTimer) -> None:
        coordinator, operation, cache = self._coordinator, self._operation, self._context.cache
        async with coordinator.turn_to_begin(operation):
            rules = await rules_between(coordinator, operation)
            if not (queued := OtherDrains(coordinator).conflict(operation, rules)):
                blockers, setback = await self._reserve_first_plan(timer)
        if queued:
            await release(self._context, operation.holds().all)
            reporting.note_waiting(operation, *queued)
            await operation.flush()
            await self._queue.wait(lambda now: self._is_outdated() or not now.still(queued, operation, rules))
        elif blockers:  # requeue
            self._status.blocked_since = self._status.blocked_since or timestamp(self._context.clock.now())
            reporting.note_waiting(operation, blockers[0].reason, operation.set_blockers(blockers))
            await operation.flush()
            await cache.until(lambda: self._is_outdated() or timer.is_due() or not self._may_wait(), None)
        else:
            await self._confirm(setback)

    async def _confirm(self, setback: Setback | None) -> None:
        """Waits for the holds to run, unless the tool that asked for the drain gives up meanwhile."""
        with self._context.cache.subscribed(lambda *_: self._stop_if_reopened()):
            await self._reservation.confirm(setback, self.move_timeout)

    def _is_outdated(self) -> bool:
        """True if a drain that waits has been edited, or another tool has reopened its node."""
        return self._operation.edited or bool(self._nodes.reopened())

    async def _reserve_first_plan(self, timer: RequeueTimer) -> tuple[list[Blocker], Setback | None]:
        """Plans, then holds room or refuses the drain. Returns any blockers to wait for, and any setback."""
        spec, operation, may_wait = self._spec, self._operation, self._may_wait()
        provisions = may_wait and spec.capacity == Capacity.PROVISION
        with timer.timing():
            answer, objects = await self._plan(spec.may_be_partial or provisions)
        if may_wait and _is_worth_waiting(spec, answer):
            if provisions and isinstance(answer, Plan) and answer.unplaced:
                await self._nodes.label()
                await provision(self._coordinator, operation, self.request().policy, answer, objects)
            else:
                await release(self._context, operation.holds().all)
            return answer.blockers, None
        if isinstance(answer, Plan) and (spec.may_be_partial or not answer.left):
            return [], await self._reservation.reserve(answer)
        reporting.refuse(operation, answer.blockers)
        return [], None

    async def plan_again(self) -> None:
        if self._moves_the_awaited() and self._spec.waits_for_plan:
            return await self._wait_for_plan_to_move()
        async with self._coordinator.planning:
            answer, _ = await self._plan(self._spec.may_be_partial)
            # Until a pod has moved, a drain that may wait for a whole plan does not settle for a part.
            may_wait = not self._status.disturbed and self._may_wait()
            if may_wait and (not isinstance(answer, Plan) or _is_worth_waiting(self._spec, answer)):
                return await self._go_back_to_waiting(answer.blockers)
            if not isinstance(answer, Plan):
                return reporting.refuse(self._operation, answer.blockers)
            setback = await self._reservation.reserve(answer)
        return await self._confirm(setback)

    async def _wait_for_plan_to_move(self) -> None:
        """Plans until there is a plan for the pods that were waited for, or they end. The cordons stay."""
        operation, status, cache = self._operation, self._status, self._context.cache
        if (status.blocked_since or "") <= (status.started_at or ""):
            status.blocked_since = None  # that was the wait for the first plan
        timer = RequeueTimer(self._context.clock)
        with cache.subscribed(timer.notice):
            while not operation.stopping:
                async with self._coordinator.planning:
                    blockers, setback = await self._reserve_first_plan(timer)
                if not blockers:
                    return await self._confirm(setback)
                status.blocked_since = status.blocked_since or timestamp(self._context.clock.now())
                status.message = f"Waiting for a plan: {operation.set_blockers(blockers)}"
                await operation.flush()
                await cache.until(lambda: self._is_outdated() or timer.is_due() or not self._may_wait(), None)
                self._stop_if_reopened()
        return None

    async def _plan(self, allow_partial: bool) -> tuple[Answer, Objects]:
        await self._planning.refresh(node.name for node in self._status.nodes)
        if blockers := self._nodes.replaced() or await self._nodes.cordon_denied():
            return Infeasible(blockers), Objects()
        request = self.request()
        request = replace(request, policy=replace(request.policy, allow_partial=allow_partial))
        objects = await self._planning.gather(request)
        if request.policy.evict_without_room and self._may_wait() and not self._status.disturbed:
            patient = replace(request, policy=replace(request.policy, evict_without_room=False))
            answer = await self._planning.search(self._coordinator.snapshot(objects), patient)
            if _is_worth_waiting(self._spec, answer):  # for an autoscaler's node
                return answer, objects
        return await self._planning.search(self._coordinator.snapshot(objects), request), objects

    def _may_wait(self) -> bool:
        """True if the drain waits for a plan when it is blocked, and `waitTimeout` has not run out."""
        limit, since = self._spec.wait_timeout, self._status.blocked_since
        return self._spec.waits_for_plan and not (limit and self._operation.has_lasted(seconds(limit), since))

    async def _go_back_to_waiting(self, blockers: list[Blocker]) -> None:
        status, operation = self._status, self._operation
        await release_all(self._context, operation)
        await self._nodes.release(uncordon=self._spec.cordon == Cordon.WHEN_PLANNED)
        status.forget_plan()
        status.fenced_nodes, status.started_at = [], None
        operation.set_condition(RESERVED, False, "Released")
        reporting.note_waiting(operation, blockers[0].reason, operation.set_blockers(blockers))

    async def complete(self) -> Setback | None:
        return self.setback()

    async def release(self) -> str:
        status = self._status
        await self._nodes.release(uncordon=bool(status.failure) and self._spec.cordon == Cordon.WHEN_PLANNED)
        if not status.failure:  # a pod that had to stay may have left by itself
            there = {(pod.namespace, pod.name) for pod in pods_to_clear(self._context.ledger, self.request())}
            status.blockers = [found for found in status.blockers if (found.namespace, found.pod) in there]
        unselected = len(unselected_pods(self._context.ledger, self.request()))
        return reporting.drain_outcome(
            self._operation, present=len(self._nodes.present()), unselected=unselected
        )

    async def finalize(self) -> None:
        operation, failure = self._operation, self._status.failure
        uncordons = self._spec.on_delete == OnDelete.UNCORDON and self._status.phase != Phase.PREVIEWED
        if uncordons and not operation.cancelled:
            await operation.writer.set_finalizer(True)
        if uncordons and operation.cancelled and not (failure and failure.reason == Reason.CANCELLED):
            await self._nodes.release(uncordon=True)
        if operation.cancelled or not uncordons:
            await operation.writer.set_finalizer(False)


def _is_worth_waiting(spec: NodeDrainSpec, answer: Answer) -> bool:
    """True if a drain has blockers to wait for: any under whenBlocked: Wait, else if new nodes would help."""
    if spec.when_blocked == WhenBlocked.WAIT:
        return bool(answer.blockers)
    if not isinstance(answer, Plan) or not answer.unplaced:
        return False
    unplaced = {(move.pod.namespace, move.pod.name) for move in answer.unplaced}
    return spec.may_be_partial or all((found.namespace, found.pod) in unplaced for found in answer.left)
