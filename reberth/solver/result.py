"""The two ways in which a search can end without a solution."""

from enum import Enum, auto


class Unsolved(Enum):
    INFEASIBLE = auto()
    """It is proven that no solution exists."""
    OUT_OF_TIME = auto()
    """Time or work ran out first. A solution may or may not exist."""
