"""Indexes nodes by their free room, so that finding a pod's best fit does not look at every node."""

from bisect import bisect_left, insort
from collections.abc import Callable, Container, Iterator

from reberth.solver.rollout.problem import Row
from reberth.solver.rollout.state import State

_MOST_TRIED = 12
"""Of the nodes of one class with as many free GPUs, so many of the fullest and of the emptiest are tried."""


class RoomIndex:
    """The nodes for which `includes` is true. Call `update` for each one that changes."""

    def __init__(self, state: State, includes: Callable[[int], bool]) -> None:
        self._state, self._includes = state, includes
        self._nodes: dict[int, dict[int, list[tuple[int, int]]]] = {}  # by GPUs and class: CPU, and the node
        self._listed: dict[int, Row] = {}
        for node in range(len(state.free)):
            self.update(node)

    def update(self, node: int) -> None:
        node_class = self._state.problem.nodes[node].node_class
        if old := self._listed.pop(node, None):
            alike = self._nodes[old[0]][node_class]
            del alike[bisect_left(alike, (old[1], node))]
            if not alike:
                del self._nodes[old[0]][node_class]
        if self._includes(node):
            free = self._listed[node] = self._state.free[node]
            insort(self._nodes.setdefault(free[0], {}).setdefault(node_class, []), (free[1], node))

    def best_fit(
        self, pod: int, classes: Container[int], closed: Container[int] = (), *, emptiest_first: bool = False
    ) -> int | None:
        """Returns the fullest node of these classes that the pod fits, but for its own and the closed."""
        own, candidates = self._state.where[pod], self._candidates(pod, classes, emptiest_first)
        return self._state.first_fit(pod, (node for node in candidates if node != own and node not in closed))

    def _candidates(self, pod: int, classes: Container[int], emptiest_first: bool) -> Iterator[int]:
        gpus, cpu, *_ = self._state.problem.pods[pod].need
        for level in sorted((level for level in self._nodes if level >= gpus), reverse=emptiest_first):
            for node_class in sorted(filter(classes.__contains__, self._nodes[level])):
                alike = self._nodes[level][node_class]
                fullest = bisect_left(alike, (cpu, 0))
                emptiest = max(fullest + _MOST_TRIED, len(alike) - _MOST_TRIED)
                tried = alike[fullest : fullest + _MOST_TRIED] + alike[emptiest:]
                yield from (node for _, node in (reversed(tried) if emptiest_first else tried))

    def gpus_by_class(self) -> Iterator[tuple[int, int]]:
        """Yields a node class and some of its free GPUs, until all are counted."""
        for level, classes in self._nodes.items():
            yield from (
                (node_class, level * len(alike)) for node_class, alike in classes.items() if level > 0
            )
