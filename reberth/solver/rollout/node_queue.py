"""Groups the nodes that are yet to be emptied, so that a step tries a few of each sort and not all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from reberth.solver.rollout.problem import GONE, Pod, Problem, Step
from reberth.solver.rollout.state import State
from reberth.solver.rollout.tactics import Order, Tactics


class Shape(NamedTuple):
    """What nodes have in common that are about as hard to empty. CPU and memory are left aside."""

    free_gpus: int
    """What emptying such a node adds to the lasting room. Negative for one that takes no pods."""
    largest_pod: int
    largest_unit: int
    """How many of its members are on pending nodes."""
    may_pause: bool
    node_class: int | None
    """Set if rules between pods bear on these, which tend to depend on where they are."""
    pods: frozenset[tuple[object, int]]


class NodeQueue:
    """The nodes by region and shape. No GPU pod links two regions, so neither's room serves the other."""

    def __init__(self, state: State, tactics: Tactics) -> None:
        self._state, self._problem, self._tactics = state, state.problem, tactics
        self._region_of = _regions(state.problem)
        self._open_classes = frozenset[int]().union(
            *{pod.classes or frozenset() for pod in state.problem.pods}
        )
        self._queues: dict[int, dict[Shape, dict[int, None]]] = defaultdict(dict)  # by region
        self._shapes: dict[int, Shape] = {}
        self._left = Counter[int]()  # nodes, by region
        self._owing = [self._pending_members(unit) for unit in range(len(state.problem.units))]
        self._deferred = self._of_no_use_to_large_pods() if tactics.cautious else set()
        self._hopeless = _with_pinned_pods(state.problem, tactics.pausing)
        self._requeue(state.pending)

    def regions(self) -> list[int]:
        """Returns the regions that have nodes left, the one with the most first."""
        return [region for region, left in self._left.most_common() if left]

    def in_order(self, region: int) -> list[tuple[Shape, dict[int, None]]]:
        """Returns the region's shapes in the order in which to try them, each with its nodes."""

        def rank(entry: tuple[Shape, object]) -> tuple[int, ...]:
            shape = entry[0]
            first = {
                Order.EMPTIEST: (),
                Order.LARGEST_GANG: (-shape.largest_unit,),
                Order.LARGEST_POD: (shape.free_gpus <= 0, -shape.largest_pod),
            }
            return bool(shape.pods), *first[self._tactics.order], -shape.free_gpus, -shape.largest_unit

        return sorted(self._queues[region].items(), key=rank)

    def of_shape(self, region: int, shape: Shape) -> Iterable[int]:
        return self._queues[region].get(shape, ())

    def update(self, step: Step, sources: Iterable[int]) -> None:
        """Takes note of a step that has been finished, whose pods have left `sources`."""
        for unit in step.units:
            self._owing[unit] = self._pending_members(unit)
        members = (pod for unit in step.units for pod in self._problem.units[unit].members)
        self._requeue({*step.nodes, *sources, *(self._state.where[pod] for pod in members)} - {GONE})

    def release_deferred(self) -> bool:
        """Queues the nodes that were to wait for all others. Returns False if there are none."""
        deferred, self._deferred = self._deferred, set()
        self._requeue(deferred)
        return bool(deferred)

    def _requeue(self, nodes: Iterable[int]) -> None:
        for node in sorted(nodes):
            region = self._region(node)
            queue = self._queues[region]
            if old := self._shapes.pop(node, None):
                del queue[old][node]
                self._left[region] -= 1
                if not queue[old]:
                    del queue[old]
            if self._state.may_empty(node) and node not in self._deferred and node not in self._hopeless:
                shape = self._shapes[node] = self._shape_of(node)
                queue.setdefault(shape, {})[node] = None
                self._left[region] += 1

    def _shape_of(self, node: int) -> Shape:
        pods, units = [self._problem.pods[pod] for pod in self._state.on[node]], self._problem.units
        kinds = Counter(
            (pod.need[0], pod.classes, units[pod.unit].cost, self._owing[pod.unit]) for pod in pods
        )
        node_class = self._problem.nodes[node].node_class
        return Shape(
            free_gpus=self._state.free[node][0]
            if node_class in self._open_classes
            else -sum(p.need[0] for p in pods),
            largest_pod=max((pod.need[0] for pod in pods), default=0),
            largest_unit=max((self._owing[pod.unit] for pod in pods), default=0),
            may_pause=self._tactics.pausing and any(units[pod.unit].may_pause for pod in pods),
            node_class=node_class if any(pod.is_related for pod in pods) else None,
            pods=frozenset((kind, count if kind[0] else 1) for kind, count in kinds.items()),
        )

    def _of_no_use_to_large_pods(self) -> set[int]:
        """Returns the nodes with GPU pods that, once empty, could not take their region's largest pod."""
        state, pods, largest = self._state, self._problem.pods, Counter[int]()
        for pod in pods:
            largest[self._region(pod.node)] = max(largest[self._region(pod.node)], pod.need[0])

        def is_of_no_use(node: int) -> bool:
            used = sum(pods[pod].need[0] for pod in state.on[node])
            is_open = self._problem.nodes[node].node_class in self._open_classes
            return used > 0 and not (is_open and used + state.free[node][0] >= largest[self._region(node)])

        return set(filter(is_of_no_use, state.pending))

    def _region(self, node: int) -> int:
        return self._region_of[self._problem.nodes[node].node_class]

    def _pending_members(self, unit: int) -> int:
        return sum(self._state.where[pod] in self._state.pending for pod in self._problem.units[unit].members)


def _with_pinned_pods(problem: Problem, pausing: bool) -> set[int]:
    """Returns the nodes that no step can empty, since a pod of theirs may run on no other."""
    sizes = Counter(node.node_class for node in problem.nodes)

    def is_pinned(pod: Pod) -> bool:
        own = problem.nodes[pod.node].node_class
        return pod.classes is not None and not any(sizes[one] > (one == own) for one in pod.classes)

    must_move = (pod for pod in problem.pods if not (pausing and problem.units[pod.unit].may_pause))
    return {pod.node for pod in must_move if is_pinned(pod)}


def _regions(problem: Problem) -> list[int]:
    """Returns the region of each node class."""
    parents = list(range(1 + max((node.node_class for node in problem.nodes), default=0)))

    def root(node_class: int) -> int:
        while parents[node_class] != node_class:
            parents[node_class] = parents[parents[node_class]]
            node_class = parents[node_class]
        return node_class

    links, with_gpus = set(), {pod.node for pod in problem.pods if pod.need[0]}
    for pod in problem.pods:
        own, peer = problem.nodes[pod.node], problem.pods[problem.units[pod.unit].members[0]]
        links.add((own.node_class, frozenset([problem.nodes[peer.node].node_class])))
        if pod.classes and (pod.need[0] or pod.node not in with_gpus):
            links.add((own.node_class, pod.classes))
    for node_class, others in links:
        for other in others:
            parents[root(other)] = root(node_class)
    return [root(node_class) for node_class in range(len(parents))]
