"""Answers the search's questions about the cluster before any move. Answers are worked out once."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Generic

from reberth.solver.min_moves.problem import (
    NEVER,
    Goal,
    MoveRules,
    PodNeeds,
    RunningPod,
    T,
    fewest_adding_up,
    fewest_covering,
    fits,
)
from reberth.solver.packing.problem import Row


class ClusterIndex(Generic[T]):
    def __init__(self, goal: Goal, rules: MoveRules[T]) -> None:
        self.goal, self.rules, self.free = goal, rules, goal.free
        nodes = range(len(goal.free))
        self._tightest = sorted(nodes, key=goal.free.__getitem__)
        self.emptiest = sorted(nodes, key=goal.free.__getitem__, reverse=True)
        """The nodes, from the most free GPUs down."""
        self.most_free = max(goal.free[self.emptiest[0]][0], 0) if nodes else 0
        self.nodes_by_free = dict(Counter([goal.free[node][0] for node in self.emptiest]))
        """How many nodes have each number of GPUs free, from the most down."""
        self.emptiable = sorted(
            (len(pods), sum(pod.gpus for pod in pods), node, pods) for node, pods in goal.emptiable
        )
        self._pods: dict[int, list[RunningPod]] = {}
        self._needs: dict[str, PodNeeds | None] = {}
        self.with_room, self.evictions = cache(self._with_room), cache(self._evictions)
        self.cost_of_freeing = cache(self._cost_of_freeing)

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        """Returns the node's pods, smallest first, without those that have turned out not to be movable."""
        if node not in self._pods:
            self._pods[node] = sorted(self.rules.pods_on(node))
        return self._pods[node]

    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        if pod.key not in self._needs:
            self._needs[pod.key] = self.rules.needs_of(pod)
            if self._needs[pod.key] is None:
                self._pods[pod.node] = [other for other in self.pods_on(pod.node) if other != pod]
        return self._needs[pod.key]

    def _with_room(self, need: Row) -> Sequence[int]:
        """Returns the nodes that have this much free, best fit first."""
        free = self.free
        start = bisect_left(self._tightest, need[0], key=lambda node: free[node][0]) if need[0] else 0
        return [node for node in self._tightest[start:] if fits(need, free[node])]

    def _evictions(self, need: Row, node: int, *, only_smaller: bool) -> int:
        """Returns a lower bound on the pods that must leave the node before it has this much free."""
        sizes = [pod.size for pod in self.pods_on(node) if not only_smaller or pod.size < need]
        short = [max(n - free, 0) if n else 0 for n, free in zip(need, self.free[node], strict=False)]
        return fewest_covering(sizes, short)

    def _cost_of_freeing(self, gpus: int) -> dict[int, int]:
        """Returns the ways to get `gpus` GPUs free on one node, as GPUs to move by number of moves.

        No node has that many now. So no pod of that size can move yet, and only smaller pods can leave.
        """
        found: dict[int, int] = {}
        for node in self.emptiest:
            missing = gpus - self.free[node][0]
            amounts = [pod.size[0] for pod in self.pods_on(node) if pod.size[0] < gpus]
            if (moves := fewest_adding_up(amounts, missing)) < NEVER:
                found.setdefault(moves, missing)
            if moves == 1:
                break
        return found
