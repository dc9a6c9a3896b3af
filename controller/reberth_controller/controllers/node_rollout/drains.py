"""Creates the NodeDrain of a step, and decides what it means for the rollout if that does not succeed."""

import secrets
from collections.abc import Sequence

from reberth.actions.cordon import release_node
from reberth.actions.maintenance import label_ready
from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import FINAL_PHASES, PLANNED, Blocker, MoveStatus
from reberth.api.node_rollout import NodeProgress, RolloutStep
from reberth.api.nodedrain import Capacity, PlannedStep, WhenBlocked
from reberth.api.reasons import Reason
from reberth.kube.client.api import Json
from reberth.model.objects import dig
from reberth.planner.rollout.result import RolloutStepPlan
from reberth_controller.controllers.node_rollout.maintenance import GO_ON
from reberth_controller.controllers.node_rollout.rollout import Rollout

_MOST_SETBACKS = 3
"""The rollout fails once so many drains have moved pods, and yet not emptied their node."""


async def start_step(rollout: Rollout, step: RolloutStep, planned: RolloutStepPlan) -> None:
    """Stores that the step has started, with the name of its NodeDrain, and then creates that."""
    api, entries, number = rollout.context.api, rollout.nodes_of(step), len(rollout.status.started_steps) + 1
    await label_ready(api, entries[0].name, entries[0].uid, rollout.uid, dry_run=True)  # before any pod stops
    step.drain = f"{rollout.name[:40].rstrip('.-')}-{number}-{secrets.token_hex(2)}"
    step.started_at, step.blocked = rollout.now(), None
    for entry in entries:
        entry.state, entry.cordoned, entry.message = NodeProgress.DRAINING, True, None
    await rollout.store()
    if not rollout.cancelled:
        metadata = {"name": step.drain, "ownerReferences": [{**rollout.reference, "controller": True}]}
        created = await api.create(NODE_DRAIN, {"metadata": metadata, "spec": _spec_for(rollout, planned)})
        step.drain_uid = created["metadata"]["uid"]


def _spec_for(rollout: Rollout, planned: RolloutStepPlan) -> Json:
    """Returns the drain's spec. It waits only for an autoscaler: for all else, another order may do."""
    options = rollout.spec.drain.model_copy()
    options.allow_partial, options.ttl_seconds_after_finished = False, None
    if options.when_blocked == WhenBlocked.WAIT or planned.targets is not None:
        options.when_blocked = WhenBlocked.REFUSE
    if not planned.blocked:
        options.capacity = Capacity.EXISTING
    asked = PlannedStep(
        targets=None if planned.targets is None else dict(planned.targets),
        paused_gangs=list(planned.paused_gangs) or None,
        wait_is_over=rollout.status.wait_is_over,
    )
    return {**options.to_json(), "nodeNames": list(planned.nodes), "rolloutStep": asked.to_json()}


def note_unsuccessful(
    rollout: Rollout, step: RolloutStep, drain: MoveStatus | None, nodes: Sequence[str]
) -> None:
    """Has the rollout plan again if the drain only found no plan for `nodes`. Any other end fails it."""
    if drain is None:
        cause = Blocker(reason=Reason.CANCELLED, message="It was deleted.")
    elif not _found_no_plan(drain):
        cause = drain.failure or drain.blockers[0]
    elif drain.disturbed and any(rollout.memory.setbacks[node] + 1 >= _MOST_SETBACKS for node in nodes):
        cause = drain.blockers[0]
    else:
        return _note_refusals(rollout, nodes, drain.blockers)
    message = f"NodeDrain {step.drain} has failed: {str(cause).rstrip('.')}. Then {GO_ON}."
    rollout.status.failure = rollout.status.failure or Blocker(reason=cause.reason, message=message)
    return None


def _found_no_plan(drain: MoveStatus) -> bool:
    if (
        drain.failure is None or drain.failure.reason == Reason.TOO_MANY_PLANS
    ):  # partial, or outrun by changes
        return True
    return drain.failure.reason != Reason.CANCELLED and not drain.holds_true(PLANNED)


def _note_refusals(rollout: Rollout, nodes: Sequence[str], blockers: Sequence[Blocker]) -> None:
    """Notes a refusal for the nodes of the pods that the blockers name; if they name none there, for all."""
    ledger, by_node = rollout.context.ledger, {}
    for node in nodes:
        pods = {(pod.namespace, pod.name) for pod in ledger.pods_on(node).values()}
        if own := [found for found in blockers if (found.namespace, found.pod) in pods]:
            by_node[node] = own
    for node, own in (by_node or {node: list(blockers[:1]) for node in nodes}).items():
        rollout.memory.note_refusal(node, own, rollout.context.clock.now())


async def delete_strays(rollout: Rollout) -> None:
    """Deletes the drains of no step: one that was refused, or whose creation was given up and came late."""
    api, known = rollout.context.api, {step.drain for step in rollout.status.steps}
    for name in rollout.memory.drains - known:
        if body := await api.find(NODE_DRAIN, name):
            uid, has_ended = body["metadata"]["uid"], dig(body, "status", "phase") in FINAL_PHASES
            for node in body["spec"]["nodeNames"] if has_ended else ():  # any other lifts its own cordons
                await release_node(api, node, uid, uncordon=True)
            await api.delete(NODE_DRAIN, name, uid=uid)
