"""Warns of the losses and endless waits in a plan that no blocker and no option of the drain has named."""

from collections.abc import Sequence

from reberth.api.moves import Action
from reberth.api.nodedrain import OnWaitTimeout
from reberth.planner.eligibility.annotations import without_meaning
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.result import PlannedMove
from reberth.workloads.gangs.kinds.kubeflow import is_training_job
from reberth.workloads.owners import chain_of, ends_by_itself


def warn_of_losses(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    warn = context.warnings.append
    for move in (move for move in moves if move.evicts):
        pod = move.pod
        for annotation in without_meaning(pod):
            warn(f"{pod.key} is not protected by {annotation}: that tool knows no such value.")
        if (
            move.action == Action.MOVE
            and not move.stopped_by_owner
            and pod.owner
            and is_training_job(pod.owner)
        ):
            warn(
                f"{pod.owner.kind} {pod.namespace}/{pod.owner.name} starts its moved pods afresh. One that "
                "exits with 0 on SIGTERM can count as complete, and is then not replaced."
            )


def warn_of_endless_waits(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    if context.request.policy.on_wait_timeout == OnWaitTimeout.MOVE:
        return
    waited_for = (move.pod for move in moves if move.action == Action.WAIT and not move.pod.terminating)
    for pod in waited_for:
        if not ends_by_itself(pod, chain_of(pod, context.snapshot.objects)):
            context.warnings.append(
                f"{pod.key} is left to end, but its restartPolicy is Always. The drain waits until someone "
                "deletes it. If nobody will, make its pod rule say Skip or Evict, or set onWaitTimeout: Move."
            )
