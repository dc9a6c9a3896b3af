"""Adds an eviction to a partial plan for each pod that has nowhere to go, as `whenBlocked: Evict` asks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

from reberth.api.moves import Action
from reberth.planner.assignment.closed_room import with_sentence
from reberth.planner.gangs.members import merged_sequences
from reberth.planner.partial.subset_review import SubsetReviewer
from reberth.planner.result import Plan, PlannedMove

_NOT_SPARED = (
    "Nor is it evicted: its PodDisruptionBudget or its Job cannot spare it, or nothing would replace it."
)


def with_rest_evicted(
    plan: Plan, candidates: Sequence[PlannedMove], reviewer: SubsetReviewer, sources: Collection[str]
) -> Plan:
    """Returns the plan with those evictions at its end. `candidates` has the moves that it left out."""
    left = {(found.namespace, found.pod): found for found in plan.left}
    by_unit = defaultdict(list)
    for move in sorted(candidates, key=lambda move: move.pod.priority):
        pod = move.pod
        if (pod.namespace, pod.name) in left and pod.node in sources and move.action == Action.MOVE:
            by_unit[move.unit].append(
                PlannedMove(pod, Action.EVICT, retry_eviction=move.retry_eviction, has_no_room=True)
            )
    evictions = _allowed(list(by_unit.values()), plan.moves, reviewer)
    warnings, evicted = list(plan.warnings), {move.pod.uid for move in evictions}
    for pod in (move.pod for move in evictions):
        cause = left.pop((pod.namespace, pod.name)).first_sentence
        warnings.append(f"{pod.key} is evicted with no room held: it {cause}.")
    return replace(
        plan,
        moves=_in_turn(plan.moves, evictions, reviewer),
        left=[with_sentence(found, _NOT_SPARED) for found in left.values()],
        unplaced=[move for move in plan.unplaced if move.pod.uid not in evicted],
        warnings=warnings,
    )


def _allowed(
    units: Sequence[list[PlannedMove]], moves: Sequence[PlannedMove], reviewer: SubsetReviewer
) -> list[PlannedMove]:
    """Returns the evictions that are allowed beside the moves. Each unit, such as a gang's, goes whole."""
    if not reviewer.review([*moves, *chain(*units)]).blockers:
        return list(chain(*units))
    taken = list[PlannedMove]()
    for unit in units:
        if not reviewer.review([*moves, *taken, *unit]).blockers:
            taken += unit
    return taken


def _in_turn(
    moves: Sequence[PlannedMove], evictions: Sequence[PlannedMove], reviewer: SubsetReviewer
) -> list[PlannedMove]:
    """Returns the moves, and then the evictions, each in the sequence of the moves whose budget it shares."""
    evicted, wave = {move.pod.uid for move in evictions}, max((move.wave for move in moves), default=0)
    reviewed = reviewer.review([*moves, *evictions]).moves
    offset = 1 + max((move.sequence or 0 for move in moves), default=0)  # the review numbers its own from 0
    queued = (replace(m, sequence=m.sequence + offset) for m in reviewed if m.sequence is not None)
    sequences = merged_sequences([*moves, *queued])
    last = (replace(move, wave=wave) for move in reviewed if move.pod.uid in evicted)
    return [replace(move, sequence=sequences.get(move.unit)) for move in (*moves, *last)]
