"""How a search is told to stop, and the two ways in which it can end without a solution."""

from collections.abc import Callable
from enum import Enum, auto

Expired = Callable[[], bool]
"""Returns True once a search must stop. Some callers measure work by counting its calls."""


class Unsolved(Enum):
    INFEASIBLE = auto()
    """It is proven that no solution exists."""
    OUT_OF_TIME = auto()
    """Time or work ran out first. A solution may or may not exist."""
