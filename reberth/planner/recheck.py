"""Checks a planned move against the cluster again, just before its eviction."""

from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from reberth.api import names
from reberth.api.moves import Action, Blocker, Move
from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import Misfit, shortfall
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.doubts import doubt
from reberth.planner.assignment.targets import objection
from reberth.planner.assignment.what_if import make_way, what_if
from reberth.planner.eligibility.admission.denials import review_admission
from reberth.planner.eligibility.admission.quotas import review_quotas
from reberth.planner.eligibility.annotations import prohibition_for_others
from reberth.planner.eligibility.consent import consent_in
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.eligibility.victims import gives_up_its_room, why_not_a_victim
from reberth.planner.gangs.recheck import GangCheck, check_gang
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove


def recheck(
    snapshot: Snapshot, request: PlanRequest, move: Move, hold: PodInfo | None, members: Sequence[Move] = ()
) -> str | None:
    """Returns why the move is now ruled out, as words to follow the pod's name, or None. Changes nothing.

    For a gang's member, `members` has the moves of all of them. One that restarts in place has no hold.
    """
    pod = snapshot.ledger.pods[move.uid]
    if move.gang:
        return _recheck_member(snapshot, request, move, hold, check_gang(snapshot, request, move, members))
    preempts = request.policy.preempt_negative_priority and move.action == Action.EVICT
    if preempts and pod.node not in request.nodes and pod.priority < 0:
        protection = why_not_a_victim(pod, snapshot, request)
        return protection.message if protection else None
    if pod.node not in request.nodes and (why_not := _why_no_extra(pod, snapshot, request)):
        return why_not
    planned = decide_move(pod, snapshot, request)
    if isinstance(planned, Blocker):
        return planned.message
    if request.policy.evict_without_room and move.action == Action.EVICT and planned.replacement:
        return None
    if planned.gang:
        return f"has become a member of {planned.gang.title}"
    if preempts and gives_up_its_room(planned):
        return None
    if planned.action != move.action:
        return f"now falls under a rule that says {planned.action}"
    if planned.surge != bool(move.surge):
        return f"would now be {'replaced' if planned.surge else 'evicted'} first"
    if planned.replacement is None:
        return None
    if denial := _denial(snapshot, request, planned):
        return denial
    if hold is None or hold.node not in snapshot.ledger.slots:
        return f"has lost its hold on {move.target_node}"
    if outgrown := _outgrows(snapshot, planned.replacement, hold):
        return outgrown
    new, node = planned.replacement, hold.node
    if why := snapshot.unmodelled(new, with_sharers=pod.node in request.nodes):
        return f"now {why.message}"
    with what_if(snapshot, gone=[hold]) as stack:
        stack.callback(make_way(snapshot, planned))
        verdict = objection(snapshot, request, new, node) or snapshot.misfit(new, node)
    if verdict:
        return f"can no longer go to {node}: it {verdict.message}"
    return _risk(snapshot, request, new, pod, hold)


def _recheck_member(
    snapshot: Snapshot, request: PlanRequest, move: Move, hold: PodInfo | None, gang: GangCheck
) -> str | None:
    pod = snapshot.ledger.pods[move.uid]
    if change := gang.change_for(pod):
        return change
    if not gang.is_drained and (why_not := _why_no_extra(pod, snapshot, request)):
        return why_not
    if move.in_place:
        return None
    if hold is None or hold.node != move.target_node:
        return f"has lost its hold on {move.target_node}"
    new = gang.replacements[pod.uid]
    return _outgrows(snapshot, new, hold) or _risk(snapshot, request, new, pod, hold)


def _outgrows(snapshot: Snapshot, new: PodInfo, hold: PodInfo) -> str | None:
    """Returns why the hold's room is not enough for the replacement, or None."""
    if not snapshot.demands.allocator.could_have(new, hold):
        return f"would now be replaced by a pod that cannot have the devices that are held on {hold.node}"
    if shortfall(new.requests, hold.requests):
        return "would now be replaced by a pod that is larger than its hold"
    return None


