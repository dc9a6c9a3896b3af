"""Decides whether a pod would be replaced on another node, by its controller or by Reberth."""

from reberth.api.moves import Action, Blocker
from reberth.api.nodedrain import UnmanagedPods
from reberth.api.reasons import Reason
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.replacement import go_to_different_nodes, replacement_for
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.base import OwnerLink, Templates
from reberth.workloads.gangs.kinds.kubeflow import lone_pod_objection
from reberth.workloads.notebooks import notebook_mark
from reberth.workloads.owners import templates_of


def as_told_to_move(
    pod: PodInfo, chain: list[OwnerLink], snapshot: Snapshot, request: PlanRequest
) -> PlannedMove | Blocker:
    return managed(pod, chain, snapshot) if chain else unmanaged(pod, snapshot, request, must_move=True)


def managed(
    pod: PodInfo, chain: list[OwnerLink], snapshot: Snapshot, *, evicted: bool = True
) -> PlannedMove | Blocker:
    """Returns the move of a pod that has a controller. Unless it is `evicted`, no failure is counted."""
    own = chain[0]
    if own.adapter and (own.body is None or dig(own.body, "metadata", "deletionTimestamp")):
        cause = f"would not be replaced: {own} is deleted. "
        way_out = "Let the pod go, or add a pod rule that says Evict."
        return blocker(pod, Reason.WOULD_NOT_BE_REPLACED, cause + way_out)
    objection = own.adapter.objection(own.body, pod) if own.adapter and own.body else None
    if objection and (evicted or objection.reason != Reason.JOB_WOULD_FAIL):
        return blocker(*objection)
    if evicted and (objection := lone_pod_objection(own, pod)):
        return blocker(*objection)
    templates = templates_of(pod, chain, snapshot.objects)
    possible = [templates.new, templates.old] if templates.either else [templates.new or templates.old]
    for template in possible:
        if node := dig(template, "spec", "nodeName"):
            message = f"would be replaced on {node}: its template sets nodeName."
            return blocker(pod, Reason.PINNED_BY_NODE_NAME, f"{message} Take that out of {chain[-1]}.")
    if templates.either and templates.old and go_to_different_nodes(templates.old, templates.new or {}):
        message = (
            f"could be replaced from either revision of {chain[-1]}, and they differ in where they may run. "
            "Finish, pause or undo the rollout."
        )
        return blocker(pod, Reason.ROLLOUT_IN_PROGRESS, message)
    return PlannedMove(pod, Action.MOVE, replacement_for(pod, templates, snapshot))


def unmanaged(
    pod: PodInfo, snapshot: Snapshot, request: PlanRequest, *, must_move: bool
) -> PlannedMove | Blocker:
    policy = request.policy.unmanaged_pods
    if policy == UnmanagedPods.DELETE and not must_move:
        return PlannedMove(pod, Action.EVICT)
    if policy != UnmanagedPods.RECREATE:
        choices = "Recreate, since a rule says Move" if must_move else "Recreate or Delete"
        way_out = f"Set unmanagedPods to {choices}" if pod.node in request.nodes else "Run it as a Job"
        if notebook := notebook_mark(pod, ()):
            message = f"is a notebook ({notebook}) with no controller. Have its user stop it."
            option = f" Or set unmanagedPods to {choices}." if pod.node in request.nodes else ""
            return blocker(pod, Reason.NO_CONTROLLER, message + option)
        return blocker(pod, Reason.NO_CONTROLLER, f"has no controller to replace it. {way_out}.")
    if not request.may_recreate:
        message = (
            "has no controller, and Reberth is not allowed to create it again. "
            "Set the chart's value drain.allowRecreate to true."
        )
        return blocker(pod, Reason.RECREATE_NOT_ALLOWED, message)
    return PlannedMove(pod, Action.RECREATE, replacement_for(pod, Templates(), snapshot))
