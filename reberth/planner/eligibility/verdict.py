"""Decides whether one pod is moved, evicted, waited for, skipped or blocks the drain."""

from dataclasses import replace

from reberth.api.gangs import Gangs
from reberth.api.moves import Action, Blocker
from reberth.api.nodedrain import UnmanagedPods
from reberth.api.pod_rules import PodRule, RuleAction
from reberth.api.reasons import Reason
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.annotations import asks_to_be_waited_for
from reberth.planner.eligibility.empty_dirs import empty_dir_blocker
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.protection import protection_of
from reberth.planner.eligibility.replacement import go_to_different_nodes, replacement_for
from reberth.planner.eligibility.surge import with_strategy
from reberth.planner.request import PlanRequest, selector_of
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.base import OwnerLink, Templates
from reberth.workloads.deployment import detached_from
from reberth.workloads.notebooks import notebook_mark
from reberth.workloads.owners import chain_of, ends_by_itself, templates_of
from reberth.workloads.training_job import size_of, training_job_of, why_eviction_fails


def decide_move(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> PlannedMove | Blocker:
    """Returns the pod's move, still without a target, or its blocker. Asked again before the eviction."""
    objects = snapshot.objects
    chain = chain_of(pod, objects)
    rule, where = _rule_for(pod, chain, request)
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
    elif (action or request.gangs == Gangs.RESTART) and (gang := gangs_in(snapshot).of(pod)):
        verdict = _as_told_to_move(pod, chain, objects, request)
        if isinstance(verdict, PlannedMove) and pod.uid in gang.stops:
            verdict = replace(verdict, gang=gang)
    elif action == RuleAction.MOVE:
        verdict = _as_told_to_move(pod, chain, objects, request)
    else:
        verdict = _without_a_rule(pod, chain, snapshot, request)

    if isinstance(verdict, Blocker) or not verdict.evicts:
        return verdict
    if rule and rule.retry_eviction and pod.node in request.nodes:
        verdict = replace(verdict, retry_eviction=True)
    return empty_dir_blocker(pod, rule, request) or with_strategy(verdict, objects, request)


def _without_a_rule(
    pod: PodInfo, chain: list[OwnerLink], snapshot: Snapshot, request: PlanRequest
) -> PlannedMove | Blocker:
    if asks_to_be_waited_for(pod) and ends_by_itself(pod, chain):
        return PlannedMove(pod, Action.WAIT)
    if protection := protection_of(pod, chain, snapshot, request.now):
        move = _as_told_to_move(pod, chain, snapshot.objects, request)
        if isinstance(move, Blocker):
            return protection.as_blocker(pod, chain, move.reason)
        unmodelled = snapshot.unmodelled(move.replacement or pod, with_sharers=pod.node in request.nodes)
        return protection.as_blocker(pod, chain, Reason.NOT_MODELLED if unmodelled else None)
    return _managed(pod, chain, snapshot.objects) if chain else _unmanaged(pod, request, must_move=False)


def _as_told_to_move(
    pod: PodInfo, chain: list[OwnerLink], objects: Objects, request: PlanRequest
) -> PlannedMove | Blocker:
    return _managed(pod, chain, objects) if chain else _unmanaged(pod, request, must_move=True)


def _managed(pod: PodInfo, chain: list[OwnerLink], objects: Objects) -> PlannedMove | Blocker:
    own = chain[0]
    if own.adapter and (own.body is None or dig(own.body, "metadata", "deletionTimestamp")):
        cause = f"would not be replaced: {own} is deleted. "
        way_out = "Let the pod go, or add a pod rule that says Evict."
        return blocker(pod, Reason.WOULD_NOT_BE_REPLACED, cause + way_out)
    if own.adapter and own.body and (objection := own.adapter.objection(own.body, pod)):
        return blocker(*objection)
    job = training_job_of(pod, objects)
    if job and size_of(job) == 1 and (failure := why_eviction_fails(job, pod)):
        message = (
            f"would fail {own} if evicted: {failure[0]}. Add a pod rule that says Wait, or {failure[1]}."
        )
        return blocker(pod, Reason.JOB_WOULD_FAIL, message)
    templates = templates_of(pod, chain, objects)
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
    return PlannedMove(pod, Action.MOVE, replacement_for(pod, templates))


def _unmanaged(pod: PodInfo, request: PlanRequest, *, must_move: bool) -> PlannedMove | Blocker:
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
    return PlannedMove(pod, Action.RECREATE, replacement_for(pod, Templates()))


def _rule_for(pod: PodInfo, chain: list[OwnerLink], request: PlanRequest) -> tuple[PodRule | None, str]:
    """Returns the first pod rule that matches the pod, and where that rule is written."""
    kinds = {link.owner.kind for link in chain}
    lists = {"spec.podRules": request.policy.pod_rules, "the chart's drain.podRules": request.default_rules}
    for where, rules in lists.items():
        for position, rule in enumerate(rules):
            if (
                (rule.namespaces is None or pod.namespace in rule.namespaces)
                and (rule.owner_kinds is None or not kinds.isdisjoint(rule.owner_kinds))
                and (selector_of(rule.selector) or Selector()).matches(pod.labels)
            ):
                return rule, f"{where}[{position}]"
    return None, ""


def _still_detached(pod: PodInfo, deployment: str) -> Blocker:
    message = (
        f"is left from a surge, and serves until Deployment {deployment} has all of its pods available; "
        "then Reberth evicts it. Get those pods Ready, or add a pod rule that says Wait or Evict."
    )
    return blocker(pod, Reason.SURGE_UNFINISHED, message)
