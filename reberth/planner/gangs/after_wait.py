"""Warns, as a wait begins, of what onWaitTimeout: Move would do if the wait ran out at once."""

from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.moves import Action
from reberth.model.wording import counted
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs.review import gangs_of
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Plan

_IF_NOW = "If waitTimeout ran out now,"


def waits_for_pods(plan: Plan) -> bool:
    return any(move.action == Action.WAIT and not move.pod.terminating for move in plan.moves)


def carry_out(plan: Plan, snapshot: Snapshot, request: PlanRequest) -> PlanRequest:
    """Makes the plan's moves in the snapshot, and returns the request that would follow the wait."""
    made = [move for move in plan.moves if move.evicts]
    for move in made:
        if move.target:
            snapshot.put(replace(move.pod, node=move.target))
        else:
            snapshot.remove(move.pod.uid)
    drained = {move.unit for move in made if move.pod.node in request.nodes}
    return with_fields(
        request,
        wait_is_over=True,
        moves_made=request.moves_made + sum(bool(m.target) and m.unit not in drained for m in made),
        pinned=request.pinned.union(move.pod.uid for move in made),
    )


def outlook(plan: Plan, after_wait: Answer) -> list[str]:
    """Returns warnings for the plan, given the answer to the request that would follow its wait."""
    known = {(found.namespace, found.pod) for found in plan.left}
    if blockers := [found for found in after_wait.blockers if (found.namespace, found.pod) not in known]:
        return [f"{_IF_NOW} the drain would be blocked: {blockers[0]}"]
    return [
        f"{_IF_NOW} {gang.title} would restart whole: {counted(len(gang.running), 'pod')}."
        for gang in gangs_of(after_wait.moves if isinstance(after_wait, Plan) else [])
    ]
