"""Where the pods are between a rollout's steps, and the step that is being put together."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from operator import add, le, sub

from reberth.solver.rollout.problem import GONE, Problem, Row, Step

Undo = Callable[[], object]


class State:
    """The nodes and pods of a problem. Every change is logged, so that `roll_back` can undo it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.free = [node.free for node in problem.nodes]
        self.where = [pod.node for pod in problem.pods]
        self.on: list[set[int]] = [set() for _ in problem.nodes]
        for pod, node in enumerate(self.where):
            self.on[node].add(pod)
        self.pending = set(problem.pending)
        self.log: list[Undo] = []
        self.on_change: Callable[[int], None] = lambda node: None
        """Called with each node whose room has changed, or that has been serviced."""

    def mark(self) -> int:
        return len(self.log)

    def roll_back(self, mark: int) -> None:
        while len(self.log) > mark:
            self.log.pop()()

    def restore_relations(self) -> None:
        """Tells the problem's relations where the pods were at first. The state is of no use afterwards."""
        if self.problem.relations:
            self.on_change = lambda node: None
            self.roll_back(0)

    def may_empty(self, node: int) -> bool:
        return node in self.pending and node not in self.problem.blocked

    def may_stay(self, pod: int) -> bool:
        """True if the pod could restart on the node that it is on."""
        own = self.problem.pods[pod]
        return own.may_stay or self.where[pod] != own.node

    def has_room(self, pod: int, node: int) -> bool:
        return all(map(le, self.problem.pods[pod].need, self.free[node]))

    def first_fit(self, pod: int, nodes: Iterable[int]) -> int | None:
        """Returns the first of the nodes that has room for the pod, and that the rules between pods allow."""
        roomy = (node for node in nodes if self.has_room(pod, node))
        if (relations := self.problem.relations) is None or not self.problem.pods[pod].is_related:
            return next(roomy, None)
        relations.move(pod, GONE)
        found = next((node for node in roomy if relations.allow(pod, node)), None)
        relations.move(pod, self.where[pod])
        return found

    def take_room(self, pod: int, node: int) -> None:
        """Takes the room of a pod that is to move there. Its old room stays taken until `finish`."""
        if node != GONE:
            self._set_free(node, tuple(map(sub, self.free[node], self.problem.pods[pod].need)))
        if relations := self.problem.relations:
            relations.move(pod, node)
            self.log.append(partial(relations.move, pod, self.where[pod]))

    def finish(self, step: Step) -> None:
        """Frees the room that the step's pods have left, and counts its nodes as serviced."""
        for pod, target in step.targets.items():
            if target != (source := self.where[pod]):
                self._put(pod, target)
                self.log.append(partial(self._put, pod, source))
                self._set_free(source, tuple(map(add, self.free[source], self.problem.pods[pod].need)))
        for node in step.nodes:
            self.pending.remove(node)
            self.on_change(node)
            self.log += [partial(self.on_change, node), partial(self.pending.add, node)]

    def _put(self, pod: int, node: int) -> None:
        if self.where[pod] != GONE:
            self.on[self.where[pod]].remove(pod)
        self.where[pod] = node
        if node != GONE:
            self.on[node].add(pod)

    def _set_free(self, node: int, free: Row) -> None:
        self.log.append(partial(self._write_free, node, self.free[node]))
        self._write_free(node, free)

    def _write_free(self, node: int, free: Row) -> None:
        self.free[node] = free
        self.on_change(node)


class Draft:
    """A step in the making. Its changes are in the state's log too."""

    def __init__(self, state: State) -> None:
        self._state, self._problem = state, state.problem
        self.nodes: dict[int, None] = {}
        self.targets: dict[int, int] = {}
        self.units: dict[int, tuple[int | None, ...]] = {}
        """Those that restart, each with the domain of each of its sets that stay together."""
        self.paused: dict[int, None] = {}
        self._arrivals = Counter[int]()
        self._drawn = Counter[int]()  # by budget

    def receives(self, node: int) -> bool:
        return self._arrivals[node] > 0

    def add_node(self, node: int) -> None:
        self.nodes[node] = None
        self._state.log.append(self.nodes.popitem)

    def add_unit(self, unit: int, domains: tuple[int | None, ...] = ()) -> None:
        self.units[unit] = domains
        self._state.log.append(self.units.popitem)

    def move(self, pod: int, node: int) -> None:
        self._state.take_room(pod, node)
        self._assign(pod, node)
        self._count(self._arrivals, node, 1)

    def pause(self, pod: int) -> bool:
        """Has the pod return to its node after the step. Returns False, and does nothing, if it may not."""
        unit = self._problem.units[number := self._problem.pods[pod].unit]
        if not (unit.may_pause and self._state.may_stay(pod)):
            return False
        if number not in self.paused:
            if any(
                self._drawn[budget] + pods > self._problem.budgets[budget] for budget, pods in unit.budgets
            ):
                return False
            for budget, pods in unit.budgets:
                self._count(self._drawn, budget, pods)
            self.paused[number] = None
            self._state.log.append(self.paused.popitem)
        self._assign(pod, self._state.where[pod])
        return True

    def node_after(self, pod: int) -> int:
        return self.targets.get(pod, self._state.where[pod])

    def restarts_again(self, unit: int) -> bool:
        """True if the step leaves a member on a node that a later step is to empty."""
        after = map(self.node_after, self._problem.units[unit].members)
        return any(node in self._state.pending and node not in self.nodes for node in after)

    def to_step(self) -> Step:
        return Step(tuple(sorted(self.nodes)), dict(self.targets), tuple(self.units), tuple(self.paused))

    def _assign(self, pod: int, node: int) -> None:
        self.targets[pod] = node
        self._state.log.append(self.targets.popitem)

    def _count(self, counter: Counter[int], key: int, amount: int) -> None:
        self._state.log.append(partial(counter.__setitem__, key, counter[key]))
        counter[key] += amount
