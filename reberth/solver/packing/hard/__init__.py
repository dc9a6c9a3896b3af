"""Methods for the few problems that plain backtracking does not settle at once. They work on NumPy arrays.

Floating point only ever guides them: every proof and every placement is reckoned in whole numbers. They
use no matrix product and no unstable sort, whose results differ between processors.
"""

from reberth.solver.packing.hard.completion import complete_nodes
from reberth.solver.packing.hard.repair import repair
from reberth.solver.packing.hard.table import table_of
from reberth.solver.packing.portfolio import Method
from reberth.solver.packing.problem import Nodes, Shape


def methods_for(nodes: Nodes, shapes: list[Shape]) -> list[tuple[Method, float]]:
    """Returns the packing methods for hard problems, each with its share of steps; none if too large."""
    table = table_of(nodes, shapes)
    return [] if table is None else [(complete_nodes(table), 16), (repair(table), 12)]
