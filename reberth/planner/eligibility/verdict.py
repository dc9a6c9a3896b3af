"""Decides whether one pod is moved, evicted, waited for, skipped or blocks the drain."""

from dataclasses import replace

from reberth.api.gangs import Gangs
from reberth.api.moves import Action, Blocker
from reberth.api.pod_rules import RuleAction
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.annotations import asks_to_be_waited_for
from reberth.planner.eligibility.empty_dirs import empty_dir_blocker
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.verdict import decide_member
from reberth.planner.eligibility.pod_rules import rule_for
from reberth.planner.eligibility.protection import protection_of
from reberth.planner.eligibility.replaceable import as_told_to_move, managed, unmanaged
from reberth.planner.eligibility.surge import with_strategy
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.base import OwnerLink
from reberth.workloads.deployment import detached_from
from reberth.workloads.owners import chain_of, ends_by_itself


def decide_move(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> PlannedMove | Blocker:
    """Returns the pod's move, still without a target, or its blocker. Asked again before the eviction."""
    objects = snapshot.objects
    chain = chain_of(pod, objects)
    rule, where = rule_for(pod, chain, request)
    action = rule.action if rule else None
    if action in (RuleAction.SKIP, RuleAction.WAIT):
        return PlannedMove(pod, Action(action))
    if pod.terminating:
        return PlannedMove(pod, Action.EVICT)
    if action == RuleAction.REFUSE:
        message = f"matches {where}, which says Refuse. Remove the pod, or put another rule first."
        return blocker(pod, Reason.REFUSED_BY_RULE, message)

    verdict: PlannedMove | Blocker
    if action == RuleAction.EVICT:
        verdict = PlannedMove(pod, Action.EVICT)
    elif deployment := detached_from(pod):
        verdict = PlannedMove(pod, Action.EVICT) if pod.finished else _still_detached(pod, deployment)
    elif action is None and _is_waited_for(pod, chain, request):
        return PlannedMove(pod, Action.WAIT)
    elif (gang := gangs_in(snapshot).of(pod)) and pod.uid in gang.stops and pod.node:
        return decide_member(pod, gang, snapshot, request)
    elif action == RuleAction.MOVE:
        verdict = as_told_to_move(pod, chain, snapshot, request)
    else:
        verdict = _without_a_rule(pod, chain, snapshot, request)

    if isinstance(verdict, Blocker) or not verdict.evicts:
        return verdict
    if rule and rule.retry_eviction and pod.node in request.nodes:
        verdict = replace(verdict, retry_eviction=True)
    return empty_dir_blocker(pod, rule, request) or with_strategy(verdict, objects, request)


def _is_waited_for(pod: PodInfo, chain: list[OwnerLink], request: PlanRequest) -> bool:
    return not request.wait_is_over and asks_to_be_waited_for(pod) and ends_by_itself(pod, chain)


def _without_a_rule(
    pod: PodInfo, chain: list[OwnerLink], snapshot: Snapshot, request: PlanRequest
) -> PlannedMove | Blocker:
    if asks_to_be_waited_for(pod) and ends_by_itself(pod, chain):  # and the wait is over
        return as_told_to_move(pod, chain, snapshot, request)
    if protection := protection_of(pod, chain, snapshot, request.now):
        if protection.reason == Reason.POD_GROUP and request.gangs == Gangs.WAIT:
            return PlannedMove(pod, Action.WAIT)
        move = as_told_to_move(pod, chain, snapshot, request)
        if isinstance(move, Blocker):
            return protection.as_blocker(pod, chain, move.reason)
        unmodelled = snapshot.unmodelled(move.replacement or pod, with_sharers=pod.node in request.nodes)
        return protection.as_blocker(pod, chain, Reason.NOT_MODELLED if unmodelled else None)
    return managed(pod, chain, snapshot) if chain else unmanaged(pod, snapshot, request, must_move=False)


def _still_detached(pod: PodInfo, deployment: str) -> Blocker:
    message = (
        f"is left from a surge, and serves until Deployment {deployment} has all of its pods available; "
        "then Reberth evicts it. Get those pods Ready, or add a pod rule that says Wait or Evict."
    )
    return blocker(pod, Reason.SURGE_UNFINISHED, message)
