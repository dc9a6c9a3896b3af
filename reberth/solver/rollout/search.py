"""Finds a rollout's schedule: greedily in a few ways, and for a small pool by a full search."""

from reberth.solver.result import Expired
from reberth.solver.rollout.exact import best_schedule
from reberth.solver.rollout.greedy import greedy_schedule
from reberth.solver.rollout.problem import Cost, Problem, Schedule
from reberth.solver.rollout.tactics import MOVING, PAUSING

_MOST_NODES_SEARCHED, _MOST_PODS_SEARCHED = 12, 48


def find_schedule(problem: Problem, expired: Expired, out_of_work: Expired) -> Schedule:
    """Returns the best schedule found. It leaves out the nodes for which it finds no room.

    The first greedy try always ends. `out_of_work` bounds the full search, which asks it at every branch.
    """
    least, nodes = _lower_bound(problem), len(problem.pending - problem.blocked)
    first, *others = PAUSING if any(unit.may_pause for unit in problem.units) else MOVING
    best = greedy_schedule(problem, first)
    for tactics in others:
        if best.cost > least and not expired():
            best = min(best, greedy_schedule(problem, tactics), key=lambda schedule: schedule.cost)
    if best.cost <= least:
        return best._replace(optimal=True)
    if nodes <= _MOST_NODES_SEARCHED and len(problem.pods) <= _MOST_PODS_SEARCHED:
        return best_schedule(problem, best, out_of_work)
    return best


def _lower_bound(problem: Problem) -> Cost:
    """Returns the cost if every unit restarts once, and every step is full."""
    nodes = problem.pending - problem.blocked
    units = {pod.unit for pod in problem.pods if pod.node in nodes}
    return Cost(0, sum(problem.units[unit].cost for unit in units), -(-len(nodes) // problem.most_at_once))
