"""Finds the fewest moves by iterative deepening. Work is counted, not timed, so results are reproducible."""

from itertools import count

from reberth.solver.min_moves.depth_first import DepthFirstSearch, SearchLimits
from reberth.solver.min_moves.draft import ClusterIndex
from reberth.solver.min_moves.pools import some_pool_is_full
from reberth.solver.min_moves.problem import Found, MoveRules, RoomGoal, T
from reberth.solver.result import Expired, Unsolved

_WORK = 20_000
"""The work for one depth-first search of the first round. Each further round has four times as much."""
_WIDTH = 3


def fewest_moves(
    goal: RoomGoal, rules: MoveRules[T], most_moves: int, expired: Expired, *, exhaustive: bool = True
) -> Found[T] | Unsolved:
    """Searches for the fewest moves, then the fewest GPUs, moving no pod or group twice.

    Each round is a narrow search and then a full-width one. The first round to find a plan is the last, so
    every machine that has the time gives the same plan. Unless `exhaustive`, there is only one round.
    """
    if goal.total_shortage():
        return Unsolved.INFEASIBLE
    cluster = ClusterIndex(goal, rules)
    best: Found[T] | None = None

    def deepen(least: int, work: int, width: int | None) -> int:
        """Searches with a rising limit on moves. Returns the lowest limit not searched to the end."""
        nonlocal best
        limit = least
        while limit <= most_moves:
            search = DepthFirstSearch(cluster, SearchLimits(least, limit, work, width), best, expired)
            if search.run():
                least = limit + 1
            best = search.best
            if limit == most_moves or (best and (limit >= best.cost[0] or least <= limit)) or expired():
                break
            limit = limit + 1 if least > limit else min(most_moves, limit + 1 + limit // 3)
        return least

    work = _WORK + 2 * len(goal.free) + 100 * len(goal.arrivals) + 50 * goal.empty
    proven = 0
    for done in count():
        deepen(proven, work * 4**done, _WIDTH * 2**done)
        proven = deepen(proven, work * 4**done, None)
        if best:
            return Found(best.plan, best.cost, proven > best.cost[0] and not rules.inconclusive)
        if proven > most_moves and not rules.inconclusive:
            return Unsolved.INFEASIBLE
        if proven > most_moves or not exhaustive or expired():
            break
        if not done and some_pool_is_full(cluster, expired):  # not before, as it asks about every pod there
            return Unsolved.INFEASIBLE
    return Unsolved.OUT_OF_TIME
