"""Decides whether a gang may be restarted to make room for others, and counts what a plan restarts."""

from collections.abc import Iterable, Sequence

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.planner.eligibility.annotations import prohibition_for_others
from reberth.planner.eligibility.consent import ALWAYS, Consent
from reberth.planner.eligibility.gangs.restart import is_drained, through_member
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.solver.min_moves.problem import Cost
from reberth.workloads.gangs.gang import Gang


def restarted_by(moves: Iterable[PlannedMove]) -> list[PodInfo]:
    """Returns the moves' pods, and the members of their gangs that keep their nodes."""
    units = {move.unit: move.gang.running if move.gang else [move.pod] for move in moves}
    return [pod for pods in units.values() for pod in pods]


def cost_of_moves(ledger: Ledger, moves: Iterable[PlannedMove]) -> Cost:
    return _cost_of_pods(ledger, restarted_by(moves))


def cost_of_restart(ledger: Ledger, gang: Gang) -> Cost:
    return _cost_of_pods(ledger, gang.running)


def _cost_of_pods(ledger: Ledger, pods: Sequence[PodInfo]) -> Cost:
    return len(pods), sum(ledger.gpus(pod.requests) for pod in pods)


def why_gang_stays(
    pod: PodInfo, gang: Gang, consent: Consent, priority: int | None, request: PlanRequest
) -> Blocker | None:
    """Returns why this member's gang may not make room for a pod of this priority. Every member has a say."""
    if is_drained(gang, request):  # a partial plan has left it out
        return blocker(pod, Reason.NOT_MOVABLE, f"stays with {gang.title}. Lift what blocks its other pods.")
    if waiting := len(gang.members) - len(gang.running):  # no room would be kept for those
        cause = f"is in {gang.title}, which has {counted(waiting, 'pod')} with no node"
        return blocker(pod, Reason.NOT_MOVABLE, f"{cause}. Try again once it runs whole.")
    for member in gang.running:
        if found := _objection_of(member, consent, priority, request):
            return through_member(pod, gang, found)
    return None


def _objection_of(
    pod: PodInfo, consent: Consent, priority: int | None, request: PlanRequest
) -> Blocker | None:
    if why_not := prohibition_for_others(pod, request.now):
        return blocker(pod, Reason.DO_NOT_DISRUPT, f"{why_not}. Remove that, if it may make room.")
    if pod.node in request.avoid:
        message = f"could not come back to {pod.node}, which this plan may not use. Try again later."
    elif consent.given(pod, priority):
        return None
    elif priority is not None and pod.priority > priority:
        cause = f"has a priority of {pod.priority}, against {priority}"
        message = f"{cause}. Label every member {names.MOVABLE_LABEL}={ALWAYS}."
    else:
        message = f"does not consent. Label every member {names.MOVABLE_LABEL}=true."
    return blocker(pod, Reason.NOT_MOVABLE, message)
