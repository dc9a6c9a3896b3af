"""The one exact search, behind both the Python API and the controller: pods onto nodes, or a proof."""

from collections.abc import Callable

from reberth.solver.packing import presolve
from reberth.solver.packing.backtrack import backtrack
from reberth.solver.packing.greedy import best_fit_decreasing
from reberth.solver.packing.nodes import Nodes, nodes_of
from reberth.solver.packing.portfolio import take_turns
from reberth.solver.packing.problem import Impossible, Outcome, Packed, Problem, TimedOut
from reberth.solver.packing.shapes import Shape, shapes_of

__all__ = ["Impossible", "Outcome", "Packed", "Problem", "TimedOut", "pack"]

_HEAD_START = 100
"""Steps that plain backtracking gets to itself, on top of the few for each shape that one descent takes."""


def pack(problem: Problem, expired: Callable[[], bool]) -> Outcome:
    """Give every pod a node, prove that it cannot be done, or stop soon after `expired()` turns true.

    The greedy try always runs to its end. The same problem always gets the same placement, and between
    equal nodes the lower index wins.
    """
    nodes, shapes = nodes_of(problem.free), shapes_of(problem)
    if packed := best_fit_decreasing(nodes, shapes):
        return packed
    # Had every pod plenty, the greedy try would not have failed: both parts are smaller than the whole.
    if later := presolve.with_plenty(nodes, shapes, expired):
        return presolve.last(problem, later, lambda part: pack(part, expired))
    return _search(nodes, shapes, expired)


def _search(nodes: Nodes, shapes: list[Shape], expired: Callable[[], bool]) -> Outcome:
    plain = backtrack(nodes, shapes)
    for _ in range(_HEAD_START + 4 * len(shapes)):
        try:
            next(plain)
        except StopIteration as end:
            answer: Outcome = end.value
            return answer
        if expired():
            return TimedOut()

    # Few problems get this far, and only they pay for loading NumPy.
    from reberth.solver.packing.hard import methods_for

    # A step of plain backtracking looks at every node, so among many nodes it gets fewer steps.
    return take_turns([(plain, 50 / (25 + len(nodes.rooms))), *methods_for(nodes, shapes)], expired)
