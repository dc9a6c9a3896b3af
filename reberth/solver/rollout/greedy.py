"""Builds a rollout one step after another, in time that grows in line with the pool.

A step takes nodes whose pods can all go where they stay for good, and the emptiest first, since those add the
most room. Only where no node is like that does a pod restart twice: first to free a whole node, and last for
a gang that is larger than all the room there is.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reberth.solver.rollout.node_queue import NodeQueue, Shape
from reberth.solver.rollout.problem import Problem, Schedule, Step
from reberth.solver.rollout.room import RoomIndex
from reberth.solver.rollout.state import State
from reberth.solver.rollout.step_builder import StepBuilder
from reberth.solver.rollout.tactics import Order, Tactics

_TRIED_OF_A_SHAPE = 2


class _Outcome(NamedTuple):
    """What comes of adding a node to a step."""

    restarting_again: int
    """How many pods it leaves to restart once more."""
    settled: int
    """How many pods it brings where they stay for good."""


class _Option(NamedTuple):
    """A node that costs second restarts. Lower is better, field by field."""

    frees_no_room: bool
    cost: float
    unsettled: int
    used_gpus: int
    pausing: bool
    node: int
    shape: Shape
    outcome: _Outcome


def greedy_schedule(problem: Problem, tactics: Tactics) -> Schedule:
    state = State(problem)
    steps = list(_Greedy(state, tactics).steps())
    state.restore_relations()
    return Schedule.of(steps, problem)


class _Greedy:
    def __init__(self, state: State, tactics: Tactics) -> None:
        self._state, self._problem, self._tactics = state, state.problem, tactics
        self._lasting = RoomIndex(state, lambda node: node not in state.pending)
        self._passing = RoomIndex(state, state.pending.__contains__)
        self._queue = NodeQueue(state, tactics)
        state.on_change = self._index

    def steps(self) -> Iterator[Step]:
        state, queue = self._state, self._queue
        while True:
            # Only when stuck is every node tried. Those that fail go to the back, so that this stays rare.
            if step := self._next_step(_TRIED_OF_A_SHAPE) or self._next_step(None):
                sources = {state.where[pod] for pod in step.targets}
                state.finish(step)
                queue.update(step, sources)
                yield step
            elif not queue.release_deferred():
                return

    def _next_step(self, tried: int | None) -> Step | None:
        builder = StepBuilder(self._state, self._lasting, self._passing, cautious=self._tactics.cautious)
        regions = self._queue.regions()
        for region in regions:
            if not (builder.is_full or self._fill(builder, region, tried, pausing=False)):
                self._add_costly(builder, region, tried)
        for region in regions if self._tactics.pausing else ():
            self._fill(builder, region, tried, pausing=True)
        return builder.draft.to_step() if builder.draft.nodes else None

    def _fill(self, builder: StepBuilder, region: int, tried: int | None, *, pausing: bool) -> bool:
        """Adds the region's nodes that cost no second restart. Returns whether it added any."""
        draft, before = builder.draft, len(builder.draft.nodes)
        for shape, nodes in () if builder.is_full else self._queue.in_order(region):
            pauses = shape.may_pause and (pausing or self._tactics.order == Order.LARGEST_GANG)
            failed: list[int] = []
            for node in (node for node in nodes if node not in draft.nodes and (pauses or not pausing)):
                if builder.is_full or len(failed) == tried:
                    break
                if not (self._add(builder, node) or (pauses and self._add(builder, node, pausing=True))):
                    failed.append(node)
            for node in failed if tried is None else ():
                nodes[node] = nodes.pop(node)
            if builder.is_full:
                break
        return len(draft.nodes) > before

    def _add_costly(self, builder: StepBuilder, region: int, tried: int | None) -> None:
        """Adds the node that is cheapest in second restarts, unless a pause does the region as much good."""
        options, can_pause = [], False
        for shape, nodes in self._queue.in_order(region):
            for node in islice(nodes, tried):
                for pausing in (False, True) if shape.may_pause else (False,):
                    if (outcome := self._try(builder, node, pausing)) is None:
                        continue
                    if outcome.restarting_again:
                        options.append(self._option(shape, node, pausing, outcome))
                    elif shape.free_gpus > 0 or not self._tactics.frees_early:
                        return
                    else:
                        can_pause = True
        if options and not ((best := min(options)).frees_no_room and can_pause):
            added = self._add(builder, best.node, pausing=best.pausing, twice=True)
            if added and best.frees_no_room:
                self._add_alike(builder, region, best)

    def _option(self, shape: Shape, node: int, pausing: bool, outcome: _Outcome) -> _Option:
        cost = outcome.restarting_again / (max(shape.free_gpus, 1) if self._tactics.by_gain else 1)
        return _Option(
            shape.free_gpus <= 0, cost, -outcome.settled, -shape.free_gpus, pausing, node, shape, outcome
        )

    def _add_alike(self, builder: StepBuilder, region: int, first: _Option) -> None:
        """Adds other gangs' nodes that do as well as the first, as they can in racks of their own."""
        state, draft, failures = self._state, builder.draft, 0
        for node in self._queue.of_shape(region, first.shape):
            if builder.is_full or failures == _TRIED_OF_A_SHAPE:
                return
            if not any(self._problem.pods[pod].unit in draft.units for pod in state.on[node]):
                as_good = self._try(builder, node, first.pausing) == first.outcome
                failures += not (as_good and self._add(builder, node, pausing=first.pausing, twice=True))

    def _try(self, builder: StepBuilder, node: int, pausing: bool) -> _Outcome | None:
        """Returns what would come of adding the node, or None if it cannot be added."""
        state, draft, mark = self._state, builder.draft, self._state.mark()
        units, pods = len(draft.units), len(draft.targets)
        if not builder.add(node, pausing=pausing, twice=True):
            return None
        new = islice(draft.units, units, None)
        again = sum(self._problem.units[unit].cost for unit in new if draft.restarts_again(unit))
        targets = islice(draft.targets.values(), pods, None)
        settled = sum(target not in state.pending or target in draft.nodes for target in targets)
        state.roll_back(mark)
        return _Outcome(again, settled)

    def _add(self, builder: StepBuilder, node: int, *, pausing: bool = False, twice: bool = False) -> bool:
        draft, mark, units = builder.draft, self._state.mark(), len(builder.draft.units)
        if not builder.add(node, pausing=pausing, twice=twice):
            return False
        if len(draft.nodes) > self._problem.most_at_once:
            self._state.roll_back(mark)
            return False
        builder.add_vacated(list(islice(draft.units, units, None)))
        return True

    def _index(self, node: int) -> None:
        self._lasting.update(node)
        self._passing.update(node)
