"""Packs pods onto nodes, or proves that they do not fit. The Python API and the planner both use it."""

from reberth.solver.packing import presolve
from reberth.solver.packing.backtrack import backtrack
from reberth.solver.packing.bounds import demands_of
from reberth.solver.packing.greedy import best_fit_decreasing
from reberth.solver.packing.portfolio import interleave
from reberth.solver.packing.problem import Nodes, Outcome, Packed, Problem, Row, Shape, nodes_of, shapes_of
from reberth.solver.result import Expired, Unsolved

__all__ = ["Outcome", "Packed", "Problem", "Row", "Shape", "demands_of", "nodes_of", "pack", "shapes_of"]

_BACKTRACKING_ONLY = 100
"""Steps of plain backtracking before other methods join in. A few for each shape come on top."""


def pack(problem: Problem, expired: Expired) -> Outcome:
    """Gives every pod a node, proves that it cannot be done, or stops soon after `expired()` turns true.

    The greedy try always runs to its end. The same problem always gets the same placement, and between
    equal nodes the lower index wins.
    """
    nodes, shapes = nodes_of(problem.free), shapes_of(problem)
    if packed := best_fit_decreasing(nodes, shapes):
        return packed
    # Pack the hard pods, then the easy ones. Greedy failed, so some are hard, and the recursion ends.
    if later := presolve.easy_pods(nodes, shapes, expired):
        return presolve.pack_last(problem, later, lambda part: pack(part, expired))
    return _search(nodes, shapes, expired)


def _search(nodes: Nodes, shapes: list[Shape], expired: Expired) -> Outcome:
    plain = backtrack(nodes, shapes)
    for _ in range(_BACKTRACKING_ONLY + 4 * len(shapes)):
        try:
            next(plain)
        except StopIteration as end:
            answer: Outcome = end.value
            return answer
        if expired():
            return Unsolved.OUT_OF_TIME

    # Few problems get this far, and only they pay for loading NumPy.
    from reberth.solver.packing.hard import methods_for

    # A step of plain backtracking looks at every node, so among many nodes it gets fewer steps.
    return interleave([(plain, 50 / (25 + len(nodes.rooms))), *methods_for(nodes, shapes)], expired)
