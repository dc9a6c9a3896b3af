"""Finds the fewest moves by iterative deepening. Work is counted, not timed, so results are reproducible."""

from typing import Generic

from reberth.solver.min_moves.depth_first import DepthFirstSearch, SearchLimits
from reberth.solver.min_moves.draft import ClusterIndex
from reberth.solver.min_moves.pools import RoomOnly, goals_by_pool, least_for_alike, some_pool_is_full
from reberth.solver.min_moves.problem import Found, MoveRules, RoomGoal, Solution, T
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
    search, by_pool = _Rounds(cluster, expired), list[_Rounds[Solution]]()
    while True:
        search.run_one(most_moves)
        if best := search.best:
            return Found(best.plan, best.cost, search.proven > best.cost[0] and not rules.inconclusive)
        if search.proven > most_moves:
            return Unsolved.OUT_OF_TIME if rules.inconclusive else Unsolved.INFEASIBLE
        if not exhaustive or expired():
            return Unsolved.OUT_OF_TIME
        if search.done == 1:  # and not before, as these ask about every pod of a pool
            if some_pool_is_full(cluster, expired):
                return Unsolved.INFEASIBLE
            goals = goals_by_pool(cluster, expired)
            by_pool = [_Rounds(ClusterIndex(own, RoomOnly(cluster)), expired) for own in goals]
        for pool in by_pool:
            if not (pool.best and pool.proven >= pool.best.cost[0]):
                pool.run_one(most_moves - sum(other.least for other in by_pool if other is not pool))
        if (least := sum(pool.least for pool in by_pool)) > most_moves:
            return Unsolved.INFEASIBLE
        search.proven = max(search.proven, least)


class _Rounds(Generic[T]):
    """The rounds of the search for one goal, and what they have shown so far."""

    def __init__(self, cluster: ClusterIndex[T], expired: Expired) -> None:
        self._cluster, self._expired = cluster, expired
        self.best: Found[T] | None = None
        self.done = 0
        self.proven = 0
        """The lowest limit on moves that is not ruled out, or searched to the end."""

    @property
    def least(self) -> int:
        """No plan has fewer moves."""
        return min(self.proven, self.best.cost[0]) if self.best else self.proven

    def run_one(self, most_moves: int) -> None:
        goal = self._cluster.goal
        if not self.done:
            self.proven = least_for_alike(self._cluster, most_moves)
        work = (_WORK + 2 * len(goal.free) + 100 * len(goal.arrivals) + 50 * goal.empty) * 4**self.done
        self._deepen(most_moves, work, _WIDTH * 2**self.done)
        self.proven = self._deepen(most_moves, work, None)
        self.done += 1

    def _deepen(self, most_moves: int, work: int, width: int | None) -> int:
        """Searches with a rising limit on moves. Returns the lowest limit not searched to the end."""
        limit = least = self.proven
        while limit <= most_moves:
            limits = SearchLimits(least, limit, work, width)
            search = DepthFirstSearch(self._cluster, limits, self.best, self._expired)
            if search.run():
                least = limit + 1
            self.best = best = search.best
            if limit == most_moves or (best and (limit >= best.cost[0] or least <= limit)) or self._expired():
                break
            limit = limit + 1 if least > limit else min(most_moves, limit + 1 + limit // 3)
        return least
