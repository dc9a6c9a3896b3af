"""Checks all of a plan's moves together, against workloads, PodDisruptionBudgets and ResourceQuotas."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reberth.api.base import seconds
from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.other_drains import being_moved
from reberth.planner.eligibility.pdbs import review_budgets
from reberth.planner.eligibility.quotas import review_quotas
from reberth.planner.eligibility.surge import evicted_first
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


def too_many(count: int) -> Blocker | None:
    if count <= MOST_PODS:
        return None
    message = f"The nodes run {count} pods; one drain takes up to {MOST_PODS}. Drain fewer nodes at a time."
    return Blocker(reason=Reason.TOO_MANY_PODS, message=message)


def review_moves(moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest) -> Review:
    """Orders the moves, and finds what blocks them together. The pods must still be in place."""
    if refusal := too_many(len(moves)):
        return Review(list(moves), [refusal], [])
    objections, warnings, sets = _review_workloads(moves, snapshot, request)
    budgets = review_budgets(moves, snapshot, request)
    over_quota, in_turn = review_quotas(moves, snapshot.objects)
    return Review(
        _in_order(moves, [*sets, *budgets.queues, *in_turn], budgets.last),
        [*objections, *budgets.blockers, *over_quota],
        [
            *warnings,
            *budgets.warnings,
            *evicted_first(moves, snapshot.objects, request),
            *_slow_to_end(moves, request),
        ],
    )


def _review_workloads(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> tuple[list[Blocker], list[str], list[list[PlannedMove]]]:
    """Asks each workload's adapter. Returns blockers, warnings, and the moves that must go one at a time."""
    by_owner = defaultdict(list)
    for move in moves:
        if move.pod.owner and move.action in (Action.MOVE, Action.EVICT):
            by_owner[move.pod.namespace, move.pod.owner].append(move)
    blockers, warnings, queues = [], [], []
    elsewhere = partial(being_moved, ledger=snapshot.ledger, request=request)
    for (namespace, owner), group in by_owner.items():
        adapter, evicted = adapter_for(owner.group, owner.kind), [move for move in group if move.evicts]
        if adapter and evicted and (body := snapshot.objects.resolve(owner, namespace)):
            pods, neighbours = (
                [(m.pod, m.action) for m in evicted],
                snapshot.ledger.pods_in(namespace).values(),
            )
            found = adapter.review(body, Disruption(pods, len(group) - len(pods), neighbours, elsewhere))
            blockers += [blocker(*objection) for objection in found.objections]
            warnings += found.warnings
            queues += [evicted] * found.one_at_a_time
    return blockers, list(dict.fromkeys(warnings)), queues


def _slow_to_end(moves: Sequence[PlannedMove], request: PlanRequest) -> list[str]:
    limit = request.policy.pod_ready_timeout
    slowest = max((move.pod for move in moves if move.evicts), key=lambda pod: pod.grace, default=None)
    if slowest is None or slowest.grace <= max(seconds(limit), _USUAL_GRACE):
        return []
    return [
        f"{slowest.key} may take {slowest.grace} s to end, and a move fails after {limit}, which releases "
        "its room. Raise podReadyTimeout."
    ]


def _in_order(
    moves: Sequence[PlannedMove], queues: Sequence[Sequence[PlannedMove]], last: Collection[str]
) -> list[PlannedMove]:
    """Sorts the moves, and gives each queue a `sequence` number. Queues that share a pod become one."""
    numbers: dict[str, int] = {}
    for number, queue in enumerate(queue for queue in queues if len(queue) > 1):
        joined = {numbers.get(move.pod.uid) for move in queue}
        numbers |= {uid: number for uid, old in numbers.items() if old in joined}
        numbers |= {move.pod.uid: number for move in queue}
    queued = [replace(move, sequence=numbers[move.pod.uid]) for move in moves if move.pod.uid in numbers]
    # From the highest ordinal down, so that a pod that does not come back holds up no other.
    queued.sort(key=lambda move: (move.sequence, move.pod.uid in last, -ordinal_of(move.pod.name)))
    return [move for move in moves if move.pod.uid not in numbers] + queued