def _why_no_extra(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> str | None:
    """Returns why the pod may no longer be moved to make room for others, whatever a pod rule says."""
    if not _consents(pod, snapshot, request):
        return f"no longer consents to being moved ({names.MOVABLE_LABEL})"
    why_not = prohibition_for_others(pod, request.now)
    return str(why_not) if why_not else None


def _risk(snapshot: Snapshot, request: PlanRequest, new: PodInfo, old: PodInfo, hold: PodInfo) -> str | None:
    """Returns why the replacement, which fits the hold's node, might not last there."""
    node = hold.node or ""
    if verdict := _threat(snapshot, request, replace(new, node=node), old, hold):
        return f"can no longer go to {node}: it {verdict.message}"
    if node not in request.accepted_doubts and (
        risk := doubt(request, new, snapshot.ledger.slots[node].node)
    ):
        return f"was to go to {node}, which {risk}"
    return None


def _consents(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> bool:
    """True if the pod may be moved for each of the pods that still need the room."""
    consent, ledger = consent_in(snapshot.objects, request), snapshot.ledger
    waiting = (other for other in ledger.waiting.values() if other.key == request.room_for)
    if not consent.given(pod, min((other.priority for other in waiting), default=None)):
        return False
    lower = (other for other in pods_to_clear(ledger, request) if not consent.given(pod, other.priority))
    moves = (decide_move(other, snapshot, request) for other in lower)
    new = (move.replacement for move in moves if isinstance(move, PlannedMove) and move.replacement)
    return all(consent.given(pod, other.priority) for other in new)


def _denial(snapshot: Snapshot, request: PlanRequest, planned: PlannedMove) -> str | None:
    """Returns why the replacement would not be created, allowing for the quota that other moves give back."""
    pod, context = planned.pod, ReviewContext(snapshot, request)
    review_admission([planned], context)
    if context.blockers:
        return context.blockers[0].message
    if not planned.surge:  # which loses no pod to a quota
        review_quotas([planned], context)
    if not context.blockers:
        return None
    leaving = {other.uid: other for other in pods_to_clear(snapshot.ledger, request)} | {pod.uid: pod}
    verdicts = (decide_move(p, snapshot, request) for p in leaving.values() if p.namespace == pod.namespace)
    context = ReviewContext(snapshot, request)
    review_quotas([verdict for verdict in verdicts if isinstance(verdict, PlannedMove)], context)
    return next((found.message for found in context.blockers if found.pod == pod.name), None)


def _threat(
    snapshot: Snapshot, request: PlanRequest, bound: PodInfo, old: PodInfo, hold: PodInfo
) -> Misfit | None:
    """Returns a verdict if a waiting pod would preempt the replacement once every hold is handed over."""
    node, holds = bound.node or "", request.holds | {hold.uid}
    rivals = [
        rival
        for rival in preemption.contenders(snapshot, bound.priority)
        if rival.key != request.room_for and rival.uid not in request.waiting_members
        if preemption.could_use(snapshot, rival, node, holds) and preemption.is_stuck(snapshot, rival)
    ]
    if not rivals:
        return None
    pods = snapshot.ledger.pods
    with ExitStack() as stack:
        for other in [pods[uid] for uid in holds - {hold.uid} if uid in pods]:
            if moved := pods.get(other.annotations.get(names.HOLD_POD_ANNOTATION, "")):
                held = replace(other, stated=None)  # its devices, as numbers
                stand_in = replace(moved.sized_like(held), node=other.node, phase="Pending")
                stack.enter_context(what_if(snapshot, gone=[other], bound=[stand_in]))
        stack.enter_context(what_if(snapshot, gone=[hold, old], bound=[bound]))
        rival = preemption.preemptor(snapshot, rivals, bound)
    return preemption.threat(rival, bound) if rival else None
