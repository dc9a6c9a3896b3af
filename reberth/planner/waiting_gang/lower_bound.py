"""Bounds from below what it costs to give many pods room, so that a plan which meets the bound is proven."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

from reberth.solver.min_moves.problem import PodNeeds, RunningPod
from reberth.solver.min_moves.rows import NEVER, fewest_covering, fits, shortage
from reberth.solver.packing import Row

MOVE = 1 << 20
"""The cost of a move. A GPU that is moved costs 1, so fewer moves always win."""


class LowerBound:
    """Counts only the pods that must leave the newcomers' nodes, as if each had somewhere to go."""

    def __init__(self, free: Sequence[Row], pods_on: Callable[[int], Sequence[RunningPod]]) -> None:
        self._free, self._pods_on = free, pods_on
        self._steps = cache(self._steps_on)
        self.first = cache(lambda size, node: self.cost(size, node, 1))
        """The least cost of room for one pod of a size on a node, or NEVER."""

    def of(self, arrivals: Sequence[PodNeeds]) -> int:
        """Returns a cost that no plan for these pods is below, or NEVER if there is no plan."""
        kinds = Counter((needs.size, needs.allowed or frozenset()) for needs in arrivals)
        parts: list[tuple[frozenset[int], list[tuple[Row, frozenset[int]]]]] = []
        for kind in kinds:  # pods that share no node share no move either
            joined = [part for part in parts if not part[0].isdisjoint(kind[1])]
            parts = [part for part in parts if part not in joined]
            nodes = kind[1].union(*(part[0] for part in joined))
            parts.append((nodes, [kind, *(other for part in joined for other in part[1])]))
        total = 0
        for _, members in parts:
            costs = [self._for_copies(size, allowed, kinds[size, allowed]) for size, allowed in members]
            for size in {size for size, _ in members} if members[1:] else ():
                larger = [kind for kind in members if fits(size, kind[0])]
                nodes = frozenset[int]().union(*(allowed for _, allowed in larger))
                costs.append(self._for_copies(size, nodes, sum(kinds[kind] for kind in larger)))
            total += max(costs)
        return min(total, NEVER)

    def cost(self, size: Row, node: int, copies: int) -> int:
        """Returns the least cost of room for so many pods of this size on the node, or NEVER."""
        short = shortage(size, self._free[node], copies)
        if not any(short):
            return 0
        moves = fewest_covering([pod.size for pod in self._pods_on(node)], short)
        return NEVER if moves >= NEVER else moves * MOVE + short[0]

    def _for_copies(self, size: Row, nodes: frozenset[int], count: int) -> int:
        steps = sorted(step for node in nodes for step in self._steps(size, node, count))
        total = 0
        for _, copies, cost in steps:
            if copies >= count:
                return total + cost * count // copies
            total, count = total + cost, count - copies
        return NEVER

    def _steps_on(self, size: Row, node: int, most: int) -> list[tuple[float, int, int]]:
        """Returns the lower convex hull of the node's costs, as steps: the slope, more pods, more cost."""
        hull = [(0, 0)]
        for copies in range(1, most + 1):
            if (cost := self.cost(size, node, copies) if copies > 1 else self.first(size, node)) >= NEVER:
                break
            while hull[1:]:
                (x0, y0), (x1, y1) = hull[-2:]
                if (y1 - y0) * (copies - x0) < (cost - y0) * (x1 - x0):
                    break
                hull.pop()
            hull.append((copies, cost))
        return [((y1 - y0) / (x1 - x0), x1 - x0, y1 - y0) for (x0, y0), (x1, y1) in pairwise(hull)]
