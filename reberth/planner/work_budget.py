"""Bounds the work spent on bettering a plan. Work is counted, so every machine stops at the same plan."""

from collections.abc import Callable
from itertools import count

_UNITS = 600_000
"""One unit is about one look at one node."""
_MOST_FOR_ONE_SEARCH = _UNITS // 20


class WorkBudget:
    def __init__(self, expired: Callable[[], bool]) -> None:
        self._expired = expired
        self._left = _UNITS
        self.complete = True
        """Whether nothing has been left untried for lack of effort or time."""

    def spend(self, units: int) -> bool:
        """Whether that much work may still be done."""
        self._left = -1 if self._left < units or self._expired() else self._left - units
        self.complete &= self._left >= 0
        return self._left >= 0

    def clock(self, size: int, free_steps: int = 0) -> Callable[[], bool]:
        """The `expired` of one search among so many nodes and pods. No one search gets all the effort."""
        steps = count(1 - free_steps)

        def expired() -> bool:
            step = next(steps)
            self.complete &= step * size <= _MOST_FOR_ONE_SEARCH
            return step * size > _MOST_FOR_ONE_SEARCH or not self.spend(size if step > 0 else 0)

        return expired

    def fresh(self) -> "WorkBudget":
        """A fresh allowance, for work on which this one's proof does not rest."""
        return WorkBudget(self._expired)
