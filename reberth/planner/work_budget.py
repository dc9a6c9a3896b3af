"""Bounds the work spent on improving a plan. It is counted, so every machine stops at the same plan."""

from itertools import count

from reberth.solver.result import Expired

_UNITS = 600_000
"""The size of a work budget. One unit is about the cost of checking one node."""
_MOST_FOR_ONE_SEARCH = _UNITS // 20


class WorkBudget:
    def __init__(self, expired: Expired) -> None:
        self.expired = expired
        self._left = _UNITS
        self.complete = True
        """True while nothing has been left untried for lack of work or time."""

    def spend(self, units: int) -> bool:
        """Takes the units from the budget. Returns False if they are not there, or the time is up."""
        self._left = -1 if self._left < units or self.expired() else self._left - units
        self.complete &= self._left >= 0
        return self._left >= 0

    def clock(self, size: int, free_steps: int = 0) -> Expired:
        """Returns a callback that charges `size` units a step, and is True once the search must stop."""
        steps = count(1 - free_steps)

        def expired() -> bool:
            step = next(steps)
            self.complete &= step * size <= _MOST_FOR_ONE_SEARCH
            return step * size > _MOST_FOR_ONE_SEARCH or not self.spend(size if step > 0 else 0)

        return expired
