"""Sets aside the pods that cannot fail, so that a large cluster leaves the search a small problem.

A pod that fits on as many nodes as there are pods will find one of them untouched, wherever the others go.
"""

from collections.abc import Callable
from itertools import islice
from operator import ge

from reberth.solver.packing.problem import Nodes, Outcome, Packed, Problem, Shape
from reberth.solver.result import Expired

_WORTHWHILE = 4
"""At least one pod in so many is set aside, which also bounds how deep `pack_last` and `pack` recurse."""


def easy_pods(nodes: Nodes, shapes: list[Shape], expired: Expired) -> set[int]:
    """Returns the pods that fit on as many nodes as there are pods, or none if too few to be worth it."""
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
    """Packs the pods that are not in `later`, and then `later` into the room that is left."""
    free = list(problem.free)
    targets = [0] * len(problem.needs)
    for pods in ([pod for pod in range(len(targets)) if pod not in later], sorted(later)):
        outcome = pack(problem.only(pods, tuple(free)))
        if not isinstance(outcome, Packed):
            return outcome
        for pod, node in zip(pods, outcome.nodes, strict=True):
            targets[pod] = node
            free[node] = tuple(has - need for has, need in zip(free[node], problem.needs[pod], strict=True))
    return Packed(tuple(targets))
