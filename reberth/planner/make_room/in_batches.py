"""Frees many nodes a few at a time, where the search for the fewest moves has too many choices to try."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count

from reberth.planner.make_room.validate import Validator
from reberth.planner.result import Plan
from reberth.solver.min_moves.problem import (
    Cost,
    Found,
    Group,
    MoveRules,
    PodNeeds,
    RoomGoal,
    RunningPod,
    Solution,
)
from reberth.solver.min_moves.rows import minus, plus
from reberth.solver.min_moves.search import fewest_moves
from reberth.solver.result import Expired, Unsolved

BATCH = 8
"""The most nodes that one search frees. A goal of no more is left to the exact search."""
_STEPS = 120
"""Bounds each search, as a number of looks at the clock."""


def room_in_batches(validator: Validator, most: int, expired: Expired) -> Found[Plan] | None:
    """Returns a plan if the goal is to free many nodes, and a short search or batches find one."""
    goal, was_inconclusive = validator.goal, validator.inconclusive
    if goal.empty - sum(not pods for _, pods in goal.emptiable) <= BATCH:
        return None
    if isinstance(found := fewest_moves(goal, validator, most, _bounded(expired), exhaustive=False), Found):
        return found
    plans = (plan for nodes, plan in batches(validator, most, expired) if nodes == goal.empty)
    whole = None if found is Unsolved.INFEASIBLE else next(plans, None)
    validator.inconclusive = was_inconclusive
    return whole


def batches(validator: Validator, most: int, expired: Expired) -> Iterator[tuple[int, Found[Plan]]]:
    """Yields ever longer plans, each with the number of nodes that are free after it, up to the goal's."""
    rest = _Rest(validator)
    for size in BATCH, 2, 1:
        while (left := validator.goal.empty - len(rest.done.emptied)) > 0 and not expired():
            goal = rest.goal(min(size, left))
            found = fewest_moves(goal, rest, most - rest.cost[0], _bounded(expired), exhaustive=False)
            if isinstance(found, Unsolved):
                break
            rest.add(found.plan[0], found.cost)
            yield len(rest.done.emptied), Found(found.plan[1], rest.cost)


def _bounded(expired: Expired) -> Expired:
    steps = count()
    return lambda: next(steps) >= _STEPS or expired()


class _Rest(MoveRules[tuple[Solution, Plan]]):
    """The cluster and the rules after the batches so far. No pod or gang moves twice."""

    def __init__(self, whole: Validator) -> None:
        self._whole, self._free, self._emptiable = whole, list(whole.goal.free), dict(whole.goal.emptiable)
        self._pods_on, self._needs_of = cache(whole.pods_on), cache(whole.needs_of)
        self._staying: set[RunningPod] = set()
        self.done, self.cost = Solution((), (), ()), (0, 0)
        self.add(Solution((), (), tuple(node for node, pods in whole.goal.emptiable if not pods)), (0, 0))

    def goal(self, nodes: int) -> RoomGoal:
        emptiable = [one for one in self._emptiable.items() if self._staying.isdisjoint(one[1])]
        return RoomGoal(self._free.copy(), emptiable=emptiable, empty=nodes)

    def add(self, batch: Solution, cost: Cost) -> None:
        self.done, self.cost = self._with(batch), (self.cost[0] + cost[0], self.cost[1] + cost[1])
        for pod, need, target in batch.moves:
            self._free[target] = minus(self._free[target], need)
            self._free[pod.node] = plus(self._free[pod.node], pod.size)
            if pod.node in self._emptiable:
                self._emptiable[pod.node] = [other for other in self._emptiable[pod.node] if other != pod]
            if need[0]:
                self._emptiable.pop(target, None)
            self._staying.update(group.pods if (group := self.group_of(pod)) else [pod])
        for node in batch.emptied:
            self._free[node] = tuple(0 for _ in self._free[node])
            self._staying.update(self._pods_on(node))
            del self._emptiable[node]

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        return [pod for pod in self._pods_on(node) if pod not in self._staying]

    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        if (needs := self._needs_of(pod)) is None:
            self._staying.add(pod)
        return needs

    def group_of(self, pod: RunningPod) -> Group | None:
        return self._whole.group_of(pod)

    def likely_cost(self, pods: Sequence[RunningPod]) -> Cost:
        return self._whole.likely_cost(pods)

    def may_move_together(self, pods: Sequence[RunningPod]) -> bool:
        return True  # `validate` asks, for all batches together

    def interacting(self, moved: Sequence[RunningPod]) -> Iterable[RunningPod]:
        return [pod for pod in self._whole.interacting(moved) if pod not in self._staying]

    def validate(self, plan: Solution) -> tuple[Solution, Plan] | None:
        whole = self._with(plan)
        if not self._whole.may_move_together([move.pod for move in whole.moves]):
            return None
        return (plan, valid) if (valid := self._whole.validate(whole)) else None

    def _with(self, batch: Solution) -> Solution:
        return Solution(self.done.steps + batch.steps, (), tuple(sorted(self.done.emptied + batch.emptied)))
