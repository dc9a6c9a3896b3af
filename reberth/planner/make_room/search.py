"""Runs the search for extra moves, for a drain and for a Defrag alike."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import count

from reberth.api.moves import Blocker
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.make_room.explain import why_no_room
from reberth.planner.make_room.validate import Validator
from reberth.planner.optimize.gpu_speed import with_fewer_slowed
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, PlannedMove
from reberth.solver.min_moves.search import fewest_moves
from reberth.solver.result import Expired, Unsolved

_MOST_RETRIES = 16

Task = Callable[[PlanRequest, frozenset[str] | None], Validator | Blocker]
"""Sets a search up for a request. Only pods with the given UIDs may get a slower GPU; None lets all."""


def make_room(task: Task, request: PlanRequest, suspect: frozenset[str], expired: Expired) -> Answer:
    """Returns the fewest moves that do the task. It uses `suspect` nodes if no quick plan avoids them."""
    if suspect:
        plan = _search(task, replace(request, avoid=request.avoid | suspect), expired, exhaustive=False)
        if isinstance(plan, Plan):  # With those nodes, fewer moves might do.
            return replace(plan, optimal=not plan.moves)
    # Where a partial plan is the fall-back, it needs time too.
    return _search(task, request, expired, exhaustive=not request.policy.allow_partial)


def _search(task: Task, request: PlanRequest, expired: Expired, *, exhaustive: bool) -> Answer:
    """Searches once. Only an exhaustive search says why it failed, since the others have a fall-back."""
    if isinstance(validator := task(request, None), Blocker):
        return Infeasible([validator])
    most = max(request.policy.max_extra_moves - request.moves_made, 0)
    found = fewest_moves(validator.goal, validator, most, expired, exhaustive=exhaustive)
    if found is Unsolved.OUT_OF_TIME:
        return OutOfTime()
    if found is Unsolved.INFEASIBLE:
        return Infeasible(why_no_room(validator, most, expired) if exhaustive else [])
    plan = validator.finished(found.plan, optimal=found.optimal)
    return _avoid_slower_gpus(plan, found.cost[0], validator.movable, task, expired)


def _avoid_slower_gpus(plan: Plan, most: int, movable: MovablePods, task: Task, expired: Expired) -> Plan:
    """Returns a plan that slows fewer pods and costs no more, or else `plan`, with its `most` extra moves."""
    tries, preferred = count(), movable.targets.preferred_names()

    def cost(moves: Sequence[PlannedMove]) -> tuple[int, ...]:
        gpus = sum(movable.snapshot.ledger.gpus(move.pod.requests) for move in moves)
        return len(moves), gpus, -sum(move.target in preferred for move in moves)

    def plan_again(may_slow: frozenset[str]) -> Plan | None:
        if next(tries) >= _MOST_RETRIES or expired():
            return None
        if isinstance(validator := task(movable.request, may_slow), Blocker):
            return None
        found = fewest_moves(validator.goal, validator, most, expired, exhaustive=False)
        if isinstance(found, Unsolved) or cost(found.plan.moves) > cost(plan.moves):
            return None
        return validator.finished(found.plan, optimal=bool(plan.optimal))

    def role(uid: str) -> Hashable:
        pod = movable.snapshot.ledger.pods[uid]
        return pod.owner, pod.node, frozenset(pod.requests.items()), frozenset(pod.labels.items())

    return with_fewer_slowed(movable.snapshot, plan, plan_again, role)
