"""Finds a rollout's schedule: greedily in a few ways, and for a small pool by a full search."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from reberth.solver.result import Expired
from reberth.solver.rollout.exact import best_schedule
from reberth.solver.rollout.greedy import greedy_schedule
from reberth.solver.rollout.problem import Cost, Problem, Schedule
from reberth.solver.rollout.tactics import MOVING, PAUSING

_MOST_NODES_SEARCHED, _MOST_PODS_SEARCHED = 12, 48
_BRANCHES = 60_000
"""Bounds the full searches alike on every machine."""
_MOST_NODES_RETRIED = 100


class ScheduleSearch:
    """Solves the problems of one plan, which share a bound on the work of their full searches."""

    def __init__(self, expired: Expired) -> None:
        self._expired = expired
        self._branches = Counter[bool]()  # by whether gangs may be paused

    def run(self, problem: Problem) -> Schedule:
        """Returns the best schedule found. It leaves out the nodes for which it finds no room.

        The first greedy try always ends. Allowing pauses never makes the answer worse.
        """
        least, nodes = _lower_bound(problem), len(problem.pending - problem.blocked)
        pausing = any(unit.may_pause for unit in problem.units)
        best = self._greedy(problem)
        if best.cost.nodes_left and nodes <= _MOST_NODES_RETRIED:
            best = _cheapest([best, *self._in_smaller_steps(problem)])
        if best.cost <= least:
            return best._replace(optimal=True)
        if nodes <= _MOST_NODES_SEARCHED and len(problem.pods) <= _MOST_PODS_SEARCHED:
            best = best_schedule(problem, best, lambda: self._is_out_of_work(pausing))
        if pausing and not (best.optimal or self._expired()):
            units = [unit._replace(may_pause=False) for unit in problem.units]
            best = _cheapest([best, self.run(replace(problem, units=units))._replace(optimal=False)])
        return best

    def _greedy(self, problem: Problem) -> Schedule:
        first, *others = PAUSING if any(unit.may_pause for unit in problem.units) else MOVING
        least, best = _lower_bound(problem), greedy_schedule(problem, first)
        for tactics in others:
            if best.cost > least and not self._expired():
                best = _cheapest([best, greedy_schedule(problem, tactics)])
        return best

    def _in_smaller_steps(self, problem: Problem) -> list[Schedule]:
        """Returns a schedule for every node, if smaller steps have one: they leave more room open."""
        most = problem.most_at_once
        while (most := most // 2) and not self._expired():
            if not (found := self._greedy(replace(problem, most_at_once=most))).cost.nodes_left:
                return [found]
        return []

    def _is_out_of_work(self, pausing: bool) -> bool:
        self._branches[pausing] += 1
        return self._branches[pausing] > _BRANCHES or self._expired()


def _cheapest(schedules: Iterable[Schedule]) -> Schedule:
    return min(schedules, key=lambda schedule: schedule.cost)


def _lower_bound(problem: Problem) -> Cost:
    """Returns the cost if every unit restarts once, and every step is full."""
    nodes = problem.pending - problem.blocked
    units = {pod.unit for pod in problem.pods if pod.node in nodes}
    return Cost(0, sum(problem.units[unit].cost for unit in units), -(-len(nodes) // problem.most_at_once))
