"""Makes a partial plan: which pods go, where to, and why each of the others stays."""

from collections.abc import Callable
from dataclasses import replace

from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.explain import left_behind
from reberth.planner.assignment.targets import Targets, is_tied
from reberth.planner.optimize.gpu_speed import at_pace, slowed
from reberth.planner.optimize.improve import Improver
from reberth.planner.partial.choose_pods import Partial
from reberth.planner.partial.subset_review import Screening
from reberth.planner.request import MovePolicy
from reberth.planner.result import Plan
from reberth.planner.work_budget import WorkBudget


def plan_part(
    whole: Attempt,
    wary: Targets | None,
    screening: Screening,
    policy: MovePolicy,
    expired: Callable[[], bool],
) -> Plan:
    """`wary` are the targets without the nodes in quarantine, which are used only to move more pods."""
    partial, counting = Partial(whole, screening, expired), WorkBudget(expired)
    attempt, moves = partial.largest(counting)
    if wary and (safer := attempt.to(wary).within(WorkBudget(expired))) is not None:
        attempt, moves = attempt.to(wary), safer

    improver = Improver(moves, whole.targets, policy, expired)
    if improver.has_aim:
        improver.consider(attempt, moves)
        comparing = WorkBudget(expired)
        for other, found in partial.as_large(moves, comparing):
            if attempt.targets is not wary:
                improver.consider(other, found)
            elif (safer := other.to(attempt.targets).within(comparing)) is not None:
                improver.consider(other.to(attempt.targets), safer)
        if not comparing.complete:
            improver.cut_short()

    best = improver.best
    if slowed(whole.snapshot, best):
        chosen = screening.review(sorted(best, key=lambda move: move.pod.key)).moves
        best = at_pace(attempt.of(chosen), best, policy, expired)

    moving = {move.pod.uid for move in best}
    rest = [replace(move, sequence=None) for move in whole.relations.moves if move.pod.uid not in moving]
    rest.sort(key=lambda move: (-move.pod.priority, move.pod.key))
    free_to_go = screening.within_rations(rest, beside=best)
    free = {move.pod.uid for move in free_to_go}
    claims = Claims(whole.snapshot.objects)
    return Plan(
        best,
        left=[screening.objection(move) for move in rest if move.pod.uid not in free]
        + left_behind(best, free_to_go, whole.snapshot, whole.targets),
        unplaced=[move for move in free_to_go if move.replacement and not is_tied(move.replacement, claims)],
        optimal=counting.complete and bool(improver.optimal),
    )
