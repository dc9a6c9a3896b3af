"""Asks the planner about a rollout's nodes and gangs, on the cluster as it is now."""

from collections.abc import Callable, Sequence
from dataclasses import replace as with_fields

from reberth.actions.cordon import is_cordoned_only_by
from reberth.api.kinds import NODE, NODE_ROLLOUT
from reberth.api.moves import Action, Blocker, Phase
from reberth.api.node_rollout import NodeProgress, WhenNoRoom
from reberth.kube.client.parallel import each
from reberth.kube.gather import gather
from reberth.model.pod import PodInfo
from reberth.pipeline import gather_objects
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.request import PlanRequest, request_to_empty
from reberth.planner.rollout.plan import plan_rollout
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan
from reberth.workloads.gangs.index import GangIndex
from reberth_controller.controllers.node_rollout.rollout import Rollout
from reberth_controller.mover.planning import beside_operations, search_in_thread


def request_for(rollout: Rollout, nodes: Sequence[str]) -> PlanRequest:
    request = request_to_empty(tuple(nodes), rollout.spec.drain)
    return beside_operations(
        rollout.coordinator, with_fields(request, wait_is_over=bool(rollout.status.wait_is_over))
    )


async def plan(rollout: Rollout, nodes: Sequence[str]) -> RolloutPlan:
    """Returns the steps for these nodes. It searches in a thread."""
    context, coordinator, status = rollout.context, rollout.coordinator, rollout.status
    async with coordinator.previews:  # it holds no room, so it need not keep drains from planning
        waited_for = await _closed_only_to_wait(rollout)
        snapshot = await _snapshot_for(rollout, nodes)
        slots = snapshot.ledger.slots
        for name in (name for name in waited_for if name in slots):  # they open when a step starts
            snapshot.put_node(slots[name].node.uncordoned())
        request = request_for(rollout, [name for name in nodes if name in slots])
        most = rollout.spec.most_unavailable(len(status.nodes or nodes), context.settings.max_draining_nodes)
        pausing = rollout.spec.when_no_room == WhenNoRoom.PAUSE
        limits = RolloutLimits(most, pausing, rollout.memory.refusals(context.clock.now()))

        def search(is_abandoned: Callable[[], bool]) -> RolloutPlan:
            clock = context.clock.monotonic
            deadline = clock() + context.settings.planning_time
            compare = status.pods is None
            return plan_rollout(
                snapshot, request, limits, lambda: is_abandoned() or clock() > deadline, compare=compare
            )

        return await search_in_thread(coordinator, NODE_ROLLOUT, search)


async def pod_in_the_way(rollout: Rollout, node: str) -> PodInfo | None:
    """Reads the node's pods afresh, and returns one that should have left, if there is any."""
    ledger, request = rollout.context.ledger, request_for(rollout, [node])
    await rollout.context.cache.confirm([node])
    if not pods_to_clear(ledger, request):
        return None
    snapshot = await _snapshot_for(rollout, [node])
    verdicts = ((pod, decide_move(pod, snapshot, request)) for pod in pods_to_clear(snapshot.ledger, request))
    return next((pod for pod, one in verdicts if isinstance(one, Blocker) or one.action != Action.SKIP), None)


async def stranded_gangs(rollout: Rollout) -> list[str]:
    """Names the gangs that were paused by a drain that then failed, and have a pod with no node."""
    context = rollout.context
    failed = (step for step in rollout.status.steps if step.drain_phase != Phase.SUCCEEDED)
    keys = {key for step in failed for key in step.paused_gangs or ()}
    namespaces = {key.partition("/")[0] for key in keys}
    if not (waiting := [pod for pod in context.ledger.waiting.values() if pod.namespace in namespaces]):
        return []
    index = GangIndex(
        context.ledger, await gather(context.api, waiting, gang_kinds=context.settings.gang_kinds)
    )
    return sorted({gang.title for gang in map(index.of, waiting) if gang and gang.key in keys})


async def _snapshot_for(rollout: Rollout, nodes: Sequence[str]) -> Snapshot:
    context = rollout.context
    objects = await gather_objects(context.reader, context.ledger, request_for(rollout, nodes), in_steps=True)
    return rollout.coordinator.snapshot(objects)


async def _closed_only_to_wait(rollout: Rollout) -> list[str]:
    """Returns the pending nodes that the rollout has cordoned, and nobody else."""
    names = [entry.name for entry in rollout.status.nodes_in(NodeProgress.PENDING) if entry.cordoned]
    nodes = await each(names, lambda name: rollout.context.api.find(NODE, name))
    return [node["metadata"]["name"] for node in nodes if node and is_cordoned_only_by(node, rollout.uid)]
