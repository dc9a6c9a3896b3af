"""Checks all of a plan's moves together, against workloads, PodDisruptionBudgets and ResourceQuotas."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reberth.api.base import seconds
from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.admission.denials import review_admission
from reberth.planner.eligibility.admission.quotas import review_quotas
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.budgets import review_gang_budgets
from reberth.planner.eligibility.gangs.review import for_whole_gangs, other_members, warn_of_gangs
from reberth.planner.eligibility.losses import warn_of_endless_waits, warn_of_losses
from reberth.planner.eligibility.pdbs import review_budgets
from reberth.planner.eligibility.shared_disks import review_shared_disks
from reberth.planner.eligibility.surge import warn_of_evicted_first
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.adapters import adapter_for
from reberth.workloads.base import Disruption
from reberth.workloads.stateful_set import ordinal_of

MOST_PODS = 1000
"""Each pod has an entry in the resource's status, which etcd bounds."""
_USUAL_GRACE = 30


@dataclass(frozen=True)
class Review:
    moves: list[PlannedMove]
    """All the moves that were given, in the order in which they have to go."""
    blockers: list[Blocker]
    warnings: list[str]


def too_many(leaving: int, in_place: int = 0) -> Blocker | None:
    """Returns a blocker if the pods that leave, and their gangs' other members, are too many for one plan."""
    if (count := leaving + in_place) <= MOST_PODS:
        return None
    pods = f"With their gangs, {count} pods would restart" if in_place else f"The nodes run {count} pods"
    message = f"{pods}; one drain takes up to {MOST_PODS}. Drain fewer nodes at a time."
    return Blocker(reason=Reason.TOO_MANY_PODS, message=message)


def review_moves(moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest) -> Review:
    """Orders the moves, and finds what blocks them together. The pods must still be in place.

    Of a gang, give the members that change node. All members are judged, and each given one is blocked
    by whatever blocks any.
    """
    everyone = [*moves, *other_members(moves, snapshot, request)]
    if refusal := too_many(len(moves), len(everyone) - len(moves)):
        return Review(list(moves), [refusal], [])
    alone, context = [move for move in moves if not move.gang], ReviewContext(snapshot, request)
    for check, judged in (
        (_review_workloads, everyone),
        (review_budgets, alone),
        (review_gang_budgets, everyone),
        (review_admission, everyone),
        (review_quotas, everyone),
        (review_shared_disks, moves),
        (warn_of_evicted_first, alone),
        (warn_of_gangs, moves),
        (warn_of_losses, everyone),
        (warn_of_endless_waits, alone),
        (_warn_of_slow_end, alone),
    ):
        check(judged, context)
    blockers = for_whole_gangs(context.blockers, moves)
    return Review(_in_order(moves, context), blockers, list(dict.fromkeys(context.warnings)))


def _review_workloads(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Records each workload's blockers and warnings for its evictions, and whether they go singly."""
    snapshot = context.snapshot
    by_owner = defaultdict(list)
    for move in moves:
        uncounted = move.stopped_by_owner or (move.gang and move.pod.uid in move.gang.excused)
        if move.pod.owner and move.action in (Action.MOVE, Action.EVICT) and not uncounted:
            by_owner[move.pod.namespace, move.pod.owner].append(move)
    for (namespace, owner), group in by_owner.items():
        adapter, evicted = adapter_for(owner.group, owner.kind), [move for move in group if move.evicts]
        if adapter and evicted and (body := snapshot.objects.resolve(owner, namespace)):
            pods = [(move.pod, _judged_as(move, snapshot)) for move in evicted]
            neighbours = snapshot.ledger.pods_in(namespace).values()
            disruption = Disruption(pods, len(group) - len(pods), neighbours, context.restarting)
            found = adapter.review(body, disruption)
            context.blockers += [blocker(*objection) for objection in found.objections]
            context.warnings += found.warnings
            context.queues += [evicted] * found.one_at_a_time


def _judged_as(move: PlannedMove, snapshot: Snapshot) -> Action:
    """Returns Move for a lone pod that is evicted for lack of room: no rule lets its Job fail."""
    return Action.MOVE if move.has_no_room and not gangs_in(snapshot).of(move.pod) else move.action


def _warn_of_slow_end(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    limit = context.request.policy.pod_ready_timeout
    slowest = max((move.pod for move in moves if move.evicts), key=lambda pod: pod.grace, default=None)
    if slowest and slowest.grace > max(seconds(limit), _USUAL_GRACE):
        context.warnings.append(
            f"{slowest.key} may take {slowest.grace} s to end, and a move fails after {limit}, which "
            "releases its room. Raise podReadyTimeout."
        )


def _in_order(moves: Sequence[PlannedMove], context: ReviewContext) -> list[PlannedMove]:
    """Sorts the moves, and numbers each set that must go one at a time. Sets sharing a pod are merged.

    A gang takes one turn, so there is no sequence of its members alone.
    """
    numbers: dict[str, int] = {}
    queues = ({move.unit for move in queue} for queue in context.queues)
    for number, queue in enumerate(queue for queue in queues if len(queue) > 1):
        joined = {numbers.get(unit) for unit in queue}
        numbers |= {unit: number for unit, old in numbers.items() if old in joined}
        numbers |= dict.fromkeys(queue, number)
    queued = [replace(move, sequence=numbers[move.unit]) for move in moves if move.unit in numbers]
    # From the highest ordinal down, so that a pod that does not come back holds up no other.
    queued.sort(key=lambda move: (move.sequence, move.pod.uid in context.last, -ordinal_of(move.pod.name)))
    return [move for move in moves if move.unit not in numbers] + queued
