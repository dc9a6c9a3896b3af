"""Makes a partial plan: which pods go, where to, and why each of the others stays."""

from dataclasses import replace

from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.assignment.explain import left_behind
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.assignment.targets import Targets, is_tied
from reberth.planner.optimize.gpu_speed import avoid_slower_gpus, slowed
from reberth.planner.optimize.improve import Improver
from reberth.planner.partial.choose_pods import PodChooser
from reberth.planner.partial.subset_review import SubsetReviewer
from reberth.planner.request import MovePolicy
from reberth.planner.result import Plan
from reberth.planner.work_budget import WorkBudget
from reberth.solver.result import Expired


def plan_partial(
    whole: TargetSearch,
    healthy: Targets | None,
    reviewer: SubsetReviewer,
    policy: MovePolicy,
    expired: Expired,
) -> Plan:
    """Returns the best partial plan. It keeps to the `healthy` targets unless others move more pods."""
    chooser, work = PodChooser(whole, reviewer, expired), WorkBudget(expired)
    search, moves = chooser.largest(work)
    if healthy and isinstance(safer := search.to(healthy).within(WorkBudget(expired)), list):
        search, moves = search.to(healthy), safer

    improver = Improver(moves, whole.targets, policy, expired)
    if improver.has_objective:
        improver.consider(search, moves)
        comparing = WorkBudget(expired)
        for other, found in chooser.as_large(moves, comparing):
            if search.targets is not healthy:
                improver.consider(other, found)
            elif isinstance(safer := other.to(search.targets).within(comparing), list):
                improver.consider(other.to(search.targets), safer)
        if not comparing.complete:
            improver.cut_short()

    best = improver.best
    if slowed(whole.snapshot, best):
        chosen = reviewer.review(sorted(best, key=lambda move: move.pod.key)).moves
        best = avoid_slower_gpus(search.of(chosen), best, policy, expired)

    moving = {move.pod.uid for move in best}
    rest = [replace(move, sequence=None) for move in whole.relations.moves if move.pod.uid not in moving]
    rest.sort(key=lambda move: (-move.pod.priority, move.pod.key))
    free_to_go = reviewer.within_limits(rest, beside=best)
    free = {move.pod.uid for move in free_to_go}
    claims = Claims(whole.snapshot.objects)
    return Plan(
        best,
        left=[reviewer.objection(move) for move in rest if move.pod.uid not in free]
        + left_behind(best, free_to_go, whole.snapshot, whole.targets),
        unplaced=[move for move in free_to_go if move.replacement and not is_tied(move.replacement, claims)],
        optimal=work.complete and bool(improver.optimal),
    )
