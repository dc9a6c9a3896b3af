"""Words the one line of a rollout's status."""

from reberth.api.node_rollout import IN_MAINTENANCE, NodeProgress
from reberth.api.nodedrain import NodeDrain
from reberth.model.wording import and_more, counted
from reberth.planner.rollout.result import RolloutPlan
from reberth_controller.controllers.node_rollout.rollout import Rollout


def under_way(rollout: Rollout, drain: NodeDrain | None) -> str:
    """Returns what the present step is doing: `Step 3 of 7: gpu-a waits for its maintenance (and 3 more)`."""
    status = rollout.status
    if serviced := status.nodes_in(*IN_MAINTENANCE):
        first = serviced[0]
        line = f"{first.name} {first.message or 'waits for its maintenance'}{and_more(len(serviced))}"
    elif drain and drain.status.message:
        line = f"NodeDrain {drain.metadata.name}: {drain.status.message}"
    else:
        draining = status.nodes_in(NodeProgress.DRAINING)
        line = f"Emptying {draining[0].name}{and_more(len(draining))}" if draining else "Ending"
    if status.failure:
        return f"Stopping, since {status.failure.first_sentence}: {line}"
    pausing = ", the last before it pauses" if rollout.spec.paused else ""
    return f"Step {len(status.started_steps)} of {len(status.steps)}{pausing}: {line}"


def waiting(plan: RolloutPlan) -> str:
    """Returns what a rollout with no step to start waits for, with the first blocker in full."""
    blockers = plan.distinct_blockers
    return f"{counted(len(plan.blockers), 'node')}: {blockers[0]}{and_more(len(blockers))}"


def outcome(rollout: Rollout) -> str:
    status, slots = rollout.status, rollout.context.ledger.slots
    done, skipped = status.nodes_in(NodeProgress.DONE), status.nodes_in(NodeProgress.SKIPPED)
    restarts = counted(sum(step.restarts for step in status.steps), "restart")
    line = f"Serviced {counted(len(done), 'node')} in {counted(len(status.steps), 'step')}, with {restarts}"
    line += f" for {counted(status.pods, 'pod')}" if status.pods is not None else ""
    if skipped:
        line += f". Skipped {skipped[0].name}, which {skipped[0].message}{and_more(len(skipped))}"
    if closed := [
        entry.name for entry in done if entry.name in slots and slots[entry.name].node.unschedulable
    ]:
        line += f". Somebody else's cordon stays on {closed[0]}{and_more(len(closed))}"
    return line
