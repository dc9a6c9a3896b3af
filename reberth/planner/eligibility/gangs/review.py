"""Extends the review of a plan's moves to the members of its gangs that keep their nodes."""

from collections.abc import Sequence

from reberth.api.moves import Action, Blocker
from reberth.model.wording import counted
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.restart import Restart, restart_of, through_member
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove
from reberth.workloads.gangs.gang import Gang


def gangs_of(moves: Sequence[PlannedMove]) -> list[Gang]:
    """Returns each gang that the moves restart, once."""
    return list({move.gang.key: move.gang for move in moves if move.gang}.values())


def restarts_of(moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest) -> list[Restart]:
    """Returns the restart of each gang that the moves, which `decide_move` has allowed, belong to."""
    restarts = (restart_of(gang, snapshot, request) for gang in gangs_of(moves))
    return [restart for restart in restarts if isinstance(restart, Restart)]


def other_members(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> list[PlannedMove]:
    """Returns a move, with no target, for each running member of these moves' gangs that has none."""
    given, restarts = {move.pod.uid for move in moves}, restarts_of(moves, snapshot, request)
    return [move for restart in restarts for uid, move in restart.moves.items() if uid not in given]


def for_whole_gangs(blockers: list[Blocker], moves: Sequence[PlannedMove]) -> list[Blocker]:
    """Returns the blockers, with those of a gang's members given to each of its moves, and to no other."""
    gangs = {(pod.namespace, pod.name): gang.key for gang in gangs_of(moves) for pod in gang.members}
    given = {(move.pod.namespace, move.pod.name) for move in moves}
    first: dict[str, Blocker] = {}
    kept, blocked = [], set()
    for found in blockers:
        if (pod := (found.namespace or "", found.pod or "")) in gangs:
            first.setdefault(gangs[pod], found)
        if pod in given or pod not in gangs:
            kept.append(found)
            blocked.add(pod)
    return kept + [
        through_member(move.pod, move.gang, first[move.unit])
        for move in moves
        if move.gang and move.unit in first and (move.pod.namespace, move.pod.name) not in blocked
    ]


def warn_of_gangs(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Warns of members for which no room is kept, and of the gangs that an Evict rule takes a member from."""
    warn = context.warnings.append
    for gang in gangs_of(moves):
        context.warnings += gang.warnings
        if missing := gang.size - len(gang.running):
            warn(
                f"{gang.title} has {len(gang.running)} of its {gang.size} pods on nodes. No room is kept for "
                f"the other {missing}, and it may not start again without {'them' if missing > 1 else 'it'}."
            )
        if context.request.policy.surge:
            warn(f"{gang.title} is stopped first: SurgeFirst does not apply to a gang.")
    for move in moves:
        if move.action == Action.EVICT and move.evicts and (hit := gangs_in(context.snapshot).of(move.pod)):
            risk = (
                f"evicts members of {hit.title} with no room kept. All {counted(hit.size, 'pod')} may "
                "fail or restart, and others may take their room."
            )
            by_rule = f"A rule {risk} A rule that says Move restarts it whole."
            warn(f"The plan {risk}" if context.request.policy.evict_without_room else by_rule)
