"""Takes one NodeRollout as far as it can go now. Each round starts from what is stored."""

import asyncio
from collections import Counter

from reberth.api.base import epoch, seconds
from reberth.api.moves import Blocker, Phase
from reberth.api.node_rollout import (
    IN_MAINTENANCE,
    NodeProgress,
    RolloutNode,
    RolloutPhase,
    RolloutStatus,
    RolloutStep,
)
from reberth.api.nodedrain import Capacity, OnWaitTimeout
from reberth.api.reasons import Reason
from reberth.kube.client.parallel import each
from reberth.model.wording import counted
from reberth.planner.rollout.result import RolloutPlan, RolloutStepPlan
from reberth.planner.rollout.status import preview_of, record_plan
from reberth_controller.controllers.node_rollout import maintenance, messages, selection
from reberth_controller.controllers.node_rollout.nodes import RolloutNodes
from reberth_controller.controllers.node_rollout.planning import plan
from reberth_controller.controllers.node_rollout.rollout import Rollout
from reberth_controller.controllers.node_rollout.steps import RunningStep, delete_strays, start_step

_WHILE_BLOCKED, _WHILE_RUNNING = 1.0, 10.0
"""Seconds between rounds. A change to a rollout, its drain or one of its closed nodes brings one too."""


class Round:
    def __init__(self, rollout: Rollout, claiming: asyncio.Lock) -> None:
        """`claiming` is held while a rollout takes nodes, so that no two take the same."""
        self._rollout, self._spec, self._status = rollout, rollout.spec, rollout.status
        self._context, self._nodes, self._claiming = rollout.context, RolloutNodes(rollout), claiming

    async def run(self) -> float | None:
        """Does what is due, and writes the status. Returns the seconds until the next round, or None."""
        rollout, status = self._rollout, self._status
        if rollout.cancelled:
            return await self._cancel()
        if status.phase in (RolloutPhase.SUCCEEDED, RolloutPhase.REFUSED):
            await rollout.writer.set_finalizer(False)
            delay = None
        elif status.started_at:
            delay = await self._advance()
        else:
            delay = await (self._preview() if self._spec.dry_run else self._begin())
        status.observed_generation = rollout.resource.metadata.generation
        await rollout.store()
        return delay

    async def _preview(self) -> float | None:
        rollout, status = self._rollout, self._status
        if (
            status.phase == RolloutPhase.PREVIEWED
            and status.observed_generation == rollout.resource.metadata.generation
        ):
            return None
        self._forget_preview()
        nodes, refusal = await selection.select(rollout)
        preview = (
            RolloutStatus(blockers=[refusal], message=str(refusal))
            if refusal
            else preview_of(await plan(rollout, nodes))
        )
        for name in preview.model_fields_set | {"steps", "blockers", "warnings", "restarts"}:
            setattr(status, name, getattr(preview, name))
        rollout.set_phase(RolloutPhase.PREVIEWED, "DryRun", preview.message or "")
        return None

    def _forget_preview(self) -> None:
        status = self._status
        status.steps, status.workloads, status.blockers, status.warnings = [], [], [], []
        status.pods = status.restarts = status.drain_loop_restarts = status.optimal = None

    async def _begin(self) -> float | None:
        rollout, status, ledger = self._rollout, self._status, self._context.ledger
        self._forget_preview()
        async with self._claiming:
            nodes, refusal = await selection.select(rollout)
            if found := refusal or await selection.other_rollout(rollout, nodes):
                status.blockers = [found]
                rollout.set_phase(
                    RolloutPhase.REFUSED if refusal else RolloutPhase.WAITING, found.reason, str(found)
                )
                return None if refusal else _WHILE_RUNNING
            await rollout.writer.set_finalizer(True)
            if not rollout.cancelled:
                selected = (slot.node for name in nodes if (slot := ledger.slots.get(name)))
                status.nodes = [
                    RolloutNode(name=n.name, uid=n.uid, gpus=ledger.gpus(n.allocatable)) for n in selected
                ]
                status.started_at, status.retries = rollout.now(), self._spec.retries
                rollout.set_phase(
                    RolloutPhase.RUNNING, "InProgress", f"Planning {counted(len(nodes), 'node')}"
                )
                await rollout.store()
        return 0

    async def _advance(self) -> float | None:
        rollout, status = self._rollout, self._status
        # 1. Go on after a failure, if that is asked for.
        if status.failure and self._spec.retries > status.retries and not await self._retry():
            return _WHILE_RUNNING
        status.retries = self._spec.retries
        # 2. Follow the step that is under way, and the maintenance of its nodes.
        await delete_strays(rollout)
        step = await self._follow_step()
        await self._nodes.steer(stopped=status.failure is not None)
        if status.failure and not (step and step.keeps_pods_stopped):
            await self._nodes.open_all()
            rollout.set_phase(RolloutPhase.FAILED, status.failure.reason, str(status.failure))
            return self._until_time_out() if step or status.nodes_in(*IN_MAINTENANCE) else None
        if step or status.nodes_in(*IN_MAINTENANCE):
            waits = step and step.drain and step.drain.status.phase == Phase.WAITING
            phase = RolloutPhase.WAITING if waits else RolloutPhase.RUNNING
            rollout.set_phase(phase, "InProgress", messages.under_way(rollout, step.drain if step else None))
            return self._until_time_out()
        # 3. End, or start the next step.
        if not status.nodes_in(NodeProgress.PENDING):
            status.steps, status.blockers = status.started_steps, []
            rollout.set_phase(RolloutPhase.SUCCEEDED, "Serviced", messages.outcome(rollout))
            return 0
        return await self._start_next()

    async def _retry(self) -> bool:
        rollout, status = self._rollout, self._status
        async with self._claiming:
            left = (e.name for e in status.nodes_in(NodeProgress.PENDING, NodeProgress.FAILED))
            if found := await selection.other_rollout(rollout, list(left)):
                status.message = f"It cannot go on yet: {found}"
                return False
            await self._nodes.retry(status.nodes_in(NodeProgress.FAILED))
            status.failure, status.blocked_since, status.retries = None, None, self._spec.retries
            rollout.memory.setbacks.clear()
            rollout.set_phase(RolloutPhase.RUNNING, "InProgress", "Going on after a failure")
            await rollout.store()
        return True

    async def _follow_step(self) -> RunningStep | None:
        """Returns the step that is still under way, if one is. It also follows nodes that are retried."""
        rollout, status, context = self._rollout, self._status, self._context
        step = await RunningStep.read(rollout, status.current_step) if status.current_step else None
        closed = status.nodes_in(NodeProgress.DRAINING, *IN_MAINTENANCE)
        rollout.memory.watched = frozenset(entry.name for entry in closed)
        await each(closed, lambda entry: context.cache.confirm_node(entry.name))
        if step and not rollout.cancelled:
            await step.follow_drain(may_start=self._why_held() is None)
        maintenance.follow(rollout.resource, context.ledger, context.clock.now())
        await rollout.store()
        if not rollout.cancelled:
            await self._nodes.ask_for_maintenance()
        kept = set[str]().union(*step.kept_for_gangs.values()) if step else ()
        await self._nodes.reopen(step.step.drain_uid if step else None, kept)
        if step is None or rollout.cancelled:
            return step
        await step.end_pauses()
        return None if await step.finish_if_over() else step

    def _why_held(self) -> tuple[RolloutPhase, str, str] | None:
        """Returns the phase, the reason and the message if the spec lets no step start now."""
        if self._spec.paused or self._spec.dry_run:
            field = "paused" if self._spec.paused else "dryRun"
            return RolloutPhase.PAUSED, "Paused", f"Set spec.{field} to false to go on"
        if closed := self._spec.window and self._spec.window.why_closed(self._context.clock.now()):
            return RolloutPhase.WAITING, closed[0], f"Waiting for its window. {closed[1]}"
        return None

    async def _start_next(self) -> float | None:
        rollout, status, memory = self._rollout, self._status, self._rollout.memory
        if held := self._why_held():
            await self._nodes.open_all()
            status.blocked_since, memory.planned_for = None, None
            rollout.set_phase(*held)
            return None if held[0] == RolloutPhase.PAUSED else _WHILE_RUNNING
        inputs = rollout.resource.metadata.generation, len(status.started_steps)
        if memory.planned_for == inputs and not memory.timer.is_due() and not self._has_waited_too_long():
            return _WHILE_BLOCKED
        await rollout.store()
        with memory.timer.timing():
            found = await plan(rollout, [entry.name for entry in status.nodes_in(NodeProgress.PENDING)])
        if not found.steps:  # its last nodes have just been deleted
            return 0
        record_plan(status, found)
        position, step, memory.planned_for = len(status.started_steps), found.steps[0], None
        if step.blocked and self._spec.drain.capacity == Capacity.PROVISION and found.lacking_room:
            step = RolloutStepPlan((min(found.lacking_room),), Counter(), blocked=True)
            status.steps.insert(position, RolloutStep(nodes=list(step.nodes)))
        elif step.blocked:
            memory.planned_for = inputs
            return await self._wait(found)
        await self._nodes.open_all(but=step.nodes)
        await start_step(rollout, status.steps[position], step)
        rollout.set_phase(RolloutPhase.RUNNING, "InProgress", messages.under_way(rollout, None))
        return _WHILE_RUNNING

    async def _wait(self, found: RolloutPlan) -> float:
        """Waits for the plan's blockers, with as many of their nodes cordoned as a step could have."""
        rollout, status, options = self._rollout, self._status, self._spec.drain
        status.blocked_since, line = status.blocked_since or rollout.now(), messages.waiting(found)
        if not self._has_waited_too_long():
            closed = {entry.name for entry in status.nodes if entry.cordoned}
            nodes = sorted(found.blockers, key=lambda node: (node not in closed, len(found.blockers[node])))
            await self._nodes.keep_closed(nodes[: rollout.most_at_once])
            rollout.set_phase(RolloutPhase.WAITING, status.blockers[0].reason, f"Waiting for {line}")
            return _WHILE_BLOCKED
        if options.on_wait_timeout == OnWaitTimeout.MOVE and not status.wait_is_over:
            status.wait_is_over, status.blocked_since, rollout.memory.planned_for = True, None, None
        else:
            message = (
                f"It has waited {options.wait_timeout} for {line.rstrip('.')}. Then {maintenance.GO_ON}."
            )
            status.failure = Blocker(reason=Reason.WAIT_TIMED_OUT, message=message)
        return 0

    def _has_waited_too_long(self) -> bool:
        limit, since = self._spec.drain.wait_timeout, self._status.blocked_since
        return bool(limit and since and self._context.clock.now() > epoch(since) + 1 + seconds(limit))

    def _until_time_out(self) -> float:
        entries, now = self._status.nodes_in(*IN_MAINTENANCE), self._context.clock.now()
        deadlines = (maintenance.deadline_of(self._rollout.resource, entry) - now for entry in entries)
        return max(min((_WHILE_RUNNING, *deadlines)), _WHILE_BLOCKED / 10)

    async def _cancel(self) -> float | None:
        """Undoes all but the cordons of nodes whose maintenance may have begun, and lets the resource go."""
        rollout, status = self._rollout, self._status
        await delete_strays(rollout)
        step = await self._follow_step()
        left = await self._nodes.abandon()
        await self._nodes.steer(stopped=True)
        if step and not step.has_drain_ended:
            status.message = f"Cancelled. Waiting for NodeDrain {step.step.drain} to end"
            await step.cancel()
            return _WHILE_BLOCKED
        if step:
            await step.lift_drains_cordons()
        unserviced = status.nodes_in(NodeProgress.PENDING, NodeProgress.DRAINING)
        await each([entry for entry in unserviced if entry.cordoned], self._nodes.let_go)
        self._nodes.warn_of_cordons(left)
        await rollout.writer.set_finalizer(False)
        return None
