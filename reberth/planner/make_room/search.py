"""Searches for moves of consenting pods that make room for a drain or a Defrag, or words the blockers."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice

from reberth.api.defrag import MOST_MOVES
from reberth.api.moves import MOST_EXTRA_MOVES, Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, figure
from reberth.model.wording import counted, listed
from reberth.planner.assignment.doubts import Doubts, except_for, placements_of
from reberth.planner.assignment.targets import NodesFor, Targets
from reberth.planner.make_room.advice import to_let_more_move, why_pods_stay
from reberth.planner.make_room.candidates import MaySlow
from reberth.planner.make_room.gangs import cost_of_moves, restarted_by
from reberth.planner.make_room.in_batches import room_in_batches
from reberth.planner.make_room.validate import Validator
from reberth.planner.optimize.fewer_affected import with_fewer_affected
from reberth.planner.optimize.gpu_speed import with_fewer_slowed
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, PlannedMove
from reberth.solver.min_moves.problem import Found
from reberth.solver.min_moves.search import fewest_moves
from reberth.solver.result import Expired, Unsolved
from reberth.workloads.gangs.gang import Gang

_MOST_RETRIES, _MOST_STEPS_OFF_TIER = 16, 200

Task = Callable[[Targets, MaySlow], Validator | Blocker]
"""Sets a search up for some targets."""
_MOST_NAMED = 10
_MOST_STEPS = 30
"""Bounds the search for a longer plan, which serves only to word the blocker."""


@dataclass(frozen=True)
class Effort:
    """How far a search for extra moves goes."""

    most: int | None = None
    """If set, plans with more extra moves are of no interest."""
    exhaustive: bool = True
    """If false, it has one round, and a refusal does not say why."""


_ALL = Effort()


def make_room(
    task: Task, targets: Targets, doubts: Doubts, expired: Expired, effort: Effort = _ALL
) -> Answer:
    """Returns the fewest moves that make the room, or why not. Doubtful nodes are a last resort."""
    request = targets.request
    if doubts.in_quarantine:  # such a node does not count as a free one either
        healthy = Targets(targets.snapshot, replace(request, avoid=request.avoid | doubts.in_quarantine))
        plan = _search(task, healthy, doubts, expired, replace(effort, exhaustive=False))
        if isinstance(plan, Plan):  # With those nodes, fewer moves might do.
            return replace(plan, optimal=not plan.moves)
    if request.policy.allow_partial:  # the partial plan, which is the fall-back, needs time too
        effort = replace(effort, exhaustive=False)
    return _search(task, targets, doubts, expired, effort)


def _search(task: Task, targets: Targets, doubts: Doubts, expired: Expired, effort: Effort) -> Answer:
    """Searches once for moves that make room."""
    request, exhaustive = targets.request, effort.exhaustive
    if isinstance(validator := task(targets, None), Blocker):
        return Infeasible([validator])
    most = max(request.policy.max_extra_moves - request.moves_made, 0)
    most = most if effort.most is None else min(most, effort.most)
    found = room_in_batches(validator, most, expired) or fewest_moves(
        validator.goal, validator, most, expired, exhaustive=exhaustive
    )
    if found is Unsolved.OUT_OF_TIME:
        return OutOfTime()
    if found is Unsolved.INFEASIBLE:
        return Infeasible(why_no_room(validator, most, expired) if exhaustive else [])
    fewest, wanting = validator.finished(found.plan, optimal=found.optimal), validator.movable.wanting
    plan = fewest
    for tier in doubts.tiers:
        plan, targets = _keep_off(tier, plan, wanting, most, task, targets, expired)
    more = len(restarted_by(plan.moves)) - len(restarted_by(fewest.moves))
    plan = replace(plan, optimal=fewest.optimal and more <= 0)
    return _avoid_slower_gpus(plan, found.cost[0] + more, targets, task, expired)


def _keep_off(
    tier: NodesFor,
    plan: Plan,
    wanting: Sequence[PodInfo],
    most: int,
    task: Task,
    targets: Targets,
    expired: Expired,
) -> tuple[Plan, Targets]:
    """Returns a plan of up to `most` extra moves with fewer pods on the tier, and targets that add none."""
    tries, steps = count(), count()

    def has_tried_enough() -> bool:  # during a rollout, nearly every node is on the tier
        return next(steps) >= _MOST_STEPS_OFF_TIER or expired()

    def affected(found: Plan) -> list[PodInfo]:
        placed = [*placements_of(found.moves), *zip(wanting, found.cleared, strict=False)]
        return [pod for pod, node in placed if node in tier(pod)]

    def plan_again(uids: frozenset[str]) -> Plan | None:
        if next(tries) >= _MOST_RETRIES or has_tried_enough():
            return None
        if isinstance(validator := task(targets.keeping_off(except_for(uids, tier)), None), Blocker):
            return None
        found = fewest_moves(validator.goal, validator, most, has_tried_enough, exhaustive=False)
        return None if isinstance(found, Unsolved) else validator.finished(found.plan, optimal=found.optimal)

    best = with_fewer_affected(plan, affected, plan_again, lambda uid: uid)
    return best, targets.keeping_off(except_for(frozenset(pod.uid for pod in affected(best)), tier))


def _avoid_slower_gpus(plan: Plan, most: int, targets: Targets, task: Task, expired: Expired) -> Plan:
    """Returns a plan of up to `most` extra moves, no costlier, with fewer pods on slower GPUs, or `plan`."""
    tries, preferred = count(), targets.preferred_names()

    def cost(moves: Sequence[PlannedMove]) -> tuple[int, ...]:
        on_preferred = sum(move.target in preferred for move in moves)
        return *cost_of_moves(targets.snapshot.ledger, moves), -on_preferred

    def plan_again(may_slow: frozenset[str]) -> Plan | None:
        if next(tries) >= _MOST_RETRIES or expired():
            return None
        if isinstance(validator := task(targets, may_slow), Blocker):
            return None
        found = fewest_moves(validator.goal, validator, most, expired, exhaustive=False)
        if isinstance(found, Unsolved) or cost(found.plan.moves) > cost(plan.moves):
            return None
        return validator.finished(found.plan, optimal=bool(plan.optimal))

    def role(uid: str) -> Hashable:
        pod = targets.snapshot.ledger.pods[uid]
        return pod.owner, pod.node, frozenset(pod.requests.items()), frozenset(pod.labels.items())

    return with_fewer_slowed(targets.snapshot, plan, plan_again, role)


def why_no_room(validator: Validator, most: int, expired: Expired) -> list[Blocker]:
    """Returns why no `most` moves reach the goal. The first blocker is the cause; the others name pods."""
    movable, goal = validator.movable, validator.goal
    if shortage := goal.total_shortage():
        return [not_enough_free(movable.resources[shortage[0]], *shortage[1:])]
    outranking, ways_out, caveat = to_let_more_move(movable)
    way_out = ", or ".join([*ways_out, "add a node"])
    way_out = f"{way_out[0].upper()}{way_out[1:]}.{caveat}"
    pods = (pod for node in range(len(goal.free)) for pod in movable.pods_on(node))
    if all(pod.key in movable.restarting for pod in pods):
        top = movable.top_priority
        rank = "" if top is None else f" and has a priority of {top} or less"
        message = (outranking or f"No pod that is free to move consents to it{rank}. ") + way_out
        return [Blocker(reason=Reason.NOTHING_MOVABLE, message=message)]

    objections = list(islice(why_pods_stay(movable), _MOST_NAMED))
    steps = count()
    ceiling = MOST_MOVES if movable.request.is_defrag and movable.groups else MOST_EXTRA_MOVES

    def has_tried_enough() -> bool:
        # Each limit on moves takes two steps, and a gang is of no use below its size.
        largest = max((group.cost[0] for group in movable.groups.values()), default=0)
        return next(steps) >= _MOST_STEPS + 2 * min(largest, ceiling) or expired()

    longer = fewest_moves(goal, validator, ceiling, has_tried_enough, exhaustive=False)
    if isinstance(longer, Found):
        extra = (move.gang for move in longer.plan.moves if move.pod.uid not in movable.restarting)
        found = too_many_moves(movable.request, longer.cost[0], filter(None, extra), optimal=longer.optimal)
        return [found, *objections]
    message = (
        f"No plan of up to {counted(most, 'move')} makes the room, with the pods that may move. "
        f"{outranking}{way_out}"
    )
    return [Blocker(reason=Reason.NO_PLACEMENT, message=message), *objections]


def too_many_moves(request: PlanRequest, needed: int, gangs: Iterable[Gang], *, optimal: bool) -> Blocker:
    made, most = request.moves_made, max(request.policy.max_extra_moves - request.moves_made, 0)
    field = "maxMoves" if request.is_defrag else "maxExtraMoves"
    allows = f"{most} more after the {made} made" if made else str(most)
    takes = f"It takes {counted(needed, 'move')}" if optimal else f"{needed} moves would do"
    if whole := {gang.key: f"all {len(gang.running)} pods of {gang.title}" for gang in gangs}:
        takes += f", counting {listed(list(whole.values()))}"
    message = f"{takes}, and {field} allows {allows}. Raise {field} to {made + needed}."
    return Blocker(reason=Reason.TOO_MANY_MOVES, message=message)


def not_enough_free(resource: str, needed: int, free: int) -> Blocker:
    message = (
        f"It takes {describe(resource, needed)}, and all usable nodes together have {figure(resource, free)} "
        "free, so no move can help. Add a node, or wait for pods to end."
    )
    return Blocker(reason=Reason.NOT_ENOUGH_FREE, message=message)
