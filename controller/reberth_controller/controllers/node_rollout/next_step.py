"""Plans what is left of a rollout and starts its first step, or waits for what blocks that."""

from collections import Counter
from dataclasses import replace

from reberth.api.base import epoch, seconds
from reberth.api.moves import Blocker
from reberth.api.node_rollout import NodeProgress, RolloutPhase
from reberth.api.nodedrain import Capacity, OnWaitTimeout
from reberth.api.reasons import Reason
from reberth.planner.rollout.result import RolloutPlan, RolloutStepPlan
from reberth.planner.rollout.status import record_plan
from reberth_controller.controllers.node_rollout import messages
from reberth_controller.controllers.node_rollout.drains import start_step
from reberth_controller.controllers.node_rollout.maintenance import GO_ON
from reberth_controller.controllers.node_rollout.nodes import RolloutNodes
from reberth_controller.controllers.node_rollout.planning import plan
from reberth_controller.controllers.node_rollout.rollout import SOON, WITHOUT_NEWS, Rollout


async def start_next_step(rollout: Rollout) -> float | None:
    """Starts a step if the spec allows it and one is possible. Returns the seconds until the next round."""
    status, memory, nodes = rollout.status, rollout.memory, RolloutNodes(rollout)
    if held := why_held(rollout):
        await nodes.open_all()
        status.blocked_since, memory.planned_for = None, None
        rollout.set_phase(*held)
        return None if held[0] == RolloutPhase.PAUSED else WITHOUT_NEWS
    inputs = rollout.resource.metadata.generation, len(status.started_steps)
    if memory.planned_for == inputs and not (memory.timer.is_due() or _has_waited_too_long(rollout)):
        return SOON
    await rollout.store()
    with memory.timer.timing():
        found = await plan(rollout, [entry.name for entry in status.nodes_in(NodeProgress.PENDING)])
    if not found.steps:  # its last nodes have just been deleted
        return 0
    if found.steps[0].blocked:
        status.blocked_since = status.blocked_since or rollout.now()
        may_provision = rollout.spec.drain.capacity == Capacity.PROVISION and not _has_waited_too_long(
            rollout
        )
        if not (may_provision and found.lacking_room):
            record_plan(status, found)
            memory.planned_for = inputs
            return await _wait(rollout, found)
        found = _starting_with(min(found.lacking_room), found)
    record_plan(status, found)
    memory.planned_for = None
    await nodes.open_all(but=found.steps[0].nodes)
    await start_step(rollout, status.steps[len(status.started_steps)], found.steps[0])
    rollout.set_phase(RolloutPhase.RUNNING, "InProgress", messages.under_way(rollout, None))
    return WITHOUT_NEWS


def why_held(rollout: Rollout) -> tuple[RolloutPhase, str, str] | None:
    """Returns the phase, the reason and the message if the spec lets no step start now."""
    spec = rollout.spec
    if spec.paused or spec.dry_run:
        return (
            RolloutPhase.PAUSED,
            "Paused",
            f"Set spec.{'paused' if spec.paused else 'dryRun'} to false to go on",
        )
    if closed := spec.window and spec.window.why_closed(rollout.context.clock.now()):
        return RolloutPhase.WAITING, closed[0], f"Waiting for its window. {closed[1]}"
    return None


def _starting_with(node: str, found: RolloutPlan) -> RolloutPlan:
    """Returns the plan with a first step for this node alone, whose drain asks an autoscaler for room."""
    rest = (
        replace(step, nodes=tuple(other for other in step.nodes if other != node)) for step in found.steps
    )
    return replace(
        found, steps=[RolloutStepPlan((node,), Counter(), blocked=True), *(s for s in rest if s.nodes)]
    )


async def _wait(rollout: Rollout, found: RolloutPlan) -> float:
    """Waits for the plan's blockers, with as many of their nodes cordoned as a step could have."""
    status, options, line = rollout.status, rollout.spec.drain, messages.waiting(found)
    if not _has_waited_too_long(rollout):
        closed = {entry.name for entry in status.nodes if entry.cordoned}
        nodes = sorted(found.blockers, key=lambda node: (node not in closed, len(found.blockers[node])))
        await RolloutNodes(rollout).keep_closed(nodes[: rollout.most_at_once])
        rollout.set_phase(RolloutPhase.WAITING, status.blockers[0].reason, f"Waiting for {line}")
        return SOON
    if options.on_wait_timeout == OnWaitTimeout.MOVE and not status.wait_is_over:
        status.wait_is_over, status.blocked_since, rollout.memory.planned_for = True, None, None
    else:
        message = f"It has waited {options.wait_timeout} for {line.rstrip('.')}. Then {GO_ON}."
        status.failure = Blocker(reason=Reason.WAIT_TIMED_OUT, message=message)
    return 0


def _has_waited_too_long(rollout: Rollout) -> bool:
    limit, since = rollout.spec.drain.wait_timeout, rollout.status.blocked_since
    return bool(limit and since and rollout.context.clock.now() > epoch(since) + 1 + seconds(limit))
