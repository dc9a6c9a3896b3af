"""Takes one NodeRollout as far as it can go now. Each round starts from what is stored."""

import asyncio

from reberth.api.node_rollout import (
    IN_MAINTENANCE,
    NodeProgress,
    RolloutPhase,
)
from reberth.api.reasons import Reason
from reberth.kube.client.parallel import each
from reberth_controller.controllers.node_rollout import maintenance, messages, start
from reberth_controller.controllers.node_rollout.drains import delete_strays
from reberth_controller.controllers.node_rollout.next_step import start_next_step, why_held
from reberth_controller.controllers.node_rollout.nodes import UNSERVICED, RolloutNodes
from reberth_controller.controllers.node_rollout.planning import stranded_gangs
from reberth_controller.controllers.node_rollout.rollout import SOON, WITHOUT_NEWS, Rollout
from reberth_controller.controllers.node_rollout.steps import RunningStep


class Round:
    def __init__(self, rollout: Rollout, claiming: asyncio.Lock) -> None:
        """`claiming` is held while a rollout takes nodes, so that no two take the same."""
        self._rollout, self._spec, self._status = rollout, rollout.spec, rollout.status
        self._context, self._nodes, self._claiming = rollout.context, RolloutNodes(rollout), claiming

    async def run(self) -> float | None:
        """Does what is due, and writes the status. Returns the seconds until the next round, or None."""
        rollout, status, delay = self._rollout, self._status, None
        await delete_strays(rollout)
        if rollout.cancelled:
            return await self._cancel()
        if status.phase in (RolloutPhase.SUCCEEDED, RolloutPhase.REFUSED):
            await rollout.writer.set_finalizer(False)
        elif status.started_at:
            delay = await self._advance()
        elif self._spec.dry_run:
            await start.preview(rollout)
        else:
            delay = await start.begin(rollout, self._claiming)
        status.observed_generation = rollout.resource.metadata.generation
        await rollout.store()
        return delay

    async def _advance(self) -> float | None:
        rollout, status = self._rollout, self._status
        # 1. Go on after a failure, if that is asked for.
        if status.failure and self._spec.retries > status.retries and not await self._retry():
            return WITHOUT_NEWS
        status.retries = self._spec.retries
        # 2. Follow the step that is under way, and the maintenance of its nodes.
        step = await self._follow_step()
        await self._nodes.steer(IN_MAINTENANCE if status.failure else UNSERVICED)
        if status.failure and not (step and step.keeps_pods_stopped):
            await self._nodes.open_all()
            rollout.set_phase(RolloutPhase.FAILED, status.failure.reason, str(status.failure))
            return self._until_time_out() if step or status.nodes_in(*IN_MAINTENANCE) else None
        if step or status.nodes_in(*IN_MAINTENANCE):
            phase = RolloutPhase.WAITING if step and step.is_waiting else RolloutPhase.RUNNING
            rollout.set_phase(phase, "InProgress", messages.under_way(rollout, step.drain if step else None))
            return self._until_time_out()
        # 3. End, or start the next step.
        return await (start_next_step(rollout) if status.nodes_in(NodeProgress.PENDING) else self._end())

    async def _retry(self) -> bool:
        rollout, status = self._rollout, self._status
        async with self._claiming:
            left = (e.name for e in status.nodes_in(NodeProgress.PENDING, NodeProgress.FAILED))
            if found := await start.other_rollout(rollout, list(left)):
                status.message = f"It cannot go on yet: {found}"
                return False
            failure = await self._nodes.retry()
            status.failure, status.blocked_since, status.retries = failure, None, self._spec.retries
            rollout.memory.setbacks.clear()
            rollout.set_phase(RolloutPhase.RUNNING, "InProgress", "Going on after a failure")
            await rollout.store()
        return True

    async def _follow_step(self) -> RunningStep | None:
        """Returns the step that is still under way, if one is. It also follows nodes that are retried."""
        rollout, status, context = self._rollout, self._status, self._context
        step = await RunningStep.read(rollout, status.current_step) if status.current_step else None
        closed = status.nodes_in(NodeProgress.DRAINING, *IN_MAINTENANCE, NodeProgress.FAILED)
        rollout.memory.watched = frozenset(entry.name for entry in closed)
        await each(closed, lambda entry: context.cache.confirm_node(entry.name))
        if step and not rollout.cancelled:
            # A drain that has not begun must not do so later, nor keep to options that no longer hold.
            await (
                step.cancel()
                if step.is_waiting and (rollout.is_edited or why_held(rollout))
                else step.follow_drain()
            )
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

    async def _end(self) -> float:
        """Ends the rollout, once no gang that lost its room in a failed step still lacks a node."""
        rollout, status = self._rollout, self._status
        status.steps, status.blockers = status.started_steps, []
        if gangs := await stranded_gangs(rollout):
            message = (
                f"All nodes are serviced, but {gangs[0]} has had no room since its pause. Make room for it"
            )
            rollout.set_phase(
                RolloutPhase.WAITING, Reason.REPLACEMENT_NOT_SCHEDULED, f"{message}, or delete it"
            )
            return WITHOUT_NEWS
        rollout.set_phase(RolloutPhase.SUCCEEDED, "Serviced", messages.outcome(rollout))
        return 0

    def _until_time_out(self) -> float:
        entries, now = self._status.nodes_in(*IN_MAINTENANCE), self._context.clock.now()
        deadlines = (maintenance.deadline_of(self._rollout.resource, entry) - now for entry in entries)
        return max(min((WITHOUT_NEWS, *deadlines)), SOON / 10)

    async def _cancel(self) -> float | None:
        """Undoes all but the cordons of nodes whose maintenance may have begun, and lets the resource go."""
        rollout, status = self._rollout, self._status
        step = await self._follow_step()
        left = await self._nodes.abandon()
        await self._nodes.steer(())
        if step and not step.has_drain_ended:
            status.message = f"Cancelled. Waiting for NodeDrain {step.step.drain} to end"
            await step.cancel()
            return SOON
        if step:
            await step.lift_drains_cordons()
        unserviced = status.nodes_in(NodeProgress.PENDING, NodeProgress.DRAINING)
        await each([entry for entry in unserviced if entry.cordoned], self._nodes.let_go)
        self._nodes.warn_of_cordons(left)
        await rollout.writer.set_finalizer(False)
        return None
