"""Plans what is left of a rollout, in a thread, on the cluster as it is now."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.node_rollout import NodeProgress, WhenNoRoom
from reberth.kube.gather import ApiReader
from reberth.model.node import UNSCHEDULABLE_TAINT
from reberth.pipeline import gather_objects
from reberth.planner.request import PlanRequest, request_to_empty
from reberth.planner.rollout.plan import plan_rollout
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan
from reberth_controller.controllers.node_rollout.rollout import Rollout
from reberth_controller.mover.planning import beside_operations
from reberth_controller.runtime.metrics import PLANNER_SECONDS


def request_for(rollout: Rollout, nodes: Sequence[str]) -> PlanRequest:
    request = request_to_empty(tuple(nodes), rollout.spec.drain)
    return beside_operations(
        rollout.coordinator, with_fields(request, wait_is_over=bool(rollout.status.wait_is_over))
    )


async def plan(rollout: Rollout, nodes: Sequence[str]) -> RolloutPlan:
    context, coordinator, status, abandoned = rollout.context, rollout.coordinator, rollout.status, False
    async with coordinator.previews:  # it holds no room, so it need not keep drains from planning
        reader = ApiReader(context.api, gang_kinds=context.settings.gang_kinds)
        objects = await gather_objects(reader, context.ledger, request_for(rollout, nodes), in_steps=True)
        snapshot = coordinator.snapshot(objects)
        slots, request = (
            snapshot.ledger.slots,
            request_for(rollout, [n for n in nodes if n in context.ledger.slots]),
        )
        for name in (e.name for e in status.nodes_in(NodeProgress.PENDING) if e.cordoned and e.name in slots):
            taints = tuple(taint for taint in slots[name].node.taints if taint.key != UNSCHEDULABLE_TAINT)
            snapshot.put_node(
                replace(slots[name].node, unschedulable=False, taints=taints)
            )  # it opens for a step
        limits = RolloutLimits(
            rollout.spec.most_unavailable(len(status.nodes or nodes), context.settings.max_draining_nodes),
            rollout.spec.when_no_room == WhenNoRoom.PAUSE,
            rollout.memory.refusals(context.clock.now()),
        )

        def in_thread() -> RolloutPlan:
            clock = context.clock.monotonic
            deadline = clock() + context.settings.planning_time
            with PLANNER_SECONDS.labels(NODE_ROLLOUT.kind).time():
                return plan_rollout(
                    snapshot,
                    request,
                    limits,
                    lambda: abandoned or clock() > deadline,
                    compare=status.pods is None,
                )

        try:
            return await asyncio.get_running_loop().run_in_executor(coordinator.threads, in_thread)
        finally:
            abandoned = True
