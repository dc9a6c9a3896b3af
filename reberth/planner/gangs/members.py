"""Completes a plan with the members of its gangs that restart on the nodes that they have."""

from collections.abc import Sequence
from dataclasses import replace

from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove


def with_all_members(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> list[PlannedMove]:
    """Returns the moves, and after each gang's last one a move in place for each of its other members."""
    last, listed = {move.gang.key: move for move in moves if move.gang}, {move.pod.uid for move in moves}
    whole = []
    for move in moves:
        whole.append(move)
        if move.gang and last[move.gang.key] is move:
            for pod in (pod for pod in move.gang.running if pod.uid not in listed):
                if isinstance(own := decide_move(pod, snapshot, request), PlannedMove):
                    whole.append(replace(own, target=pod.node, wave=move.wave, sequence=move.sequence))
    return whole
