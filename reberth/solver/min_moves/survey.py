"""What is known of the cluster before any move. Each fact is worked out when first wanted, and kept."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Generic

from reberth.solver.min_moves.problem import Goal, Mover, Resident, Rules, T
from reberth.solver.min_moves.rows import NEVER, fewest_adding_up, fewest_covering, fits, shortage
from reberth.solver.packing.problem import Row


class Survey(Generic[T]):
    def __init__(self, goal: Goal, rules: Rules[T]) -> None:
        self.goal, self.rules, self.free = goal, rules, goal.free
        nodes = range(len(goal.free))
        self._tightest = sorted(nodes, key=goal.free.__getitem__)
        self.widest = sorted(nodes, key=goal.free.__getitem__, reverse=True)
        """The nodes, from the most free GPUs down."""
        self.most_free = max(goal.free[self.widest[0]][0], 0) if nodes else 0
        self.emptiable = sorted(
            (len(pods), sum(pod.gpus for pod in pods), node, pods) for node, pods in goal.emptiable
        )
        self._residents: dict[int, list[Resident]] = {}
        self._movers: dict[str, Mover | None] = {}
        self._roomy: dict[Row, list[int]] = {}
        self._evictions: dict[tuple[Row, int, bool], int] = {}
        self._openings: dict[int, dict[int, int]] = {}

    def lacks_room_in_all(self) -> bool:
        """No move makes more room than it takes."""
        needs = zip(*(arrival.need for arrival in self.goal.arrivals), strict=True)
        return any(
            sum(needed) > sum([room[resource] for room in self.free if room[resource] > 0])
            for resource, needed in enumerate(needs)
        )

    def residents(self, node: int) -> Sequence[Resident]:
        """Smallest first, without those that have turned out not to be movable."""
        if node not in self._residents:
            self._residents[node] = sorted(self.rules.residents(node))
        return self._residents[node]

    def mover(self, pod: Resident) -> Mover | None:
        if pod.key not in self._movers:
            self._movers[pod.key] = self.rules.mover(pod)
            if self._movers[pod.key] is None:
                self._residents[pod.node] = [other for other in self.residents(pod.node) if other != pod]
        return self._movers[pod.key]

    def roomy(self, need: Row) -> Sequence[int]:
        """The nodes that have this much free, best fit first."""
        if need not in self._roomy:
            free = self.free
            start = bisect_left(self._tightest, need[0], key=lambda node: free[node][0]) if need[0] else 0
            self._roomy[need] = [node for node in self._tightest[start:] if fits(need, free[node])]
        return self._roomy[need]

    def evictions(self, need: Row, node: int, *, only_smaller: bool) -> int:
        """No fewer pods must leave the node before it has this much free."""
        key = need, node, only_smaller
        if key not in self._evictions:
            sizes = [pod.size for pod in self.residents(node) if not only_smaller or pod.size < need]
            self._evictions[key] = fewest_covering(sizes, shortage(need, self.free[node]))
        return self._evictions[key]

    def openings(self, gpus: int) -> dict[int, int]:
        """What it takes before any node has so many GPUs free, when none has now: moves, and their GPUs.

        Until then no pod of that size can move, so it is smaller pods that have to leave that node.
        """
        if gpus not in self._openings:
            found = self._openings[gpus] = {}
            for node in self.widest:
                missing = gpus - self.free[node][0]
                amounts = [pod.size[0] for pod in self.residents(node) if pod.size[0] < gpus]
                if (moves := fewest_adding_up(amounts, missing)) < NEVER:
                    found.setdefault(moves, missing)
                if moves == 1:
                    break
        return self._openings[gpus]
