"""Searches every rollout of a small pool, by branch and bound from a schedule that is known."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations

from reberth.solver.result import Expired
from reberth.solver.rollout.problem import GONE, Cost, Problem, Schedule, Step
from reberth.solver.rollout.state import Draft, State

_MOST_OTHER_NODES = 12


class _OutOfWork(Exception):
    pass


def best_schedule(problem: Problem, known: Schedule, expired: Expired) -> Schedule:
    """Returns the best schedule that it finds before `expired`, which it asks at every branch."""
    state = State(problem)
    search = _Search(state, known, expired)
    try:
        search.explore(Cost(len(problem.pending - problem.blocked)))
    except _OutOfWork:
        state.restore_relations()
        return search.best
    return search.best._replace(optimal=search.has_all_nodes)


class _Search:
    def __init__(self, state: State, known: Schedule, expired: Expired) -> None:
        self._state, self._problem, self._expired = state, state.problem, expired
        self.best = known
        self._steps: list[Step] = []
        self._seen: dict[Hashable, Cost] = {}
        self._kinds = _kinds(state.problem)
        others = [
            node for node in range(len(state.free)) if not state.may_empty(node) and self._is_of_use(node)
        ]
        others.sort(key=state.free.__getitem__, reverse=True)
        self.has_all_nodes = len(others) <= _MOST_OTHER_NODES
        self._nodes = [*others[:_MOST_OTHER_NODES], *sorted(filter(state.may_empty, state.pending))]

    def _is_of_use(self, node: int) -> bool:
        node_class, state = self._problem.nodes[node].node_class, self._state
        pods = enumerate(self._problem.pods)
        return bool(state.on[node]) or any(
            node_class in (p.classes or ()) and state.has_room(i, node) for i, p in pods
        )

    def explore(self, cost: Cost) -> None:
        """Tries every next step, given what the steps so far have cost."""
        state, problem = self._state, self._problem
        if cost < self.best.cost:
            self.best = Schedule(list(self._steps), cost)
        key = frozenset(Counter(map(self._likeness, self._nodes)).items())
        if key in self._seen and self._seen[key] <= cost:
            return
        self._seen[key] = cost
        left = [node for node in self._nodes if state.may_empty(node)]
        owed = self._cost_of({problem.pods[pod].unit for node in left for pod in state.on[node]})
        for nodes in self._choices(left):
            steps = cost.steps + 1 + -(-(len(left) - len(nodes)) // problem.most_at_once)
            if (least := Cost(0, cost.restarts + owed, steps, cost.pods_paused)) >= self.best.cost:
                return  # smaller steps come later, and are no better
            mark, draft = state.mark(), Draft(state)
            for node in nodes:
                draft.add_node(node)
            for step in self._placements(draft, self._pods_of(draft), least, frozenset()):
                inner = state.mark()
                state.finish(step)
                self._steps.append(step)
                self.explore(cost.plus(step, problem))
                self._steps.pop()
                state.roll_back(inner)
            state.roll_back(mark)

    def _choices(self, left: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """Yields the sets of nodes that a step could take, the largest first, and of like sets only one."""
        firsts: dict[Hashable, int] = {}
        alike = {node: firsts.setdefault(self._likeness(node), node) for node in left}
        for size in range(min(self._problem.most_at_once, len(left)), 0, -1):
            sets = {tuple(sorted(map(alike.__getitem__, nodes))): nodes for nodes in combinations(left, size)}
            yield from sets.values()

    def _pods_of(self, draft: Draft) -> list[int]:
        """Adds the units that the step restarts, and returns their pods, the largest first."""
        pods = self._problem.pods
        for unit in sorted({pods[pod].unit for node in draft.nodes for pod in self._state.on[node]}):
            draft.add_unit(unit)
        members = (pod for unit in draft.units for pod in self._problem.units[unit].members)
        return sorted(members, key=lambda pod: (pods[pod].need, self._kinds[pod]), reverse=True)

    def _placements(
        self, draft: Draft, pods: list[int], least: Cost, again: frozenset[int]
    ) -> Iterator[Step]:
        """Yields each way to place these pods. `again` has the units that are known to restart once more."""
        state, problem = self._state, self._problem
        if self._expired():
            raise _OutOfWork
        restarts, paused = (
            least.restarts + self._cost_of(again),
            least.pods_paused + self._cost_of(draft.paused),
        )
        if (0, restarts, least.steps, paused) >= self.best.cost:
            return
        if not pods:
            if all(self._stays_together(draft, unit) for unit in draft.units):
                yield draft.to_step()
            return
        pod, mark = pods[0], state.mark()
        for node in self._targets(draft, pod):
            if node != state.where[pod]:
                draft.move(pod, node)
            elif node in draft.nodes and not draft.pause(pod):
                continue
            is_passing = state.may_empty(node) and node not in draft.nodes
            more = again | {problem.pods[pod].unit} if is_passing else again
            yield from self._placements(draft, pods[1:], least, more)
            state.roll_back(mark)

    def _targets(self, draft: Draft, pod: int) -> list[int]:
        """Returns the nodes that the pod could have after the step, and of like ones only one."""
        state, own, here = self._state, self._problem.pods[pod], self._state.where[pod]
        if own.classes is None:
            return [GONE]
        if here not in state.pending and state.may_stay(pod) and not self._problem.units[own.unit].together:
            return [here]
        # `_likeness` knows neither of pods that arrive on a node in this step, nor of members that leave it.
        told_apart = {state.where[other] for other in draft.targets} | {
            node
            for other, node in draft.targets.items()
            if node in state.pending or self._problem.units[self._problem.pods[other].unit].members[1:]
        }
        found = {
            (self._likeness(node), node if node in told_apart else None): node
            for node in self._nodes
            if node != here
            and node not in draft.nodes
            and self._problem.nodes[node].node_class in own.classes
            if not (own.moves_once and node in state.pending) and state.first_fit(pod, [node]) is not None
        }
        return sorted([*found.values(), *[here] * state.may_stay(pod)], key=state.may_empty)

    def _stays_together(self, draft: Draft, unit: int) -> bool:
        nodes = self._problem.nodes
        for members, domains in self._problem.units[unit].together:
            used = {domains[nodes[draft.node_after(pod)].node_class] for pod in members}
            if len(used) > 1 or None in used:
                return False
        return True

    def _likeness(self, node: int) -> Hashable:
        """Returns a key that is equal for nodes which can take each other's place from now on."""
        state = self._state
        if self._problem.relations:
            return node, node in state.pending, frozenset(state.on[node])
        pending, units, pods = node in state.pending, self._problem.units, self._problem.pods
        matter = (pod for pod in state.on[node] if pending or len(units[pods[pod].unit].members) > 1)
        kinds = sorted((self._kinds[pod], state.may_stay(pod)) for pod in matter)
        return self._problem.nodes[node].node_class, pending, state.may_empty(node), state.free[node], *kinds

    def _cost_of(self, units: Iterable[int]) -> int:
        return sum(self._problem.units[unit].cost for unit in units)


def _kinds(problem: Problem) -> list[int]:
    """Returns a number for each pod, equal for those that can take each other's place."""
    numbers: dict[Hashable, int] = {}

    def kind(index: int) -> Hashable:
        pod = problem.pods[index]
        unit = problem.units[pod.unit]
        if len(unit.members) == 1:
            return pod.need, pod.classes, pod.moves_once, unit.cost, unit.may_pause, unit.budgets
        return pod.need, pod.classes, pod.unit, tuple(index in each.members for each in unit.together)

    return [numbers.setdefault(kind(index), len(numbers)) for index in range(len(problem.pods))]
