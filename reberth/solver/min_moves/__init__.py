"""The search for the fewest moves that make room, in plain numbers: it knows nothing of Kubernetes."""

from reberth.solver.min_moves.order import in_order
from reberth.solver.min_moves.problem import Found, Goal, Mover, Resident, Rules, Shift, Transfer
from reberth.solver.min_moves.rounds import shift

__all__ = ["Found", "Goal", "Mover", "Resident", "Rules", "Shift", "Transfer", "in_order", "shift"]
