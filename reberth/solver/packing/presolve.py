"""Sets aside the pods that cannot fail, so that a large cluster leaves the search a small problem.

A pod that fits on as many nodes as there are pods will find one of them untouched, wherever the others go.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from operator import ge

from reberth.solver.packing.nodes import Nodes
from reberth.solver.packing.problem import Outcome, Packed, Problem, Row
from reberth.solver.packing.shapes import Shape

_WORTHWHILE = 4
"""At least one pod in so many is set aside, which also bounds how deep `pack_last` and its caller recurse."""


def easy_pods(nodes: Nodes, shapes: list[Shape], expired: Callable[[], bool]) -> set[int]:
    """Those pods, or as many as were found in time. A few, among all that are left, are not worth a pass."""
    enough = sum(len(shape.pods) for shape in shapes)
    found: set[int] = set()
    for shape in shapes:
        allowed = range(len(nodes.rooms)) if shape.allowed is None else shape.allowed
        if len(allowed) < enough:
            continue
        fitting = (node for node in allowed if all(map(ge, nodes.rooms[node], shape.need)))
        if next(islice(fitting, enough - 1, None), None) is not None:
            found.update(shape.pods)
        if expired():
            break
    return found if len(found) * _WORTHWHILE >= enough else set()


def pack_last(problem: Problem, later: set[int], pack: Callable[[Problem], Outcome]) -> Outcome:
    """Packs the other pods, and then `later` into what they leave."""
    free = list(problem.free)
    targets = [0] * len(problem.needs)
    for pods in ([pod for pod in range(len(targets)) if pod not in later], sorted(later)):
        outcome = pack(_only(problem, pods, free))
        if not isinstance(outcome, Packed):
            return outcome
        for pod, node in zip(pods, outcome.nodes, strict=True):
            targets[pod] = node
            free[node] = tuple(has - need for has, need in zip(free[node], problem.needs[pod], strict=True))
    return Packed(tuple(targets))


def _only(problem: Problem, pods: list[int], free: Sequence[Row]) -> Problem:
    allowed = None if problem.allowed is None else [problem.allowed[pod] for pod in pods]
    return Problem(tuple(free), [problem.needs[pod] for pod in pods], allowed)
