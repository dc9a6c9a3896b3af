"""Builds a rollout one step after another, in time that grows in line with the pool.

A step takes nodes whose pods can all go where they stay for good, and the emptiest first, since those add the
most room. Only where no node is like that does a pod restart twice: first to free a whole node, and last for
a gang that is larger than all the room there is.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reberth.solver.rollout.problem import GONE, Problem, Schedule, Step
from reberth.solver.rollout.room import RoomIndex
from reberth.solver.rollout.state import State
from reberth.solver.rollout.step_builder import StepBuilder

_TRIED_OF_A_SHAPE = 2


class Tactics(NamedTuple):
    pausing: bool = False
    gangs_first: bool = False
    """If true, large gangs come before the nodes that add room."""
    frees_early: bool = False
    """If true, a first node is freed while there are still gangs to pause."""
    by_gain: bool = False
    """If true, second restarts are weighed against the room that they free."""


class _Shape(NamedTuple):
    """What nodes have in common that are about as hard to empty. CPU and memory are left aside."""

    free_gpus: int
    largest_unit: int
    """How many of its members are on pending nodes."""
    may_pause: bool
    pods: frozenset[tuple[object, int]]


def greedy_schedule(problem: Problem, tactics: Tactics) -> Schedule:
    state = State(problem)
    steps = list(_Greedy(state, tactics).steps())
    if problem.relations:  # they are told where the pods were
        state.on_change = lambda node: None
        state.roll_back(0)
    return Schedule.of(steps, problem)


class _Greedy:
    def __init__(self, state: State, tactics: Tactics) -> None:
        self._state, self._problem, self._tactics = state, state.problem, tactics
        self._lasting = RoomIndex(state, lambda node: node not in state.pending)
        self._passing = RoomIndex(state, state.pending.__contains__)
        state.on_change = self._index
        self._region_of = _regions(state.problem)
        self._queues: dict[int, dict[_Shape, dict[int, None]]] = defaultdict(dict)  # by region
        self._shapes: dict[int, _Shape] = {}
        self._left = Counter[int]()  # nodes, by region
        self._owing = [self._pending_members(unit) for unit in range(len(state.problem.units))]
        for node in sorted(state.pending):
            self._requeue(node)

    def steps(self) -> Iterator[Step]:
        # Only when stuck is every node tried. Those that fail go to the back, so that this stays rare.
        while step := self._next_step(_TRIED_OF_A_SHAPE) or self._next_step(None):
            sources = {self._state.where[pod] for pod in step.targets}
            self._state.finish(step)
            for unit in step.units:
                self._owing[unit] = self._pending_members(unit)
            members = (pod for unit in step.units for pod in self._problem.units[unit].members)
            for node in sorted(
                {*step.nodes, *sources, *(self._state.where[pod] for pod in members)} - {GONE}
            ):
                self._requeue(node)
            yield step

    def _next_step(self, tried: int | None) -> Step | None:
        builder, most = StepBuilder(self._state, self._lasting, self._passing), self._problem.most_at_once
        regions = [region for region, left in self._left.most_common() if left]
        for region in regions:
            if len(builder.draft.nodes) < most and not self._fill(builder, region, tried, pausing=False):
                self._get_started(builder, region, tried)
        for region in regions if self._tactics.pausing else ():
            self._fill(builder, region, tried, pausing=True)
        return builder.draft.to_step() if builder.draft.nodes else None

    def _fill(self, builder: StepBuilder, region: int, tried: int | None, *, pausing: bool) -> bool:
        """Adds the region's nodes that cost no second restart. Returns whether it added any."""
        draft, most, before = builder.draft, self._problem.most_at_once, len(builder.draft.nodes)
        for shape, nodes in self._in_order(region) if before < most else ():
            pauses = shape.may_pause and (pausing or self._tactics.gangs_first)
            failed: list[int] = []
            for node in (node for node in nodes if node not in draft.nodes and (pauses or not pausing)):
                if len(draft.nodes) >= most or len(failed) == tried:
                    break
                if not (self._add(builder, node) or (pauses and self._add(builder, node, pausing=True))):
                    failed.append(node)
            for node in failed if tried is None else ():
                nodes[node] = nodes.pop(node)
            if len(draft.nodes) >= most:
                break
        return len(draft.nodes) > before

    def _get_started(self, builder: StepBuilder, region: int, tried: int | None) -> None:
        """Adds the node that is cheapest in second restarts, unless a pause does the region as much good."""
        options, can_pause = [], False
        for shape, nodes in self._in_order(region):
            for node in islice(nodes, tried):
                for pausing in (False, True)[: 1 + shape.may_pause]:
                    if (outcome := self._try(builder, node, pausing)) is None:
                        continue
                    again, settled = outcome
                    if again:
                        cost = again / max(shape.free_gpus, 1) if self._tactics.by_gain else again
                        options.append(
                            (shape.free_gpus <= 0, cost, -settled, -shape.free_gpus, pausing, node)
                        )
                    elif shape.free_gpus > 0 or not self._tactics.frees_early:
                        return
                    else:
                        can_pause = True
        if options:
            gains_nothing, *_, pausing, node = min(options)
            if not (gains_nothing and can_pause):
                self._add(builder, node, pausing=pausing, twice=True)

    def _try(self, builder: StepBuilder, node: int, pausing: bool) -> tuple[int, int] | None:
        """Returns how many pods would restart again if the node were added, and how many would not."""
        state, draft, mark = self._state, builder.draft, self._state.mark()
        units, pods = len(draft.units), len(draft.targets)
        if not builder.add(node, pausing=pausing, twice=True):
            return None
        new = islice(draft.units, units, None)
        again = sum(self._problem.units[unit].cost for unit in new if draft.restarts_again(unit))
        targets = islice(draft.targets.values(), pods, None)
        settled = sum(target not in state.pending or target in draft.nodes for target in targets)
        state.roll_back(mark)
        return again, settled

    def _add(self, builder: StepBuilder, node: int, *, pausing: bool = False, twice: bool = False) -> bool:
        draft, mark, units = builder.draft, self._state.mark(), len(builder.draft.units)
        if not builder.add(node, pausing=pausing, twice=twice):
            return False
        if len(draft.nodes) > self._problem.most_at_once:
            self._state.roll_back(mark)
            return False
        builder.add_vacated(list(islice(draft.units, units, None)))
        return True

    def _in_order(self, region: int) -> list[tuple[_Shape, dict[int, None]]]:
        def rank(entry: tuple[_Shape, object]) -> tuple[int, ...]:
            shape = entry[0]
            order = -shape.free_gpus, -shape.largest_unit
            return bool(shape.pods), *(reversed(order) if self._tactics.gangs_first else order)

        return sorted(self._queues[region].items(), key=rank)

    def _requeue(self, node: int) -> None:
        region = self._region_of[self._problem.nodes[node].pool]
        queue = self._queues[region]
        if old := self._shapes.pop(node, None):
            del queue[old][node]
            self._left[region] -= 1
            if not queue[old]:
                del queue[old]
        if self._state.may_empty(node):
            shape = self._shapes[node] = self._shape_of(node)
            queue.setdefault(shape, {})[node] = None
            self._left[region] += 1

    def _shape_of(self, node: int) -> _Shape:
        pods, units = [self._problem.pods[pod] for pod in self._state.on[node]], self._problem.units
        kinds = Counter((pod.need[0], pod.pools, units[pod.unit].cost, self._owing[pod.unit]) for pod in pods)
        return _Shape(
            self._state.free[node][0],
            max((self._owing[pod.unit] for pod in pods), default=0),
            self._tactics.pausing and any(units[pod.unit].may_pause for pod in pods),
            frozenset((kind, count if kind[0] else 1) for kind, count in kinds.items()),
        )

    def _pending_members(self, unit: int) -> int:
        return sum(self._state.where[pod] in self._state.pending for pod in self._problem.units[unit].members)

    def _index(self, node: int) -> None:
        self._lasting.update(node)
        self._passing.update(node)


def _regions(problem: Problem) -> list[int]:
    """Returns each pool's region. No GPU pod links two regions, so neither's room serves the other."""
    parents = list(range(1 + max((node.pool for node in problem.nodes), default=0)))

    def root(pool: int) -> int:
        while parents[pool] != pool:
            parents[pool] = parents[parents[pool]]
            pool = parents[pool]
        return pool

    links, with_gpus = set(), {pod.node for pod in problem.pods if pod.need[0]}
    for pod in problem.pods:
        own, peer = problem.nodes[pod.node], problem.pods[problem.units[pod.unit].members[0]]
        links.add((own.pool, frozenset([problem.nodes[peer.node].pool])))
        if pod.pools and (pod.need[0] or pod.node not in with_gpus):
            links.add((own.pool, pod.pools))
    for pool, others in links:
        for other in others:
            parents[root(other)] = root(pool)
    return [root(pool) for pool in range(len(parents))]
