"""An OrderedReady StatefulSet creates a pod only while all of its lower ones are Ready."""

from collections import defaultdict
from collections.abc import Sequence

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.objects import dig
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.other_drains import being_moved
from reberth.planner.eligibility.owners import controller_if, ordinal_of
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker


def review_ordered_sets(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> tuple[list[Blocker], list[list[PlannedMove]]]:
    """The blockers, and for each set the steps that must go one at a time."""
    by_set = defaultdict(list)
    for move in moves:
        owner = controller_if("StatefulSet", move.pod, snapshot.objects)
        if owner and move.evicts and owner["spec"].get("podManagementPolicy") != "Parallel":
            by_set[move.pod.namespace, move.pod.owner].append(move)
    return [found for group in by_set.values() for found in _stuck(group, snapshot, request)], list(
        by_set.values()
    )


def _stuck(group: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest) -> list[Blocker]:
    first = group[0].pod
    owner = controller_if("StatefulSet", first, snapshot.objects)
    name = dig(owner, "metadata", "name")
    siblings = [pod for pod in snapshot.ledger.pods_in(first.namespace).values() if pod.owner == first.owner]
    ready = {ordinal_of(pod) for pod in siblings if pod.ready and not pod.terminating}
    gap = dig(owner, "spec", "ordinals", "start", default=0)
    while gap in ready:
        gap += 1
    stuck = [move.pod for move in group if move.action == Action.MOVE and ordinal_of(move.pod) > gap]
    if not stuck or being_moved(siblings, snapshot.ledger, request):
        return []
    message = (
        f"would not be replaced while {name}-{gap} is not Ready, since StatefulSet {name} is OrderedReady. "
        f"Fix {name}-{gap} first."
    )
    return [blocker(pod, Reason.LOWER_POD_NOT_READY, message) for pod in stuck]
